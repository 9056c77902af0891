"""Speed-ups and slices' slowdowns, beside the ideal."""

from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.analysis.scaling import Scaling, ScalingRatio
from warpsweep.report.charts.names import in_a_title, setting_name
from warpsweep.report.marks import Chart, Mark, within_limits
from warpsweep.units import numeric


def speedup_charts(sweep: SweepOutcome, scaling: Scaling, metric: str) -> list[Chart]:
    charts, labels = [], sweep.labels
    name = labels.of(metric)
    for quantity, comparisons in (("speedup", scaling.speedups), ("slowdown", scaling.slices)):
        by_axis: dict[str, list[ScalingRatio]] = {}
        for ratio in (ratio for ratio in comparisons if ratio.group.series.metric == metric):
            by_axis.setdefault(ratio.group.axis, []).append(ratio)
        for axis, found in by_axis.items():
            marks = [_compared(ratio, quantity, sweep) for ratio in found]
            shown = within_limits(marks, "higher" if quantity == "speedup" else "lower", has_rows=False)
            xs = sorted({mark.x or 1 for mark in shown})
            if quantity == "speedup":
                first = {in_a_title(sweep, {axis: ratio.reference.value}, [axis]) for ratio in found}
                against = f"against {first.pop()}" if len(first) == 1 else f"against the fewest {labels.of(axis)}"
                titles = (f"Speed-up of {name} {against}", labels.heading(axis), f"Speed-up of {name}")
                ideal = [(x, x / xs[0]) for x in xs]
            else:
                title = f"Slowdown of {name} on a slice, against the whole GPU"
                titles = (title, f"{axis.upper()} share of the GPU", f"Slowdown of {name}")
                ideal = [(x, 1 / x) for x in (xs[0] + (1 - xs[0]) * (step / 40) ** 2 for step in range(41))]
            left_out = len(marks) - len(shown)
            charts.append(Chart(f"{quantity}-{axis}", *titles, "", shown, left_out, ideal=ideal, metric=name))
    return charts


def _compared(ratio: ScalingRatio, quantity: str, sweep: SweepOutcome) -> Mark:
    found, share = ratio.quantities[quantity], ratio.quantities.get("share")
    x = share.value if share else numeric(ratio.member.value)
    x_label = f"{share.value:.0%}" if share else sweep.labels.shown(ratio.group.axis, ratio.member.value)
    line = setting_name(sweep, ratio.group.others, sweep.axes_with_results)
    return Mark("", line, x, x_label, found.value, found.low, found.high)
