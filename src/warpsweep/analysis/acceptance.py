"""Holds points to what the config `expect`s of them."""

from warpsweep.model.study import Expectation
from warpsweep.units import format_number


def unmet(expectation: Expectation, status: str, medians: list[float]) -> str | None:
    """Why the point fails it. `medians` are the metric's, one for each GPU model and driver that the point ran on."""
    limits = {"at least": expectation.min, "at most": expectation.max}
    bounds = " and ".join(f"{words} {limit:g}" for words, limit in limits.items() if limit is not None)
    wanted = f"Expected {expectation.metric} of {bounds}"
    if status != "ok":
        return f"{wanted}, but the point has no result."
    if not medians:
        return f"{wanted}, but no run has reported it."
    for median in medians:
        is_low = expectation.min is not None and median < expectation.min
        if is_low or (expectation.max is not None and median > expectation.max):
            # 599.99 must not read as 600.
            looks_met = format_number(median) in (format_number(limit or 0) for limit in limits.values())
            return f"{wanted}, but it is {median if looks_met else format_number(median)}."
    return None
