"""Who may use the bot, how much, and who will hear an answer."""
