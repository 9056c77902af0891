"""Starts jobs: through Snakemake, on this machine or under Slurm."""
