"""GPU sweep experiments on Snakemake and Slurm."""

__version__ = "0.1.0"
