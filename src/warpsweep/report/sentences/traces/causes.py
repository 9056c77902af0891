"""Sentences on why one point is faster than another."""

from warpsweep.analysis.findings.traces.causes import (
    GapCause,
    InBreakdown,
    InNvtxRange,
    InOwnTime,
    InTracePart,
    PartChange,
    TradeOff,
)
from warpsweep.report.sentences.traces.gaps import on_gap
from warpsweep.report.sentences.traces.profiles import part_name
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import amount


def on_cause(cause: GapCause | None, words: Words, opening: str = "") -> str:
    """What to add to a sentence about a gap. `opening` says which gap, where the sentence has two."""
    text = _cause(cause, words)
    return text and (f" {opening}, {text}" if opening else f" {words.start(text)}")


def _cause(cause: GapCause | None, words: Words) -> str:
    match cause:
        case None:
            return ""
        case InOwnTime(metric):
            return f"most of the gap is in {words.name(metric)}."
        case InBreakdown(gap):
            return f"in the traces, {on_gap(gap)}"
        case InTracePart(change):
            return f"the traces put most of the gap in {part_name(change.part)}: {_change(change)}."
        case InNvtxRange(name, before_s, after_s, part, calls):
            text = f'the traces put most of the gap in the NVTX range "{name}", '
            text += f"which falls {_from_to(before_s, after_s)}."
            text += f" By kind of work, it is in {part_name(part.part)}: {_change(part)}." if part else ""
            return text + (f" Each rank's MPI calls fall from {calls[0]:,.0f} to {calls[1]:,.0f}." if calls else "")


@worded.register
def _trade_off(finding: TradeOff, words: Words) -> Sentence:
    saved, grown = finding.saved, finding.grown
    claim = (
        f"{words.setting_that(finding.setting, 'saves')} time in {part_name(saved.part)}, and "
        f"more goes to {part_name(grown.part)} instead."
    )
    detail = f"Against the baseline's trace, the first falls {_change(saved)}, and the second grows {_change(grown)}."
    return words.sentence(claim, "trace-parts", detail=detail)


def _from_to(before_s: float, after_s: float) -> str:
    return f"from {amount(before_s, 's')} to {amount(after_s, 's')}"


def _change(change: PartChange) -> str:
    text, calls = _from_to(change.before_s, change.after_s), change.mpi_calls
    return f"{text} ({calls[0]:,.0f} calls a rank to {calls[1]:,.0f})" if calls else text
