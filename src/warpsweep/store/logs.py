"""The end of a log, as it is shown."""

import os
from pathlib import Path

from warpsweep.masking import LONGEST_SECRET, mask_output
from warpsweep.text import readable

_END_BYTES = 2000
_END_LINES = 15
# More than is shown, so that a secret that the cut would split is still recognised.
_READ_BYTES = _END_BYTES + LONGEST_SECRET


def end_of(log: bytes) -> str:
    end = mask_output(log[-_READ_BYTES:])[-_END_BYTES:]
    return "\n".join(readable(end).replace("\0", "").strip("\n").split("\n")[-_END_LINES:])


def read_end(path: Path) -> str:
    """A program that printed nothing has no log."""
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _READ_BYTES))
        return end_of(file.read())
