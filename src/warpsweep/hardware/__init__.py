"""The GPUs of this machine, and whether they are what a point asks for."""
