"""The report rule's command. Its argument is the results folder."""

import sys
from pathlib import Path

from warpsweep.bytecode import keep_bytecode
from warpsweep.errors import exiting_on_errors
from warpsweep.report import build_in_own_process

keep_bytecode()
with exiting_on_errors():
    build_in_own_process(Path(sys.argv[1]))
