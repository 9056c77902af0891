"""Words for the gap between two traces, which findings, tables and `inspect --diff` share."""

from collections.abc import Mapping

from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.trace_gaps import Change, Gap
from warpsweep.report.wording import PARTS, WAITS_MAYBE_SHARED, amount, listed
from warpsweep.traces.kernel_names import distinct_names

# Of the largest change.
_WORTH_NAMING = 0.2
_OF_KERNELS = ("kernels", "communication")


def signed(seconds: float) -> str:
    return ("-" if seconds < 0 else "+") + amount(abs(seconds), "s")


def signed_with_interval(change: Estimate) -> str:
    if change.low is None or change.high is None:
        return signed(change.value)
    return f"{signed(change.value)} ({signed(change.low)} to {signed(change.high)})"


def kernel_names_in(gap: Gap) -> dict[str, str]:
    return distinct_names(change.name for change in gap.changes if change.part in _OF_KERNELS)


def title_of(change: Change, names: Mapping[str, str]) -> str:
    if change.part in _OF_KERNELS and change.name:
        return f"the {'new ' * (change.before is None)}{'former ' * (change.after is None)}kernel {names[change.name]}"
    # A gap does not know whether its ranks shared their GPU.
    title = WAITS_MAYBE_SHARED if change.part == "wait" else PARTS.get(change.part, change.part)
    if change.part == "synchronisation" and not change.name:
        return f"{title} (until the next launch)"
    return f"{title} ({change.name.replace('_to_', ' to ')})" if change.name else title


def on_gap(gap: Gap) -> str:
    """`a steady step goes from ... The largest parts of that are ...`"""
    names, least_s = (
        kernel_names_in(gap),
        _WORTH_NAMING * max((abs(own.seconds.value) for own in gap.changes), default=0),
    )
    largest = [change for change in gap.changes[:3] if abs(change.seconds.value) > least_s]
    parts = [f"{signed_with_interval(change.seconds)} in {title_of(change, names)}" for change in largest]
    text = (
        f"{'a steady step' if gap.is_of_a_step else 'the traced time'} goes from {amount(gap.before.seconds, 's')} to "
        f"{amount(gap.after.seconds, 's')}, a change of {signed_with_interval(gap.seconds)}."
    )
    return text + f" The largest {'parts are' if parts[1:] else 'part is'} {listed(parts)}." * bool(parts)
