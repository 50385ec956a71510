"""What the bot works out from conversation: facts, summaries, mood and threads."""
