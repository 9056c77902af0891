"""Joins a point with its settings, its revision and its site into a task for a node."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import starmap
from pathlib import Path
from typing import Any

from warpsweep import templates
from warpsweep.config import axes
from warpsweep.config.file import ConfigFile, Place
from warpsweep.config.profiling import NcuOptions, NsysOptions, profiling_of, trace_count
from warpsweep.config.schema import AdaptiveRepeats, Bounds, Override, Settings, Slurm, Sweep
from warpsweep.hardware.selection import Hardware
from warpsweep.model.commits import COMMIT
from warpsweep.model.job import Environment, Inputs, Mps, Program, Service, Step, Task, is_torchrun
from warpsweep.model.point import Adaptive, Goal, PointRecord
from warpsweep.model.profile import Profiler
from warpsweep.model.run import Conditions
from warpsweep.model.study import Expectation, label_of
from warpsweep.planning.placement.requests import ResourceRequest
from warpsweep.planning.placement.sites import Placement, Site
from warpsweep.planning.points.grid import Matcher, Params, Point
from warpsweep.planning.preload import modules_to_preload
from warpsweep.planning.revision import InputReader
from warpsweep.store.files import digest
from warpsweep.store.identity import expand
from warpsweep.store.masked import masked_values
from warpsweep.store.measurements.sources import IN_RUN_DIR
from warpsweep.templates import ENV_PREFIX
from warpsweep.units import Value, as_text, parse_percent

DEFAULT_REPEATS = 7
DEFAULT_WARMUP = 1
DEFAULT_TIMEOUT_S = 3600.0
_DROP_ALL = """sync
switch=/proc/sys/vm/drop_caches
if [ -w $switch ]; then echo 3 >$switch; else echo 3 | sudo -n tee $switch; fi"""
# Most points of a large sweep have the same, and both are frozen.
_shared_goal = lru_cache(maxsize=1024)(Goal)
_shared_conditions = lru_cache(maxsize=1024)(Conditions)


@dataclass(frozen=True)
class PlacedTask:
    task: Task
    record: PointRecord
    placement: Placement
    points_per_job: int | None
    skip_reason: str | None
    expect: list[Expectation]


@dataclass(frozen=True)
class _Layers:
    """The defaults, the sweep and some of its overrides, laid over each other."""

    settings: Settings
    slurm: Slurm
    places: dict[str, Place]


class TaskMaker:
    """Makes the tasks of one sweep."""

    def __init__(self, file: ConfigFile, config_key: str, name: str, site: Site, inputs: InputReader) -> None:
        self._config = file.config
        self._root = file.place
        self._name = name
        self._sweep: Sweep = file.config.sweeps[name]
        self._checkouts = file.checkouts.get(name)
        self._site = site
        self._inputs = inputs
        self._config_key = config_key
        self._layers: dict[tuple[int, ...], _Layers] = {}
        self._placements: dict[object, Placement] = {}
        self._gpu_counts: dict[object, dict[str, int]] = {}
        self._filters: dict[int, Matcher] = {}
        self._lenient_filters: dict[int, Matcher] = {}
        self._size_gib = cache(_size_gib)
        self._is_on_path = cache(shutil.which)

    def make(self, point: Point, varied: Sequence[str], metric: str | None) -> PlacedTask:
        """The task has the first series of its revision, until its state is looked up."""
        case, params = point.case, point.params
        values = {axis: as_text(value) for axis, value in params.items()}
        setup = (*self._config.setup, *case.program.setup)
        checkout = self._checkouts[values[COMMIT]] if self._checkouts and case.names(templates.SOURCE_DIR, ()) else ()
        inputs = self._inputs.read(point, values, setup, checkout)
        layers = self._layers_of(point.overrides)
        settings = layers.settings
        cache_state = params.get("cache", axes.NONE)
        drop_caches = _drop_caches(settings.drop_caches) if cache_state == "cold" else None
        if cache_state != axes.NONE and not (inputs.files or case.workload or drop_caches):
            raise case.sweep_place.at("grid" if "cache" in self._sweep.grid else "params", "cache").error(
                f"'cache: {cache_state}' needs files to act on. List them under 'files'."
            )
        launcher = tuple(templates.split(case.program.launcher)) if case.program.launcher else ()
        hardware = _hardware(
            _with_a_rank_for_each_gpu(params) if is_torchrun(launcher) else params, has_launcher=bool(launcher)
        )
        if case.workload and not case.workload.takes_ranks and hardware.ranks:
            raise case.place("workload").error(
                "this workload does not run over ranks. For copies of it, use 'clients'."
            )
        launchers = ("mpirun", "mpiexec", "srun", *(["torchrun"] if is_torchrun(launcher) else []))
        if hardware.ranks and (first := Path(*case.step(params).argv[:1]).name) in launchers:
            raise case.place("command").error(
                f"with 'ranks', warpsweep starts {first} or its like itself. Name only your program, "
                "and put any flags of the launcher under 'launcher'."
            )
        with_ranks = params | ({"ranks": hardware.ranks} if hardware.ranks else {})
        skip_reason = _contradiction(hardware, params) or (
            case.workload.why_skipped(with_ranks) if case.workload else None
        )
        if is_torchrun(launcher) and (hardware.ranks or 0) % hardware.nodes:
            skip_reason = (
                f"torchrun starts as many ranks on each node, so {hardware.ranks} do not go on {hardware.nodes}."
            )
        wanted = case.wanted.for_point(params)
        if params.get("clients", 1) != 1:
            skip_reason = _why_no_clients(case.reader, wanted.files) or skip_reason
        read = tuple(dict.fromkeys(file.path for file in inputs.watched if not file.by_content))
        if case.workload and case.workload.files_read:
            read = tuple(sorted({*read} - {*case.workload.input_files(params)} | {*case.workload.files_read(params)}))
        own_gib = math.ceil(case.workload.memory_bytes(params) / 2**30) if case.workload else 0
        placement = self._place(point, hardware, layers, self._size_gib(read) + own_gib)
        timeout_s = settings.timeout or DEFAULT_TIMEOUT_S
        gpu_memory = params["gpu_memory"] if params.get("gpu_memory", axes.NONE) != axes.NONE else None
        parts = inputs.parts | {"site": placement.site}
        # `mps: off` has the id of a point without the axis, which may have run under a site's daemon.
        parts |= {"mps": axes.OFF} if params.get("mps") == axes.OFF else {}
        parts |= {"drop_caches": drop_caches.text} if drop_caches else {}
        revision = _revision(tuple(parts.items()))
        chosen = self._profilers(point, layers)
        profilers = tuple(chosen)
        repeats, adaptive = _repeats(settings.repeats, metric)
        task = Task(
            series=f"{point.id}/{revision}",
            label=" ".join(
                [self._name, label_of(masked_values({axis: params[axis] for axis in varied if axis in params}), varied)]
            ).strip(),
            goal=_shared_goal(
                repeats=repeats,
                adaptive=adaptive,
                metrics=wanted.metrics,
                rows=wanted.rows,
                files=wanted.files,
                check=case.workload is not None and case.workload.has_check_run,
                profilers=profilers,
                profiling=tuple(filter(None, starmap(profiling_of, chosen.items()))),
                traces=trace_count(chosen.get("nsys")),
            ),
            warmup=DEFAULT_WARMUP if settings.warmup is None else settings.warmup,
            conditions=_shared_conditions(
                timeout_s=timeout_s,
                job_time_s=placement.request.time_s if placement.request else None,
                hardware=placement.hardware,
                infeasible=tuple(case.program.infeasible),
                profilers_found=tuple(filter(self._is_on_path, profilers)),
            ),
            hardware=hardware,
            program=Program(
                step=case.step(params),
                values=values,
                workdir=case.program.workdir,
                before=case.before,
                clients=params.get("clients", 1),
                launcher=launcher,
                is_workload=case.workload is not None,
                drives=tuple(case.workload.programs(params)) if case.workload else (),
                preload=modules_to_preload(
                    case, params, values, hardware, [metric or "", *(settings.expect or ()), *self._sweep.subject_to]
                ),
                reader=case.reader,
            ),
            environment=Environment(
                setup=setup,
                setup_values=inputs.setup_values,
                conda=inputs.conda,
                container=inputs.container,
                checkout=checkout,
                build=inputs.build
                and inputs.build.model_copy(update={"key": digest([inputs.build.key, placement.site])}),
            ),
            inputs=Inputs(
                watched=inputs.watched,
                files=inputs.files,
                cache="cold" if cache_state == "cold" else "warm" if cache_state == "warm" else None,
                drop_caches=drop_caches,
                ignored=(*self._config.ignore, *case.program.ignore),
            ),
            service=_with_setup(case.service(params, timeout_s), inputs.setup_values),
            mps=_mps(params, gpu_memory),
        )
        record = PointRecord(
            id=point.id,
            revision=revision,
            config=self._config_key,
            sweep=self._name,
            metrics=wanted.metrics,
            rows=wanted.rows,
            program=case.title,
            params=params,
            revision_parts=parts,
        )
        expect = self._expectations(point)
        return PlacedTask(
            task, record, placement, settings.points_per_job, skip_reason or placement.skip_reason, expect
        )

    def _expectations(self, point: Point) -> list[Expectation]:
        """An override replaces the whole `expect`, unless it is about some rows."""
        of_point: dict[str, Bounds] = {}
        of_rows = []
        for level in (self._config.defaults or Settings(), self._sweep, *point.overrides):
            where = level.where if isinstance(level, Override) else {}
            if rows := point.row_axes.labels(where, self._root.at("sweeps", self._name, "overrides")):
                given = (level.expect or {}).items()
                of_rows += [Expectation(metric=name, rows=rows, **bounds.limits()) for name, bounds in given]
            elif "expect" in level.given():
                of_point = level.expect or {}
        return [*(Expectation(metric=name, **bounds.limits()) for name, bounds in of_point.items()), *of_rows]

    def gpu_counts(self, params: Mapping[str, Value]) -> dict[str, int]:
        layers = self._layers_of(())
        hardware = _hardware({axis: value for axis, value in params.items() if axis != "gpu_index"}, has_launcher=False)
        if (key := (hardware.gpus == 0, hardware.gpu_type, hardware.mig, hardware.node)) not in self._gpu_counts:
            self._gpu_counts[key] = self._site.gpu_counts(
                ResourceRequest(hardware, layers.slurm, layers.places, 0, None)
            )
        return self._gpu_counts[key]

    def refuse_idle_filters(self) -> None:
        """Call it once every task is made."""
        for matcher in self._filters.values():
            matcher.require_match()

    def _profilers(self, point: Point, layers: _Layers) -> dict[Profiler, NsysOptions | NcuOptions]:
        profile, chosen = layers.settings.profile, {}
        for name, options in profile.chosen.items() if profile else ():
            if options.where is not None:
                # A filter under `defaults` need not match in every sweep.
                place = layers.places["profile"].at(name, "where")
                filters = self._lenient_filters if place.path[0] == "defaults" else self._filters
                if not filters.setdefault(id(options), Matcher(options.where, place)).matches(point.case, point.params):
                    continue
            chosen[name] = options
        return chosen

    def _place(self, point: Point, hardware: Hardware, layers: _Layers, files_gib: int) -> Placement:
        visible = point.params.get(f"{ENV_PREFIX}CUDA_VISIBLE_DEVICES")
        packages = (
            tuple(point.case.workload.gpu_packages(point.params))
            if point.case.workload and hardware.gpus and not point.case.program.container
            else ()
        )
        key = (hardware, id(layers), files_gib, point.case.name, visible, packages)
        if key not in self._placements:
            wanted = ResourceRequest(
                hardware, layers.slurm, layers.places, files_gib * 1024, layers.settings.timeout, packages
            )
            self._placements[key] = self._site.place(wanted, point.case, None if visible is None else as_text(visible))
        return self._placements[key]

    def _layers_of(self, overrides: Sequence[Override]) -> _Layers:
        key = tuple(map(id, overrides))
        if key not in self._layers:
            sweep, place = self._sweep, self._root.at("sweeps", self._name)
            settings: dict[str, Any] = {}
            slurm: dict[str, Any] = {}
            for level in (self._config.defaults or Settings(), sweep, *overrides):
                settings |= {name: value for name, value in level.given().items() if name in Settings.model_fields}
            places = dict.fromkeys(Slurm.model_fields, place)
            places |= {
                axis: place.at("grid" if axis in sweep.grid else "params", axis) for axis in ("gpu_type", "node")
            }
            places["profile"] = (place if sweep.profile else self._root.at("defaults")).at("profile")
            for override in (override for override in overrides if override.profile):
                places["profile"] = place.at("overrides", sweep.overrides.index(override), "profile")
            levels = [(self._config.slurm, self._root), (sweep.slurm, place)]
            levels += [
                (override.slurm, place.at("overrides", sweep.overrides.index(override))) for override in overrides
            ]
            for given, where in ((block.given(), where) for block, where in levels if block):
                slurm |= given
                places |= {name: where.at("slurm", name) for name in given}
            self._layers[key] = _Layers(Settings.model_construct(**settings), Slurm.model_construct(**slurm), places)
        return self._layers[key]


@lru_cache(maxsize=1024)
def _revision(parts: tuple[tuple[str, str], ...]) -> str:
    return digest(dict(parts), 8)


def _with_a_rank_for_each_gpu(params: Params) -> Params:
    return {"ranks": int(params.get("nodes", 1)) * max(1, int(params.get("gpus", 1)))} | params


def _hardware(params: Params, *, has_launcher: bool) -> Hardware:
    return _hardware_of(tuple(item for item in params.items() if item[0] in axes.COMMON_AXES), has_launcher)


@lru_cache(maxsize=1024)
def _hardware_of(common: tuple[tuple[str, Value], ...], has_launcher: bool) -> Hardware:
    """Most points of a large sweep have the same."""
    params = dict(common)
    mig = None if params.get("mig", axes.NONE) == axes.NONE else params["mig"]
    implied = 1 if axes.implies_a_gpu(params) else None
    nodes = params.get("nodes", 1)
    return Hardware.model_validate(
        {
            "gpus": params.get("gpus", implied),
            "gpu_type": params.get("gpu_type"),
            "mig": mig,
            "whole_gpus": params.get("mig") == axes.NONE,
            "cpus": params.get("cpus"),
            "memory_bytes": params.get("memory"),
            "gpu_index": params.get("gpu_index"),
            "node": params.get("node"),
            "nodes": nodes,
            "ranks": params.get("ranks", nodes if has_launcher or nodes != 1 else None),
        }
    )


def _repeats(given: int | AdaptiveRepeats | None, metric: str | None) -> tuple[int, Adaptive | None]:
    if not isinstance(given, AdaptiveRepeats):
        return given or DEFAULT_REPEATS, None
    fewest, most = given.limits
    return fewest, Adaptive(most=most, precision=given.precision, budget_s=given.budget, metric=metric)


def _with_setup(service: Service | None, setup_values: Mapping[str, str]) -> Service | None:
    """The config's own `setup` may name an axis too, and so change a service that is shared."""
    if service is None or service.key is None:
        return service
    return service.model_copy(update={"key": digest([service.key, setup_values])})


def _drop_caches(given: str | None) -> Step | None:
    if given is None or given.lower() == axes.NONE:
        return None
    return Step(shell=_DROP_ALL) if given.lower() == "system" else Step(argv=tuple(templates.split(given)))


def _mps(params: Params, gpu_memory: Value | None) -> Mps | None:
    label = str(params.get("mps", axes.OFF))
    return None if label == axes.OFF else Mps(label=label, percent=parse_percent(label) or 100, memory_bytes=gpu_memory)


def _contradiction(hardware: Hardware, params: Params) -> str | None:
    for axis in ("mps", "gpu_memory"):
        if hardware.gpus == 0 and params.get(axis, axes.COMMON_DEFAULTS[axis]) != axes.COMMON_DEFAULTS[axis]:
            return f"A point with gpus: 0 cannot have '{axis}'."
    if "mps" in params and (own := [axis for axis in params if axis.startswith(f"{ENV_PREFIX}CUDA_MPS_")]):
        return f"'mps' sets the CUDA_MPS_ variables itself, so it cannot go with {own[0]}."
    if hardware.ranks and (why := _why_no_ranks(hardware, params)):
        return why
    if hardware.gpu_index is not None and hardware.gpus == 0:
        return "A point with gpus: 0 cannot have 'gpu_index'."
    if hardware.mig and hardware.gpus != 1:
        return f"A MIG point has one device, so it cannot have gpus: {hardware.gpus}."
    if hardware.gpu_type and hardware.gpus == 0:
        return f"A point with gpus: 0 cannot run on {hardware.gpu_type}."
    return None


def _why_no_clients(reader: str | None, files: Sequence[str]) -> str | None:
    if reader:
        return "A reader reads one program's output, so it cannot go with several clients."
    shared = next((file for file in files if not file.startswith(IN_RUN_DIR)), None)
    return shared and f"Several clients would all write {shared}. Each has a {{run_dir}} of its own."


def _why_no_ranks(hardware: Hardware, params: Params) -> str | None:
    if (hardware.ranks or 0) < hardware.nodes:
        return f"Each of the {hardware.nodes} nodes needs a rank, and 'ranks' counts those of all nodes."
    if hardware.cpus and hardware.cpus < hardware.ranks_per_node:
        return f"{hardware.ranks_per_node} ranks on a node need as many CPUs, and 'cpus' counts those of a node."
    if params.get("clients", 1) != 1:
        return "A point has ranks, which share one piece of work, or clients, which each do their own. Not both."
    if hardware.nodes > 1 and ({"node", "gpu_index"} & params.keys() or params.get("mps", axes.OFF) != axes.OFF):
        return "'node', 'gpu_index' and 'mps' are for points on one node."
    return None


def _size_gib(entries: tuple[str, ...]) -> int:
    """Rounded up to whole GiB, so that points with similar files can share a job."""
    return math.ceil(sum(path.stat().st_size for entry in entries for path in expand(entry)) / 2**30)
