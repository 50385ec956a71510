"""The terminal, for people and for scripts."""
