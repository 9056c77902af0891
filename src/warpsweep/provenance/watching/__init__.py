"""Ways to see what a process tree uses: a listener for untimed steps, and a scan of the sources for timed ones."""
