"""NVTX ranges and MPI calls. Up to nsys 2022, an MPI call is a range in a domain named MPI."""

import re
from collections import defaultdict
from functools import partial
from typing import NamedTuple

from warpsweep.traces.nsys.batches import BATCH_ROWS
from warpsweep.traces.nsys.export import HAS_TIMES, Export, string
from warpsweep.traces.nsys.spans import Spans, union
from warpsweep.traces.nsys.trace import Total

# Frameworks put a sequence number in a range's name, so there may be as many names as ranges.
MOST_RANGE_NAMES = 100
NVTX = "NVTX_EVENTS"
MPI_TABLES = ("MPI_P2P_EVENTS", "MPI_COLLECTIVES_EVENTS", "MPI_START_WAIT_EVENTS", "MPI_OTHER_EVENTS")
_THREAD_NAME, _DOMAIN_NAME = 39, 75  # Values of eventType.
_RANK_THREAD = re.compile(r"MPI Rank ([0-9]{1,9})")


class Ranges(NamedTuple):
    totals: dict[str, Total]
    bounds: list[int]


class Mpi(NamedTuple):
    calls: dict[int, dict[str, Total]]  # By process, as the ranks are.
    ranks: dict[int, int]
    spans: Spans


def read_ranges(export: Export) -> Ranges:
    if not export.has(NVTX):
        return Ranges({}, [])
    ranges = f"FROM {NVTX} WHERE {HAS_TIMES} AND NOT {_in_mpi_domain(export)}"
    rows = export.rows(
        f"""SELECT {_range_name(export)}, count(*), total("end" - start) {ranges}
            GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT {MOST_RANGE_NAMES}"""
    )
    totals = {name: Total(count, total / 1e9) for name, count, total in rows}
    bounds = export.rows(f'SELECT CAST(min(start) AS INTEGER), CAST(max("end") AS INTEGER) {ranges}').fetchone()
    return Ranges(totals, list(bounds) if totals else [])


def nvtx_source(export: Export) -> str | None:
    """SQL for the ranges, as rows of start, end, globalTid and name."""
    if not export.has(NVTX):
        return None
    return f"""(SELECT start, "end", {export.column(NVTX, "globalTid")} AS globalTid, {_range_name(export)} AS name
                FROM {NVTX} WHERE NOT {_in_mpi_domain(export)})"""


def mpi_source(export: Export) -> str | None:
    """The same for the MPI calls."""
    sources = [
        f'SELECT start, "end", globalTid, {string("textId")} AS name FROM {table} WHERE {HAS_TIMES}'
        for table in MPI_TABLES
        if export.has(table)
    ]
    if export.has(NVTX):
        sources.append(
            f"""SELECT start, "end", {export.column(NVTX, "globalTid")} AS globalTid, {_range_name(export)} AS name
                FROM {NVTX} WHERE {HAS_TIMES} AND {_in_mpi_domain(export)}"""
        )
    return f"({' UNION ALL '.join(sources)})" if sources else None


def read_mpi(export: Export) -> Mpi:
    if (every := mpi_source(export)) is None:
        return Mpi({}, {}, Spans())
    # A call such as MPI_Waitall has one row for each of its requests.
    once = f"(SELECT DISTINCT * FROM {every})"
    calls: dict[int, dict[str, Total]] = defaultdict(dict)
    for process, name, count, total in export.rows(
        f"""SELECT coalesce(globalTid >> 24, 0), name, count(*), total("end" - start) FROM {once}
            GROUP BY 1, 2 ORDER BY 4 DESC"""
    ):
        calls[process][name] = Total(count, total / 1e9)
    times = export.rows(f'SELECT CAST(start AS INTEGER), CAST("end" AS INTEGER) FROM {every}')
    spans = union(Spans(*zip(*rows, strict=True)) for rows in iter(partial(times.fetchmany, BATCH_ROWS), []))
    return Mpi(dict(calls), _ranks(export), spans)


def _ranks(export: Export) -> dict[int, int]:
    ranks = {}
    if export.has(NVTX):
        for process, name in export.rows(
            f"SELECT {export.process(NVTX)}, {_range_name(export)} FROM {NVTX} WHERE eventType = {_THREAD_NAME}"
        ):
            if match := _RANK_THREAD.fullmatch(name):
                ranks[process] = int(match[1])
    if export.has(table := "MPI_RANKS"):
        ranks.update(export.rows(f"SELECT {export.process(table)}, CAST(rank AS INTEGER) FROM {table} WHERE rank >= 0"))
    return ranks


def _range_name(export: Export) -> str:
    return f"coalesce(CAST({export.column(NVTX, 'text')} AS TEXT), {string(export.column(NVTX, 'textId'))})"


def _in_mpi_domain(export: Export) -> str:
    # Each process numbers its domains by itself.
    domain = f"{export.process(NVTX)}, {export.integer(NVTX, 'domainId')}"
    named_mpi = f"eventType = {_DOMAIN_NAME} AND {_range_name(export)} = 'MPI'"
    return f"({domain}) IN (SELECT {domain} FROM {NVTX} WHERE {named_mpi})"
