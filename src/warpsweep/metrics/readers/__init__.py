"""The output of well-known benchmarks."""
