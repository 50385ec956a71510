"""What the bot works out from conversation: facts, summaries and threads."""
