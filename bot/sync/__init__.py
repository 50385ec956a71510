"""Keeps memory in step with what happens on the platform."""
