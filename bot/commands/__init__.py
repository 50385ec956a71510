"""The commands. `table` lists them."""
