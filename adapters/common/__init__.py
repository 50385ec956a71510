"""What the platform adapters share."""
