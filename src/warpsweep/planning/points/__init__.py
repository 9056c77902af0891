"""From a sweep to its points: cases, the grid, constraints and baselines."""
