"""Sentences on where a metric has changed."""

from warpsweep.analysis.changes.commits import CommitChange
from warpsweep.analysis.changes.revisions import Revision, RevisionChange
from warpsweep.analysis.changes.sequences import Change
from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.findings.changes import ChangeAtCommit, ChangeInHistory, FurtherChanges, NoChange
from warpsweep.analysis.findings.finding import Setting
from warpsweep.model.commits import Commit
from warpsweep.model.forks import without_fork_prefix
from warpsweep.model.labels import Labels
from warpsweep.report.sentences.figures import by_how_much, quantity
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import listed
from warpsweep.units import plural

_LONGEST_SUBJECT = 72
_MOST_DIFFERENCES, _MOST_SETTINGS = 5, 2
# Two medians may be this far outside the ratio's interval, and still read as that ratio.
_SLACK = 1.005


def short_subject(commit: Commit) -> str:
    subject = commit.subject
    return subject if len(subject) <= _LONGEST_SUBJECT else f"{subject[: _LONGEST_SUBJECT - 3]}..."


def _named(commit: Commit) -> str:
    return f'{commit.short} ({commit.date}, "{short_subject(commit)}")'


def commit_range(change: CommitChange) -> str:
    return f"{change.after.short}..{change.until.short}"


def _moved(series: MetricSeries, change: Change, when: str, words: Words) -> str:
    verb = f"got {change.verdict}" if change.verdict else "changed"
    way = "rising" if change.ratio.value >= 1 else "falling"
    size = f"{_from_and_to(change, series.unit)}{by_how_much(change.ratio)}"
    return f"{words.metric(series.metric)} {verb} {when}, {way} {size}."


def _from_and_to(change: Change, unit: str) -> str:
    """Nothing where the two read alike, or where drift makes them contradict the ratio."""
    ratio, (before, after) = change.ratio, change.medians
    agrees = (ratio.low or ratio.value) / _SLACK <= after / before <= (ratio.high or ratio.value) * _SLACK
    old, new = quantity(before, unit), quantity(after, unit)
    return f"from {old} to {new}, " if agrees and old != new else ""


def _elsewhere(finding: ChangeAtCommit, words: Words) -> str:
    named, rest = finding.elsewhere[:_MOST_SETTINGS], finding.elsewhere[_MOST_SETTINGS:]
    parts = [f"{by_how_much(ratio)} with {words.condition(where) or 'another setting'}" for where, ratio in named]
    parts += [f"with {plural(len(rest), 'more setting')}"] * bool(rest)
    return (
        f" At the same commit, it also {'rose' if finding.change.change.ratio.value >= 1 else 'fell'} {listed(parts)}."
    )


@worded.register
def _at_commit(finding: ChangeAtCommit, words: Words) -> Sentence:
    change, detail = finding.change, ""
    if change.suspects == 1:
        when = f"at commit {_named(change.at.commit)}"
    elif change.suspects is None:
        when = f"between {change.after.short} and {_named(change.until)}"
    else:
        when = f"at one of the {change.suspects:,} commits of {commit_range(change)}"
        if change.gaps:
            detail += f" There is no result for {listed([commit.short for commit in change.gaps])}."
        detail += f" It first shows at {_named(change.at.commit)}."
    if finding.elsewhere:
        detail += _elsewhere(finding, words)
    claim = _moved(change.at.series, change.change, when, words)
    return words.sentence(claim, "commits", where=finding.where, detail=detail)


@worded.register
def _further_changes(finding: FurtherChanges, words: Words) -> Sentence:
    claim = f"there are changes at {plural(finding.commit_count, 'more commit')}."
    return words.sentence(claim, "changes", detail="changes.tsv has them all.")


@worded.register
def _no_change(finding: NoChange, words: Words) -> Sentence:
    commits, metric = f"from {finding.first.short} to {finding.last.short}", finding.metric
    if not finding.is_tested:
        return words.sentence(
            f"the runs are too few to tell whether {words.metric(metric)} changed {commits}.", "commits"
        )
    claim = f"{words.metric_that(metric, 'shows')} no change over the {finding.measured:,} commits measured {commits}."
    return words.sentence(claim, "commits")


def time_of(revision: Revision) -> str:
    return f"{revision.started:%Y-%m-%d %H:%M}"


def history_name(metric: str) -> str:
    """The name of a metric's plot over revisions. Times that leave out different imports get separate plots."""
    return "history" if without_fork_prefix(metric) == metric else f"history-{metric}"


def what_differed(change: RevisionChange) -> str:
    return listed(change.differences, _MOST_DIFFERENCES) or "nothing that was recorded"


def _between_revisions(change: RevisionChange, words: Words, where: Setting, more: str = "") -> Sentence:
    step, when = change.change.step, f"on {time_of(change.at)}"
    if step.earliest != step.latest:
        when = f"between {time_of(change.after)} and {time_of(change.until)}"
    claim = _moved(change.at.series, change.change, f"{when} UTC", words)
    detail = f"What differed: {what_differed(change)}.{more}"
    return words.sentence(claim, history_name(change.at.series.metric), where=where, detail=detail)


def revision_change(change: RevisionChange, labels: Labels) -> str:
    return _between_revisions(change, Words(labels, Setting()), Setting()).text


@worded.register
def _in_history(finding: ChangeInHistory, words: Words) -> Sentence:
    more = f" {plural(finding.elsewhere, 'other point')} changed between revisions too." * bool(finding.elsewhere)
    return _between_revisions(finding.change, words, finding.where, more)
