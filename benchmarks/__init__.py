"""Measurements of speed, scale and accuracy. Each is run as `python -m benchmarks.NAME`."""
