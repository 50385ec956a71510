"""Runs the background jobs that `memory.store.jobs` queues."""
