"""Reads a file of any known kind, which its content tells."""

import json
import stat
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from warpsweep.errors import InputError
from warpsweep.metrics.readers import hpcg, hpl, loadgen, mllog
from warpsweep.metrics.reading import Reading
from warpsweep.text import LONGEST_LINE, Text, without_escapes
from warpsweep.traces import ncu
from warpsweep.traces.nsys import Trace, read_trace
from warpsweep.traces.nsys.export import SQLITE_MAGIC
from warpsweep.traces.nsys.report import REPORT_MAGIC, read_report

READERS: dict[str, Callable[[Text], Reading]] = {
    hpl.KIND: hpl.read_hpl,
    hpcg.KIND: hpcg.read_hpcg,
    loadgen.KIND: loadgen.read_loadgen,
    mllog.KIND: mllog.read_mllog,
    ncu.KIND: ncu.read_ncu,
}
_MARKS = {module.KIND: module.MARKS for module in (hpl, hpcg, loadgen, mllog, ncu)}
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9")
_NCU_REPORT_MAGIC = b"NVR\0"
_HEAD_SIZE = 64


def read_file(path: Path) -> Trace | Reading:
    try:
        head = _head(path)
        if head.startswith(SQLITE_MAGIC):
            return read_trace(path)
        if head.startswith(REPORT_MAGIC):
            return read_report(path)
        if head.startswith(_PACKED):
            raise InputError(f"{path} is compressed. Unpack it first.")
        if head.startswith(_NCU_REPORT_MAGIC):
            raise InputError(f"{path} is a report of Nsight Compute. Inspect what `ncu --csv --import FILE` prints.")
        # PowerShell redirects to UTF-16.
        with path.open(encoding=json.detect_encoding(head), errors="replace") as file:
            return _read_text(path, file)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def _head(path: Path) -> bytes:
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        raise InputError(f"{path} is {'a folder' if stat.S_ISDIR(mode) else 'a pipe or a device'}, not a file.")
    with path.open("rb") as file:
        if not (head := file.read(_HEAD_SIZE)):
            raise InputError(f"{path} is empty.")
    return head


def _read_text(path: Path, file: TextIO) -> Reading:
    readings = []
    for kind in _kinds_in(file):
        file.seek(0)
        readings.append(READERS[kind](file))
    if not readings:
        raise InputError(
            f"{path} is of no known kind, or is cut short. Known: an nsys report or its SQLite export, ncu's CSV, "
            "and the output of HPL, HPCG, MLPerf's LoadGen and MLPerf Training."
        )
    # A job's log may hold several programs' output, or merely name one.
    first, *others = [reading for reading in readings if reading.status != "failed"] or readings[:1]
    notes = [f"The file also holds a result of the kind {other.kind}, which is not shown." for other in others]
    return replace(first, notes=[*first.notes, *notes])


def _kinds_in(file: TextIO) -> list[str]:
    found: set[str] = set()
    while block := file.read(LONGEST_LINE) + file.readline(LONGEST_LINE):
        text = without_escapes(block)
        found |= {kind for kind, marks in _MARKS.items() if kind not in found and any(mark in text for mark in marks)}
    return [kind for kind in READERS if kind in found]
