"""Makers of the model files that the tests and the benchmark run."""
