"""What the platform adapters and the command line share."""
