"""Plans the sweeps that have `tune`. Imported only for those, since it needs NumPy."""
