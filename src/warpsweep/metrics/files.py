"""Reads a file of any known kind, which its content tells."""

import stat
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from warpsweep.errors import InputError
from warpsweep.plugins import READERS, Plugin, read_with
from warpsweep.sdk.reader import Reader, Reading
from warpsweep.text import LONGEST_LINE, open_text, without_escapes
from warpsweep.traces.nsys import Trace, read_trace
from warpsweep.traces.nsys.export import SQLITE_MAGIC
from warpsweep.traces.nsys.report import REPORT_MAGIC, read_report
from warpsweep.traces.torch_profiler import is_torch_trace, read_torch_trace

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
        if is_torch_trace(path):
            return read_torch_trace(path)
        if head.startswith(_PACKED):
            raise InputError(f"{path} is compressed. Unpack it first.")
        if head.startswith(_NCU_REPORT_MAGIC):
            raise InputError(f"{path} is a report of Nsight Compute. Inspect what `ncu --csv --import FILE` prints.")
        with open_text(path) as file:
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
    for reader in _readers_for(file):
        file.seek(0)
        readings.append(read_with(reader, file))
    if not readings:
        raise InputError(f"{path} is of no known kind, or is cut short. {_known_kinds()}")
    # A job's log may hold several programs' output, or merely name one.
    first, *others = [reading for reading in readings if reading.status != "failed"] or readings[:1]
    notes = [f"The file also holds a result of the kind {other.kind}, which is not shown." for other in others]
    return replace(first, notes=[*first.notes, *notes])


def _readers_for(file: TextIO) -> list[Plugin[Reader]]:
    """Those whose marks the file holds, in the order of their first marks."""
    readers = {reader.name: reader for reader in READERS.usable()}
    found: list[Plugin[Reader]] = []
    while block := file.read(LONGEST_LINE) + file.readline(LONGEST_LINE):
        text = without_escapes(block)
        places = [(text.find(mark), name) for name, reader in readers.items() for mark in reader.value.marks]
        found += [readers.pop(name) for place, name in sorted(places) if place >= 0 and name in readers]
    return found


def _known_kinds() -> str:
    usable = {reader.name: reader.value for reader in READERS.usable()}
    known = ", ".join(name for name, reader in usable.items() if reader.marks)
    broken = ", ".join(name for name in READERS.names() if name not in usable)
    unloaded = f" These readers cannot be loaded, and a config that names one says why: {broken}." if broken else ""
    return f"Known: an nsys report or its SQLite export, torch.profiler's trace, and the output of {known}.{unloaded}"
