"""From a stored run to the values that the stopping rule, a search and the tables all use."""
