"""Where a metric has changed: across the commits of a sweep, or across the revisions of a point."""
