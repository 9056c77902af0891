"""What the journals and the format-1 folders under points/ hold, by series. Lines are parsed when needed."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from warpsweep.model.manifest import Manifest
from warpsweep.model.point import PointRecord
from warpsweep.model.run import Attempt, Record, Run
from warpsweep.model.searches.step import SearchStep
from warpsweep.store import format1
from warpsweep.store.files import CorruptError
from warpsweep.store.journal import SET_ASIDE, SUFFIX, Entry, JournalReader, Line
from warpsweep.store.masked import masked_point, masked_record

_Read = TypeVar("_Read")


@dataclass
class Series:
    point: PointRecord | None = None
    records: dict[str, Record] = field(default_factory=dict)
    # By a record's name: its journal, and where its logs are packed.
    packed_logs: dict[str, tuple[Path, dict[int, tuple[int, int]]]] = field(default_factory=dict)


class Index:
    """With `only`, other series are not kept, which spares a job the memory for a whole study."""

    def __init__(self, folder: Path, only: Collection[str] | None = None) -> None:
        self._folder = folder
        self._only = only
        self.journals: dict[str, JournalReader] = {}
        self._point_folders: set[str] = set()
        self._series_of_point: dict[str, set[str]] = {}
        self._unparsed: dict[str, list[Line]] = {}
        self._series: dict[str, Series] = {}
        self._manifests: dict[str, Manifest] = {}
        self._steps: dict[str, dict[int, SearchStep]] = {}
        # Format-1 files, and journals' lines, with what is wrong with each.
        self.damaged: dict[Path | Line, str] = {}

    def refresh(self) -> None:
        """Takes in what has been appended since the last call."""
        for name in _names_in(self._folder):
            if not name.endswith(SUFFIX):
                self._point_folders.add(name)
                continue
            reader = self.journals.setdefault(name, JournalReader(self._folder / name))
            # A torn last line may have been completed since.
            for torn in [line for line in self.damaged if isinstance(line, Line) and reader.will_read_again(line)]:
                del self.damaged[torn]
            for line in reader.new_lines():
                if line.key is None:
                    self._note_damage(line, f"{line.place} is damaged: its checksum does not match.")
                elif self._only is None or line.key in self._only or "/" not in line.key:
                    self._unparsed.setdefault(line.key, []).append(line)
                    self._list(line.key)

    def _list(self, key: str) -> None:
        if "/" in key:
            self._series_of_point.setdefault(key.partition("/")[0], set()).add(key)

    def add(self, entry: Entry, journal: Path) -> None:
        """A record that two journals hold, as after a copy, counts once."""
        if entry.manifest is not None:
            self._manifests[entry.key] = entry.manifest
            return
        if entry.step is not None:
            self._steps.setdefault(entry.key, {})[entry.step.number] = entry.step
            return
        series = self._loaded(entry.key)
        self._list(entry.key)
        series.point = series.point or entry.point
        if record := entry.record:
            _share_repeated_parts(record, next(reversed(series.records.values()), None))
            series.records[record.name] = record
            if entry.logs:
                series.packed_logs[record.name] = (journal, entry.logs)

    def point_ids(self) -> list[str]:
        folders = (name for name in self._point_folders if (self._folder / name).is_dir())
        return sorted({*self._series_of_point, *folders})

    def series_of(self, point_id: str) -> set[str]:
        names = _names_in(self._folder / point_id) if point_id in self._point_folders else []
        return {f"{point_id}/{name}" for name in names} | self._series_of_point.get(point_id, set())

    def series(self, name: str) -> Series:
        self._parse(name)
        return self._loaded(name)

    def manifest(self, manifest_id: str) -> Manifest | None:
        self._parse(manifest_id)
        return self._manifests.get(manifest_id)

    def steps(self, key: str) -> list[SearchStep]:
        self._parse(key)
        return [step for _, step in sorted(self._steps.get(key, {}).items())]

    def manifests(self) -> list[Manifest]:
        for key in [key for key in self._unparsed if "/" not in key]:
            self._parse(key)
        return list(self._manifests.values())

    def _parse(self, key: str) -> None:
        for line in self._unparsed.pop(key, ()):
            try:
                self.add(line.parse(), line.journal)
            except CorruptError as error:
                self._note_damage(line, str(error))

    def _note_damage(self, line: Line, problem: str) -> None:
        set_aside = line.journal.with_name(line.journal.name + SET_ASIDE)
        if not (set_aside.exists() and line.text in map(bytes.strip, set_aside.read_bytes().split(b"\n"))):
            self.damaged[line] = problem

    def _loaded(self, name: str) -> Series:
        if name not in self._series:
            is_a_folder = name.partition("/")[0] in self._point_folders
            self._series[name] = self._read_format_1(self._folder / name) if is_a_folder else Series()
        return self._series[name]

    def _read_format_1(self, folder: Path) -> Series:
        """Format 1 stored secrets as they were, so they are masked here."""
        names, series = _names_in(folder), Series()
        if format1.POINT_FILE in names and (
            point := self._unless_damaged(format1.read_point, folder / format1.POINT_FILE)
        ):
            series.point = masked_point(point)
        for name in filter(format1.is_record, names):
            if record := self._unless_damaged(format1.read_record, folder / name):
                _share_repeated_parts(record := masked_record(record), next(reversed(series.records.values()), None))
                series.records[record.name] = record
        return series

    def _unless_damaged(self, read: Callable[[Path], _Read], path: Path) -> _Read | None:
        try:
            return read(path)
        except CorruptError as error:
            self.damaged[path] = str(error)
            return None


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208 - faster
    except (FileNotFoundError, NotADirectoryError):
        return []


def _share_repeated_parts(record: Record, previous: Record | None) -> None:
    """Most runs have the last one's machine and evidence. Their copies would be half of a large report's memory."""
    if isinstance(record, Run) and isinstance(previous, Attempt):
        own, earlier = vars(record), vars(previous)
        own |= {
            name: earlier[name]
            for name in ("fingerprint", "conditions", "evidence", "process")
            if own[name] == earlier[name]
        }
