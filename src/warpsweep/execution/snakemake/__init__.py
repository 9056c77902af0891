"""What the rules in the top-level workflow/ folder call."""
