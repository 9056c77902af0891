"""Reads what profilers write."""
