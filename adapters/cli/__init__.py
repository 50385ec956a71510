"""The `confidant` command, and the one place where objects are wired together."""
