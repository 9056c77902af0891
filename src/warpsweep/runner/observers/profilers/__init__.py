"""Runs a program under nsys or ncu."""
