"""A study's findings, points, problems, machines and config."""

from collections.abc import Iterator, Sequence

from warpsweep.analysis.dataset import SweepOutcome, count_outcomes, describe_counts
from warpsweep.analysis.findings import Facts, findings_of
from warpsweep.model.study import Study
from warpsweep.report.findings.statements import Statement, statements_of
from warpsweep.report.markdown import text
from warpsweep.report.problems import group_problems, name_of
from warpsweep.report.remarks import remarks_on
from warpsweep.report.tables.cells import Cell
from warpsweep.report.tables.changes import is_at_a_change
from warpsweep.report.tables.points import points_table
from warpsweep.units import plural

_MOST_ROWS, _MOST_PROBLEMS, _MOST_MACHINES, _MOST_CONFIGS = 20, 5, 8, 3
_MOST_POINTS_READ = 10_000


def study_as_markdown(study: Study, sweeps: Sequence[Facts]) -> str:
    ending = machines_and_config(study, [facts.sweep for facts in sweeps])
    found = statements_of([(facts.sweep, findings_of(facts)) for facts in sweeps])
    blocks = [block for facts, statements in zip(sweeps, found, strict=True) for block in _sweep(facts, statements)]
    return text.document([f"## {text.inline(study.title)}" * bool(study.title), *blocks], ending)


def _sweep(facts: Facts, statements: Sequence[Statement]) -> Iterator[str]:
    sweep = facts.sweep
    name, question, counts = (
        text.inline(sweep.sweep.name),
        text.inline(sweep.sweep.question),
        describe_counts(count_outcomes(sweep.points)),
    )
    yield f"### {question} ({name}: {counts})" if question else f"### {name} ({counts})"
    yield text.bullets([statement.sentence.text for statement in statements])
    yield from _points(facts.views[0])
    problems = [
        f"{problem.title}: {name_of(first)}{f' and {len(rest):,} more' if rest else ''}. "
        + f"{problem.reason} {problem.cause}".strip()
        for problem in group_problems(point.newer or point for point in sweep.points)
        for first, *rest in [problem.points]
    ]
    problems += [f"warning: {remark.text}" for remark in remarks_on(sweep) if remark.is_warning]
    if len(problems) > _MOST_PROBLEMS:
        problems[_MOST_PROBLEMS:] = [f"The report has {plural(len(problems) - _MOST_PROBLEMS, 'more problem')}."]
    yield text.bullets(problems)


def _points(facts: Facts) -> Iterator[str]:
    if (table := points_table(facts, {}, _MOST_POINTS_READ)) is None:
        return
    shown = [place for place, cell in enumerate(table.head) if cell.text != "point"]
    rows = table.rows
    kept = set(sorted(range(len(rows)), key=lambda number: _priority(rows, number))[:_MOST_ROWS])
    yield text.table(
        [_cell(table.head[place]) for place in shown],
        [[_cell(rows[number][place]) for place in shown] for number in sorted(kept)],
        bold=[place for place, number in enumerate(sorted(kept)) if is_at_a_change(rows[number])],
    )
    left_out = len(rows) - len(kept) + table.left_out
    yield "Medians, with 95% intervals in brackets." + f" Not shown: {plural(left_out, 'more row')}." * bool(left_out)


def _priority(rows: Sequence[Sequence[Cell]], number: int) -> tuple[bool, ...]:
    """A long table keeps each search's winner, its ends, the rows where the verdict changes, and the regressions."""

    def words(row: Sequence[Cell]) -> list[str]:
        return [cell.text for cell in row if cell.kind == "status" or cell.text == "baseline"]

    own = words(rows[number])
    is_end = number in (0, len(rows) - 1)
    starts_worse = "worse" in own and not is_end and "worse" not in words(rows[number - 1])
    notes = [cell.note for cell in rows[number]]
    is_first = is_end or starts_worse or "winner" in notes or is_at_a_change(rows[number])
    return not is_first, "finalist" not in notes, "worse" not in own, "baseline" not in own, "better" not in own


def _cell(cell: Cell) -> str:
    return f"{cell.text} ({cell.below})" if cell.below and cell.text else cell.text or cell.below


def machines_and_config(study: Study, sweeps: Sequence[SweepOutcome]) -> str:
    nodes = (run.fingerprint for sweep in sweeps for point in sweep.points for run in point.timed if run.fingerprint)
    rows = dict.fromkeys(
        (node.gpu_model or "none", node.driver or "", node.cuda or "", node.cpu, node.host, node.warpsweep)
        for node in nodes
    )
    machines = text.table(("GPU", "driver", "CUDA", "CPU", "host", "warpsweep"), list(rows)[:_MOST_MACHINES])
    configs = [text.code_block(config, "yaml") for config in study.configs.values()]
    return text.folded("Machines and config", [machines, *configs[-_MOST_CONFIGS:]])
