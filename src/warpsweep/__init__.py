"""GPU sweep experiments on Snakemake and Slurm."""

__version__ = "0.1.0"


def load(results="results", sweep=None):
    """The tables of a results folder, or of one sweep, as DataFrames: `summary`, `timings`, `runs` and more."""
    # Every layer and every workload's process imports this file, so it depends on none of them. __init__.pyi has types.
    from importlib import import_module

    return import_module("warpsweep.export.frames").load_frames(results, sweep)
