"""Runs one job on a node. It reads the job's spec, never the config."""
