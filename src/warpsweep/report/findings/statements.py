"""A study's findings with their sentences, for the page, the terminal and Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.analysis.findings import Finding, is_urgent
from warpsweep.analysis.findings.contexts import contexts_of
from warpsweep.report.sentences import Sentence, sentence


@dataclass(frozen=True)
class Statement:
    finding: Finding
    sentence: Sentence


def statements_of(sweeps: Sequence[tuple[SweepOutcome, Sequence[Finding]]]) -> list[list[Statement]]:
    """The sweeps are worded together, so that like findings say how their sweeps differ."""
    worded = []
    for (sweep, findings), contexts in zip(sweeps, contexts_of(sweeps), strict=True):
        # What the finding before has just said is not said again.
        news = [None if context == before else context for before, context in pairwise([None, *contexts])]
        worded.append(
            [Statement(own, sentence(own, sweep.labels, new)) for own, new in zip(findings, news, strict=True)]
        )
    return worded


_StatementT = TypeVar("_StatementT", bound=Statement)


def leading(statements: Sequence[_StatementT], most: int) -> list[_StatementT]:
    """The first few, and all that a reader must not miss."""
    return [statement for place, statement in enumerate(statements) if place < most or is_urgent(statement.finding)]
