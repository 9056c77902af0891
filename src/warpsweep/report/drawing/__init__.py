"""Draws a chart with matplotlib, as SVG and PDF."""

import io
import warnings
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from warpsweep import units
from warpsweep.report.drawing.font import for_browsers, use_lean_font
from warpsweep.report.drawing.heatmap import heat_figure
from warpsweep.report.drawing.lines import scaling_figure
from warpsweep.report.drawing.roofline import roofline_figure
from warpsweep.report.drawing.rows import rows_figure
from warpsweep.report.drawing.samples import samples_figure
from warpsweep.report.drawing.scales import is_zoomed, short
from warpsweep.report.drawing.scatter import scatter_figure
from warpsweep.report.drawing.styles import Style, shows_runs, styles_for
from warpsweep.report.drawing.theme import PALETTE, SETTINGS
from warpsweep.report.drawing.timeline import timeline_figure
from warpsweep.report.marks import AnyChart, Chart, RooflinePlot, Samples, Scatter, Timeline
from warpsweep.store.ownership import CREATOR

# In inches. Beyond these, a plot takes two places on the page.
_WIDE, _TALL = 6, 4.6


@dataclass(frozen=True)
class Plot:
    name: str
    file_name: str
    title: str
    caption: str
    # The style sheet's class.
    shape: str
    svg: bytes
    pdf: bytes


def draw(chart: AnyChart, file_name: str) -> Plot:
    use_lean_font()
    with mpl.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure, styles = _figure(chart)
        if any(styles):
            handles = [Line2D([], [], **style) for style in styles.values()]
            longest = max(len(short(line)) for line in styles)
            columns = max(1, min(len(styles), int(figure.get_figwidth() * 12 / (longest + 7))))
            figure.legend(handles, map(short, styles), loc="outside upper center", ncols=columns, frameon=False)
        # Laid out once. With an engine, each format would be drawn twice.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": CREATOR, "Format": None, "Type": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": CREATOR})
    caption = _caption(chart) if isinstance(chart, Chart) else chart.caption
    shape = "wide" if figure.get_figwidth() > _WIDE else "tall" if figure.get_figheight() > _TALL else ""
    return Plot(chart.name, file_name, chart.title, caption, shape, for_browsers(svg.getvalue()), pdf.getvalue())


def _figure(chart: AnyChart) -> tuple[Figure, dict[str, Style]]:
    """With its legend's entries."""
    if isinstance(chart, Timeline):
        return timeline_figure(chart)
    if isinstance(chart, RooflinePlot):
        return roofline_figure(chart)
    if isinstance(chart, Samples):
        return samples_figure(chart)
    if isinstance(chart, Scatter):
        return scatter_figure(chart)
    if chart.rows_title:
        return heat_figure(chart), {}
    lines = list(dict.fromkeys(mark.line for mark in chart.marks))
    styles = dict(zip(lines, styles_for(len(lines)), strict=True))
    for line, hue in chart.hues.items():
        if line in styles:
            styles[line]["color"] = PALETTE[hue]
    if chart.is_stacked:
        styles = {
            line: {"color": style["color"], "linewidth": 8, "solid_capstyle": "butt"} for line, style in styles.items()
        }
    elif chart.x_title is None:
        styles = {line: style | {"linestyle": "", "markersize": 7} for line, style in styles.items()}
    panels = list(dict.fromkeys(mark.panel for mark in chart.marks))
    figure = rows_figure(chart, styles) if chart.x_title is None else scaling_figure(chart, panels, styles)
    fitted: dict[str, Style] = {model.line: {"linestyle": ":", "linewidth": 1.5} for model in chart.models}
    return figure, {line: style | fitted.get(line, {}) for line, style in styles.items()}


def _caption(chart: Chart) -> str:
    caption = chart.caption or _of_marks(chart)
    if is_zoomed(chart) and chart.level is None and not chart.rows_title:
        caption += " The axis does not start at zero."
    if chart.without_result:
        caption += f" Not shown: {units.plural(chart.without_result, 'point')} without a result."
    return caption + (f" {chart.left_out:,} more values are only in the tables." if chart.left_out else "")


def _of_marks(chart: Chart) -> str:
    with_interval = sum(mark.low is not None for mark in chart.marks)
    subject = "Ratios" if chart.ideal or chart.level == 1 else "Medians" if chart.level is None else "Changes"
    caption = subject + (" with 95% intervals." if with_interval else ".")
    if chart.steps:
        caption += " A dashed line marks a change."
    if chart.ideal:
        caption += " The grey line is the ideal."
    if chart.references:
        caption += " Grey lines are the hardware's own rates, from the same jobs."
    if chart.bounds:
        caption += " The dashed line is the bound."
    if chart.models:
        caption += " Dotted: a fixed cost plus a cost for each unit."
    xs = [mark.x or 0 for mark in chart.marks]
    if any(min(xs) <= model.fit.crossover.value <= max(xs) for model in chart.models if model.fit.crossover):
        caption += " At a ring, the two are equal."
    if with_interval < len(chart.marks) and not (chart.ideal or chart.is_stacked or chart.level is not None):
        caption += " A point with too few runs has no interval."
    if shows_runs(chart):
        caption += " Small dots are single runs."
    return caption
