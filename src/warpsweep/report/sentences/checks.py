"""Sentences on what was expected, what the evidence showed, and errors."""

from warpsweep.analysis.findings.checks import Discovery, ErrorCount, Expectations
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.units import plural

_MOST_DETAILS = 2


@worded.register
def _expectations(finding: Expectations, words: Words) -> Sentence:
    failing = len(finding.failing)
    if finding.checked == 1:
        which = words.setting(finding.failing[0]) if failing else ""
        claim = f"The one point with limits {'misses' if failing else 'meets'} them{f': {which}' * bool(which)}."
    elif failing:
        claim = (
            f"{failing:,} of {finding.checked:,} points {'misses' if failing == 1 else 'miss'} the expected limits: "
        )
        claim += f"{words.several(finding.failing)}."
    else:
        claim = f"All {finding.checked:,} points meet the expected limits."
    return words.sentence(claim, "points")


@worded.register
def _discovery(finding: Discovery, _: Words) -> Sentence:
    return Sentence(" ".join(finding.details[:_MOST_DETAILS]), "", "evidence")


@worded.register
def _error_count(finding: ErrorCount, words: Words) -> Sentence:
    points = plural(finding.total, "point")
    if finding.failing:
        which = f" in {len(finding.failing):,} of {points}: {words.several(finding.failing)}"
        claim = f"There were errors{which * (finding.total > 1)}."
    elif finding.clean < finding.total:
        claim = f"There were no errors in {finding.clean:,} of {points}. The rest give no count."
    else:
        claim = "There were no errors."
    return words.sentence(claim, "points")
