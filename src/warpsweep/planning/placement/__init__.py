"""Where points run: the site, its nodes and GPUs, and the request to Slurm."""
