"""A sweep's findings, from general rules over its metrics, traces and evidence. docs/report.md lists them."""

from collections.abc import Mapping
from itertools import zip_longest

from warpsweep.analysis.baseline import compare_with_baselines
from warpsweep.analysis.findings import Analysis
from warpsweep.analysis.fleet import fleet_of
from warpsweep.analysis.outcome import SweepOutcome
from warpsweep.analysis.scaling import scaling_of
from warpsweep.analysis.traces import traces_of
from warpsweep.report.findings import (
    baselines,
    best,
    caches,
    cards,
    causes,
    costs,
    labels,
    plain,
    profiles,
    ranks,
    settings,
)
from warpsweep.report.findings.finding import Facts, Finding

__all__ = ["Facts", "Finding", "facts_of", "findings_of", "leading"]

_MOST_OF_A_RULE, _MOST = 4, 6
# The first screen has room for about this many.
_ON_A_SCREEN = 12


def facts_of(sweep: SweepOutcome, prices: Mapping[str, float], analysis: Analysis | None = None) -> Facts:
    """Without an analysis of every metric, only those that findings are about get one."""
    keys = sweep.key_metrics
    analysis = analysis or Analysis(scaling_of(sweep, keys), compare_with_baselines(sweep, keys))
    return Facts(sweep, analysis, fleet_of(sweep, prices), traces_of(sweep))


def _on_the_metrics(facts: Facts) -> list[list[Finding]]:
    """Of each rule that has something to say."""
    models, choice = cards.models(facts), best.best_choice(facts)
    point = [one for one in best.best_point(facts) if all(one.points != other.points for other in choice)]
    by_rule = [
        cards.slow_cards(facts),
        models,
        baselines.against_baseline(facts),
        choice,
        settings.effects_of_axes(facts),
        causes.trades(facts),
        costs.speedups(facts),
        costs.slices(facts),
        costs.fixed_costs(facts),
        point,
    ]
    # A sweep that goes beyond the cache is after the rate there.
    lacks_its_rate = not (models or choice or point) and caches.scope(facts, caches.headline_series(facts))
    found = list(filter(None, by_rule))
    return [plain.plain_results(facts), *found] if lacks_its_rate or not found else found


def findings_of(facts: Facts) -> list[Finding]:
    """Each rule's first, then each one's second, and so on."""
    first, *rest = _on_the_metrics(facts)
    by_rule = [
        labels.expectations(facts),
        first,
        labels.errors(facts),
        *rest,
        labels.discoveries(facts),
        ranks.slow_ranks(facts),
        profiles.waits(facts),
        profiles.largest_part(facts),
        profiles.counters(facts),
    ]
    rounds = zip_longest(*(found[:_MOST_OF_A_RULE] for found in by_rule))
    return [finding for round_ in rounds for finding in round_ if finding][:_MOST]


def leading(findings: list[Finding], sweeps: int) -> list[Finding]:
    """Those that open the report, and end a run in the terminal."""
    return findings if sweeps == 1 else findings[: max(2, min(3, _ON_A_SCREEN // sweeps))]
