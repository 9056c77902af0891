"""Starts programs, times them, keeps their output, and ends all that they leave."""
