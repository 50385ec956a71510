"""What becomes of stored things: erasure, expiry, export, backup and restore. `tables` declares it for each table."""
