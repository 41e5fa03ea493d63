"""Simulated sea, land and ships with known truth: for the demo, tests, benchmarks and training."""
