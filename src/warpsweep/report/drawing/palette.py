"""Gives each series one colour and one marker, in all plots of a sweep and, where it can, of the whole page."""

from collections.abc import Sequence

from warpsweep.report.drawing.styles import Style, styles_for
from warpsweep.report.marks import CLEAR_LINES, AnyChart, Chart, Samples, Scatter


def series_of(chart: AnyChart) -> list[str]:
    """A plot's only series has no name in a legend, and goes by its metric."""
    if isinstance(chart, Samples):
        return [line.label or chart.quantity.metric for line in chart.lines]
    if isinstance(chart, Scatter):
        return list(dict.fromkeys(spot.line for spot in chart.spots))
    if isinstance(chart, Chart) and not (chart.rows_title or chart.hues):
        return list(dict.fromkeys(mark.line or chart.metric for mark in chart.marks))
    return []


class Palette:
    def __init__(self) -> None:
        # Each series' place among the colours and markers, as it was last drawn.
        self._places: dict[str, int] = {}

    def styles(self, charts: Sequence[AnyChart]) -> dict[str, Style]:
        """For the series of one sweep's charts."""
        styles: dict[str, Style] = {}
        for family in _families([series for chart in charts if (series := series_of(chart))]):
            places = self._choose_places(family) if len(family) <= CLEAR_LINES else None
            styles |= zip(family, styles_for(len(family), places), strict=True)
        return styles

    def _choose_places(self, family: Sequence[str]) -> list[int]:
        kept = {self._places[name]: name for name in reversed(family) if name in self._places and len(family) > 1}
        places = {name: place for place, name in kept.items()}
        free = (place for place in range(CLEAR_LINES) if place not in kept)
        places |= {name: next(free) for name in family if name not in places}
        if len(family) > 1:
            self._places |= places
        return [places[name] for name in family]


def _families(each_chart: Sequence[list[str]]) -> list[list[str]]:
    """Series that share a plot, also by way of a third, must differ. They keep the order of the fullest plot."""
    families: list[list[str]] = []
    for series in sorted(each_chart, key=len, reverse=True):
        related = [family for family in families if not set(family).isdisjoint(series)]
        families = [family for family in families if family not in related]
        families.append(list(dict.fromkeys([*(name for family in related for name in family), *series])))
    return families
