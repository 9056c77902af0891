"""Speed-ups and slices' slowdowns, beside the ideal."""

from collections.abc import Sequence

from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.analysis.scaling import Scaling, ScalingRatio
from warpsweep.model.study import label_of, show_value
from warpsweep.report.marks import Chart, Mark, within_limits
from warpsweep.units import numeric


def speedup_charts(sweep: SweepOutcome, scaling: Scaling, metric: str) -> list[Chart]:
    charts, varied = [], sweep.axes_with_results
    for quantity, comparisons in (("speedup", scaling.speedups), ("slowdown", scaling.slices)):
        by_axis: dict[str, list[ScalingRatio]] = {}
        for ratio in (ratio for ratio in comparisons if ratio.group.series.metric == metric):
            by_axis.setdefault(ratio.group.axis, []).append(ratio)
        for axis, found in by_axis.items():
            marks = [_compared(ratio, quantity, varied) for ratio in found]
            shown = within_limits(marks, "higher" if quantity == "speedup" else "lower", has_rows=False)
            xs = sorted({mark.x or 1 for mark in shown})
            if quantity == "speedup":
                title, x_title = f"Speed-up of {metric} over {axis}", axis
                ideal = [(x, x / xs[0]) for x in xs]
            else:
                title, x_title = (
                    f"Slowdown of {metric} on a slice of the GPU",
                    f"{axis.upper()} share of the GPU",
                )
                ideal = [(x, 1 / x) for x in (xs[0] + (1 - xs[0]) * (step / 40) ** 2 for step in range(41))]
            left_out = len(marks) - len(shown)
            charts.append(Chart(f"{quantity}-{axis}", title, x_title, quantity, "", shown, left_out, ideal=ideal))
    return charts


def _compared(ratio: ScalingRatio, quantity: str, varied: Sequence[str]) -> Mark:
    found, share = ratio.quantities[quantity], ratio.quantities.get("share")
    x = share.value if share else numeric(ratio.member.value)
    x_label = f"{share.value:.0%}" if share else show_value(ratio.group.axis, ratio.member.value)
    return Mark("", label_of(ratio.group.others, varied), x, x_label, found.value, found.low, found.high)
