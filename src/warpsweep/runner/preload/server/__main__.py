"""Is started by its path, in a copy of the package that also holds warpsweep's bytecode.py."""

import importlib
import os
import sys

folder = os.path.dirname(__file__)
# The package is importable only for a moment, since the program must find sys.path as Python has made it.
path, sys.path[:] = list(sys.path), [os.path.dirname(folder), *(entry for entry in sys.path if entry != folder)]
bytecode, serving = (importlib.import_module(f"{os.path.basename(folder)}.{name}") for name in ("bytecode", "serving"))
sys.path[:] = path
# The spare folder is for a container in which the user's cache cannot be written.
bytecode.keep_bytecode(os.path.join(folder, "__pycache__"))
serving.main()
