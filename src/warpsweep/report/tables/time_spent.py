"""The table of where a study's time went."""

from collections.abc import Sequence

from warpsweep.analysis.time_spent import TimeSpent
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Table,
    plain,
    prose_cell,
    share_cell,
    table_of,
    text_cell,
)
from warpsweep.report.wording import percent
from warpsweep.units import format_time

_PARTS = {
    "timed": "timed runs",
    "warmup": "warm-ups",
    "check": "checks of the answer",
    "profiled": "profiled runs",
    "failed": "runs without a result",
    "setup": "setup, conda and images",
    "checkout": "checking out commits",
    "build": "builds",
    "inputs": "workloads' inputs and references",
    "imports": "the imports of preload",
    "service": "starting services",
    "mps": "starting MPS",
    "service and mps": "starting services and MPS",
    "before": "before",
    "cache": "making files cold or warm",
    "harness": "warpsweep's own work",
}


def time_table(parts: Sequence[TimeSpent]) -> Table:
    total_s, gpu_s = sum(part.seconds for part in parts), sum(part.gpu_seconds for part in parts)

    def row(name: str, seconds: float, gpu_seconds: float) -> list[Cell]:
        share = gpu_seconds / gpu_s if gpu_s else seconds / total_s
        on_gpus = _time_cell(gpu_seconds) if gpu_s else BLANK
        return [prose_cell(name), _time_cell(seconds), on_gpus, share_cell(share, percent)]

    rows = [row(_PARTS[part.part], part.seconds, part.gpu_seconds) for part in parts]
    head = [text_cell("spent on"), Cell("time", unit="s"), Cell("GPU time", unit="s"), Cell("share", unit="%")]
    caption = "Of the runs in this report, without the queue and the start of each job."
    caption += " GPU time counts each GPU that a point had, and the share is of that." * bool(gpu_s)
    return table_of(
        "time", "Where the time went", head, [*rows, row("all", total_s, gpu_s)] if total_s else [], caption
    )


def _time_cell(seconds: float) -> Cell:
    return Cell(format_time(float(f"{seconds:.3g}")), plain=plain(seconds))
