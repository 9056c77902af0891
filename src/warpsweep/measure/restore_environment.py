"""Runs under a profiler: gives the program the variables that the profiler was not shown, and starts it.

Started by its path, with the standard library only: SAVED_FILE PROGRAM [ARGUMENT...]
"""

import json
import os
import signal
import sys
from pathlib import Path

if __name__ == "__main__":
    saved, *words = sys.argv[1:]
    hidden = json.loads(Path(saved).read_text())
    if "LD_PRELOAD" in hidden and "LD_PRELOAD" in os.environ:
        os.environ["LD_PRELOAD"] += f":{hidden['LD_PRELOAD']}"
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(words[0], words, hidden | dict(os.environ))
    except OSError as error:
        sys.exit(f"{words[0]}: {error.strerror}")
