"""Reads millions of rows. Fetching a column as one joined text is several times faster than fetching rows."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import add

from warpsweep.traces.nsys.export import HAS_TIMES, Export
from warpsweep.traces.nsys.spans import Spans

BATCH_ROWS = 100_000


class Batch:
    def __init__(self, offsets: Sequence[int], starts: str, durations: str, *labels: str) -> None:
        self.starts: list[int] = json.loads(f"[{starts}]")
        self.durations: list[int] = json.loads(f"[{durations}]")
        self._labels, self._offsets = labels, offsets

    def grouped(self, label: int, *columns: list[int]) -> dict[int, Sequence[list[int]]]:
        """The columns' values, for each value of the nth label."""
        keys, offset = self._labels[label].split(","), self._offsets[label]
        if keys.count(keys[0]) == len(keys):
            return {int(keys[0]) + offset: columns}
        groups = []
        for column in columns:
            groups.append(group := defaultdict[str, list[int]](list))
            for key, value in zip(keys, column, strict=True):
                group[key].append(value)
        return {int(key) + offset: [group[key] for group in groups] for key in groups[0]}

    def add_to(self, by_first_label: defaultdict[int, list[Spans]]) -> None:
        for key, (starts, durations) in self.grouped(0, self.starts, self.durations).items():
            by_first_label[key].append(Spans(starts, map(add, starts, durations)))


def read_batches(export: Export, table: str, labels: Sequence[str], where: str = "1") -> Iterator[Batch]:
    """The times of the rows that have usable ones. `labels` are SQL expressions for integers that are never NULL."""
    head = (
        export.row(f"SELECT rowid, {', '.join(labels)} FROM {table} ORDER BY 1 LIMIT 1", {})
        if export.has(table)
        else None
    )
    if head is None:
        return
    # Labels are sent as differences from the first row's, since each digit costs time.
    first, *offsets = head
    differences = (f"({label}) - ({offset})" for label, offset in zip(labels, offsets, strict=True))
    columns = ("CAST(start AS INTEGER)", 'CAST("end" - start AS INTEGER)', *differences)
    query = f"""SELECT {", ".join(f"group_concat({column})" for column in columns)},
                       (SELECT min(rowid) FROM {table} WHERE rowid >= :first + {BATCH_ROWS})
                FROM {table} WHERE rowid >= :first AND rowid < :first + {BATCH_ROWS} AND {where} AND {HAS_TIMES}"""
    # SQLite works on the next batch while Python works on this one.
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(export.row, query, {"first": first})
        while first is not None:
            *texts, following = coming.result()
            # A damaged table's rows may be out of order.
            first = following if following is not None and following > first else None
            if first is not None:
                coming = reader.submit(export.row, query, {"first": first})
            if texts[0] is not None:
                yield Batch(offsets, *texts)
