"""What acts or watches around a run."""
