"""Sentences on a trace as a whole."""

from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.findings.traces.profiles import HostWaits, LargestPart, Part, Sharing
from warpsweep.report.sentences.phrases import Sentence, sentence
from warpsweep.report.wording import PARTS, amount, percent
from warpsweep.traces.kernel_names import distinct_names
from warpsweep.units import plural


def in_the_trace(setting: Setting, noun: str = "trace") -> str:
    return f"In the {noun} of {setting}" if setting else f"In the {noun}"


def part_name(part: Part) -> str:
    return "waits for the shared GPU" if part.name == "wait" and part.is_gpu_shared else PARTS.get(part.name, part.name)


def on_sharing(sharing: Sharing) -> str:
    return f"The {sharing.processes:,} {sharing.axis} shared {plural(sharing.gpus, 'GPU')}"


@sentence.register
def _host_waits(finding: HostWaits) -> Sentence:
    how_long = f"{percent(finding.share)} of the time" if finding.share else amount(finding.seconds, "s")
    text, busy = f"{in_the_trace(finding.setting)}, the host waits {how_long}", percent(finding.busy_share)
    if finding.is_busy:
        text += f", and the GPU is {busy} busy meanwhile: it waits for the GPU's work."
    elif finding.sharing:
        text += f". {on_sharing(finding.sharing)}, and a trace sees neither the others' work "
        text += "nor the switching between them."
    else:
        text += f", and its work on the GPU fills only {busy} of those waits."
    return Sentence(text, "trace-parts" if finding.has_breakdown else "traces")


@sentence.register
def _largest_part(finding: LargestPart) -> Sentence:
    what = f"goes to {part_name(finding.part)}" if finding.part else "is start-up, before the first kernel"
    text = f"{in_the_trace(finding.setting)}, {percent(finding.share)} of {amount(finding.traced_s, 's')} {what}."
    if finding.longest_kernel:
        name, share = finding.longest_kernel
        text += f" {distinct_names([name])[name]} takes {percent(share)} of their time."
    return Sentence(text, "trace-parts")
