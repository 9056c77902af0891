"""A table of the page, as text. Beside its text, a number keeps the plain values that sort and download."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from warpsweep.analysis.comparisons.family import Comparison
from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.finding import ratio_of
from warpsweep.report.verdicts import notation_for
from warpsweep.report.wording import median_of, span
from warpsweep.units import show_quantity


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    below: str = ""
    # The style sheet's class: number, value (text as typed), prose, or status.
    kind: str = "number"
    span: int = 1
    # The value and its interval's ends, with spaces between. In a table's head, the unit.
    plain: str = ""
    link: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    head: list[Cell]
    rows: list[list[Cell]]
    left_out: int
    caption: str
    # In the sweep's folder, with all of it.
    files: Sequence[str] = ()


BLANK = Cell("")
# A longer value may be broken across lines.
_LONG = 40


def text_cell(text: str, below: str = "") -> Cell:
    return Cell(text, below, "value long" if len(text) > _LONG else "value")


def prose_cell(text: str, below: str = "", span: int = 1) -> Cell:
    return Cell(text, below, "prose", span)


def number_cell(estimate: Estimate, show: Callable[[float], str]) -> Cell:
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None:
        return Cell(show(value), plain=f"{value:.7g}")
    text, least, most = map(show, (value, low, high))
    ends = span(least, most)
    # The unit stands just above, and ends that read alike have nothing to add.
    if (unit := text.partition(" ")[2]) and ends.count(" ") == 3:
        ends = ends.removesuffix(f" {unit}")
    return Cell(text, ends * (least != most), plain=f"{value:.7g} {low:.7g} {high:.7g}")


def change_cell(comparison: Comparison) -> Cell:
    ratio = ratio_of(comparison)
    return number_cell(ratio, notation_for(ratio.value, *(comparison.interval or ())))


def quantity_cell(value: float | None, unit: str, below: str = "") -> Cell:
    return BLANK if value is None else Cell(show_quantity(value, unit), below, plain=f"{value:.7g}")


def series_cell(series: MetricSeries | None) -> Cell:
    return number_cell(median_of(series), lambda value: show_quantity(value, series.unit)) if series else BLANK


def metric_head(metric: str, unit: str) -> Cell:
    is_said = unit in ("", "s", "B") or metric.endswith(unit.lower())
    return Cell(metric, "" if is_said else unit, plain=unit)


def table_of(
    name: str,
    title: str,
    head: list[Cell],
    rows: list[list[Cell]],
    caption: str,
    most: int = 200,
    files: Sequence[str] = (),
) -> Table:
    """Without the columns that are empty throughout."""
    shown = rows[:most]
    # Nothing from the first cell that spans several columns on is dropped.
    plain = min((place for row in shown for place, cell in enumerate(row) if cell.span > 1), default=len(head))
    empty = {place for place in range(plain) if not any(row[place].text or row[place].below for row in shown)}
    head, *shown = ([cell for place, cell in enumerate(row) if place not in empty] for row in (head, *shown))
    return Table(name, title, head, shown, len(rows) - len(shown), caption, files)
