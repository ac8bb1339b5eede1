"""Seeded, resumable studies; each runs as `python -m benchmarks.NAME`."""
