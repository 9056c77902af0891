"""Takes series, or only their logs, out of the journals. A journal is never changed: a new one takes its place."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from warpsweep.store.files import CorruptError, replacing
from warpsweep.store.journal import (
    SET_ASIDE,
    SUFFIX,
    Entry,
    JournalReader,
    JournalWriter,
    Line,
    logs_of,
    read_packed_log,
)


@dataclass(frozen=True)
class Share:
    """The bytes that a series has in the journals."""

    records: int = 0
    logs: int = 0


def _lines(journal: Path) -> Iterator[tuple[Line, Entry | None]]:
    """A damaged line has no entry."""
    for line in JournalReader(journal).new_lines():
        entry = None
        with suppress(CorruptError):
            entry = line.parse() if line.key else None
        yield line, entry


def shares_of(folder: Path, series: Collection[str]) -> dict[str, Share]:
    shares = dict.fromkeys(series, Share())
    for line, entry in (found for journal in folder.glob(f"*{SUFFIX}") for found in _lines(journal)):
        if entry and (share := shares.get(entry.key)):
            packed = sum(length for _, length in entry.logs.values())
            shares[entry.key] = Share(share.records + len(line.text), share.logs + packed)
    return shares


def remove_from_journals(folder: Path, series: Collection[str], *, keeps_records: bool) -> None:
    """No job may be writing. After a crash two journals may hold the same records, which count once."""
    for journal in sorted(folder.glob(f"*{SUFFIX}")):
        lines = list(_lines(journal))
        if any(entry and entry.key in series and (entry.logs or not keeps_records) for _, entry in lines):
            kept = [(line, entry) for line, entry in lines if keeps_records or line.key not in series]
            _write_anew(journal, kept, series)
            journal.unlink()
            logs_of(journal).unlink(missing_ok=True)


def _write_anew(journal: Path, lines: list[tuple[Line, Entry | None]], without_logs: Collection[str]) -> None:
    writer = JournalWriter(journal.parent, journal.stem.rpartition("-")[0])
    for entry in (entry for _, entry in lines if entry):
        places = {} if entry.key in without_logs else entry.logs
        logs = {copy: log for copy, place in places.items() if (log := read_packed_log(journal, *place))}
        writer.append(entry.model_copy(update={"logs": {}}), logs, durable=False)
    if damaged := [line.text + b"\n" for line, entry in lines if entry is None]:
        with replacing(writer.path.with_name(writer.path.name + SET_ASIDE)) as draft:
            draft.write_bytes(b"".join(damaged))
    writer.sync()
