"""Vectors in Qdrant: derived from SQL, and rebuildable."""
