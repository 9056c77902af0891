"""From a point to the task that a node needs in order to measure it."""
