"""From a pattern and an output to the number that the program meant."""
