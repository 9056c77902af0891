"""Reads the YAML config into checked models that know their lines."""
