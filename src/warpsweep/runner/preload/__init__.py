"""`preload`: a parent process imports a Python program's modules once, and each run is a fork of it."""
