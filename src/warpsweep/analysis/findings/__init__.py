"""A sweep's findings as data, from general rules over its metrics, traces and evidence.

Each kind of finding is a frozen dataclass beside its rule. report/sentences/ words them.
docs/reference/report.md lists them.
"""

import re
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

__all__ = ["Analysis", "Facts", "Finding", "analyse", "facts_of", "findings_of", "is_urgent"]

_MOST_PER_RULE, _MOST = 4, 6
_ASKS_FOR_THE_BEST = re.compile(r"\b(?:which|best|fastest|highest|lowest|how fast)\b", re.IGNORECASE)
_ALWAYS_ASKED = (
    baselines.GroupFinding,
    baselines.FrequentWinner,
    baselines.NoGroupGains,
    changes.ChangeAtCommit,
    searches.SearchFinding,
)


def findings_of(facts: Facts) -> list[Finding]:
    """There is room for each rule's first finding, then for each rule's second, and so on. The caveats follow."""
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
    chosen = set([id(finding) for round_ in rounds for finding in round_ if finding][:_MOST])
    # A rule's findings stand together, so that it is plain how they differ.
    kept = [finding for found in by_rule for finding in found if id(finding) in chosen]
    # Each group's winner comes before the remarks on all groups.
    kept.sort(key=lambda finding: isinstance(finding, searches.CommonSetting | searches.AxesThatMatter))
    kept.sort(key=lambda finding: not _is_asked(facts, finding))
    return kept + caveats_of(facts)


def _is_asked(facts: Facts, finding: Finding) -> bool:
    """Whether the sweep's question names the axis that the finding is about. The config itself asks for some."""
    match finding:
        case scaling.AlongAxis():
            about = [finding.axis]
        case axes.AxisEffect() | axes.NoAxisEffect():
            about = [axis for axis, _ in finding.difference.subject.values]
        case best.BestPoint():
            return _ASKS_FOR_THE_BEST.search(facts.sweep.sweep.question) is not None
        case _:
            return bool(facts.sweep.sweep.question) and isinstance(finding, _ALWAYS_ASKED)
    names = (re.escape(name) for axis in about for name in (axis, facts.sweep.labels.of(axis)))
    return re.search(rf"\b(?:{'|'.join(names)})s?\b", facts.sweep.sweep.question, re.IGNORECASE) is not None


def _on_the_metrics(facts: Facts) -> list[list[Finding]]:
    """A list for each rule that has found something."""
    if facts.sweep.searches:
        # The other rules would take single screening runs for a grid's results.
        return [searches.winners(facts), searches.common_setting(facts), searches.axes_that_matter(facts)]
    models, choice = fleet.models(facts), best.best_choice(facts)
    point = [finding for finding in best.best_point(facts) if all(finding.points != other.points for other in choice)]
    effects = axes.effects_of_axes(facts)
    # Unless that is asked, that the first value is the best says less than what each of the others costs.
    references = [effect.reference for effect in effects if isinstance(effect, axes.AxisEffect)]
    is_first = any(isinstance(finding, best.BestPoint) and finding.best.setting in references for finding in choice)
    is_plain = is_first and facts.sweep.sweep.question and not _ASKS_FOR_THE_BEST.search(facts.sweep.sweep.question)
    by_rule = [
        frontier.unbeaten(facts),
        fleet.slow_gpus(facts),
        models,
        baselines.against_baseline(facts),
        *((effects, choice) if is_plain else (choice, effects)),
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


def is_urgent(finding: Finding) -> bool:
    """Whether a reader must see it, however little room there is: a caveat, a check's outcome, or bad news."""
    match finding:
        case checks.Expectations() | checks.ErrorCount():
            return True
        case changes.ChangeAtCommit() | changes.ChangeInHistory():
            return finding.change.change.verdict == "worse"
    return isinstance(finding, Caveat | fleet.DeadGpus | fleet.SlowGpus | fleet.SuspectGpus | searches.NoWinner)
