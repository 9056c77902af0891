"""A table of the page, as text. Beside its text, a cell keeps the plain values that sort, filter and download."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.model.labels import Labels
from warpsweep.report.charts.names import without_article
from warpsweep.report.wording import median_of, span
from warpsweep.units import Value, as_text, numeric, show_quantity

Notation = Callable[[float], str]


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    note: str = ""
    # The style sheet's class: number, value (text as typed), prose, list, or status.
    kind: str = "number"
    span: int = 1
    interval: str = ""
    # The value and its interval's ends, with spaces between.
    plain: str = ""
    # That of the plain numbers. A head has it, unless it differs from row to row.
    unit: str = ""
    # A name or a value as the config has it, where the text is a label or a shorter form.
    exact: str = ""
    link: str = ""
    # The axes of a point that the text names.
    params: tuple[tuple[str, Value], ...] = ()

    @property
    def below(self) -> str:
        return "; ".join(filter(None, (self.interval, self.note)))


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
    # Columns that only the filter and the download have, by their heads: a cell for each row, or one for all.
    extra: Mapping[Cell, Sequence[Cell] | Cell] = field(default_factory=dict)


BLANK = Cell("")
# A longer value may be broken across lines.
_LONG = 40


def plain(*numbers: float) -> str:
    """With every digit."""
    return " ".join(str(number).removesuffix(".0") for number in numbers)


def text_cell(text: str, note: str = "", exact: str = "") -> Cell:
    return Cell(text, note, "value long" if len(text) > _LONG else "value", exact=exact * (exact != text))


def prose_cell(text: str, note: str = "", span: int = 1) -> Cell:
    return Cell(text, note, "prose", span)


def point_cell(text: str, params: Mapping[str, Value], note: str = "") -> Cell:
    return Cell(text, note, "prose", params=tuple(params.items()))


def name_cell(name: str, labels: Labels) -> Cell:
    """For a metric or an axis."""
    return text_cell(labels.of(name), exact=name)


def axis_head(axis: str, labels: Labels) -> Cell:
    label = labels.of(axis)
    return Cell(label, kind="value", unit="B" * labels.is_size(axis), exact=axis * (label != axis))


def axis_cell(axis: str, value: Value | None, labels: Labels) -> Cell:
    if value is None:
        return BLANK
    exact, number = as_text(value), numeric(value)
    # The built-in words for a value repeat the column's name.
    text = without_article(labels.given.get(f"{axis}={exact}", "")) or labels.shown(axis, value)
    if number is None or text == plain(number):
        return text_cell(text, exact=exact)
    return Cell(text, kind="value", plain=plain(number), exact=exact * (exact != plain(number)))


def number_cell(estimate: Estimate, show: Notation, scale: float = 1) -> Cell:
    """The plain numbers are `scale` times the estimate's."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None:
        return Cell(show(value), plain=plain(scale * value))
    text, least, most = map(show, (value, low, high))
    ends = span(least, most)
    # The unit stands just above, and ends that read alike have nothing to add.
    if (unit := text.partition(" ")[2]) and ends.count(" ") == 3:
        ends = ends.removesuffix(f" {unit}")
    return Cell(text, interval=ends * (least != most), plain=plain(scale * value, scale * low, scale * high))


def share_cell(share: float, show: Notation = "{:.0%}".format, note: str = "") -> Cell:
    """For a column whose unit is %."""
    return Cell(show(share), note, plain=plain(100 * share))


def quantity_cell(value: float | None, unit: str, note: str = "") -> Cell:
    return BLANK if value is None else Cell(show_quantity(value, unit), note, plain=plain(value))


def series_cell(series: MetricSeries | None) -> Cell:
    return number_cell(median_of(series), lambda value: show_quantity(value, series.unit)) if series else BLANK


def metric_head(metric: str, unit: str, labels: Labels) -> Cell:
    label = labels.of(metric)
    is_said = unit in ("", "s", "B") or label.lower() == unit.lower() or label.endswith(f"_{unit.lower()}")
    return Cell(label, "" if is_said else unit, unit=unit, exact=metric * (label != metric))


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
    single = min((place for row in shown for place, cell in enumerate(row) if cell.span > 1), default=len(head))
    empty = {place for place in range(single) if not any(row[place].text or row[place].note for row in shown)}
    head, *shown = ([cell for place, cell in enumerate(row) if place not in empty] for row in (head, *shown))
    return Table(name, title, head, shown, len(rows) - len(shown), caption, files)
