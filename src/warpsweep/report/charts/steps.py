"""Plots of traces' breakdowns, of the gap between two, and of ncu's roofline. Each trace comes with a label."""

from collections.abc import Mapping, Sequence

from warpsweep.analysis.trace_gaps import Gap
from warpsweep.model.breakdown import Breakdown
from warpsweep.model.profile import KernelCounters, Lane
from warpsweep.report.marks import HUES, MAX_ROWS, Chart, Mark, RooflinePlot
from warpsweep.report.sentences.traces.gaps import kernel_names_in, title_of
from warpsweep.report.wording import PARTS, amount
from warpsweep.traces.kernel_names import distinct_names

# Parts under this share of every bar are drawn as one.
_VISIBLE = 0.02
_COLOURS, _MOST_CHANGES, _MOST_KERNELS = 10, 8, 8
_REST = "the rest"
_HUES = HUES | {"pageable": 2, "synchronisation": 3, "launch": 4, "queued": 6, "start_up": 9}


def step_chart(breakdowns: Mapping[str, Breakdown], explained: Breakdown | None = None) -> Chart | None:
    """A step and a whole trace do not fit one scale, so only one of the two kinds is drawn.

    It is the kind of `explained`, the breakdown that a finding names. Without one, it is steps if any trace has them.
    """
    stepping = any(own.steps for own in ([explained] if explained else breakdowns.values()))
    alike = {label: own for label, own in breakdowns.items() if bool(own.steps) == stepping}
    chosen = sorted(alike, key=lambda label: alike[label] is not explained)[:MAX_ROWS]
    shown = {label: own for label, own in alike.items() if label in chosen}
    visible = (
        part for own in shown.values() for part, seconds in own.parts.items() if seconds >= _VISIBLE * own.seconds
    )
    parts = sorted(list(dict.fromkeys(visible))[: _COLOURS - 1], key=list(PARTS).index)
    marks = [
        Mark("", PARTS[part], None, label, own.parts.get(part, 0)) for part in parts for label, own in shown.items()
    ]
    rests = {label: sum(s for part, s in own.parts.items() if part not in parts) for label, own in shown.items()}
    marks += [Mark("", _REST, None, label, seconds) for label, seconds in rests.items() if any(rests.values())]
    hues = {PARTS[part]: _HUES[part] for part in parts if part in _HUES} | {_REST: 5}
    free = (hue for hue in (2, 1, 8, *range(_COLOURS)) if hue not in hues.values())
    for title in map(PARTS.__getitem__, parts):
        hues[title] = hues[title] if title in hues else next(free)
    title, axis = ("a steady step's time", "One step") if stepping else ("the GPU's time", "Traced time")
    caption = "The GPU computes only in the part 'kernels'. The parts do not overlap."
    left_out = len(breakdowns) - len(shown)
    chart = Chart(
        "step-parts",
        f"Where {title} goes",
        None,
        axis,
        "s",
        marks,
        left_out,
        is_stacked=True,
        hues=hues,
        caption=caption,
    )
    return chart if marks else None


def gap_chart(gap: Gap, title: str) -> Chart:
    names, whole = kernel_names_in(gap), "a steady step" if gap.is_of_a_step else "the whole trace"
    rows = [(title_of(change, names).removeprefix("the "), change.seconds) for change in gap.changes[:_MOST_CHANGES]]
    scale = 100 / (gap.before.seconds or 1)
    marks = [
        Mark("", "", None, name, scale * own.value, own.low and scale * own.low, own.high and scale * own.high)
        for name, own in [(whole, gap.seconds), *rows]
    ]
    caption = (
        f"The change in {whole} and in its largest parts, as shares of the {amount(gap.before.seconds, 's')} "
        "that it is compared with."
    )
    if any(own.before and own.after and own.before.count != own.after.count for own in gap.changes[:_MOST_CHANGES]):
        caption += " The numbers of launches differ, so a kernel's total does not tell its speed."
    return Chart("trace-gaps", title, None, "Change in time", "%", marks, 0, level=0, caption=caption)


def timeline_caption(lanes: Sequence[Lane]) -> str:
    caption = "A bar's height is the share of the time that the work took there."
    if {"kernels", "transfers"} <= {lane.part for lane in lanes}:
        caption += " Copies hang from the top, at half the scale."
    return caption


def roofline_chart(kernels: Sequence[KernelCounters], label: str = "") -> RooflinePlot | None:
    names = distinct_names(kernel.name for kernel in kernels)
    longest = sorted(kernels, key=lambda kernel: -(kernel.total_s or 0))
    shown = dict([(names[kernel.name], kernel.roofline) for kernel in longest if kernel.roofline][:_MOST_KERNELS])
    caption = (
        "Each kernel's main kind of arithmetic against its memory traffic. The roofs are the GPU's dense "
        "peaks at the clocks of this run. ncu empties the caches before each launch."
    )
    return RooflinePlot("roofline", "Roofline" + f" of {label}" * bool(label), caption, shown) if shown else None
