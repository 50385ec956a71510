"""The one way to write each kind of memory."""
