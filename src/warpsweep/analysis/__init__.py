"""From records to statuses, statistics and tables."""
