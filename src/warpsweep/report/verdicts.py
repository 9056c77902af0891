"""A change and its verdict in words, for the pages and the terminal."""

from collections.abc import Callable, Iterable

from warpsweep.report.wording import rounded, times
from warpsweep.stats.contrast import Contrast
from warpsweep.stats.verdicts import MOST_RUNS


def wants_factors(ratios: Iterable[float]) -> bool:
    """Beyond a half and a double, a percentage is hard to read."""
    return not all(0.5 <= ratio <= 2 for ratio in ratios)


def notation_for(*ratios: float) -> Callable[[float], str]:
    """One for all that stand together: `+2.4%`, or `3.1x`."""
    return (lambda ratio: f"{ratio:.3g}x") if wants_factors(ratios) else (lambda ratio: f"{ratio - 1:+.1%}")


def column_notation(ratios: Iterable[float]) -> Callable[[float], str]:
    """One for a whole column of changes and their intervals. `ratios` are the changes alone."""
    return times if wants_factors(ratios) else notation_for()


def show_change(ratio: float, interval: tuple[float, float] | None = None) -> str:
    """In the notation of its interval."""
    return notation_for(ratio, *(interval or ()))(ratio)


def show_interval(interval: tuple[float, float] | None) -> str:
    return " to ".join(map(notation_for(*interval), interval)) if interval else ""


def explain(verdict: str | None, contrast: Contrast | None, runs_needed: int | None) -> str:
    if verdict is None:
        return "it differs; set the metric's 'better'" if contrast else ""
    if verdict != "unclear":
        return ""
    if contrast is None:
        return "no ratio: a value is not above zero"
    if contrast.error is None:
        return "too few runs"
    if not runs_needed and contrast.rounding > contrast.error:
        return "the values have too few digits to decide it"
    return (
        f"about {rounded(runs_needed, 2)} runs would decide it"
        if runs_needed
        else f"even {MOST_RUNS:,} runs would not decide it"
    )
