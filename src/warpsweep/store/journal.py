"""A journal: an append-only file of JSON lines, with one writer and a checksum on each line.

The logs of good runs go into a second file beside it, each as one gzip member, so `zcat` prints them all.
"""

import gzip
import json
import os
import re
import secrets
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from warpsweep.model.manifest import Manifest
from warpsweep.model.point import PointRecord
from warpsweep.model.run import Event, Record, Run, StopRecord
from warpsweep.model.searches.step import SearchStep
from warpsweep.model.stored import FORMAT
from warpsweep.store.files import CorruptError, refuse_newer

SUFFIX = ".jsonl"
SET_ASIDE = ".corrupt"
_LOGS_SUFFIX = ".logs.gz"
# The key comes first in a line, so that a reader can sort lines without parsing them.
_START = re.compile(rb'\{"crc":"([0-9a-f]{8})",(?:"key":"([^"]*)")?')
_CHECKED_FROM = len('{"crc":"01234567",')
_FASTEST_COMPRESSION = 1


class Entry(BaseModel):
    """One line. It holds one of the things below. `key` is their series, the manifest's id, or the search's key."""

    key: str
    point: PointRecord | None = None
    run: Run | None = None
    event: Event | None = None
    stop: StopRecord | None = None
    manifest: Manifest | None = None
    step: SearchStep | None = None
    # For each client or rank that printed anything: the offset and the length of its packed log.
    logs: dict[int, tuple[int, int]] = {}

    @classmethod
    def of(cls, series: str, record: Record) -> "Entry":
        field = "run" if isinstance(record, Run) else "event" if isinstance(record, Event) else "stop"
        return cls.model_validate({"key": series, field: record})

    @property
    def record(self) -> Record | None:
        return self.run or self.event or self.stop


@dataclass(frozen=True, slots=True)
class Line:
    journal: Path
    number: int
    text: bytes
    # None where the checksum does not hold, and empty for the header.
    key: str | None

    @property
    def place(self) -> str:
        return f"Line {self.number:,} of {self.journal}"

    def parse(self) -> Entry:
        try:
            return Entry.model_validate_json(self.text)
        except ValidationError as error:
            raise CorruptError(f"{self.place} is damaged: {error.errors()[0]['msg']}.") from None


def logs_of(journal: Path) -> Path:
    return journal.with_suffix(_LOGS_SUFFIX)


def read_packed_log(journal: Path, offset: int, length: int) -> bytes | None:
    """None where the file of logs was left behind in a copy, or is damaged."""
    try:
        with logs_of(journal).open("rb") as file:
            file.seek(offset)
            return gzip.decompress(file.read(length)) or None
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
        return None


class JournalReader:
    """Each call of `new_lines` goes on where the last one stopped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0
        self._number = 0

    def will_read_again(self, line: Line) -> bool:
        return line.journal == self.path and line.key is None and line.number > self._number

    def new_lines(self) -> Iterator[Line]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for raw in file:
                # Git may have changed the line endings.
                line = self._checked(raw.strip())
                # A torn last line may still be being written, so it is read again next time.
                if line.key is not None or raw.endswith(b"\n"):
                    self.offset, self._number = self.offset + len(raw), self._number + raw.endswith(b"\n")
                if line.text and line.key != "":
                    yield line

    def _checked(self, text: bytes) -> Line:
        start = _START.match(text)
        is_sound = start is not None and int(start[1], 16) == zlib.crc32(text[_CHECKED_FROM:])
        if self._number == 0 and (is_sound or start is None):
            refuse_newer(self.path, text)
        return Line(self.path, self._number + 1, text, (start[2] or b"").decode() if start and is_sound else None)


class JournalWriter:
    """The name gets a random part, so that a job that Slurm starts twice has two journals."""

    def __init__(self, folder: Path, name: str) -> None:
        self.path = folder / f"{name}-{secrets.token_hex(2)}{SUFFIX}"
        self.size = 0

    def append(self, entry: Entry, logs: Mapping[int, bytes] | None = None, *, durable: bool = True) -> None:
        """Fills `entry.logs` in. The line is written whole or not at all."""
        if not self.size:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        for copy, log in (logs or {}).items():
            packed = gzip.compress(log, _FASTEST_COMPRESSION, mtime=0)
            entry.logs[copy] = (_append(logs_of(self.path), packed, durable=False), len(packed))
        header = b"" if self.size else _line(json.dumps({"format": FORMAT}).encode())
        line = header + _line(entry.model_dump_json(exclude_defaults=True).encode())
        self.size = _append(self.path, line, durable=durable) + len(line)

    def sync(self) -> None:
        for path in filter(Path.exists, (logs_of(self.path), self.path)):
            _append(path, b"", durable=True)


def _line(json_object: bytes) -> bytes:
    rest = json_object[1:]
    return b'{"crc":"%08x",%s\n' % (zlib.crc32(rest), rest)


def _append(path: Path, data: bytes, *, durable: bool) -> int:
    """Returns the offset at which `data` starts."""
    with path.open("ab", buffering=0) as file:
        offset, rest = file.tell(), memoryview(data)
        try:
            while rest:
                rest = rest[file.write(rest) :]
            if durable:
                os.fdatasync(file.fileno())
        except BaseException as error:
            # A full disk, or a signal between two writes, must not leave half a line.
            file.truncate(offset)
            if isinstance(error, OSError):
                error.filename = str(path)
            raise
    return offset
