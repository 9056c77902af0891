"""A study's findings as a report shows them: worded together, linked to their plots, and the first few picked out."""
