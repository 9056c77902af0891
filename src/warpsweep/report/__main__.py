"""The report rule's command. Its argument is the results folder."""

import sys
from pathlib import Path

from warpsweep.errors import exiting_on_errors
from warpsweep.report.build import build_report
from warpsweep.store.folder import Results

with exiting_on_errors():
    build_report(Results(Path(sys.argv[1])))
