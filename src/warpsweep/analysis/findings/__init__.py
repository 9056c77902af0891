"""A sweep's findings as data, from general rules over its metrics, traces and evidence.

Each kind of finding is a frozen dataclass beside its rule. report/sentences/ words them.
docs/reference/report.md lists them.
"""

from itertools import zip_longest

from warpsweep.analysis.findings import (
    axes,
    baselines,
    best,
    changes,
    checks,
    fleet,
    frontier,
    scaling,
    searches,
)
from warpsweep.analysis.findings.caveats import Caveat, caveats_of
from warpsweep.analysis.findings.facts import Analysis, Facts, analyse, facts_of
from warpsweep.analysis.findings.finding import Finding
from warpsweep.analysis.findings.traces import causes, counters, profiles, ranks, steps

__all__ = ["Analysis", "Facts", "Finding", "analyse", "facts_of", "findings_of", "leading"]

_MOST_PER_RULE, _MOST = 4, 6
# The first screen has room for about this many.
_ON_A_SCREEN = 12


def findings_of(facts: Facts) -> list[Finding]:
    """Each rule's first finding, then each rule's second, and so on. The caveats follow."""
    main = facts.views[0]
    at_commits = changes.at_commits(main)
    # Along commits, the other rules would only say the same, without the order.
    first, *rest = [[]] if at_commits and main.compares_commits else _on_the_metrics(main)
    by_rule = [
        checks.expectations(facts),
        at_commits,
        first,
        searches.broken_bounds(facts.views[0]),
        checks.errors(facts),
        *rest,
        checks.discoveries(facts),
        changes.in_history(facts),
        steps.of_the_worst_trace(facts),
        ranks.slow_ranks(facts),
        profiles.waits(facts),
        profiles.largest_part(facts),
        counters.longest_kernel(facts),
    ]
    rounds = zip_longest(*(found[:_MOST_PER_RULE] for found in by_rule))
    kept = [finding for round_ in rounds for finding in round_ if finding][:_MOST]
    # Each group's answer comes before the remarks on all groups.
    kept.sort(key=lambda finding: isinstance(finding, searches.CommonSetting | searches.AxesThatMatter))
    return kept + caveats_of(facts)


def _on_the_metrics(facts: Facts) -> list[list[Finding]]:
    """A list for each rule that has found something."""
    if facts.sweep.searches:
        # The other rules would take single screening runs for a grid's results.
        return [searches.winners(facts), searches.common_setting(facts), searches.axes_that_matter(facts)]
    models, choice = fleet.models(facts), best.best_choice(facts)
    point = [finding for finding in best.best_point(facts) if all(finding.points != other.points for other in choice)]
    by_rule = [
        frontier.unbeaten(facts),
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
    # In a sweep whose data outgrows a cache, the rate beyond the cache is the main result.
    lacks_its_rate = not (models or choice or point) and facts.is_beyond_cache
    # The main metric comes first, within each rule and among them.
    ordered = [sorted(own, key=lambda finding: _is_aside(facts, finding)) for own in by_rule if own]
    found = sorted(ordered, key=lambda own: _is_aside(facts, own[0]))
    on_main = [finding for own in found for finding in own if not _is_aside(facts, finding)]
    plain = best.plain_results(facts)
    # If the only finding is that an axis makes no difference, a wide range along another is shown too.
    hides_its_range = all(isinstance(finding, axes.NoAxisEffect) for finding in on_main) and any(
        isinstance(finding, best.WideRange) for finding in plain
    )
    return [plain, *found] if lacks_its_rate or hides_its_range or not on_main else found


def _is_aside(facts: Facts, finding: Finding) -> bool:
    """Whether it is about something other than the main metric."""
    match finding:
        case axes.AxisEffect():
            return finding.difference.series.metric != facts.main
        case scaling.AlongAxis():
            return finding.series.metric != facts.main
    return isinstance(finding, causes.TradeOff)


def leading(findings: list[Finding], sweeps: int) -> list[Finding]:
    """The findings that open the report, and end a run in the terminal."""
    most = len(findings) if sweeps == 1 else max(2, min(3, _ON_A_SCREEN // sweeps))
    return [finding for place, finding in enumerate(findings) if place < most or isinstance(finding, Caveat)]
