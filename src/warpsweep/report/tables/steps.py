"""The tables of traces' breakdowns, of their kernels, and of the gaps between them. Each trace comes with a label."""

from collections.abc import Mapping

from warpsweep.analysis.trace_gaps import Gap
from warpsweep.model.breakdown import Breakdown, Share
from warpsweep.report.sentences.traces.gaps import kernel_names_in, signed, title_of
from warpsweep.report.sentences.traces.steps import NO_STEPS
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Table,
    number_cell,
    plain,
    prose_cell,
    quantity_cell,
    share_cell,
    table_of,
    text_cell,
)
from warpsweep.report.wording import PARTS, amount, rounded
from warpsweep.traces.kernel_names import distinct_names, kind_of
from warpsweep.units import plural

_MOST_CHANGES = 12
_PHASES = {"start_up": "start-up", "slow_steps": "first steps", "steady": "steady steps", "exit": "after them"}


def _share_cell(share: float) -> Cell:
    return share_cell(share, "{:.1%}".format)


def _scope(breakdowns: Mapping[str, Breakdown]) -> str:
    stepping = [bool(breakdown.steps) for breakdown in breakdowns.values()]
    if all(stepping):
        return "one steady step"
    return "one steady step, or the whole of a trace without steps" if any(stepping) else "the whole trace"


def steps_table(breakdowns: Mapping[str, Breakdown]) -> Table:
    rows = []
    for label, breakdown in breakdowns.items():
        if (steps := breakdown.steps) is None:
            why = NO_STEPS[breakdown.why_no_steps or "none"].capitalize()
            rows.append([prose_cell(label), prose_cell(why), *[BLANK] * (1 + len(_PHASES))])
            continue
        counts = {"slow_steps": steps.slow_count, "steady": steps.steady_count}
        rows.append(
            [
                prose_cell(label),
                prose_cell(f"the range {steps.nvtx_range}" if steps.nvtx_range else "the order of kernels"),
                quantity_cell(breakdown.seconds, "s", f"median {amount(steps.median_s, 's')}"),
                *(
                    quantity_cell(
                        steps.phases_s[phase] or None, "s", plural(counts[phase], "step") if phase in counts else ""
                    )
                    for phase in _PHASES
                ),
            ]
        )
    head = [
        text_cell("trace"),
        text_cell("found from"),
        *(Cell(name, unit="s") for name in ("step", *_PHASES.values())),
    ]
    caption = "A step lasts until the next begins, so the last one usually counts as after the steps."
    return table_of("steps", "Steps", head, rows, caption)


def parts_table(breakdowns: Mapping[str, Breakdown]) -> Table:
    rows = [
        [
            prose_cell(label),
            prose_cell(PARTS[part]),
            quantity_cell(seconds, "s"),
            _share_cell(seconds / breakdown.seconds),
            prose_cell(_mostly(breakdown, part)),
        ]
        for label, breakdown in breakdowns.items()
        for part, seconds in breakdown.parts.items()
    ]
    head = [
        text_cell("trace"),
        text_cell("part"),
        Cell("time", unit="s"),
        Cell("share", unit="%"),
        text_cell("mostly"),
    ]
    caption = f"The parts add up to {_scope(breakdowns)}."
    return table_of("step-parts", "Where the time goes", head, rows, caption)


def _mostly(breakdown: Breakdown, part: str) -> str:
    shares = [share for share in breakdown.shares if share.part == part]
    longest = max(shares, key=lambda share: share.seconds)
    if part == "host" or not longest.name or longest.seconds < breakdown.parts[part] / 2:
        return breakdown.host_range * (part == "host")
    name = distinct_names(share.name for share in shares)[longest.name]
    return name.replace("_to_", " to ") if part in ("copies", "pageable") else name


def kernels_table(breakdowns: Mapping[str, Breakdown], most: int) -> Table:
    names = distinct_names(kernel.name for breakdown in breakdowns.values() for kernel in breakdown.kernels)
    rows = [
        [
            prose_cell(label),
            text_cell(names[kernel.name]),
            prose_cell(kind_of(kernel.name)),
            Cell(rounded(kernel.count), plain=plain(kernel.count)),
            quantity_cell(kernel.seconds, "s"),
            _share_cell(kernel.seconds / breakdown.seconds),
        ]
        for label, breakdown in breakdowns.items()
        for kernel in breakdown.kernels[:most]
    ]
    head = [
        *map(text_cell, ("trace", "kernel", "kind")),
        Cell("launches"),
        Cell("time", unit="s"),
        Cell("share", unit="%"),
    ]
    caption = (
        f"Up to {most} kernels of {_scope(breakdowns)}. Where kernels overlap, the time goes to the "
        "one that started first. The kind is a guess from the name."
    )
    return table_of("step-kernels", "Longest kernels", head, rows, caption)


def gaps_table(gaps: Mapping[str, Gap], title: str, sides: tuple[str, str]) -> Table:
    def side_cell(share: Share | None) -> Cell:
        launches = f"{rounded(share.count)} launch{'es' * (share.count != 1)}" if share and share.count else ""
        return quantity_cell(share.seconds, "s", launches) if share else BLANK

    rows = []
    for label, gap in gaps.items():
        names, rest = kernel_names_in(gap), gap.changes[_MOST_CHANGES:]
        whole = [quantity_cell(side.seconds, "s") for side in (gap.before, gap.after)]
        own = [[prose_cell("a steady step" if gap.is_of_a_step else "the whole trace"), *whole]]
        own[0].append(number_cell(gap.seconds, signed))
        for change in gap.changes[:_MOST_CHANGES]:
            cells = side_cell(change.before), side_cell(change.after), number_cell(change.seconds, signed)
            own.append([prose_cell(title_of(change, names).removeprefix("the ")), *cells])
        if rest:
            change_s = sum(change.seconds.value for change in rest)
            own.append([prose_cell(f"{len(rest):,} more"), BLANK, BLANK, Cell(signed(change_s), plain=plain(change_s))])
        rows += [[prose_cell(label), *row] for row in own]
    head = [text_cell("point"), text_cell("part"), *(Cell(name, unit="s") for name in (*sides, "change"))]
    caption = "The changes of the parts add up to that of the whole. Intervals (95%) need 3 traces on each side."
    return table_of("trace-gaps", title, head, rows, caption)
