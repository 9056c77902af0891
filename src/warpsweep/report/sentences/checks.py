"""Sentences on what was expected, what the evidence showed, and errors."""

from warpsweep.analysis.findings.checks import Discovery, ErrorCount, Expectations
from warpsweep.report.sentences.phrases import Sentence, sentence
from warpsweep.report.wording import listed
from warpsweep.units import plural

_MOST_DETAILS = 2


@sentence.register
def _expectations(finding: Expectations) -> Sentence:
    points = plural(finding.checked, "point")
    if finding.failing:
        said = f"fails for {len(finding.failing):,} of {points}: {listed(finding.failing)}"
    else:
        said = f"holds for {'all ' * (finding.checked > 1)}{points}"
    return Sentence(f"What the config expects {said}.", "points")


@sentence.register
def _discovery(finding: Discovery) -> Sentence:
    return Sentence(" ".join(finding.details[:_MOST_DETAILS]), "evidence")


@sentence.register
def _error_count(finding: ErrorCount) -> Sentence:
    points = plural(finding.total, "point")
    if finding.failing:
        text = f"There were errors in {len(finding.failing):,} of {points}: {listed(finding.failing)}."
    elif finding.clean < finding.total:
        text = f"There were no errors in {finding.clean:,} of {points}. The rest give no count."
    else:
        text = "There were no errors."
    return Sentence(text, "points")
