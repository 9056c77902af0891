"""The tables that `warpsweep inspect` prints. `aligned` keeps a file's control characters from the terminal."""

from collections.abc import Mapping, Sequence

from warpsweep.report.tables.cells import Table
from warpsweep.report.terminal import aligned
from warpsweep.sdk.reader import Measurement, Reading
from warpsweep.traces.kernel_names import distinct_names
from warpsweep.traces.nsys import Trace
from warpsweep.traces.nsys.metrics import are_of_one_job, imbalance_s, seconds_by_kind, seconds_by_rank
from warpsweep.traces.nsys.trace import Rank, Total
from warpsweep.units import Value, as_text, format_number, format_size, format_time

_MOST_ROWS = 8
_MOST_RANKS = 8
_LONGEST_NAME = 88
_PARTS = {
    "kernels": "kernels and graphs",
    "transfers": "copies and memsets alone",
    "cuda_start": "CUDA's start-up",
    "mpi": "MPI, GPUs idle",
    "wait": "synchronising, GPUs idle",
    "host": "other host work, GPUs idle",
    "unknown": "idle, or work without times",
}


def describe_reading(reading: Reading) -> list[str]:
    whole = [(name, _with_unit(measurement)) for name, measurement in reading.metrics.items()]
    lines = ["", *aligned(whole)] if whole else []
    tables: dict[tuple[str, ...], list[list[Measurement]]] = {}
    for row in by_row(reading.measurements):
        tables.setdefault(tuple(row[0].row), []).append(row)
    lines += [line for rows in tables.values() for line in ("", *_row_table(rows))]
    return lines


def describe_table(table: Table) -> list[str]:
    rows = [[cell.text + f" ({cell.below})" * bool(cell.text and cell.below) for cell in row] for row in table.rows]
    return ["", *aligned([[cell.text for cell in table.head], *rows])] if rows else []


def describe_trace(trace: Trace) -> list[str]:
    parts = [
        (_PARTS[part], format_time(part_s), f"{part_s / trace.traced_s:.1%}")
        for part, part_s in trace.breakdown_s.items()
    ]
    gpus = [
        (f"{gpu.number} {gpu.name or ''}", *map(_time, (gpu.busy_s, gpu.transfer_s, gpu.idle_s, gpu.first_kernel_s)))
        for gpu in trace.gpus
    ]
    waits = [("while a GPU works", _time(trace.wait_busy_s)), ("on idle GPUs", _time(trace.wait_idle_s))]
    names = distinct_names(kernel.name for kernel in trace.kernels)
    kernels = [(names[kernel.name], Total(kernel.calls, kernel.total_s)) for kernel in trace.kernels]
    if trace.graphs.count:
        kernels.append(("(CUDA graphs)", trace.graphs))
    transfers = [
        (
            name,
            f"{transfers.count:,}",
            _time(transfers.seconds),
            format_size(transfers.bytes),
            _number(transfers.gb_per_s),
        )
        for name, transfers in (trace.copies | {"memset": trace.memsets}).items()
        if transfers.count
    ]
    lines = [
        *_table(("traced", _time(trace.traced_s), ""), parts),
        *_table(("GPU", "busy", "transfers alone", "idle", "first kernel after"), gpus, most=len(gpus)),
        *_table(("the host waits", "time"), waits if trace.wait_busy_s or trace.wait_idle_s else []),
        *_table(("kernel, in the whole trace", "count", "time"), _total_rows(kernels)),
        *_table(("kind of kernel", "time"), [(kind, _time(own)) for kind, own in seconds_by_kind(trace).items()]),
        *_table(("transfer", "count", "time", "size", "GB/s"), transfers),
        *_totals("CUDA call", trace.api),
        *_totals("NVTX range", trace.nvtx),
    ]
    if len(trace.ranks) == 1:
        lines += _totals(f"MPI call, {_rank_name(trace.ranks[0])}", trace.ranks[0].calls)
    return lines


def describe_ranks(ranks: Sequence[Rank]) -> list[str]:
    if len(ranks) < 2:
        return []
    if not are_of_one_job(ranks):
        return ["The ranks are not compared: a rank occurs twice, so these are not the traces of one job."]
    ranks = sorted(ranks, key=lambda rank: rank.number or 0)
    shown = ranks[:_MOST_RANKS]
    rows = [
        (
            name,
            *map(_time, times[: len(shown)]),
            _time(imbalance_s(times)),
            _rank_name(ranks[times.index(max(times))]),
        )
        for name, times in seconds_by_rank(ranks).items()
    ]
    return [
        "",
        f"{len(ranks):,} ranks. The imbalance is the longest time less the mean over all of them.",
        *_table(("", *map(_rank_name, shown), "imbalance", "longest"), rows, most=len(rows)),
    ]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], most: int = _MOST_ROWS) -> list[str]:
    if not rows:
        return []
    shown = [(_shortened(name), *cells) for name, *cells in rows[:most]]
    return ["", *aligned([header, *shown]), *([f"and {len(rows) - most:,} more"] if len(rows) > most else [])]


def _totals(title: str, totals: Mapping[str, Total]) -> list[str]:
    return _table((title, "count", "time"), _total_rows(list(totals.items())))


def _total_rows(totals: Sequence[tuple[str, Total]]) -> list[tuple[str, ...]]:
    longest_first = sorted(totals, key=lambda item: -item[1].seconds)
    return [(name, f"{total.count:,}", _time(total.seconds)) for name, total in longest_first]


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def _rank_name(rank: Rank) -> str:
    return f"rank {'unknown' if rank.number is None else rank.number}"


def by_row(measurements: Sequence[Measurement]) -> list[list[Measurement]]:
    rows: dict[frozenset[tuple[str, Value]], list[Measurement]] = {}
    for measurement in (measurement for measurement in measurements if measurement.row):
        rows.setdefault(frozenset(measurement.row.items()), []).append(measurement)
    return list(rows.values())


def _row_table(rows: Sequence[Sequence[Measurement]]) -> list[str]:
    metrics = list(dict.fromkeys(measurement.metric for row in rows for measurement in row))
    table = [(*rows[0][0].row, *metrics)]
    for row in rows:
        cells = {measurement.metric: _with_unit(measurement) for measurement in row}
        table.append((*map(as_text, row[0].row.values()), *(cells.get(metric, "") for metric in metrics)))
    return aligned(table)


def _with_unit(measurement: Measurement) -> str:
    value, unit = measurement.value, measurement.unit
    return _time(value) if unit == "s" else f"{_number(value)} {unit}"


def _time(seconds: float | None) -> str:
    return "" if seconds is None else format_time(seconds)


def _number(number: float | None) -> str:
    return "" if number is None else format_number(number)
