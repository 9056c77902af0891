"""Numbers, intervals and lists as a reader would say them."""

import re
from collections.abc import Callable, Sequence

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.units import format_number, show_quantity

PARTS = {
    "kernels": "kernels",
    "communication": "NCCL alone",
    "pageable": "pageable copies",
    "copies": "copies and memsets",
    "queued": "launched work waiting",
    "launch": "slow launching",
    "synchronisation": "synchronising",
    "allocation": "allocating",
    "loading": "compiling and loading",
    "start_up": "start-up",
    "exit": "the exit",
    "idle": "idle, with no calls traced",
    "transfers": "copies",
    "cuda_start": "CUDA start-up",
    "mpi": "MPI calls",
    "mpi_start": "MPI's start and end",
    "wait": "waits on an idle GPU",
    "host": "the host's own work",
    "unknown": "unknown: records lack times",
}
WAITS_MAYBE_SHARED = "waits on an idle or shared GPU"


def times(value: float) -> str:
    return f"{value:,.0f}x" if 1000 <= value < 1e9 else f"{value:#.3g}".rstrip(".") + "x"


def percent(share: float) -> str:
    """Never rounds to all or to nothing."""
    return "over 99%" if 0.995 <= share < 1 else "under 1%" if 0 < share <= 0.005 else f"{share:.0%}"


def rounded(value: float, digits: int = 3) -> str:
    return format_number(float(f"{value:.{digits}g}"))


def amount(value: float, unit: str, digits: int = 3) -> str:
    if unit in ("s", "B"):
        # Minutes and hours are rounded only after they are converted.
        shown = show_quantity(float(f"{value:.{digits}g}") if unit == "s" and abs(value) < 120 else value, unit)
        return re.sub(r"^-?[0-9.]+(?= )", lambda found: rounded(float(found[0]), digits), shown)
    return f"{rounded(value, digits)} {unit}".strip()


def span(low: str, high: str) -> str:
    """A unit that both ends have is said once."""
    number, _, unit = low.partition(" ")
    return f"{number if unit and high.endswith(' ' + unit) else low} to {high}"


def with_interval(estimate: Estimate, show: Callable[[float], str]) -> str:
    if estimate.low is None or estimate.high is None:
        return show(estimate.value)
    return f"{show(estimate.value)} ({span(show(estimate.low), show(estimate.high))})"


def median_of(series: MetricSeries) -> Estimate:
    return Estimate(series.summary.median, series.summary.ci_low, series.summary.ci_high)


def with_unit(value: float, unit: str) -> str:
    """With more digits than `amount`."""
    return show_quantity(value, unit) + ("" if unit in ("", "s", "B") else f" {unit}")


def listed(names: Sequence[object], most: int = 3) -> str:
    shown = [*map(str, names[:most]), *([f"{len(names) - most:,} more"] if names[most:] else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
