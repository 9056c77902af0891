"""Gathers what report.html shows. The markup is in templates/."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from warpsweep.analysis.dataset import PointOutcome, StudyOutcome, SweepOutcome, count_outcomes
from warpsweep.analysis.findings import Facts, Finding
from warpsweep.analysis.findings.contexts import fixed_values
from warpsweep.analysis.findings.searches import LargestValue
from warpsweep.analysis.time_spent import time_spent
from warpsweep.report.details import LogEnd, details_of, log_end, machine_key
from warpsweep.report.drawing import Plot
from warpsweep.report.findings.links import link_of
from warpsweep.report.findings.overview import Entry, leading_plot, room_for_each
from warpsweep.report.findings.statements import Statement, leading, statements_of
from warpsweep.report.html import INTERVAL, environment
from warpsweep.report.marks import AnyChart
from warpsweep.report.problems import group_problems
from warpsweep.report.remarks import ListedRemark, remarks_on
from warpsweep.report.tables import tables_for
from warpsweep.report.tables.cells import Table, prose_cell, table_of, text_cell
from warpsweep.report.tables.points import device_of
from warpsweep.report.tables.time_spent import time_table
from warpsweep.store.folder import Results
from warpsweep.units import format_size, plural

# For the whole page, so that it opens quickly. A sweep gets its share, but no fewer than the last.
_MOST_ROWS, _MOST_DETAILS, _FEWEST = 10_000, 1500, 100
_MOST_CAUSES, _MOST_LOGS = 60, 5


@dataclass(frozen=True)
class Section:
    facts: Facts
    findings: list[Finding]
    charts: list[AnyChart]
    # One for each chart.
    plots: list[Plot]


@dataclass(frozen=True)
class StudyWarning:
    """A warning, or a label that could not be checked, with the sweeps that have it."""

    kind: str
    text: str
    places: list[tuple[str, ListedRemark]] = field(default_factory=list)


def render_page(results: Results, outcome: StudyOutcome, sections: Sequence[Section]) -> str:
    points = [point for sweep in outcome.sweeps for point in sweep.points]
    problems = group_problems(point.newer or point for point in points)
    with_logs = (point for problem in problems[:_MOST_CAUSES] for point in problem.points[:_MOST_LOGS])
    remarks = [remarks_on(sweep) for sweep in outcome.sweeps]
    warnings: dict[str, StudyWarning] = {}
    for sweep, own in zip(outcome.sweeps, remarks, strict=True):
        for remark in (remark for remark in own if remark.is_warning):
            warnings.setdefault(remark.text, StudyWarning(remark.kind, remark.text)).places.append(
                (sweep.sweep.name, remark)
            )
    statements = statements_of([(section.facts.sweep, section.findings) for section in sections])
    answered = sum(map(bool, statements))
    views = [
        _sweep_view(section, f"s{number}", len(section.facts.sweep.points) / max(1, len(points)), own)
        for number, (section, own) in enumerate(zip(sections, statements, strict=True), start=1)
    ]
    for view, own_remarks in zip(views, remarks, strict=True):
        first = leading(view["findings"], room_for_each(answered))
        further = [entry for entry in view["findings"] if not any(entry is other for other in first)]
        view |= {"remarks": own_remarks, "leading": first, "further": further}
    lead = leading_plot([(view["leading"], view["plots"]) for view in views])
    return (
        environment()
        .get_template("report.html")
        .render(
            study=outcome.study,
            counts=count_outcomes(points),
            unmet=sum(bool(point.unmet) for point in points),
            earlier=sum(bool(point.newer) for point in points),
            devices=_devices(points),
            notices=[
                *outcome.study.notices,
                *results.damaged.values(),
                *_without_a_winner(sections),
                *_without_a_limit(sections),
            ],
            problems=problems[:_MOST_CAUSES],
            causes_left_out=max(0, len(problems) - _MOST_CAUSES),
            log_ends={id(point): log_end(point, point.problem) for point in with_logs if point.problem},
            warnings=list(warnings.values()),
            trace_logs=list(filter(None, (_failed_profile(sweep) for sweep in outcome.sweeps))),
            sweeps=views,
            answered=answered,
            has_intervals=any(INTERVAL.search(statement.sentence.text) for own in statements for statement in own),
            lead=lead and {"place": lead[0], "view": views[lead[0]], "plot": lead[1]},
            machines=_machines(points),
            time_spent=time_table(time_spent(points)),
            key=id,
            built=datetime.now(UTC),
        )
    )


def _without_a_winner(sections: Sequence[Section]) -> list[str]:
    searches = ((section.facts.sweep.sweep.name, choice) for section in sections for choice in section.facts.choices)
    lacking = (
        f"A search of {name} has no winner. {choice.why_none}"
        for name, choice in searches
        if choice.search and not choice.winner
    )
    return list(dict.fromkeys(lacking))[:_MOST_CAUSES]


def _without_a_limit(sections: Sequence[Section]) -> list[str]:
    return [
        f"A search of {section.facts.sweep.sweep.name} has not found its limit: the values just above its answer "
        "failed in a way that 'infeasible' does not describe. If that failure is the limit, add it there. "
        "Otherwise fix the cause, and run with --config retry=all."
        for section in sections
        if any(isinstance(finding, LargestValue) and not finding.is_pinned for finding in section.findings)
    ]


def _devices(points: Sequence[PointOutcome]) -> list[str]:
    return list(dict.fromkeys(device_of(series) for point in points for series in point.metric_series))


def _entry(statement: Statement, section: Section, anchor: str, tables: Sequence[Table]) -> Entry:
    link, plot = link_of(statement, section.charts, [table.name for table in tables]), None
    if link is None:
        return Entry(statement.finding, statement.sentence, "", "", None)
    if isinstance(link.target, int):
        plot = section.plots[link.target]
    place = f"plot-{plot.file_name}" if plot else f"table-{link.target}" if link.kind == "table" else link.kind
    return Entry(statement.finding, statement.sentence, link.kind, f"{anchor}-{place}", plot)


def _sweep_view(section: Section, anchor: str, share: float, statements: Sequence[Statement]) -> dict[str, Any]:
    outcome = section.facts.sweep
    sweep = outcome.sweep
    tried = [
        point
        for point in outcome.points
        if point.history.attempts and (point.metric_series or point.status != "skipped")
    ]
    detailed = tried[: max(_FEWEST, int(share * _MOST_DETAILS))]
    links = {point.point.id: f"#{anchor}-{point.point.id}" for point in detailed}
    tables = tables_for(section.facts, links, max(_FEWEST, round(share * _MOST_ROWS)))
    return {
        "sweep": sweep,
        "anchor": anchor,
        "labels": outcome.labels,
        "counts": count_outcomes(outcome.points),
        "unmet": sum(bool(point.unmet) for point in outcome.points),
        "has_results": bool(outcome.metrics),
        "fixed": fixed_values(outcome),
        "devices": _devices(outcome.points),
        "findings": [_entry(statement, section, anchor, tables) for statement in statements],
        "plots": section.plots,
        "tables": tables,
        "details": list(map(details_of, detailed)),
        "details_left_out": len(tried) - len(detailed),
    }


def _failed_profile(sweep: SweepOutcome) -> tuple[str, LogEnd] | None:
    """The sweep's name, and the log of the first profiled run that went wrong."""
    for point in sweep.points:
        for profiler in (name for name in point.point.goal.profilers if not point.history.good(name)):
            run = point.history.latest(profiler)
            if run and run.status != "skipped" and (end := log_end(point, run)):
                return sweep.sweep.name, end
    return None


def _machines(points: Sequence[PointOutcome]) -> Table:
    nodes = (run.fingerprint for point in points for run in point.history.runs if run.status == "ok")
    rows = [
        [
            text_cell(node.host),
            prose_cell(
                "\n".join(
                    gpu.name + f", {format_size(gpu.memory_bytes or 0)}" * bool(gpu.memory_bytes) for gpu in node.gpus
                )
                or "none",
                "\n".join(f"{gpu.uuid} {gpu.pci_bus_id or ''}" for gpu in node.gpus),
            ),
            text_cell(node.driver or "", f"CUDA {node.cuda}" if node.cuda else ""),
            prose_cell(node.cpu, plural(node.cpus, "CPU")),
            prose_cell(node.kernel),
            text_cell(node.warpsweep, f"Python {node.python}"),
            text_cell((node.git_commit or "")[:12], "with changes" if node.git_dirty else ""),
        ]
        for node in {machine_key(node): node for node in nodes if node}.values()
    ]
    head = list(map(text_cell, ("host", "GPUs", "driver", "CPU", "kernel", "warpsweep", "study's commit")))
    return table_of("machines", "Machines", head, rows, "")
