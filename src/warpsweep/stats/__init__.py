"""Statistics over runs. The unit of evidence is one process run. docs/reference/statistics.md has the methods."""

ALPHA = 0.05
# Runs that stop once they look precise look more precise than they are. This stricter level makes up for that.
ALPHA_WHEN_STOPPING_EARLY = 0.02
