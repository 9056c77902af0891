"""A workload and a reader for warpsweep."""
