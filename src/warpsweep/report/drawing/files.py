"""A figure as the bytes of a file, and as the page shows it."""

import io
import re
import textwrap
from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from warpsweep.report.drawing.font import for_browsers
from warpsweep.report.drawing.scales import short
from warpsweep.store.ownership import CREATOR

_POINTS_PER_INCH = 72
# In points.
_TITLE, _SMALL, _MARGIN = 11.5, 8, 6
_LINE_SPACING = 1.35
# As a share of the font's size. Few texts are wider on average.
_CHARACTER_WIDTH = 0.58
_LONGEST_TEXT = 400
_SIZE = re.compile(rb'width="[\d.]+pt" height="([\d.]+)pt" viewBox="[^"]*"')


@dataclass(frozen=True)
class Files:
    svg: bytes
    pdf: bytes
    # The SVG, with only the figure in view, since the page has the texts as HTML. plots.js shows the whole again.
    cropped_svg: bytes


def as_svg(figure: Figure, box: Bbox | None = None) -> bytes:
    svg, metadata = io.BytesIO(), {"Date": None, "Creator": CREATOR, "Format": None, "Type": None}
    figure.savefig(svg, format="svg", bbox_inches=box, metadata=metadata)
    return for_browsers(svg.getvalue())


def with_texts(figure: Figure, title: str, source: str, caption: str) -> Files:
    """The figure is laid out already. The title and the source go above it, and the caption below."""
    width, height = (float(inches) * _POINTS_PER_INCH for inches in figure.get_size_inches())

    def write(text: str, size: float, y: float, *, is_above: bool) -> float:
        """Returns the height that it takes."""
        lines = textwrap.wrap(short(text, _LONGEST_TEXT), int((width - 2 * _MARGIN) / (size * _CHARACTER_WIDTH)))
        step, colour = size * _LINE_SPACING, "black" if size == _TITLE else "#555555"
        for place, line in enumerate(lines):
            baseline = y + (len(lines) * is_above - place - 0.8) * step
            figure.text(_MARGIN / width, baseline / height, line, fontsize=size, color=colour)
        return len(lines) * step

    # A legend would otherwise move to the top of the larger picture.
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    above = write(source, _SMALL, height + 2, is_above=True) + 4
    above += write(title, _TITLE, height + above, is_above=True) + _MARGIN
    below = write(caption, _SMALL, -2, is_above=False) + _MARGIN
    box = Bbox([[0, -below / _POINTS_PER_INCH], [width / _POINTS_PER_INCH, (height + above) / _POINTS_PER_INCH]])
    svg, pdf = as_svg(figure, box), io.BytesIO()
    figure.savefig(pdf, format="pdf", bbox_inches=box, metadata={"CreationDate": None, "Creator": CREATOR})
    cropped = f'width="{width:g}pt" height="{height:g}pt" viewBox="0 {above:g} {width:g} {height:g}" data-height="\\1"'
    return Files(svg, pdf.getvalue(), _SIZE.sub(cropped.encode(), svg, count=1))
