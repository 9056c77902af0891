"""What is stored of a sweep with `tune`."""
