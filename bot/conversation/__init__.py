"""One message's path. Start with `pipeline`."""
