"""The files that a parent process has imported. They count as files of each of its forks."""

import re
import time
from collections.abc import Iterable

from warpsweep.provenance import files
from warpsweep.provenance.file_use import FileUse
from warpsweep.provenance.locations import OWN_CODE
from warpsweep.provenance.watching.listener import stamp_of

_INSTALLED = re.compile(r".*/(?:site|dist)-packages(?=/)|.*/lib(?:64)?/python\d\.\d+t?(?=/)")


class Imported:
    def __init__(self, paths: Iterable[str], started_ns: int) -> None:
        """`started_ns` is when the imports began."""
        self.seen = FileUse()
        self._started_ns = started_ns
        self._stamps: dict[str, object] = {}
        self.add(FileUse(read=set(paths)))

    def add(self, seen: FileUse) -> None:
        self.seen.add(seen)
        # Installing a package changes the folder that holds it, which spares a look at each of its files.
        watched = {match[0] if (match := _INSTALLED.match(path)) else path for path in seen.read - seen.written}
        for path in watched - self._stamps.keys():
            status = files.status_of(path)
            is_recent = status is not None and self._started_ns < status.st_ctime_ns <= time.time_ns()
            # It is not known which version of such a source was imported, so it counts as changed.
            self._stamps[path] = None if is_recent and files.is_source_by_name(path) else stamp_of(path)

    def own_modules(self, apart_from: str) -> list[str]:
        """Those that are not installed. `apart_from` is a folder."""
        return [path for path in self._stamps if path.endswith(".py") and not path.startswith((OWN_CODE, apart_from))]

    def changed(self) -> set[str]:
        return {path for path, stamp in self._stamps.items() if stamp_of(path) != stamp}
