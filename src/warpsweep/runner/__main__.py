"""Measures the job whose folder is the argument. It exits 0 when points fail: that is a result too."""

import sys
from pathlib import Path

from warpsweep.bytecode import keep_bytecode
from warpsweep.garbage_collection import importing

keep_bytecode()
with importing():
    from warpsweep.runner.job import main

main(Path(sys.argv[1]))
