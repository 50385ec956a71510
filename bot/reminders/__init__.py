"""Setting reminders, and sending them when they are due."""
