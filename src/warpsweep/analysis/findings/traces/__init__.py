"""Findings from nsys and ncu: why a program takes its time, and why one point is faster than another."""
