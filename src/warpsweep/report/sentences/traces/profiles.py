"""Sentences on a trace as a whole."""

from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.findings.traces.profiles import HostWaits, LargestPart, Part, Sharing
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import PARTS, amount, percent
from warpsweep.traces.kernel_names import distinct_names
from warpsweep.units import plural


def of_a_trace(words: Words, setting: Setting, claim: str, shown_in: str, detail: str = "") -> Sentence:
    """A trace is one run, and has no interval, so the claim says where it is from."""
    return words.sentence(claim, shown_in, where=setting, detail=detail, source="in the trace")


def part_name(part: Part) -> str:
    return "waits for the shared GPU" if part.name == "wait" and part.is_gpu_shared else PARTS.get(part.name, part.name)


def on_sharing(sharing: Sharing) -> str:
    return f"The {sharing.processes:,} {sharing.axis} shared {plural(sharing.gpus, 'GPU')}"


@worded.register
def _host_waits(finding: HostWaits, words: Words) -> Sentence:
    how_long = f"{percent(finding.share)} of the time" if finding.share else amount(finding.seconds, "s", 2)
    claim, busy, detail = f"the host waits for {how_long}", percent(finding.busy_share), ""
    if finding.is_busy:
        claim, detail = f"{claim} while the GPU works.", f"The GPU is busy for {busy} of those waits."
    elif finding.sharing:
        claim += f". {on_sharing(finding.sharing)}, and a trace sees neither the others' work "
        claim += "nor the switching between them."
    else:
        claim += f", and its work on the GPU fills only {busy} of those waits."
    return of_a_trace(words, finding.setting, claim, "traces", detail)


@worded.register
def _largest_part(finding: LargestPart, words: Words) -> Sentence:
    size, detail = f"{percent(finding.share)} of the {amount(finding.traced_s, 's', 2)} run", ""
    if finding.part is None:
        claim = f"{size} is start-up, before the first kernel."
        return of_a_trace(words, finding.setting, claim, "timeline")
    if finding.longest_kernel:
        name, share = finding.longest_kernel
        detail = f"{distinct_names([name])[name]} takes {percent(share)} of their time."
    return of_a_trace(words, finding.setting, f"{size} goes to {part_name(finding.part)}.", "trace-parts", detail)
