"""Samples over a run, beside their cumulative distribution."""

from collections.abc import Mapping

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from warpsweep.report.drawing.scales import scale_quantity
from warpsweep.report.drawing.styles import Style
from warpsweep.report.marks import Samples

_MOST_STEPS = 300


def samples_figure(
    chart: Samples, by_series: Mapping[str, Style], *, is_narrow: bool
) -> tuple[Figure, dict[str, Style]]:
    figure = Figure((5.4, 5.6) if is_narrow else (9.6, 3.3), layout="constrained")
    over_the_run, distribution = figure.subplots(2) if is_narrow else figure.subplots(1, 2, width_ratios=(3, 2))
    styles = {}
    for line in chart.lines:
        style = by_series[line.label or chart.quantity.metric]
        run, looks = line.run, {"color": style["color"], "linewidth": 1.3}
        styles[line.label] = looks | {"linewidth": 2.5}
        numbers = 1 + run.sample_step * np.arange(len(run.samples))
        over_the_run.plot(numbers[run.skipped :], run.samples[run.skipped :], **looks)
        over_the_run.plot(numbers[: run.skipped], run.samples[: run.skipped], "x", color=style["color"], markersize=4)
        shares = np.linspace(0, 1, min(len(line.counted), _MOST_STEPS) + 1)
        distribution.step(np.quantile(line.counted, shares, method="inverted_cdf"), shares, where="pre", **looks)
    over_the_run.set_xlabel("Sample")
    over_the_run.xaxis.set_major_locator(ticker.MaxNLocator(8, integer=True))
    shown = [sample for line in chart.lines for sample in line.run.samples]
    scale_quantity(over_the_run, over_the_run.yaxis, chart.quantity, shown)
    counted = [end(line.counted) for line in chart.lines for end in (min, max)]
    scale_quantity(distribution, distribution.xaxis, chart.quantity, counted, from_zero=False)
    distribution.set_ylabel("Samples at or below")
    distribution.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    return figure, styles
