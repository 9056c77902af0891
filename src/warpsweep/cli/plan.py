"""`warpsweep plan`: what a run would do, as text or JSON."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from warpsweep.cli.progress import cost
from warpsweep.cli.progress.searches import describe_runs, search_as_json, search_rows
from warpsweep.execution.snakemake.made_files import MissingFiles
from warpsweep.garbage_collection import collect_garbage_rarely
from warpsweep.masking import mask
from warpsweep.model.study import StudySweep
from warpsweep.planning.packing import Batch, describe_members
from warpsweep.planning.planner import Options, Plan, earlier_study, make_plan
from warpsweep.report.terminal import aligned
from warpsweep.store.folder import Results
from warpsweep.store.masked import masked_study
from warpsweep.text import printable
from warpsweep.tuning.states import states_of
from warpsweep.units import format_size, format_time, plural

_MOST_ROWS = 40


def print_plan(config: Path, results: Path, under_slurm: bool | None, sweeps: Sequence[str], *, as_json: bool) -> None:
    collect_garbage_rarely()
    folder = Results(results)
    if under_slurm is None:
        earlier = earlier_study(folder)
        under_slurm = earlier is not None and earlier.under_slurm
    plan = make_plan(Options(config, results, under_slurm, sweeps, made_as=MissingFiles(results).name_of), folder)
    for warning in (*plan.warnings, *folder.damaged.values()):
        print(f"warpsweep: {printable(warning)}", file=sys.stderr)
    print(json.dumps(_as_json(plan, folder)) if as_json else _as_text(plan, folder))


def _selected(plan: Plan) -> list[StudySweep]:
    return [sweep for sweep in masked_study(plan.study).sweeps if sweep.name in plan.study.selected]


def _as_json(plan: Plan, results: Results) -> dict[str, object]:
    points = [
        {
            "sweep": sweep.name,
            "id": point.id,
            "params": point.params,
            "revision": point.revision,
            "repeats": point.goal.repeats,
            "state": plan.states[point.series].state,
            "why": mask(plan.states[point.series].why),
        }
        for sweep in _selected(plan)
        for point in sweep.points
        if point.series in plan.states
    ]
    jobs = [
        {
            "points": [plan.records[member.task.series].id for member in batch.members if not member.search],
            "searches": [member.search.id for member in batch.members if member.search],
            "runs": sum(member.runs for member in batch.members),
            "request": request.model_dump() if (request := batch.request) else None,
            "expected_s": cost.expected_s(batch),
        }
        for batch in plan.batches
    ]
    profile = "slurm" if plan.study.under_slurm else "local"
    hours = {"gpu_hours_expected": cost.gpu_hours_expected(plan), "gpu_hours_at_most": cost.gpu_hours_at_most(plan)}
    searches = [search_as_json(search) for sweep in _selected(plan) for search in states_of(results, sweep)]
    return {"profile": profile, "points": points, "searches": searches, "jobs": jobs, **hours}


def _as_text(plan: Plan, results: Results) -> str:
    lines = []
    for sweep in _selected(plan):
        if searches := states_of(results, sweep):
            candidates = plural(sum(search.search.candidates for search in searches), "candidate")
            head = f"{sweep.name}: a search over {', '.join(searches[0].tuning.over)}, among {candidates}"
            lines += [printable(head), *_listed(search_rows(searches[:_MOST_ROWS]), len(searches)), ""]
            continue
        states = [plan.states[point.series] for point in sweep.points]
        counts = ", ".join(f"{count:,} {state}" for state, count in Counter(point.state for point in states).items())
        rows = [
            (point.id, sweep.label(point), planned.state, planned.why)
            for point, planned in zip(sweep.points[:_MOST_ROWS], states, strict=False)
        ]
        lines += [f"{sweep.name}: {plural(len(states), 'point')} ({counts})", *_listed(rows, len(states)), ""]
    if made := sorted(set(plan.resolved.made_inputs.values())):
        lines += [
            "Rules of the Snakefile make these first:",
            *_listed([[printable(name)] for name in made[:_MOST_ROWS]], len(made)),
            "",
        ]
    elif results.inputs_ready.exists():
        lines += ["This takes the files that your rules make as they are. `snakemake -n` shows if they are due.", ""]
    where = "through Slurm" if plan.study.under_slurm else "on this machine (for the cluster, add --profile slurm)"
    if not plan.batches:
        return "\n".join([*lines, f"Nothing to measure {where}."])
    jobs = [_describe(batch) for batch in plan.batches[:_MOST_ROWS]]
    lines += [f"{plural(len(plan.batches), 'job')} {where}:", *_listed(jobs, len(plan.batches))]
    return "\n".join(lines + cost.describe_cost(plan))


def _listed(first_rows: Sequence[Sequence[str]], total: int) -> list[str]:
    more = [f"... and {total - len(first_rows):,} more; --json lists all"] if total > len(first_rows) else []
    return [f"  {line}" for line in aligned(first_rows) + more]


def _describe(batch: Batch) -> list[str]:
    row = [describe_members(batch.members), describe_runs(batch)]
    if request := batch.request:
        memory = format_size(request.memory_mib * 2**20) if request.memory_mib else ""
        row += [f"partition {request.partition}", request.gres or "no GPU", plural(request.cpus, "CPU"), memory]
        nodes = batch.members[0].task.hardware.nodes
        row[-1] += f" on each of {nodes:,} nodes" if nodes > 1 else ""
        row.append(f"is Slurm job {batch.adopts}" if batch.adopts else f"up to {format_time(request.time_s)}")
    return row
