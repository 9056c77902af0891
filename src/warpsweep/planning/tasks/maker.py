"""Joins a point with its settings, its revision and its site into a task for a node."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import starmap

from warpsweep import templates
from warpsweep.config import axes
from warpsweep.config.file import ConfigFile
from warpsweep.config.profiling import NcuOptions, NsysOptions, profiling_of, trace_count
from warpsweep.config.schema import Override, Sweep
from warpsweep.hardware.selection import Hardware
from warpsweep.model.commits import COMMIT, Checkout
from warpsweep.model.job import Environment, Inputs, Program, Service, Step, Task
from warpsweep.model.point import Goal, PointRecord
from warpsweep.model.profile import Profiler
from warpsweep.model.run import Conditions
from warpsweep.model.study import Expectation, label_of
from warpsweep.planning.placement.requests import ResourceRequest
from warpsweep.planning.placement.sites import Placement, Site
from warpsweep.planning.points.grid import Matcher, Params, Point
from warpsweep.planning.preload import modules_to_preload
from warpsweep.planning.revision import InputReader, RevisionInputs
from warpsweep.planning.tasks.hardware import hardware_for, hardware_of, mps_of, why_skipped
from warpsweep.planning.tasks.settings import Layers, expectations_of, lay_over
from warpsweep.planning.wanted import Wanted
from warpsweep.provenance.packages import installed_packages
from warpsweep.store.files import digest
from warpsweep.store.identity import expand
from warpsweep.store.masked import masked_values
from warpsweep.templates import ENV_PREFIX
from warpsweep.units import Value, as_text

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


class TaskMaker:
    """Makes the tasks of one sweep."""

    def __init__(self, file: ConfigFile, config_key: str, name: str, site: Site, inputs: InputReader) -> None:
        self._config = file.config
        self._file = file
        self._name = name
        self._sweep: Sweep = file.config.sweeps[name]
        self._checkouts = file.checkouts.get(name)
        self._site = site
        self._inputs = inputs
        self._config_key = config_key
        self._layers: dict[tuple[int, ...], Layers] = {}
        self._placements: dict[object, Placement] = {}
        self._gpu_counts: dict[object, dict[str, int]] = {}
        self._filters: dict[int, Matcher] = {}
        self._lenient_filters: dict[int, Matcher] = {}
        self._size_gib = cache(_size_gib)
        self._is_on_path = cache(shutil.which)

    @cached_property
    def _packages(self) -> str:
        return digest(installed_packages())

    def make(self, point: Point, varied: Sequence[str], metric: str | None) -> PlacedTask:
        """The task has the first series of its revision, until its state is looked up."""
        case, params = point.case, point.params
        values = {axis: as_text(value) for axis, value in params.items()}
        setup = (*self._config.setup, *case.program.setup)
        checkout = self._checkouts[values[COMMIT]] if self._checkouts and case.names(templates.SOURCE_DIR, ()) else ()
        read = self._inputs.read(point, values, setup, checkout)
        layers = self._layers_of(point.overrides)
        inputs = self._inputs_of(point, read, layers)
        launcher = tuple(templates.split(case.program.launcher)) if case.program.launcher else ()
        hardware = hardware_for(point, launcher)
        wanted = case.wanted.for_point(params)
        skip_reason = why_skipped(point, hardware, launcher, wanted.files)
        placement = self._place(point, hardware, layers, self._memory_gib(point, read))
        parts = _revision_parts(params, read, placement, inputs)
        revision = _revision(tuple(parts.items()))
        goal = self._goal(point, layers, wanted, metric)
        shown = masked_values({axis: params[axis] for axis in varied if axis in params})
        judged_metrics = [metric or "", *(layers.settings.expect or ()), *self._sweep.subject_to]
        imports_count = any(map(goal.includes_imports, judged_metrics))
        task = Task(
            series=f"{point.id}/{revision}",
            label=f"{self._name} {label_of(shown, varied)}".strip(),
            goal=goal,
            warmup=layers.warmup,
            conditions=_shared_conditions(
                timeout_s=layers.timeout_s,
                job_time_s=placement.request.time_s if placement.request else None,
                hardware=placement.hardware,
                infeasible=tuple(case.program.infeasible),
                profilers_found=tuple(filter(self._is_on_path, goal.profilers)),
                packages=self._packages if case.workload else "",
            ),
            hardware=hardware,
            program=_program(
                point, values, launcher, modules_to_preload(case, params, values, hardware, imports_count=imports_count)
            ),
            environment=_environment(setup, checkout, read, placement),
            inputs=inputs,
            service=_with_setup(case.service(params, layers.timeout_s), read.setup_values),
            mps=mps_of(params),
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
        expect = expectations_of(self._file, self._name, point)
        return PlacedTask(
            task, record, placement, layers.settings.points_per_job, skip_reason or placement.skip_reason, expect
        )

    def gpu_counts(self, params: Mapping[str, Value]) -> dict[str, int]:
        layers = self._layers_of(())
        hardware = hardware_of(
            {axis: value for axis, value in params.items() if axis != "gpu_index"}, has_launcher=False
        )
        each_gpu = params.get("gpu_index") == "all"
        key = (hardware.gpus == 0, hardware.gpu_type, hardware.mig, hardware.node, each_gpu)
        if key not in self._gpu_counts:
            self._gpu_counts[key] = self._site.gpu_counts(
                ResourceRequest(hardware, layers.slurm, layers.places, 0, None, each_gpu=each_gpu)
            )
        return self._gpu_counts[key]

    def refuse_idle_filters(self) -> None:
        """Call it once every task is made."""
        for matcher in self._filters.values():
            matcher.require_match()

    def _goal(self, point: Point, layers: Layers, wanted: Wanted, metric: str | None) -> Goal:
        chosen, workload = self._profilers(point, layers), point.case.workload
        repeats, adaptive = layers.repeats(metric)
        return _shared_goal(
            repeats=repeats,
            adaptive=adaptive,
            metrics=wanted.metrics,
            rows=wanted.rows,
            files=wanted.files,
            infeasible=tuple(point.case.program.infeasible),
            check=workload is not None and workload.has_check_run,
            profilers=tuple(chosen),
            profiling=tuple(filter(None, starmap(profiling_of, chosen.items()))),
            traces=trace_count(chosen.get("nsys")),
        )

    def _inputs_of(self, point: Point, read: RevisionInputs, layers: Layers) -> Inputs:
        case, state = point.case, point.params.get("cache", axes.NONE)
        drop_caches = _drop_caches(layers.settings.drop_caches) if state == "cold" else None
        if state != axes.NONE and not (read.files or case.workload or drop_caches):
            raise case.sweep_place.at("grid" if "cache" in self._sweep.grid else "params", "cache").error(
                f"'cache: {state}' needs files to act on. List them under 'files'."
            )
        return Inputs(
            watched=read.watched,
            files=read.files,
            cache="cold" if state == "cold" else "warm" if state == "warm" else None,
            drop_caches=drop_caches,
            ignored=(*self._config.ignore, *case.program.ignore),
        )

    def _memory_gib(self, point: Point, read: RevisionInputs) -> int:
        """For the files that it reads, and for what its workload says that it needs."""
        workload, params = point.case.workload, point.params
        files = tuple(dict.fromkeys(file.path for file in read.watched if not file.by_content))
        if workload and workload.files_read:
            files = tuple(sorted({*files} - {*workload.input_files(params)} | {*workload.files_read(params)}))
        return self._size_gib(files) + (math.ceil(workload.memory_bytes(params) / 2**30) if workload else 0)

    def _profilers(self, point: Point, layers: Layers) -> dict[Profiler, NsysOptions | NcuOptions]:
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

    def _place(self, point: Point, hardware: Hardware, layers: Layers, files_gib: int) -> Placement:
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

    def _layers_of(self, overrides: Sequence[Override]) -> Layers:
        key = tuple(map(id, overrides))
        if key not in self._layers:
            self._layers[key] = lay_over(self._file, self._name, overrides)
        return self._layers[key]


def _revision_parts(params: Params, read: RevisionInputs, placement: Placement, inputs: Inputs) -> dict[str, str]:
    parts = read.parts | {"site": placement.site}
    # `mps: off` has the id of a point without the axis, which may have run under a site's daemon.
    parts |= {"mps": axes.OFF} if params.get("mps") == axes.OFF else {}
    return parts | ({"drop_caches": inputs.drop_caches.text} if inputs.drop_caches else {})


@lru_cache(maxsize=1024)
def _revision(parts: tuple[tuple[str, str], ...]) -> str:
    return digest(dict(parts), 8)


def _program(point: Point, values: dict[str, str], launcher: tuple[str, ...], preload: tuple[str, ...]) -> Program:
    case, params = point.case, point.params
    return Program(
        step=case.step(params),
        values=values,
        workdir=case.program.workdir,
        before=case.before,
        clients=params.get("clients", 1),
        launcher=launcher,
        is_workload=case.workload is not None,
        has_preparation=case.workload is None or case.workload.has_preparation,
        drives=tuple(case.workload.programs(params)) if case.workload else (),
        preload=preload,
        reader=case.reader,
    )


def _environment(setup: tuple[str, ...], checkout: Checkout, read: RevisionInputs, placement: Placement) -> Environment:
    return Environment(
        setup=setup,
        setup_values=read.setup_values,
        conda=read.conda,
        container=read.container,
        checkout=checkout,
        build=read.build and read.build.model_copy(update={"key": digest([read.build.key, placement.site])}),
    )


def _with_setup(service: Service | None, setup_values: Mapping[str, str]) -> Service | None:
    """The config's own `setup` may name an axis too, and so change a service that is shared."""
    if service is None or service.key is None:
        return service
    return service.model_copy(update={"key": digest([service.key, setup_values])})


def _drop_caches(given: str | None) -> Step | None:
    if given is None or given.lower() == axes.NONE:
        return None
    return Step(shell=_DROP_ALL) if given.lower() == "system" else Step(argv=tuple(templates.split(given)))


def _size_gib(entries: tuple[str, ...]) -> int:
    """Rounded up to whole GiB, so that points with similar files can share a job."""
    return math.ceil(sum(path.stat().st_size for entry in entries for path in expand(entry)) / 2**30)
