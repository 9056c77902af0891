"""From a config to points, and from unfinished points to jobs."""
