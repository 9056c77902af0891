"""The commits at which a metric has changed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from warpsweep.analysis.changes.sequences import Change, changes_in, has_ratios
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.model.commits import COMMIT, Commit, Commits
from warpsweep.units import Value

# Builds of unrelated commits differ a little, as by the alignment of their code. Up to this much counts as noise.
MOST_SCATTER = 0.02


@dataclass(frozen=True)
class Member:
    commit: Commit
    # Among the sweep's commits.
    position: int
    point: PointOutcome
    series: MetricSeries


@dataclass(frozen=True)
class CommitChange:
    change: Change
    # The first commit that was measured at the new level.
    at: Member
    # The cause is among the commits of `after..until`.
    after: Commit
    until: Commit
    # Of those, the ones that the sweep lists, and that have no result.
    gaps: tuple[Commit, ...]
    # Their number. None where the sweep does not list them all.
    suspects: int | None


@dataclass(frozen=True)
class CommitLine:
    """One metric over the commits, at one setting of the other axes, on one kind of device."""

    others: dict[str, Value]
    members: list[Member]
    # None where the runs are too few to tell.
    changes: list[CommitChange] | None

    @property
    def series(self) -> MetricSeries:
        return self.members[-1].series


def commit_lines(sweep: SweepOutcome, metrics: Collection[str] | None = None) -> list[CommitLine]:
    """The main metric's come first. Each metric is a family of its own."""
    if (commits := sweep.sweep.commits) is None:
        return []
    lines = []
    for metric in (metric for metric in sweep.metrics if metrics is None or metric in metrics):
        groups = _groups(sweep, commits, metric)
        for members in groups:
            sequence = [member.series for member in members]
            found = changes_in(sequence, sweep.sweep.tolerance, MOST_SCATTER, len(groups), in_rounds=True)
            others = {axis: value for axis, value in members[0].point.params.items() if axis != COMMIT}
            lines.append(CommitLine(others, members, None if found is None else list(_placed(found, members, commits))))
    return lines


def _groups(sweep: SweepOutcome, commits: Commits, metric: str) -> list[list[Member]]:
    groups: dict[object, list[Member]] = {}
    for point in sweep.points:
        position = commits.position_of(point.params)
        others = frozenset(item for item in point.params.items() if item[0] != COMMIT)
        for series in (series for series in point.metric_series if series.metric == metric and has_ratios(series)):
            member = Member(commits.listed[position], position, point, series)
            groups.setdefault((others, series.unit, series.device), []).append(member)
    return [sorted(members, key=lambda member: member.position) for members in groups.values()]


def _placed(changes: list[Change], members: list[Member], commits: Commits) -> Iterator[CommitChange]:
    measured = {member.position for member in members}
    for change in changes:
        after, until = members[change.step.earliest - 1], members[change.step.latest]
        between = range(after.position + 1, until.position + 1)
        is_unbroken = all(commits.listed[place].parent == commits.listed[place - 1].hash for place in between)
        gaps = tuple(commits.listed[place] for place in between if place not in measured)
        suspects = len(between) if is_unbroken else None
        yield CommitChange(change, members[change.step.at], after.commit, until.commit, gaps, suspects)
