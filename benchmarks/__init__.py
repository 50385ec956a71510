"""Measurements on generated data, or on a file that you name. See docs/benchmarks.md."""
