"""Reads numbers from what a program prints or writes."""
