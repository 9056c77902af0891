"""Points against each other: the baseline, the best setting, peer GPUs, and another results folder."""
