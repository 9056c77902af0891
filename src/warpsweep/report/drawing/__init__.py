"""Draws a chart with matplotlib, as SVG and PDF."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from warpsweep import units
from warpsweep.report.drawing.files import as_svg, with_texts
from warpsweep.report.drawing.font import use_lean_font
from warpsweep.report.drawing.heatmap import heat_figure
from warpsweep.report.drawing.lines import scaling_figure
from warpsweep.report.drawing.palette import Palette
from warpsweep.report.drawing.roofline import roofline_figure
from warpsweep.report.drawing.rows import rows_figure
from warpsweep.report.drawing.samples import samples_figure
from warpsweep.report.drawing.scales import is_zoomed, wrapped
from warpsweep.report.drawing.scatter import scatter_figure
from warpsweep.report.drawing.styles import ALONE, Style, shows_runs, styles_for
from warpsweep.report.drawing.theme import PALETTE, SETTINGS
from warpsweep.report.drawing.timeline import timeline_figure
from warpsweep.report.marks import AnyChart, Chart, RooflinePlot, Samples, Scatter, Timeline

# In inches. Beyond these, a plot takes two places on the page.
_WIDE, _TALL = 6, 4.6
_LEGEND_ROW = 0.21
# A legend's key and the space after its name take as much room as this many characters.
_CHARACTERS_PER_INCH, _KEY_WIDTH = 13, 8


@dataclass(frozen=True)
class Plot:
    name: str
    file_name: str
    title: str
    caption: str
    # The style sheet's class.
    shape: str
    # These two have the title and the caption in them.
    svg: bytes
    pdf: bytes
    page_svg: bytes
    # For a phone, with the panels below each other. Only a wide plot has it.
    narrow_svg: bytes


def draw_all(charts: Sequence[AnyChart], file_names: Sequence[str], source: str, palette: Palette) -> list[Plot]:
    """The plots of one sweep. `source` says where their figures come from."""
    styles = palette.styles(charts)
    return [draw(chart, name, source, styles) for chart, name in zip(charts, file_names, strict=True)]


def draw(chart: AnyChart, file_name: str, source: str = "", styles: Mapping[str, Style] | None = None) -> Plot:
    use_lean_font()
    styles = styles or Palette().styles([chart])
    with mpl.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = _laid_out(*_figure(chart, styles, is_narrow=False))
        caption = (_caption(chart) if isinstance(chart, Chart) else chart.caption) + _on_scales(chart, figure)
        files = with_texts(figure, chart.title, source, caption)
        shape = "wide" if figure.get_figwidth() > _WIDE else "tall" if figure.get_figheight() > _TALL else ""
        narrow = as_svg(_laid_out(*_figure(chart, styles, is_narrow=True))) if shape == "wide" else b""
    return Plot(chart.name, file_name, chart.title, caption, shape, files.svg, files.pdf, files.cropped_svg, narrow)


def _laid_out(figure: Figure, legend: dict[str, Style]) -> Figure:
    if any(legend):
        room = int(figure.get_figwidth() * _CHARACTERS_PER_INCH)
        names = [wrapped(name, room - _KEY_WIDTH) for name in legend]
        longest = max(len(line) for name in names for line in name.split("\n"))
        columns = max(1, min(len(names), room // (longest + _KEY_WIDTH)))
        handles = [Line2D([], [], **style) for style in legend.values()]
        figure.legend(handles, names, loc="outside upper center", ncols=columns, frameon=False, columnspacing=1.2)
        rows = math.ceil(len(names) / columns) * max(name.count("\n") + 1 for name in names)
        figure.set_figheight(figure.get_figheight() + _LEGEND_ROW * rows + 0.08)
    # Laid out once. With an engine, each format would be drawn twice.
    ConstrainedLayoutEngine(w_pad=0.07, wspace=0.04).execute(figure)
    figure.set_layout_engine(None)
    return figure


def _figure(chart: AnyChart, by_series: Mapping[str, Style], *, is_narrow: bool) -> tuple[Figure, dict[str, Style]]:
    """With its legend's entries."""
    if isinstance(chart, Timeline):
        return timeline_figure(chart, is_narrow=is_narrow)
    if isinstance(chart, RooflinePlot):
        return roofline_figure(chart)
    if isinstance(chart, Samples):
        return samples_figure(chart, by_series, is_narrow=is_narrow)
    if isinstance(chart, Scatter):
        return scatter_figure(chart, by_series)
    if chart.rows_title:
        return heat_figure(chart, is_narrow=is_narrow), {}
    lines = list(dict.fromkeys(mark.line for mark in chart.marks))
    if chart.hues:
        styles = dict(zip(lines, styles_for(len(lines)), strict=True))
        styles |= {line: styles[line] | {"color": PALETTE[hue]} for line, hue in chart.hues.items() if line in styles}
    else:
        styles = {line: by_series[line or chart.metric] | (ALONE if len(lines) == 1 else {}) for line in lines}
    if chart.is_stacked:
        styles = {
            line: {"color": style["color"], "linewidth": 8, "solid_capstyle": "butt"} for line, style in styles.items()
        }
    elif chart.x_title is None:
        styles = {line: style | {"linestyle": "", "markersize": 7} for line, style in styles.items()}
    elif chart.is_stepped:
        styles = {line: style | {"drawstyle": "steps-post"} for line, style in styles.items()}
    figure = rows_figure(chart, styles) if chart.x_title is None else scaling_figure(chart, styles, is_narrow=is_narrow)
    fitted: dict[str, Style] = {model.line: {"linestyle": ":", "linewidth": 1.5} for model in chart.models}
    return figure, {line: style | fitted.get(line, {}) for line, style in styles.items()}


def _on_scales(chart: AnyChart, figure: Figure) -> str:
    """On a logarithmic axis, a straight line looks curved, and a large difference small."""
    scales = (figure.axes[0].get_xscale(), figure.axes[0].get_yscale())
    if isinstance(chart, Samples) and scales[1] == figure.axes[1].get_xscale() == "log":
        return " The values are on logarithmic axes."
    match [name for name, scale in zip("xy", scales, strict=True) if scale != "linear"]:
        case [name]:
            return f" The {name} axis is logarithmic."
        case [_, _]:
            return " Both axes are logarithmic."
    return ""


def _caption(chart: Chart) -> str:
    caption = chart.caption or _of_marks(chart)
    if is_zoomed(chart) and chart.level is None and not chart.rows_title:
        caption += " The axis does not start at zero."
    caption += f" {chart.note}" * bool(chart.note)
    if chart.without_result:
        caption += f" Not shown: {units.plural(chart.without_result, 'point')} without a result."
    return caption + (f" {chart.left_out:,} more values are only in the tables." if chart.left_out else "")


def _of_marks(chart: Chart) -> str:
    with_interval = sum(mark.low is not None for mark in chart.marks)
    subject = "Ratios" if chart.ideal or chart.level == 1 else "Medians" if chart.level is None else "Changes"
    caption = subject + (" with 95% intervals." if with_interval else ".")
    if subject == "Medians" and not (with_interval or chart.is_stacked):
        is_single = all(len(mark.runs) == 1 for mark in chart.marks)
        caption = "Each mark is a single run." if is_single else "Medians, of too few runs for intervals."
    if chart.steps:
        caption += " A dashed line marks a change."
    if chart.ideal:
        is_falling = chart.ideal[-1][1] < chart.ideal[0][1]
        caption += f" The grey line is {'a slowdown in proportion to the share' if is_falling else 'the ideal'}."
    if chart.references:
        caption += " Grey lines are the hardware's own rates, from the same jobs."
    if chart.bounds:
        caption += " The dashed line is the bound."
    if chart.models:
        caption += " A dotted line is a fit of a fixed cost plus a cost for each unit."
    xs = [mark.x or 0 for mark in chart.marks]
    if any(min(xs) <= model.fit.crossover.value <= max(xs) for model in chart.models if model.fit.crossover):
        caption += " A hollow circle marks where the fixed cost is half of the whole."
    if 0 < with_interval < len(chart.marks) and not (chart.ideal or chart.is_stacked or chart.level is not None):
        caption += " A point with too few runs has no interval."
    if shows_runs(chart):
        caption += " Small dots are single runs."
    return caption
