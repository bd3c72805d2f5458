"""Measurements of speed, memory and statistical behaviour. `python -m benchmarks --help` lists them."""
