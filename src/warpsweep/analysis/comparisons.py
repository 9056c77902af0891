"""A family of comparisons, decided together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from warpsweep.analysis.metrics import direction
from warpsweep.analysis.outcome import Figure
from warpsweep.model.pairs import in_same_rounds
from warpsweep.stats import ALPHA
from warpsweep.stats.contrast import Contrast, paired, unpaired
from warpsweep.stats.verdicts import Decision, Verdict, decide


@dataclass(frozen=True, kw_only=True)
class Ruling:
    """`contrast` is None where a value is not above zero."""

    contrast: Contrast | None = None
    interval: tuple[float, float] | None = None
    verdict: Verdict | None = None
    decision: Decision | None = None

    @property
    def runs_needed(self) -> int | None:
        return self.decision.runs_needed if self.decision else None

    @property
    def gap(self) -> float:
        """On logarithms, whichever way it goes. 0 without a ratio."""
        return abs(self.contrast.log_ratio) if self.contrast else 0

    @property
    def differs(self) -> bool:
        return self.decision is not None and self.decision.change in ("higher", "lower")


def contrast_of(figure: Figure, reference: Figure) -> Contrast | None:
    """In pairs if most runs have one."""
    pairs = in_same_rounds(*(zip(one.rounds, one.values, strict=True) for one in (figure, reference)))
    return paired(*pairs) if 2 * len(pairs[0]) > len(figure.values) else unpaired(figure.values, reference.values)


def rule(
    pairs: Sequence[tuple[Figure, Figure]],
    tolerance: float,
    compare: Callable[[Figure, Figure], Contrast | None] = contrast_of,
    *,
    looks: float = 1,
) -> list[Ruling]:
    """Each figure against its reference. Where the data chose the pairs, from `looks` times as many, that counts."""
    alpha = min((figure.alpha for pair in pairs for figure in pair), default=ALPHA)
    contrasts = [compare(*pair) for pair in pairs]
    decisions = iter(decide(list(filter(None, contrasts)), tolerance, alpha / looks))
    rulings = []
    for (figure, _), contrast in zip(pairs, contrasts, strict=True):
        if contrast is None:
            rulings.append(Ruling(verdict="unclear"))
            continue
        decision = next(decisions)
        verdict = decision.verdict(direction(figure.better, figure.unit))
        rulings.append(Ruling(contrast=contrast, interval=contrast.interval(alpha), verdict=verdict, decision=decision))
    return rulings
