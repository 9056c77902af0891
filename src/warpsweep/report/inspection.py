"""The findings, tables and plots of files that were made elsewhere, and the page that shows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.findings.traces.counters import of_counters
from warpsweep.analysis.findings.traces.steps import balance, of_breakdown
from warpsweep.analysis.trace_gaps import Gap
from warpsweep.report.charts.steps import gap_chart, roofline_chart, step_chart, timeline_caption
from warpsweep.report.html import environment
from warpsweep.report.marks import AnyChart, Timeline
from warpsweep.report.sentences import sentence
from warpsweep.report.sentences.traces.gaps import on_gap
from warpsweep.report.sentences.traces.steps import NO_STEPS
from warpsweep.report.tables.cells import Table
from warpsweep.report.tables.profiles import counters_of
from warpsweep.report.tables.steps import gaps_table, kernels_table, parts_table, steps_table
from warpsweep.report.wording import PARTS, amount, percent
from warpsweep.sdk.reader import Reading
from warpsweep.traces.ncu import Profile
from warpsweep.traces.nsys import Trace

_MOST_KERNELS = 15


@dataclass(frozen=True)
class Section:
    title: str
    findings: Sequence[str] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[AnyChart] = ()
    # What is said of the file itself, and its totals as the terminal shows them.
    notes: Sequence[str] = ()
    totals: Sequence[str] = ()


def of_trace(title: str, trace: Trace) -> Section:
    caption = timeline_caption(trace.timeline)
    charts: list[AnyChart] = [Timeline("timeline", "Timeline", caption, {"": trace.timeline})] if trace.timeline else []
    if (breakdown := trace.explanation.breakdown) is None:
        return Section(title, _without_breakdown(trace), charts=charts)
    own = {"": breakdown}
    findings = [sentence(finding).text for finding in of_breakdown(breakdown, Setting())]
    tables = [steps_table(own)] * bool(breakdown.steps) + [parts_table(own), kernels_table(own, _MOST_KERNELS)]
    return Section(title, findings, tables, [*filter(None, [step_chart(own)]), *charts])


def _without_breakdown(trace: Trace) -> list[str]:
    if not trace.breakdown_s or "unknown" in trace.breakdown_s:
        return []
    part, seconds = max(trace.breakdown_s.items(), key=lambda pair: pair[1])
    why = f"{NO_STEPS[why_none]}, and " if (why_none := trace.explanation.why_no_steps) else ""
    size = f"{percent(seconds / trace.traced_s)} of the {amount(trace.traced_s, 's')} run"
    calls = {name: total.seconds for rank in trace.ranks for name, total in rank.calls.items() if part == "mpi"}
    longest = f" The longest is {max(calls, key=calls.__getitem__)}." if calls else ""
    return [f"In the trace, {why}{size} goes to {PARTS[part]}.{longest}"]


def of_reading(title: str, reading: Reading) -> Section:
    if not (isinstance(reading, Profile) and (kernels := reading.counters)):
        return Section(title)
    findings = [sentence(finding).text for finding in of_counters(kernels, Setting())]
    table = counters_of({"": kernels}, _MOST_KERNELS)
    return Section(title, findings, [table], list(filter(None, [roofline_chart(kernels)])))


def on_ranks(traces: Sequence[Trace]) -> list[str]:
    """Nothing if a name occurs twice, since the traces are then not those of one job."""
    peers = [peer for trace in traces for peer in trace.explanation.peers]
    is_one_job = len({peer.name for peer in peers}) == len(peers)
    return [sentence(finding).text for finding in balance(peers, Setting()) if is_one_job]


def of_gap(title: str, gap: Gap, traces: Mapping[str, Trace]) -> Section:
    findings = [f"From A to B, {on_gap(gap)}", "Each side is one run, so a small change may be noise."]
    if not gap.is_of_a_step:
        findings.append("They have no steady step in common, so the whole traces are compared.")
    sides = step_chart(dict(zip(traces, (gap.before, gap.after), strict=True)))
    charts = [gap_chart(gap, "What makes up the gap"), *filter(None, [sides])]
    return Section(title, findings, [gaps_table({"": gap}, "From A to B", ("A", "B"))], charts)


def as_page(title: str, sections: Sequence[Section]) -> str:
    """It links to no other file, and names no folder."""
    # matplotlib takes a second to import, and the terminal's summary does not need it.
    from warpsweep.report.drawing import draw_all
    from warpsweep.report.drawing.palette import Palette

    palette = Palette()
    drawn = [(own, draw_all(own.charts, [chart.name for chart in own.charts], own.title, palette)) for own in sections]
    return environment().get_template("inspection.html").render(title=title, sections=drawn)
