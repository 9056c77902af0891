"""The look of all plots: matplotlib's settings, and the colours."""

from typing import Any

import matplotlib as mpl
from matplotlib.colors import ListedColormap
from matplotlib.typing import ColorType

from warpsweep.report.drawing.font import FAMILIES

# Colours that people with the common kinds of colour blindness can tell apart.
PALETTE = ("#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9")
_INK = "#262626"
# From red through white to blue. Without the darkest ends, a black frame shows on every cell.
DIVERGING = ListedColormap(mpl.colormaps["RdBu"]([place / 100 for place in range(12, 89)]))

SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#cccccc",
    "axes.facecolor": "white",
    "axes.grid": True,
    "axes.labelcolor": _INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.facecolor": "white",
    "font.family": FAMILIES,
    "font.size": 9.5,
    "grid.color": "#e6e6e6",
    "grid.linestyle": "-",
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
    "pdf.fonttype": 42,
    "savefig.bbox": None,
    # Text stays text: `$x^$` is no formula, and the browser finds a font for any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "warpsweep",
    "text.color": _INK,
    # Hinted text measures narrower than a browser or a PDF shows it, and long labels would be clipped.
    "text.hinting": "no_hinting",
    "text.parse_math": False,
    "xtick.bottom": False,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "ytick.left": False,
    "ytick.major.pad": 5,
}


def gradient(count: int) -> list[ColorType]:
    """For ordered values. The darkest and the palest end are left out."""
    return [mpl.colormaps["viridis"]((place + 1) / (count + 1)) for place in range(count)]


def text_colour_on(background: ColorType) -> str:
    red, green, blue = mpl.colors.to_rgb(background)
    return _INK if 0.299 * red + 0.587 * green + 0.114 * blue > 0.5 else "white"
