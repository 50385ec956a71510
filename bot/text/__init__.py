"""Text on its way in, and the wording of what goes out."""
