"""Plain data: points, measurements, runs, events and jobs."""
