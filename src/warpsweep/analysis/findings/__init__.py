"""A sweep's findings as data, from general rules over its metrics, traces and evidence.

Each kind of finding is a frozen dataclass beside its rule. report/sentences/ words them, and docs/report.md lists them.
"""

from itertools import zip_longest

from warpsweep.analysis.findings import axes, baselines, best, causes, checks, fleet, profiles, ranks, scaling
from warpsweep.analysis.findings.facts import Analysis, Facts, analyse, facts_of
from warpsweep.analysis.findings.finding import Finding

__all__ = ["Analysis", "Facts", "Finding", "analyse", "facts_of", "findings_of", "leading"]

_MOST_PER_RULE, _MOST = 4, 6
# The first screen has room for about this many.
_ON_A_SCREEN = 12


def findings_of(facts: Facts) -> list[Finding]:
    """Each rule's first finding, then each rule's second, and so on."""
    first, *rest = _on_the_metrics(facts)
    by_rule = [
        checks.expectations(facts),
        first,
        checks.errors(facts),
        *rest,
        checks.discoveries(facts),
        ranks.slow_ranks(facts),
        profiles.waits(facts),
        profiles.largest_part(facts),
        profiles.counters(facts),
    ]
    rounds = zip_longest(*(found[:_MOST_PER_RULE] for found in by_rule))
    return [finding for round_ in rounds for finding in round_ if finding][:_MOST]


def _on_the_metrics(facts: Facts) -> list[list[Finding]]:
    """A list for each rule that has found something."""
    models, choice = fleet.models(facts), best.best_choice(facts)
    point = [finding for finding in best.best_point(facts) if all(finding.points != other.points for other in choice)]
    by_rule = [
        fleet.slow_gpus(facts),
        models,
        baselines.against_baseline(facts),
        choice,
        axes.effects_of_axes(facts),
        causes.trade_offs(facts),
        scaling.speedups(facts),
        scaling.slices(facts),
        scaling.fixed_costs(facts),
        point,
    ]
    # A sweep that goes beyond the cache is run for the rate there.
    lacks_its_rate = not (models or choice or point) and facts.is_beyond_cache
    found = list(filter(None, by_rule))
    return [best.plain_results(facts), *found] if lacks_its_rate or not found else found


def leading(findings: list[Finding], sweeps: int) -> list[Finding]:
    """The findings that open the report, and end a run in the terminal."""
    return findings if sweeps == 1 else findings[: max(2, min(3, _ON_A_SCREEN // sweeps))]
