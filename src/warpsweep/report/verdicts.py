"""A change and its verdict in words, for the pages and the terminal."""

from collections.abc import Callable

from warpsweep.stats.contrast import Contrast


def notation_for(*ratios: float) -> Callable[[float], str]:
    """One for all that stand together: `+2.4%`, or a factor where any percentage would be hard to read."""
    if all(0.5 <= ratio <= 2 for ratio in ratios):
        return lambda ratio: f"{ratio - 1:+.1%}"
    return lambda ratio: f"{ratio:.3g}x"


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
        return "a value is not above zero"
    if contrast.error is None:
        return "too few runs, or constant values"
    return f"about {runs_needed:,} runs would decide it" if runs_needed else "it lies at the edge of the tolerance"
