"""Finding the memories that bear on a question, with no model call."""
