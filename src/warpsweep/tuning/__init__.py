"""Chooses which settings to measure, and which of them has won. It starts nothing and stores nothing."""
