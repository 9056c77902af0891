"""Sentences on one trace's breakdown, with the usual remedy for each cause."""

from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.findings.traces.steps import Balance, Communication, KernelTime, LargestCause, OutsideSteps
from warpsweep.model.breakdown import Breakdown, NoSteps, Steps
from warpsweep.report.sentences.phrases import Sentence, sentence
from warpsweep.report.sentences.traces.profiles import in_the_trace
from warpsweep.report.wording import amount, listed, percent, rounded, times
from warpsweep.traces.kernel_names import distinct_names
from warpsweep.units import plural

NO_STEPS: dict[NoSteps, str] = {
    "none": "no step repeats",
    "one": "there is only one step",
    "varying": "the steps vary in length",
}
_TRACING = " Tracing slows each call, so the gain without it is less."
# What happens, and the usual remedy.
_CAUSES = {
    "host": (
        "the GPU is idle while the host does work of its own",
        "overlap that work with the GPU's, as a data loader does with workers that prefetch.",
    ),
    "launch": (
        "the GPU is idle because the host launches too slowly",
        f"launch fewer and larger kernels, by fusing them or by replaying a CUDA graph.{_TRACING}",
    ),
    "synchronisation": (
        "the GPU is idle because the host waits for it before launching more",
        f"synchronise less often, and leave results on the GPU until they are needed.{_TRACING}",
    ),
    "pageable": (
        "goes to copies of pageable memory",
        "pin the host's memory, and copy on a second stream while kernels run.",
    ),
    "copies": ("goes to copies and memsets beside no kernel", "copy less, or on a second stream while kernels run."),
    "allocation": ("the GPU is idle while the host allocates or frees memory", "reuse buffers, or use a memory pool."),
    "loading": (
        "the GPU is idle while the host compiles or loads modules",
        "build for this GPU's architecture beforehand, and keep what has been loaded.",
    ),
    "mpi": ("the GPU is idle while the host is in MPI", "send fewer messages, or overlap them with kernels."),
    "communication": (
        "goes to NCCL's kernels beside no other",
        "overlap communication with kernels, or send less. A rank that waits for another looks the same.",
    ),
    "queued": (
        "the GPU has not started work that was already launched",
        "fuse short kernels, or remove waits between streams. Another process on the GPU looks the same.",
    ),
    "start_up": ("is start-up, before the first kernel", "give each process more work, or keep it running."),
    "exit": ("comes after the GPU's last work", "look at what the program writes or frees at its end."),
}


def _averaged(steps: Steps) -> str:
    text = f"the mean of {steps.steady_count - steps.disturbed_count:,}"
    if not steps.disturbed_count:
        return text
    return (
        f"{text}, without {plural(steps.disturbed_count, 'disturbed step')} that lost {amount(steps.disturbed_s, 's')}"
    )


def _opening(setting: Setting, breakdown: Breakdown) -> str:
    where = in_the_trace(setting) + ("" if breakdown.gpu is None else f", on GPU {breakdown.gpu}")
    whole = amount(breakdown.seconds, "s")
    if steps := breakdown.steps:
        return f"{where}, a steady step takes {whole} ({_averaged(steps)})."
    return f"{where}, {NO_STEPS[breakdown.why_no_steps or 'none']}, so this is about the whole {whole}."


@sentence.register
def _largest_cause(finding: LargestCause) -> Sentence:
    breakdown, (what, remedy) = finding.breakdown, _CAUSES[finding.part]
    size = f"{amount(finding.seconds, 's')} ({percent(finding.seconds / breakdown.seconds)})"
    text = f"{_opening(finding.setting, breakdown)} "
    text += f"For {size}, {what}" if what.startswith("the GPU") else f"Of that, {size} {what}"
    text += f"{_evidence(finding)}."
    if speedup := finding.best_speedup:
        text += f" Without that, {'a step' if breakdown.steps else 'it'} would be at most {times(speedup)} as fast."
    return Sentence(f"{text} The usual remedy is to {remedy}", "step-parts")


def _evidence(finding: LargestCause) -> str:
    breakdown, totals = finding.breakdown, finding.breakdown.totals
    match finding.part:
        case "host":
            return f", in the range {breakdown.host_range}" if breakdown.host_range else ", with no call to CUDA"
        case "launch" | "queued" if totals["launches"] >= 1:
            each = amount(breakdown.parts.get("kernels", 0) / totals["launches"], "s")
            return f": {plural(round(totals['launches']), 'kernel')} of {each} on average"
        case "synchronisation" if totals["synchronisations"] >= 1:
            return f": {plural(round(totals['synchronisations']), 'wait')} for {rounded(totals['launches'])} launches"
        case "pageable":
            return f": {amount(totals['pageable_bytes'], 'B')}"
    longest = max((share for share in breakdown.shares if share.part == finding.part), key=lambda share: share.seconds)
    is_a_call = finding.part in ("allocation", "loading", "mpi") and longest.seconds > finding.seconds / 2
    return f", mostly in {longest.name}" if is_a_call else ""


@sentence.register
def _kernel_time(finding: KernelTime) -> Sentence:
    breakdown, kernels = finding.breakdown, finding.breakdown.kernels
    whole, kernels_s = "a step" if breakdown.steps else "the time", breakdown.parts.get("kernels", 0)
    share = percent(kernels_s / breakdown.seconds)
    if not finding.is_the_cause:
        text = f"{in_the_trace(finding.setting)}, kernels run for {share} of {whole}."
    else:
        text = f"{_opening(finding.setting, breakdown)} Kernels keep the GPU busy for {share} of it"
        text += ", and no other part takes a tenth." if "idle" not in breakdown.parts else "."
        text += " Only faster or fewer kernels can gain much." * (kernels_s >= 0.9 * breakdown.seconds)
    if kernels_s:
        name = distinct_names(kernel.name for kernel in kernels)[kernels[0].name]
        text += f" The longest, {name}, takes {percent(kernels[0].seconds / kernels_s)} of their time."
    if any(kind not in ("other", "graphs") and share >= 0.05 for kind, share in finding.kinds):
        kinds = [f"{percent(share)} {kind}" for kind, share in finding.kinds if share >= 0.05]
        text += f" By their names, they are {listed(kinds, len(kinds))}."
    return Sentence(text, "step-kernels")


@sentence.register
def _communication(finding: Communication) -> Sentence:
    text = (
        f"{in_the_trace(finding.setting)}, NCCL's kernels run for {amount(finding.seconds, 's')}"
        f"{' a step' * finding.is_of_a_step}, and other kernels hide {percent(finding.hidden_share)} of that."
    )
    return Sentence(text, "step-parts")


@sentence.register
def _outside_steps(finding: OutsideSteps) -> Sentence:
    steps, phases = finding.steps, finding.steps.phases_s
    traced_s = sum(phases.values())
    titles = {
        "start_up": "start-up",
        "slow_steps": "the first step" if steps.slow_count == 1 else f"the first {steps.slow_count:,} steps",
        "exit": "what follows the steps",
    }
    shown = [phase for phase in titles if phases[phase] >= 0.01 * traced_s]
    others = [f"{titles[phase]} takes {amount(phases[phase], 's')}" for phase in shown]
    others = [text.replace("steps takes", "steps take") if text.startswith("the first") else text for text in others]
    text = (
        f"{in_the_trace(finding.setting)}, the steady steps are only {percent(phases['steady'] / traced_s)} of "
        f"{amount(traced_s, 's')}: {listed(others)}."
    )
    return Sentence(text, "timeline")


@sentence.register
def _balance(finding: Balance) -> Sentence:
    shares = " to ".join(dict.fromkeys(map(percent, finding.shares)))
    if slowest := finding.slowest:
        text = (
            f"{slowest.name} is the slowest, and the rest wait for it: it communicates for "
            f"{percent(slowest.communicating_share)} of the time, and they for {shares}."
        )
    else:
        text = f"no single rank of the {finding.count:,} holds up the rest: they communicate for {shares} of the time."
    return Sentence(f"{in_the_trace(finding.setting, 'traces')}, {text}", "mpi-ranks")
