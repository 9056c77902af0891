"""For a workload that takes a command as a parameter, with placeholders as in a config. It is public."""

from warpsweep.templates import PYTHON, RUN_DIR, fill, names, split

__all__ = ["PYTHON", "RUN_DIR", "fill", "names", "split"]
