"""Sentences on where a metric has changed."""

from warpsweep.analysis.changes.commits import CommitChange
from warpsweep.analysis.changes.revisions import Revision, RevisionChange
from warpsweep.analysis.findings.changes import ChangeAtCommit, ChangeInHistory, FurtherChanges, NoChange
from warpsweep.model.commits import Commit
from warpsweep.report.sentences.phrases import Sentence, compared, opening, sentence
from warpsweep.report.wording import listed
from warpsweep.units import plural

_LONGEST_SUBJECT = 72
_MOST_DIFFERENCES = 5


def short_subject(commit: Commit) -> str:
    subject = commit.subject
    return subject if len(subject) <= _LONGEST_SUBJECT else f"{subject[: _LONGEST_SUBJECT - 3]}..."


def _named(commit: Commit) -> str:
    return f'{commit.short} ({commit.date}, "{short_subject(commit)}")'


def commit_range(change: CommitChange) -> str:
    return f"{change.after.short}..{change.until.short}"


@sentence.register
def _at_commit(finding: ChangeAtCommit) -> Sentence:
    change, series = finding.change, finding.change.at.series
    text = f"{series.metric} {compared(change.change.ratio, series, verb='became')}"
    if change.suspects == 1:
        text += f" at commit {_named(change.at.commit)}."
    elif change.suspects is None:
        text += f" between {change.after.short} and {_named(change.until)}."
    else:
        text += f" at one of the {change.suspects:,} commits of {commit_range(change)}."
        if change.gaps:
            text += f" There is no result for {listed([commit.short for commit in change.gaps])}."
        text += f" It first shows at {_named(change.at.commit)}."
    if finding.elsewhere:
        text += f" It changed there with {plural(finding.elsewhere, 'other setting')} too."
    return Sentence(opening(finding.where, text), "commits")


@sentence.register
def _further_changes(finding: FurtherChanges) -> Sentence:
    return Sentence(f"changes.tsv has the changes at {plural(finding.commit_count, 'more commit')}.", "changes")


@sentence.register
def _no_change(finding: NoChange) -> Sentence:
    commits = f"from {finding.first.short} to {finding.last.short}"
    if not finding.is_tested:
        return Sentence(f"The runs are too few to tell whether {finding.metric} changed {commits}.", "commits")
    return Sentence(f"No change in {finding.metric} is shown {commits}, over {finding.measured:,} commits.", "commits")


def time_of(revision: Revision) -> str:
    return f"{revision.started:%Y-%m-%d %H:%M}"


def what_differed(change: RevisionChange) -> str:
    return listed(change.differences, _MOST_DIFFERENCES) or "nothing that was recorded"


def revision_change(change: RevisionChange) -> str:
    series, step = change.at.series, change.change.step
    when = f"on {time_of(change.at)}"
    if step.earliest != step.latest:
        when = f"between {time_of(change.after)} and {time_of(change.until)}"
    how = compared(change.change.ratio, series, verb="became")
    return f"{series.metric} {how} {when} UTC. What differed: {what_differed(change)}."


@sentence.register
def _in_history(finding: ChangeInHistory) -> Sentence:
    text = opening(finding.label, revision_change(finding.change))
    more = f" The history of {plural(finding.elsewhere, 'other point')} has a change too."
    return Sentence(text + more * bool(finding.elsewhere), "history")
