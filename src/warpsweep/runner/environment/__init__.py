"""What a program runs in: variables, devices, conda, a container and its build."""
