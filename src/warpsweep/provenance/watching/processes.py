"""What running processes have mapped and open. Reading that does not disturb them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from warpsweep.provenance.file_use import FileUse
from warpsweep.provenance.watching.listener import stamp_of


def in_use_by(processes: Iterable[psutil.Process]) -> FileUse:
    seen = FileUse()
    for process in processes:
        with suppress(psutil.Error, OSError):  # It has ended, or runs as another user.
            maps = os.fsdecode(Path(f"/proc/{process.pid}/maps").read_bytes())
            used = [(path, mode == "rw-s") for mode, path in re.findall(r"(?m)^\S+ (\S+) [^/\n]+(/.*)", maps)]
            used += [(file.path, file.mode != "r") for file in process.open_files()]
            for path, is_written in set(used):
                # In a container, the same path may be a file of the image.
                if os.path.isfile(path) and stamp_of(path) == stamp_of(f"/proc/{process.pid}/root{path}"):
                    (seen.written if is_written else seen.read).add(path)
    return seen
