"""The built-in workloads. pyproject.toml registers each, as another package would register its own."""
