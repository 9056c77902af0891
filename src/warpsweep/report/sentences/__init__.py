"""The English of findings and remarks. Each module words the data of its namesake in analysis/findings/."""

from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.model.labels import Labels

# Importing a module registers its sentences.
from warpsweep.report.sentences import (  # noqa: F401
    axes,
    baselines,
    best,
    caveats,
    changes,
    checks,
    fleet,
    frontier,
    scaling,
    searches,
    traces,
)
from warpsweep.report.sentences.words import Sentence, Words, worded

__all__ = ["Sentence", "sentence"]


def sentence(finding: Finding, labels: Labels | None = None, context: Setting | None = None) -> Sentence:
    """`context` has the fixed values that tell the finding from a like one in another sweep."""
    return worded(finding, Words(labels or Labels(), context or Setting()))
