"""The parent process: imports the modules, and then forks once for each run.

The program's own Python runs a copy of this package, so it keeps to relative imports and to the standard
library of Python 3.9.
"""
