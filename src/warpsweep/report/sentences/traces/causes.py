"""Sentences on why one point is faster than another."""

from warpsweep.analysis.findings.traces.causes import (
    Cause,
    InBreakdown,
    InNvtxRange,
    InOwnTime,
    InTracePart,
    PartChange,
    TradeOff,
)
from warpsweep.report.sentences.phrases import Sentence, sentence
from warpsweep.report.sentences.traces.gaps import on_gap
from warpsweep.report.sentences.traces.profiles import in_the_trace, part_name
from warpsweep.report.wording import amount


def on_cause(cause: Cause | None) -> str:
    """What to add to a sentence about a gap."""
    match cause:
        case None:
            return ""
        case InOwnTime(metric):
            return f" Most of the gap is in {metric}."
        case InBreakdown(gap):
            return f" In their traces, {on_gap(gap)}"
        case InTracePart(change):
            return f" In their traces, most of the gap is in {part_name(change.part)}: {_change(change)}."
        case InNvtxRange(name, before_s, after_s, part, calls):
            text = f" In their traces, most of the gap is in the NVTX range {name}: {_from_to(before_s, after_s)}."
            text += f" By kind of work, it is in {part_name(part.part)}: {_change(part)}." if part else ""
            return text + (f" MPI calls fall from {calls[0]:,.0f} a rank to {calls[1]:,.0f}." if calls else "")


@sentence.register
def _trade_off(finding: TradeOff) -> Sentence:
    saved, grown = finding.saved, finding.grown
    text = (
        f"{in_the_trace(finding.setting)}, against its baseline's, the time in {part_name(saved.part)} falls "
        f"{_change(saved)}, but that in {part_name(grown.part)} grows {_change(grown)}."
    )
    return Sentence(text, "trace-parts")


def _from_to(before_s: float, after_s: float) -> str:
    return f"from {amount(before_s, 's')} to {amount(after_s, 's')}"


def _change(change: PartChange) -> str:
    text, calls = _from_to(change.before_s, change.after_s), change.mpi_calls
    return f"{text} ({calls[0]:,.0f} calls a rank to {calls[1]:,.0f})" if calls else text
