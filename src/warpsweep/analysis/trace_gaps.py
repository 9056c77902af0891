"""What makes up the gap between two programs' traces, in parts that add up to it."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from warpsweep.analysis.estimates import Estimate
from warpsweep.model.breakdown import Breakdown, Share, mean_of
from warpsweep.model.profile import Kernel
from warpsweep.stats import ALPHA
from warpsweep.stats.contrast import FEWEST_RUNS, t_quantile
from warpsweep.traces.kernel_names import short_name

# Counts within this factor of each other are taken as the same.
_SAME_COUNT = 1.25


class Breakdowns(NamedTuple):
    """Of one trace."""

    detailed: Breakdown | None
    # Of the whole trace, by the few parts that every trace has.
    coarse: Breakdown

    @classmethod
    def of(cls, detailed: Breakdown | None, parts: Mapping[str, float], kernels: Sequence[Kernel]) -> "Breakdowns":
        """Kernels that overlap or run on several GPUs are scaled down, so that they add up to their part."""
        summed_s, part_s = sum(kernel.total_s for kernel in kernels), parts.get("kernels", 0)
        scale = min(1, part_s / summed_s) if summed_s else 0
        shares = [Share(part="kernels", name=own.name, seconds=scale * own.total_s, count=own.calls) for own in kernels]
        rest = {**parts, "kernels": max(0, part_s - summed_s)}
        shares += [Share(part=part, seconds=seconds) for part, seconds in rest.items() if seconds > 1e-10]
        return cls(detailed, Breakdown(shares=shares))


@dataclass(frozen=True)
class Change:
    part: str
    name: str
    # None where that side has no such share.
    before: Share | None
    after: Share | None
    # After less before. It has an interval where both sides have enough traces.
    seconds: Estimate


@dataclass(frozen=True)
class Gap:
    is_of_a_step: bool
    before: Breakdown
    after: Breakdown
    seconds: Estimate
    # The largest first.
    changes: list[Change]


def gap_between(before: Sequence[Breakdowns], after: Sequence[Breakdowns]) -> Gap:
    """Of one steady step if that is the same work on both sides, and otherwise of the whole traces."""
    sides = [[trace.detailed for trace in side if trace.detailed] for side in (before, after)]
    old, new = map(mean_of, sides)
    if not (old and new and list(map(len, sides)) == [len(before), len(after)] and _cover_the_same(old, new)):
        sides = [[trace.coarse for trace in side] for side in (before, after)]
        old, new = map(mean_of, sides)
    assert old
    assert new
    olds, news = ([_by_key(found) for found in side] for side in sides)
    old_shares, new_shares = _by_key(old), _by_key(new)
    changes = [
        Change(
            *key,
            old_shares.get(key),
            new_shares.get(key),
            _difference(*([own[key].seconds if key in own else 0 for own in side] for side in (olds, news))),
        )
        for key in old_shares | new_shares
    ]
    total = _difference(*([found.seconds for found in side] for side in sides))
    return Gap(old.steps is not None, old, new, total, sorted(changes, key=lambda change: -abs(change.seconds.value)))


def are_of_one_program(first: Sequence[Kernel], second: Sequence[Kernel]) -> bool:
    """Whether they share half of their kernels, or of each one's kernel time. Sizes in a name do not count."""
    times: list[dict[str, float]] = [{}, {}]
    for own, kernels in zip(times, (first, second), strict=True):
        for kernel in kernels:
            name = re.sub(r"[0-9]+", "", short_name(kernel.name))
            own[name] = own.get(name, 0) + kernel.total_s
    shared = times[0].keys() & times[1].keys()
    by_time = all(sum(map(own.__getitem__, shared)) >= sum(own.values()) / 2 for own in times)
    return len(shared) >= len(times[0] | times[1]) / 2 or bool(shared and by_time)


def _by_key(breakdown: Breakdown) -> dict[tuple[str, str], Share]:
    return {(share.part, share.name): share for share in breakdown.shares}


def _cover_the_same(old: Breakdown, new: Breakdown) -> bool:
    """A setting may change what repeats, as when ranks exchange data every 50th step instead of every step."""
    if old.steps is None or new.steps is None:
        return old.steps is new.steps
    if _are_near(*(steps.slow_count + steps.steady_count for steps in (old.steps, new.steps))):
        return True
    counts = {kernel.name: kernel.count for kernel in new.kernels}
    same_s = sum(own.seconds for own in old.kernels if _are_near(own.count, counts.get(own.name, 0)))
    return same_s > old.parts.get("kernels", 0) / 2 and _are_near(old.totals["launches"], new.totals["launches"])


def _are_near(first: float, second: float) -> bool:
    return max(first, second) <= _SAME_COUNT * min(first, second)


def _difference(before: Sequence[float], after: Sequence[float]) -> Estimate:
    """Of the means, so that parts add up, with Welch's interval."""
    value = statistics.fmean(after) - statistics.fmean(before)
    if min(len(before), len(after)) < FEWEST_RUNS:
        return Estimate(value)
    variances = [(statistics.variance(side) / len(side), len(side) - 1) for side in (before, after)]
    if not (variance := sum(own for own, _ in variances)):
        return Estimate(value)
    freedom = 1 / sum((own / variance) ** 2 / count for own, count in variances)
    half_width = t_quantile(freedom, ALPHA) * math.sqrt(variance)
    return Estimate(value, value - half_width, value + half_width)
