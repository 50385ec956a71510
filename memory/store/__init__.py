"""SQL, the only source of truth."""
