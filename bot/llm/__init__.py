"""The model endpoints, token counts and prompt texts."""
