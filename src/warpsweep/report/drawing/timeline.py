"""A strip for each GPU and rank of a trace, with a panel for each point."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch

from warpsweep.model.profile import Lane
from warpsweep.report.drawing.scales import short, tick
from warpsweep.report.drawing.styles import Style
from warpsweep.report.drawing.theme import PALETTE
from warpsweep.report.marks import HUES, Timeline
from warpsweep.report.wording import PARTS

_HEIGHT = 0.8
# Traces within this factor of each other share a time axis, so that they can be compared.
_COMPARABLE = 6
_MOST_STRIPS = 64


def timeline_figure(timeline: Timeline, *, is_narrow: bool) -> tuple[Figure, dict[str, Style]]:
    panels = {label: _strips(lanes) for label, lanes in timeline.panels.items()}
    counts = [len(strips) for strips in panels.values()]
    ends = [max(lane.end_s for lane in lanes) or 1e-9 for lanes in timeline.panels.values()]
    is_shared = max(ends) <= _COMPARABLE * min(ends)
    height = 0.5 + 0.21 * sum(counts) + (0.3 if is_shared else 0.55) * len(counts)
    figure = Figure((5.4 if is_narrow else 10.8, height), layout="constrained")
    all_axes = figure.subplots(len(counts), squeeze=False, height_ratios=counts)[:, 0]
    for axes, (label, strips), end_s in zip(all_axes, panels.items(), ends, strict=True):
        _panel(axes, strips, max(ends) if is_shared else end_s)
        axes.set_title(short(label, 52 if is_narrow else 110), fontsize=9.5, loc="left", pad=3)
        axes.locator_params(axis="x", nbins=4 if is_narrow else 9)
        axes.tick_params(labelbottom=axes is all_axes[-1] or not is_shared)
    all_axes[-1].set_xlabel("Time since the trace began")
    parts = dict.fromkeys(lane.part for lanes in timeline.panels.values() for lane in lanes)
    return figure, {
        PARTS.get(part, part): {"color": _colour(part), "linewidth": 8, "solid_capstyle": "butt"} for part in parts
    }


def _colour(part: str) -> str:
    return PALETTE[HUES.get(part, 4)]


def _strips(lanes: Sequence[Lane]) -> dict[str, list[Lane]]:
    strips: dict[str, list[Lane]] = {}
    for lane in lanes:
        strips.setdefault(lane.place if lane.rank is None else f"rank {lane.rank} {lane.place}", []).append(lane)
    return dict(list(strips.items())[:_MOST_STRIPS])


def _panel(axes: Axes, strips: dict[str, list[Lane]], end_s: float) -> None:
    for place, lanes in enumerate(strips.values()):
        floor = place + _HEIGHT / 2
        span = (min(lane.start_s for lane in lanes), max(lane.end_s for lane in lanes))
        axes.add_artist(StepPatch([floor - _HEIGHT], span, baseline=floor, facecolor="#f0f2f4", linewidth=0))
        # The first lane rises from the bottom. A second is drawn from the top at half the height, so that both show.
        for order, lane in enumerate(lanes):
            shares = np.array([int(digit) for digit in lane.shares]) / 9
            starts = np.flatnonzero(np.diff(shares, prepend=-1))
            edges = lane.start_s + np.append(starts, len(shares)) * (lane.end_s - lane.start_s) / len(shares)
            base, height = (floor, -_HEIGHT) if order == 0 else (floor - _HEIGHT, _HEIGHT / 2)
            axes.add_artist(
                StepPatch(
                    base + height * shares[starts], edges, baseline=base, facecolor=_colour(lane.part), linewidth=0
                )
            )
    axes.set(xlim=(0, end_s), ylim=(len(strips) - 0.5, -0.5))
    axes.set_yticks(range(len(strips)), [short(name, 24) for name in strips], fontsize=8.5)
    axes.xaxis.set_major_formatter(lambda value, _: tick(value, "s", end_s))
    axes.grid(visible=False, axis="y")
    axes.spines["left"].set_visible(False)
