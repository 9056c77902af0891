"""The engine that drives a real MMseqs2."""
