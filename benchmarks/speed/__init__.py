"""Time and memory against each rival: `python -m benchmarks.speed`."""
