"""Sentences on one trace's breakdown, with the usual remedy for each cause."""

from warpsweep.analysis.findings.traces.steps import Balance, Communication, KernelTime, LargestCause, OutsideSteps
from warpsweep.model.breakdown import Breakdown, NoSteps, Steps
from warpsweep.report.sentences.figures import factor
from warpsweep.report.sentences.traces.profiles import of_a_trace
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import amount, listed, percent, rounded
from warpsweep.traces.kernel_names import distinct_names
from warpsweep.units import plural

NO_STEPS: dict[NoSteps, str] = {
    "none": "no step repeats",
    "one": "there is only one step",
    "varying": "the steps vary in length",
}
_TRACING = " Tracing slows each call, so an untraced run gains less."
# What happens in a share of the time, and the usual remedy.
_CAUSES = {
    "host": (
        "the GPU is idle for {} while the host does work of its own",
        "overlap that work with the GPU's, as a data loader does with workers that prefetch.",
    ),
    "launch": (
        "the GPU is idle for {} because the host launches too slowly",
        f"launch fewer and larger kernels, by fusing them or by replaying a CUDA graph.{_TRACING}",
    ),
    "synchronisation": (
        "the GPU is idle for {} because the host waits for it before launching more",
        f"synchronise less often, and leave results on the GPU until they are needed.{_TRACING}",
    ),
    "pageable": (
        "{} goes to copies of pageable memory",
        "pin the host's memory, and copy on a second stream while kernels run.",
    ),
    "copies": (
        "{} goes to copies and memsets while no kernel runs",
        "copy less, or on a second stream while kernels run.",
    ),
    "allocation": (
        "the GPU is idle for {} while the host allocates or frees memory",
        "reuse buffers, or use a memory pool.",
    ),
    "loading": (
        "the GPU is idle for {} while the host compiles or loads modules",
        "build for this GPU's architecture beforehand, and keep what has been loaded.",
    ),
    "mpi": ("the GPU is idle for {} while the host is in MPI", "send fewer messages, or overlap them with kernels."),
    "communication": (
        "{} goes to NCCL's kernels while no other kernel runs",
        "overlap communication with kernels, or send less. Waiting for a slower rank would look the same.",
    ),
    "queued": (
        "the GPU is idle for {} although its next work has been launched",
        "fuse short kernels, or remove waits between streams. Another process on the GPU would leave the same gaps.",
    ),
    "start_up": ("{} is start-up, before the first kernel", "give each process more work, or keep it running."),
    "exit": ("{} comes after the GPU's last work", "look at what the program writes or frees at its end."),
}


def _averaged(steps: Steps) -> str:
    text = f"the mean of {steps.steady_count - steps.disturbed_count:,}"
    if not steps.disturbed_count:
        return text
    return (
        f"{text}, without {plural(steps.disturbed_count, 'disturbed step')} that lost {amount(steps.disturbed_s, 's')}"
    )


def _whole(breakdown: Breakdown) -> str:
    return ("each step" if breakdown.steps else "the traced time") + (
        "" if breakdown.gpu is None else f" on GPU {breakdown.gpu}"
    )


def _basis(breakdown: Breakdown) -> str:
    whole = amount(breakdown.seconds, "s")
    if steps := breakdown.steps:
        return f"A steady step takes {whole} ({_averaged(steps)})."
    return (
        f"{NO_STEPS[breakdown.why_no_steps or 'none'].capitalize()}, so the figures are for the whole trace of {whole}."
    )


@worded.register
def _largest_cause(finding: LargestCause, words: Words) -> Sentence:
    breakdown, (what, remedy) = finding.breakdown, _CAUSES[finding.part]
    size = f"{amount(finding.seconds, 's')} of {_whole(breakdown)} ({percent(finding.seconds / breakdown.seconds)})"
    detail = _basis(breakdown)
    if speedup := finding.best_speedup:
        detail += f" Without that {amount(finding.seconds, 's')}, it would be at most {factor(speedup, 3)} as fast."
    claim = f"{what.format(size)}{_evidence(finding)}."
    return of_a_trace(words, finding.setting, claim, "step-parts", f"{detail} The usual remedy is to {remedy}")


def _evidence(finding: LargestCause) -> str:
    breakdown, totals = finding.breakdown, finding.breakdown.totals
    match finding.part:
        case "host":
            return f", in the range {breakdown.host_range}" if breakdown.host_range else ", with no call to CUDA"
        case "launch" | "queued" if totals["launches"] >= 1:
            each = amount(breakdown.parts.get("kernels", 0) / totals["launches"], "s")
            kernels = plural(round(totals["launches"]), "kernel")
            return f". {'A step' if breakdown.steps else 'The trace'} has {kernels}, of {each} on average"
        case "synchronisation" if totals["synchronisations"] >= 1:
            return f": {plural(round(totals['synchronisations']), 'wait')} for {rounded(totals['launches'])} launches"
        case "pageable":
            return f", which move {amount(totals['pageable_bytes'], 'B')}"
    longest = max((share for share in breakdown.shares if share.part == finding.part), key=lambda share: share.seconds)
    is_a_call = finding.part in ("allocation", "loading", "mpi") and longest.seconds > finding.seconds / 2
    return f", mostly in {longest.name}" if is_a_call else ""


@worded.register
def _kernel_time(finding: KernelTime, words: Words) -> Sentence:
    breakdown, kernels = finding.breakdown, finding.breakdown.kernels
    kernels_s, detail = breakdown.parts.get("kernels", 0), ""
    claim = f"kernels keep the GPU busy for {percent(kernels_s / breakdown.seconds)} of {_whole(breakdown)}"
    claim += (
        ", and nothing else takes as much as 10%." if finding.is_the_cause and "idle" not in breakdown.parts else "."
    )
    if finding.is_the_cause:
        claim += " Only faster or fewer kernels can gain much." * (kernels_s >= 0.9 * breakdown.seconds)
        detail = _basis(breakdown)
    if kernels_s:
        name = distinct_names(kernel.name for kernel in kernels)[kernels[0].name]
        detail += f" The longest kernel, {name}, takes {percent(kernels[0].seconds / kernels_s)} of the kernels' time."
    if any(kind not in ("other", "graphs") and share >= 0.05 for kind, share in finding.kinds):
        kinds = [f"{percent(share)} {kind}" for kind, share in finding.kinds if share >= 0.05]
        detail += f" Judging by their names, that time is {listed(kinds, len(kinds))}."
    return of_a_trace(words, finding.setting, claim, "step-parts" if finding.is_the_cause else "step-kernels", detail)


@worded.register
def _communication(finding: Communication, words: Words) -> Sentence:
    claim = (
        f"other kernels hide {percent(finding.hidden_share)} of NCCL's communication, which takes "
        f"{amount(finding.seconds, 's')}{' a step' * finding.is_of_a_step}."
    )
    return of_a_trace(words, finding.setting, claim, "step-parts")


@worded.register
def _outside_steps(finding: OutsideSteps, words: Words) -> Sentence:
    steps, phases = finding.steps, finding.steps.phases_s
    traced_s = sum(phases.values())
    titles = {
        "start_up": "start-up takes",
        "slow_steps": "the first step takes" if steps.slow_count == 1 else f"the first {steps.slow_count:,} steps take",
        "exit": "what follows the steps takes",
    }
    others = [f"{titles[phase]} {amount(phases[phase], 's')}" for phase in titles if phases[phase] >= 0.01 * traced_s]
    claim = f"the steady steps are only {percent(phases['steady'] / traced_s)} of the {amount(traced_s, 's')} run."
    return of_a_trace(words, finding.setting, claim, "timeline", f"{words.start(listed(others))}." if others else "")


@worded.register
def _balance(finding: Balance, words: Words) -> Sentence:
    shares = " to ".join(dict.fromkeys(map(percent, finding.shares)))
    if slowest := finding.slowest:
        claim = f"{slowest.name} is the slowest, and the rest wait for it."
        detail = (
            f"It spends {percent(slowest.communicating_share)} of the steady state in communication, and they {shares}."
        )
    else:
        claim = f"no single rank of the {finding.count:,} holds up the rest."
        detail = f"They spend {shares} of the steady state in communication."
    return words.sentence(claim, "mpi-ranks", where=finding.setting, detail=detail, source="in the traces")
