"""Plans a study in three steps: propose points, resolve what each still needs, and pack that into jobs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from warpsweep.config.file import ConfigFile, Place, load_config, naming, parse_config
from warpsweep.errors import InputError, suggest
from warpsweep.execution.slurm.commands import queue
from warpsweep.masking import remember_text, remember_values
from warpsweep.model.job import JobSpec
from warpsweep.model.point import PointRecord
from warpsweep.model.stored import FORMAT, Stored
from warpsweep.model.study import Study, StudySweep
from warpsweep.planning.commits.axis import with_commits
from warpsweep.planning.packing import Batch, Pending, pack
from warpsweep.planning.placement.sites import Site, SlurmCluster, ThisMachine
from warpsweep.planning.points.grid import MAX_COMBINATIONS, MAX_POINTS, Grid, Point
from warpsweep.planning.resolve import Resolved, Resolver
from warpsweep.planning.revision import MadeAs
from warpsweep.planning.state import PointState, with_baselines
from warpsweep.planning.study import next_study
from warpsweep.store.files import CorruptError, load, load_if_present
from warpsweep.store.folder import Results
from warpsweep.store.ownership import refuse_foreign_files

if TYPE_CHECKING:
    from warpsweep.planning.searches.planner import SearchPlanner


@dataclass(frozen=True)
class Options:
    config: Path
    results: Path
    under_slurm: bool = False
    sweeps: Sequence[str] = ()
    force: bool = False
    retry_all: bool = False
    made_as: MadeAs | None = None
    # In place of the content of `config`.
    config_text: str | None = None


@dataclass(frozen=True)
class Plan:
    study: Study
    # These three are by series.
    records: Mapping[str, PointRecord]
    states: Mapping[str, PointState]
    resolved: Resolved = field(repr=False)
    batches: list[Batch]
    warnings: list[str]


def make_plan(options: Options, results: Results) -> Plan:
    """Reads, and changes nothing."""
    remember_values(os.environ)
    file = parse_config(options.config, options.config_text) if options.config_text else load_config(options.config)
    remember_text(file.text)
    selected = _select(file, options.sweeps)
    earlier = earlier_study(results)
    with naming(file.path):
        file = with_commits(file, selected)
    sweeps = file.config.sweeps
    refuse_foreign_files(
        results.root, selected, [name for name in selected if sweeps[name].tune or sweeps[name].baseline]
    )
    with naming(file.path):
        grids = _grids(file, [name for name in selected if not sweeps[name].tune])
        site: Site = SlurmCluster(file) if options.under_slurm else ThisMachine()
        resolver = Resolver(file, _config_key(options), site, results, options.made_as)
        proposed = _propose(file, grids, resolver)
        searches = [_search_planner(file, name, resolver, results) for name in selected if name not in grids]
        resolved = resolver.resolve(proposed, force=options.force, retry_all=options.retry_all)
        for planner in searches:
            planner.add_to(resolved, earlier, force=options.force, retry_all=options.retry_all)
        resolved.sweeps.sort(key=lambda sweep: selected.index(sweep.name))
    batches = _pack(resolved.sweeps, resolved, results, under_slurm=options.under_slurm)
    study = next_study(earlier, file, _config_key(options), resolved.sweeps, keeps_unselected=bool(options.sweeps))
    study.under_slurm, study.notices = options.under_slurm, earlier.notices if earlier and not batches else []
    warnings = list(resolved.warnings)
    if earlier and earlier.under_slurm and not options.under_slurm:
        warnings.append(
            "The last run went through Slurm, and this one does not. A point shows the cluster's results until it "
            "has its own here, and again after the next `--profile slurm`."
        )
    records = {series: placed.record for series, placed in resolved.tasks.items()}
    return Plan(study, records, resolved.states, resolved, batches, warnings)


def earlier_study(results: Results) -> Study | None:
    try:
        return results.study() if results.study_file.exists() else None
    except CorruptError as error:
        results.damaged[results.study_file] = str(error)
        return None


def _config_key(options: Options) -> str:
    """The same after the study's folder has moved, and different for two folders that share their results."""
    return os.path.relpath(options.config, options.results / "..")


def _select(file: ConfigFile, asked: Sequence[str]) -> list[str]:
    """Naming a sweep runs it even where the config turns it off."""
    sweeps = file.config.sweeps
    for name in asked:
        if name not in sweeps:
            raise InputError(f"{file.path} has no sweep '{name}'. {suggest(name, sweeps)}")
    selected = [name for name, sweep in sweeps.items() if (name in asked if asked else sweep.enabled)]
    if not selected:
        raise InputError(f"every sweep in {file.path} has 'enabled: false'.")
    return selected


def _grids(file: ConfigFile, selected: list[str]) -> dict[str, Grid]:
    grids, total = {}, 0
    for name in selected:
        place = file.place.at("sweeps", name)
        grid = grids[name] = Grid(file.config.sweeps[name], place)
        if not grid.constraints:
            _refuse_too_many(total := total + grid.size, place)
        elif grid.size > MAX_COMBINATIONS:
            raise place.at("grid").error(f"this has {grid.size:,} combinations; the limit is {MAX_COMBINATIONS:,}.")
    return grids


def _propose(file: ConfigFile, grids: Mapping[str, Grid], resolver: Resolver) -> dict[str, list[Point]]:
    proposed, total = {}, sum(grid.size for grid in grids.values() if not grid.constraints)
    for name, grid in grids.items():
        proposed[name] = grid.points(resolver.maker(name))
        if grid.constraints:
            _refuse_too_many(total := total + len(proposed[name]), file.place.at("sweeps", name))
    return proposed


def _search_planner(file: ConfigFile, name: str, resolver: Resolver, results: Results) -> "SearchPlanner":
    # Imported late, since it needs NumPy.
    from warpsweep.planning.searches.planner import SearchPlanner

    return SearchPlanner(file, name, resolver, results)


def _refuse_too_many(total: int, place: Place) -> None:
    if total > MAX_POINTS:
        raise place.at("grid").error(f"this brings the study to {total:,} points; the limit is {MAX_POINTS:,}.")


def _pack(sweeps: Sequence[StudySweep], resolved: Resolved, results: Results, *, under_slurm: bool) -> list[Batch]:
    pending = with_baselines(sweeps, resolved.tasks, resolved.states) + resolved.searches
    adopted = _adopt(pending, results) if under_slurm and pending else []
    claimed = {member.key for batch in adopted for member in batch.members}
    return adopted + pack(point for point in pending if point.key not in claimed)


def _adopt(pending: list[Pending], results: Results) -> list[Batch]:
    """Jobs of a killed Snakemake stay in the queue. Their points are not submitted again."""
    unclaimed = {point.key: point for point in pending}
    batches = []
    for job in (job for job in queue() if job.job_id and not job.has_ended):
        path = results.job(job.job_id or "").spec
        if (stored := load_if_present(path, Stored)) is None:
            continue
        if stored.format < FORMAT:
            raise InputError(f"Slurm job {job.slurm_id} is of an earlier release. Wait for its end, or cancel it.")
        spec = load(path, JobSpec)
        keys = (*(task.series for task in spec.tasks), *(search.id for search in spec.searches))
        if members := [unclaimed.pop(key) for key in keys if key in unclaimed]:
            batches.append(Batch(members, adopts=job.slurm_id))
    return batches
