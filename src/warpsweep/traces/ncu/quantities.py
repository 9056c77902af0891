"""The few of ncu's metrics that are summarised, by their names on the raw page and their labels on the other."""

from collections.abc import Collection

from warpsweep.text import quoted
from warpsweep.traces.ncu import roofline
from warpsweep.traces.ncu.layouts import Launch
from warpsweep.traces.ncu.numbers import Locale

DURATION, REGISTERS, POSSIBLE = "duration_s", "registers", "occupancy_possible_pct"
_ELAPSED = ".avg.pct_of_peak_sustained_elapsed"
# Where there are several labels, the later ones are those of releases up to 2022.
PERCENTAGES = {
    "occupancy_pct": ("sm__warps_active.avg.pct_of_peak_sustained_active", "Achieved Occupancy"),
    POSSIBLE: ("sm__maximum_warps_per_active_cycle_pct", "Theoretical Occupancy"),
    "compute_pct": (f"sm__throughput{_ELAPSED}", "Compute (SM) Throughput", "Compute (SM) [%]", "SM [%]"),
    "memory_pct": (f"gpu__compute_memory_throughput{_ELAPSED}", "Memory Throughput", "Memory [%]"),
    "dram_pct": (f"gpu__dram_throughput{_ELAPSED}", f"dram__throughput{_ELAPSED}", "DRAM Throughput", "SOL DRAM"),
}
# How many blocks each resource lets a multiprocessor hold.
LIMITS = {
    "registers_limit": ("launch__occupancy_limit_registers", "Block Limit Registers"),
    "shared_memory_limit": ("launch__occupancy_limit_shared_mem", "Block Limit Shared Mem"),
    "warps_limit": ("launch__occupancy_limit_warps", "Block Limit Warps"),
    "blocks_limit": ("launch__occupancy_limit_blocks", "Block Limit SM"),
    "barriers_limit": ("launch__occupancy_limit_barriers", "Block Limit Barriers"),
}
_SPELLINGS = {
    DURATION: ("gpu__time_duration.sum", "gpu__time_duration.avg", "Duration"),
    REGISTERS: ("launch__registers_per_thread", "Registers Per Thread"),
    **PERCENTAGES,
    **LIMITS,
}
_QUANTITY_OF = {spelling: quantity for quantity, spellings in _SPELLINGS.items() for spelling in spellings}
_PER_SECOND = {
    prefix + unit: 1000**power for power, prefix in enumerate(("", "m", "u", "n")) for unit in ("s", "second")
}


def quantities_of(launch: Launch, locale: Locale) -> dict[str, float]:
    for cell in launch.cells:
        if cell.unit:  # Versions and addresses, which have none, keep their dots in every locale.
            locale.learn(cell.printed)
    found = {}
    for metric, unit, printed in launch.cells:
        # `--print-metric-name label-name` gives "label (name)".
        quantity = _QUANTITY_OF.get(metric) or _QUANTITY_OF.get(metric.rpartition(" (")[2].removesuffix(")"))
        # "Memory Throughput" is also the label of a rate in bytes.
        if quantity is None or quantity in found or (quantity in PERCENTAGES and unit != "%"):
            continue
        try:
            value = locale.parse(printed, is_whole=unit in ("ns", "nsecond"))
            if value is not None and quantity == DURATION and unit not in _PER_SECOND:
                raise ValueError(f"{quoted(unit)} is not a unit of time.")
        except ValueError as error:
            raise ValueError(f"{quoted(metric)} of the launch on line {launch.line:,}: {error}") from None
        if value is not None:
            found[quantity] = value / _PER_SECOND[unit] if quantity == DURATION else value
    return found


def roofline_counters(launch: Launch, locale: Locale) -> dict[str, float]:
    found = {}
    for metric, unit, printed in launch.cells:
        if roofline.is_needed(metric) and (value := locale.parse(printed, is_whole=False)) is not None:
            found[metric] = roofline.in_base_units(value, unit)
    return {metric: value for metric, value in found.items() if value is not None}


def named_metrics(launch: Launch, locale: Locale, names: Collection[str]) -> dict[tuple[str, str], float]:
    """By name and unit. A name without a suffix stands for each that ncu adds, such as `.sum`."""
    found = {}
    for metric, unit, printed in launch.cells if names else ():
        is_named = metric in names or metric.rpartition(".")[0] in names
        if is_named and printed[:1].isdigit() and (value := locale.parse(printed, is_whole=False)) is not None:
            found[metric, unit] = value
    return found


def what_limits(quantities: dict[str, float]) -> list[str]:
    """The resources that keep the possible occupancy under 100%."""
    blocks = {name.removesuffix("_limit"): quantities[name] for name in LIMITS if name in quantities}
    if quantities.get(POSSIBLE, 100) >= 100:
        return []
    return [name for name, allowed in blocks.items() if allowed == min(blocks.values())]
