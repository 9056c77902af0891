"""A metric's samples within a run: in their order, and as a distribution."""

from collections.abc import Sequence

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.analysis.findings import Facts
from warpsweep.analysis.samples import sampled, unsettled
from warpsweep.model.measurement import Measurement
from warpsweep.report.charts.names import point_name
from warpsweep.report.marks import CLEAR_LINES, Quantity, SampleLine, Samples

_MOST_METRICS = 2
_FEWEST_SAMPLES = 5


def sample_charts(facts: Facts) -> list[Samples]:
    charts, lines = [], list[SampleLine]()
    for metric, unit in facts.sweep.metrics.items():
        points = [
            (point, runs)
            for point in facts.sweep.points
            if point.metric_series and (runs := sampled(point, metric)) and len(runs[-1].samples) >= _FEWEST_SAMPLES
        ]
        # Two takes of one series have the same samples.
        if not points or any(
            line.run.samples == run.samples for line in lines[:1] for _, runs in points for run in runs
        ):
            continue
        chosen = points
        if len(points) > CLEAR_LINES:
            moving = [pair for pair in points if unsettled(pair[0], metric)][: CLEAR_LINES // 2]
            spread = (points[round(place * (len(points) - 1) / (CLEAR_LINES - 1))] for place in range(CLEAR_LINES))
            shown = list(dict.fromkeys(id(point) for point, _ in (*moving, *spread)))[:CLEAR_LINES]
            chosen = [pair for pair in points if id(pair[0]) in shown]
        lines = [_line(facts, point, runs) for point, runs in chosen]
        caption = "The first plot follows the run with the middle value"
        caption += ", and crosses mark its skipped samples." if any(line.run.skipped for line in lines) else "."
        caption += " The second has the samples that counted, from all timed runs."
        caption += "".join(dict.fromkeys(_whose(point, runs) for point, runs in chosen))
        caption += " Of a long series, an even selection is kept." * any(line.run.sample_step > 1 for line in lines)
        caption += f" {len(chosen)} of {len(points):,} points are shown." * (len(chosen) < len(points))
        quantity = Quantity(facts.sweep.labels.of(metric), facts.sweep.labels.heading(metric), unit)
        charts.append(Samples(f"{metric}-samples", f"The samples of {quantity.metric}", caption, quantity, lines))
        if len(charts) == _MOST_METRICS:
            break
    return charts


def _line(facts: Facts, point: PointOutcome, runs: Sequence[Measurement]) -> SampleLine:
    middle, name = sorted(runs, key=lambda run: run.value)[len(runs) // 2], point_name(facts.sweep, point)
    if middle.source is not None:
        name = ", ".join(filter(None, [name, f"{_copy_word(point)} {middle.source}"]))
    return SampleLine(name, middle, [sample for run in runs for sample in run.samples[run.skipped :]])


def _copy_word(point: PointOutcome) -> str:
    return "rank" if point.timed[-1].process.ranks else "client"


def _whose(point: PointOutcome, runs: Sequence[Measurement]) -> str:
    if point.timed[-1].process.copies == 1:
        return ""
    word, sources = _copy_word(point), {run.source for run in runs}
    if None in sources:
        return f" Where no {word} is named, they are the first {word}'s, while the value takes all into account."
    return f" In each run, they come from the {word} whose value counted."
