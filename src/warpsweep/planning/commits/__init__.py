"""A sweep's `git`: reads the repository, and turns its commits into an axis."""
