"""The tables of nsys traces, of ncu's counters, and of each rank's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from warpsweep.analysis.findings import Facts
from warpsweep.analysis.findings.traces.causes import gaps_to_baselines
from warpsweep.analysis.metric_names import details_among
from warpsweep.analysis.traces import Traced
from warpsweep.metrics.units import is_time
from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.profile import KernelCounters
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Table,
    metric_head,
    plain,
    point_cell,
    prose_cell,
    quantity_cell,
    table_of,
    text_cell,
)
from warpsweep.report.tables.steps import gaps_table, kernels_table, parts_table, steps_table
from warpsweep.report.wording import amount, percent, times
from warpsweep.traces.kernel_names import distinct_names
from warpsweep.units import plural

_MOST_NAMES, _LONGEST_NAME = 3, 22
_MOST_KERNELS, _MOST_METRICS = 5, 4
_PERCENTAGES = {"compute_pct": "compute", "memory_pct": "memory", "dram_pct": "DRAM"}


def _longest(seconds: Mapping[str, float], width: int | None = _LONGEST_NAME) -> Cell:
    shown = list(seconds.items())[:_MOST_NAMES]
    names = (name if width is None or len(name) <= width else name[: width - 1] + "…" for name, _ in shown)
    # A line does not end between a number and its unit.
    amounts = (amount(each_s, "s").replace(" ", "\N{NO-BREAK SPACE}") for _, each_s in shown)
    text = "\n".join(map(" ".join, zip(names, amounts, strict=True)))
    return Cell(text, kind="list", exact="; ".join(f"{name} {plain(each_s)} s" for name, each_s in shown))


def traces_table(facts: Facts) -> Table:
    head = [
        text_cell("point"),
        *(Cell(name, unit="s") for name in ("traced", "GPU busy", "host waits", "copies", "MPI")),
        *map(text_cell, ("longest kernels", "longest calls", "longest NVTX ranges")),
    ]
    caption = "Each point's latest traced run, which does not count toward its timings."
    if any((trace.run.process.ranks or 1) > 1 for trace in facts.traces):
        caption += " The longest kernels are summed over the ranks, and the other figures are means."
    if any(trace.get("overhead") for trace in facts.traces):
        caption += " The overhead is the traced run's time as a multiple of an untraced run's."
    return table_of(
        "traces",
        "nsys traces",
        head,
        [_trace_row(facts, trace) for trace in facts.traces],
        caption,
        files=["kernels.tsv"],
    )


def _trace_row(facts: Facts, trace: Traced) -> list[Cell]:
    overhead, busy_s, copy_s, waits_s = (
        trace.get("overhead"),
        trace.get("gpu_busy_s"),
        trace.get("copy_s"),
        trace.waits_s,
    )
    idle = trace.each("gpu_idle_s").values()
    ranks = trace.mpi_by_rank
    calls = trace.each("api_s") | {call: sum(each) / len(each) for call, each in trace.mpi_by_call.items()}
    names = distinct_names(kernel.name for kernel in trace.run.profile.kernels[:_MOST_NAMES])
    kernels = _longest({names[own.name]: own.total_s for own in trace.run.profile.kernels[:_MOST_NAMES]}, None)
    untimed = f"{plural(trace.untimed_records, 'record')} without times"
    label = facts.label(trace.point) or trace.point.sweep.name
    no_kernels = "Only CUDA graphs ran." if busy_s else "No kernel ran."
    return [
        point_cell(label, trace.point.params, untimed * bool(trace.untimed_records)),
        quantity_cell(trace.get("traced_s"), "s", f"overhead {times(overhead)}" if overhead else ""),
        quantity_cell(
            busy_s or None, "s", f"idle {'up to ' * (len(idle) > 1)}{amount(max(idle), 's')}" if idle else ""
        ),
        quantity_cell(waits_s, "s", f"GPU busy for {percent((trace.get('wait_busy_s') or 0) / waits_s)}")
        if waits_s
        else BLANK,
        quantity_cell(copy_s, "s", f"{percent((trace.get('copy_overlap_s') or 0) / copy_s)} beside kernels")
        if copy_s
        else BLANK,
        quantity_cell(sum(ranks) / len(ranks), "s", f"{trace.mpi_calls:,.0f} calls") if ranks else BLANK,
        kernels if kernels.text else prose_cell("None has times." if trace.lacks_gpu_work else no_kernels),
        _longest(dict(sorted(calls.items(), key=lambda pair: -pair[1]))),
        _longest(trace.each("nvtx_s")),
    ]


def step_tables(facts: Facts) -> list[Table]:
    breakdowns = {facts.label(trace.point): trace.breakdown for trace in facts.traces if trace.breakdown}
    gaps = {facts.label(point): gap for point, gap in gaps_to_baselines(facts)}
    tables = [
        steps_table(breakdowns),
        parts_table(breakdowns),
        kernels_table(breakdowns, _MOST_KERNELS),
        gaps_table(gaps, "Traces against the baseline's", ("baseline", "this point")),
    ]
    return [_with_params(table, facts) for table in tables]


def _with_params(table: Table, facts: Facts) -> Table:
    """For a table whose rows begin with their points' labels."""
    params = {facts.label(point): point.params for point in facts.sweep.points if point.profiles}
    rows = [
        [point_cell(row[0].text, params[row[0].text]), *row[1:]] if row[0].text in params else row for row in table.rows
    ]
    return replace(table, rows=rows)


def counters_table(facts: Facts) -> Table:
    profiled = ((point, run.profile.counters) for point in facts.sweep.points for run in point.profiles)
    table = counters_of({facts.label(point): kernels for point, kernels in profiled if kernels}, _MOST_KERNELS)
    return replace(_with_params(table, facts), files=["counters.tsv"])


def counters_of(profiles: Mapping[str, Sequence[KernelCounters]], most: int) -> Table:
    """`profiles` are by their labels."""

    def share(value: float | None, note: str = "") -> Cell:
        return BLANK if value is None else Cell(f"{value:.0f}%", note, plain=plain(value))

    every = [kernel for kernels in profiles.values() for kernel in kernels]
    names = distinct_names(kernel.name for kernel in every)
    metrics, rows = list(dict.fromkeys(metric for kernel in every for metric in kernel.metrics)), []
    for label, kernels in profiles.items():
        for kernel in sorted(kernels, key=lambda kernel: -(kernel.total_s or 0))[:most]:
            seen, roofline = kernel.percentages, kernel.roofline
            possible = seen.get("occupancy_possible_pct")
            rows.append(
                [
                    prose_cell(label),
                    prose_cell(names[kernel.name]),
                    quantity_cell(kernel.launches, ""),
                    quantity_cell(kernel.total_s, "s"),
                    *(share(seen.get(name)) for name in _PERCENTAGES),
                    share(seen.get("occupancy_pct"), "" if possible is None else f"of a possible {possible:.0f}%"),
                    prose_cell(", ".join(kernel.limited_by).replace("_", " ")),
                    quantity_cell(kernel.registers, ""),
                    share(100 * roofline.share_of_roof, "memory" if roofline.is_under_memory_roof else roofline.pipe)
                    if roofline
                    else BLANK,
                    *(quantity_cell(kernel.metrics.get(metric), "") for metric in metrics),
                ]
            )
    head = [
        *map(text_cell, ("point", "kernel")),
        *(Cell("launches"), Cell("time", unit="s")),
        *(Cell(name, unit="%") for name in (*_PERCENTAGES.values(), "occupancy")),
        *(text_cell("limited by"), Cell("registers"), Cell("of its roof", unit="%")),
        *map(Cell, metrics),
    ]
    caption = (
        f"The longest kernels of each profile, up to {most}. Compute, memory and DRAM are shares of the GPU's peak."
    )
    return table_of("counters", "ncu counters", head, rows, caption)


def ranks_table(facts: Facts) -> Table:
    metrics = facts.sweep.metrics
    aside = {WALL_TIME, *details_among(metrics)}
    keys = [(name, unit) for name, unit in metrics.items() if is_time(unit) and name not in aside][:_MOST_METRICS]
    traces = {id(trace.point): trace.mpi_by_rank for trace in facts.traces}
    rows = []
    for point in (point for point in facts.sweep.points if point.point.params.get("ranks", 1) != 1):
        medians = point.by_rank
        columns = [*((medians.get(key, []), key[1]) for key in keys), (traces.get(id(point), []), "s")]
        rows += [
            [
                point_cell(facts.label(point), point.params),
                text_cell(str(rank)),
                *(quantity_cell(values[rank], unit) if rank < len(values) else BLANK for values, unit in columns),
            ]
            for rank in range(max(len(values) for values, _ in columns))
        ]
    head = [
        text_cell("point"),
        text_cell("rank"),
        *(metric_head(*key, facts.sweep.labels) for key in keys),
        Cell("traced MPI", unit="s"),
    ]
    return table_of(
        "ranks", "Each rank", head, rows, "Medians of the timed runs. MPI is from the trace.", files=["ranks.tsv"]
    )
