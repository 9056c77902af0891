"""Finds a program's repeating step in its trace, and divides the step's time among its causes."""
