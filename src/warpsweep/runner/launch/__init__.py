"""Starts the copies of a program: clients, or ranks through a launcher."""
