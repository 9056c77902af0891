"""Findings on where the main metric has changed: at which commit, or in which revision."""

from dataclasses import dataclass

from warpsweep.analysis.changes.commits import CommitChange, CommitLine
from warpsweep.analysis.changes.revisions import RevisionChange
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.facts import Facts, name_in_sweep
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.model.commits import COMMIT, Commit


@dataclass(frozen=True)
class ChangeAtCommit(Finding):
    """The largest of the changes of one kind at one commit. `elsewhere` has the other settings', by ratio."""

    where: Setting
    change: CommitChange
    elsewhere: tuple[tuple[Setting, Estimate], ...]


@dataclass(frozen=True)
class FurtherChanges(Finding):
    commit_count: int


@dataclass(frozen=True)
class NoChange(Finding):
    metric: str
    first: Commit
    last: Commit
    measured: int
    # False where the runs are too few to tell.
    is_tested: bool


@dataclass(frozen=True)
class ChangeInHistory(Finding):
    where: Setting
    change: RevisionChange
    # The number of other points whose level has changed too.
    elsewhere: int


_MOST_NAMED = 3


def at_commits(facts: Facts) -> list[Finding]:
    """Those for the worse first, and the largest first."""
    lines = [line for line in facts.commit_lines if line.series.metric == facts.main and len(line.members) > 1]
    groups: dict[object, list[tuple[CommitLine, CommitChange]]] = {}
    every = [(line, change) for line in lines for change in line.changes or ()]
    for line, change in sorted(every, key=lambda pair: _priority(pair[1])):
        groups.setdefault((change.at.position, change.change.ratio.value > 1), []).append((line, change))
    found: list[Finding] = [
        ChangeAtCommit(
            facts.where(line.others, line.series, [COMMIT]),
            change,
            tuple((facts.where(other.others, other.series, [COMMIT]), own.change.ratio) for other, own in rest),
            points=(change.at.point,),
        )
        for (line, change), *rest in groups.values()
    ]
    if len(found) > _MOST_NAMED + 1:
        return [*found[:_MOST_NAMED], FurtherChanges(len(found) - _MOST_NAMED)]
    if found or not lines:
        return found
    members = {member.position: member.commit for line in lines for member in line.members}
    is_tested = all(line.changes is not None for line in lines)
    return [NoChange(facts.main, members[min(members)], members[max(members)], len(members), is_tested)]


def _priority(change: CommitChange) -> tuple[bool, float]:
    return change.change.verdict != "worse", -abs(change.change.step.contrast.log_ratio)


def in_history(facts: Facts) -> list[Finding]:
    """The latest change, and of those at one time the largest."""
    latest = [(line, line.changes[-1]) for line in facts.revision_lines if line.changes]
    if not latest:
        return []
    newest = max((change for _, change in latest), key=lambda change: change.at.started).at.runs[0].invocation
    line, change = max(
        (pair for pair in latest if pair[1].at.runs[0].invocation == newest),
        key=lambda pair: abs(pair[1].change.step.contrast.log_ratio),
    )
    return [ChangeInHistory(name_in_sweep(line.revisions[-1].point), change, len(latest) - 1)]
