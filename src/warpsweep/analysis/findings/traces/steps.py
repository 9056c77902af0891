"""Findings on one trace's breakdown: the largest cause, the kernels, communication, and the time outside the steps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.analysis.findings.traces.profiles import has_own_breakdown
from warpsweep.analysis.traces import Traced
from warpsweep.model.breakdown import Breakdown, Peer, Steps
from warpsweep.traces.kernel_names import kind_of

# Shares of a step, or of the trace.
_NOTICEABLE, _NOTABLE, _MOST = 0.05, 0.1, 0.5


@dataclass(frozen=True)
class LargestCause(Finding):
    """The largest part in which the GPU does not compute."""

    setting: Setting
    breakdown: Breakdown
    part: str
    seconds: float

    @property
    def best_speedup(self) -> float | None:
        """If the part took no time, and nothing else changed."""
        rest_s = self.breakdown.seconds - self.seconds
        return self.breakdown.seconds / rest_s if rest_s > 0 else None


@dataclass(frozen=True)
class KernelTime(Finding):
    setting: Setting
    breakdown: Breakdown
    # Whether no other part is notable, so that this is the first finding.
    is_the_cause: bool
    # Each kind's share of the kernels' time, the largest first.
    kinds: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Communication(Finding):
    setting: Setting
    seconds: float
    hidden_share: float
    is_of_a_step: bool


@dataclass(frozen=True)
class OutsideSteps(Finding):
    """Most of the trace is not its steady state."""

    setting: Setting
    steps: Steps


@dataclass(frozen=True)
class Balance(Finding):
    """The others wait for the slowest rank, so it is the one that communicates least."""

    setting: Setting
    # None where no rank stands out.
    slowest: Peer | None
    # Of the others, or of all: the least and the greatest share of their time.
    shares: tuple[float, float]
    count: int


def worst_trace(facts: Facts) -> Traced | None:
    """That in which the GPU computes least."""
    explained = [(trace, trace.breakdown) for trace in facts.traces if has_own_breakdown(trace) and trace.breakdown]
    return min(explained, key=lambda pair: pair[1].parts.get("kernels", 0) / pair[1].seconds)[0] if explained else None


def of_the_worst_trace(facts: Facts) -> list[Finding]:
    if not ((trace := worst_trace(facts)) and trace.breakdown):
        return []
    setting = facts.setting(trace.point)
    first, *rest = of_breakdown(trace.breakdown, setting)
    found = [first, *balance(trace.run.profile.peers, setting), *rest]
    return [replace(finding, points=(trace.point,)) for finding in found]


def of_breakdown(breakdown: Breakdown, setting: Setting) -> list[Finding]:
    """The cause first."""
    parts, whole_s, found = breakdown.parts, breakdown.seconds, list[Finding]()
    part = next((part for part in parts if part not in ("kernels", "idle")), None)
    if part and parts[part] >= _NOTABLE * whole_s:
        # A finding that names a range counts only what happens within it.
        in_range_s = breakdown.totals.get("host_range_s") if part == "host" and breakdown.host_range else None
        found.append(LargestCause(setting, breakdown, part, in_range_s or parts[part]))
    if (steps := breakdown.steps) and steps.phases_s["steady"] < _MOST * sum(steps.phases_s.values()):
        found.append(OutsideSteps(setting, steps))
    is_the_cause = not any(isinstance(finding, LargestCause) for finding in found)
    if is_the_cause or parts.get("kernels", 0) >= _MOST * whole_s:
        found.insert(0 if is_the_cause else 1, KernelTime(setting, breakdown, is_the_cause, _kinds(breakdown)))
    hidden_s = breakdown.totals["hidden_s"]
    if (seconds := hidden_s + parts.get("communication", 0)) >= _NOTICEABLE * whole_s:
        found.insert(1, Communication(setting, seconds, hidden_s / seconds, steps is not None))
    return found


def _kinds(breakdown: Breakdown) -> tuple[tuple[str, float], ...]:
    kinds = Counter[str]()
    for kernel in breakdown.kernels:
        kinds.update({kind_of(kernel.name): kernel.seconds})
    return tuple((kind, seconds / kinds.total()) for kind, seconds in kinds.most_common() if seconds)


def balance(peers: Sequence[Peer], setting: Setting) -> list[Finding]:
    if len(peers) < 2:
        return []
    least, *others = sorted(peers, key=lambda peer: peer.communicating_share)
    own, lowest, highest = (peer.communicating_share for peer in (least, others[0], others[-1]))
    if lowest - own >= _NOTABLE:
        return [Balance(setting, least, (lowest, highest), len(peers))]
    return [Balance(setting, None, (own, highest), len(peers))]
