"""A sweep's cases: each is one program, with its commands checked and its values readable."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from warpsweep import sdk, templates
from warpsweep.config import axes
from warpsweep.config.document import Scalar
from warpsweep.config.file import Place
from warpsweep.config.metrics import MetricSpec, Rows
from warpsweep.config.schema import Action, Program, Ready, Sweep
from warpsweep.errors import ConfigError, suggest
from warpsweep.model.job import Service, Step
from warpsweep.planning.wanted import WantedMaker
from warpsweep.plugins import WORKLOADS, Plugin, PluginError
from warpsweep.store.files import digest
from warpsweep.units import Value, as_text

_WAYS_TO_RUN = ("workload", "command", "shell")
_SERVICE_START_S = 600.0


def step_of(action: Action | Program | Ready) -> Step:
    return Step(shell=action.shell) if action.command is None else Step(argv=tuple(templates.split(action.command)))


@dataclass(frozen=True)
class Case:
    """A sweep without `cases` has one, with no name."""

    name: str | None
    program: Program
    sweep_place: Place
    own_keys: Collection[str] = ()
    has_git: bool = False

    def place(self, key: str) -> Place:
        own = self.name is not None and key in self.own_keys
        return self.sweep_place.at("cases", self.name or "", key) if own else self.sweep_place.at(key)

    @cached_property
    def plugin(self) -> Plugin[sdk.Workload] | None:
        try:
            return None if self.program.workload is None else WORKLOADS.get(self.program.workload)
        except PluginError as error:
            raise self.place("workload").error(str(error)) from None

    @cached_property
    def workload(self) -> sdk.Workload | None:
        return self.plugin.value if self.plugin else None

    @cached_property
    def own_params(self) -> type | None:
        return self.workload.params if self.workload else None

    @cached_property
    def defaults(self) -> dict[str, Value]:
        """What a point has without saying so. Its id leaves these out."""
        if self.own_params is None:
            return {}
        return {"gpus": 1} | {axis: value for axis, value in vars(self.own_params()).items() if value is not None}

    @cached_property
    def title(self) -> str:
        return self.program.workload or self.program.command or self.program.shell or ""

    @cached_property
    def identity(self) -> object:
        if self.workload:
            return {"workload": self.program.workload}
        return {"command": self._step.argv} if self._step.argv else {"shell": self._step.text}

    @cached_property
    def _step(self) -> Step:
        return step_of(self.program)

    @cached_property
    def build(self) -> Step | None:
        return step_of(self.program.build) if self.program.build else None

    @cached_property
    def builds_in_place(self) -> bool:
        workdir = Step(argv=(self.program.workdir or "",))
        users = (self.build, self.before, *self.service_steps, workdir, None if self.workload else self._step)
        # Each build has a checkout of its own.
        is_in_checkout = self.has_git and self.build is not None and self.build.names(templates.SOURCE_DIR)
        return not (is_in_checkout or any(step.names(templates.BUILD_DIR) for step in users if step))

    @cached_property
    def wanted(self) -> WantedMaker:
        return WantedMaker(self.program, self.reader, self.place("metrics"), self.place("rows"))

    @cached_property
    def reader(self) -> str | None:
        named = {self.program.reader, *(spec.reader for spec in self.program.metrics.values())} - {None}
        if len(named) > 1:
            raise self.place("metrics").error("a program's output has one reader.")
        return next(iter(named), None)

    @cached_property
    def before(self) -> Step | None:
        return step_of(self.program.before) if self.program.before else None

    @cached_property
    def service_steps(self) -> list[Step]:
        """The user's service, and then its `ready` if that is something to run."""
        service = self.program.service
        return (
            [] if service is None else [step_of(service), *([] if service.ready.pattern else [step_of(service.ready)])]
        )

    def service(self, params: Mapping[str, Value], run_timeout_s: float) -> Service | None:
        own = self.program.service
        if self.workload and self.workload.has_server(params):
            if own:
                raise self.place("service").error("the workload's own server is this point's service already.")
            ready = re.escape(sdk.READY)
            return Service(step=self.step(params), ready_pattern=ready, timeout_s=max(run_timeout_s, _SERVICE_START_S))
        if own is None:
            return None
        step, *ready_step = self.service_steps
        timeout_s = own.timeout or min(run_timeout_s, _SERVICE_START_S)
        return Service(
            step=step,
            ready_pattern=own.ready.pattern,
            ready_step=next(iter(ready_step), None),
            timeout_s=timeout_s,
            key=self._service_key(params),
        )

    def _service_key(self, params: Mapping[str, Value]) -> str | None:
        """All that reaches the service: the axes of `restart_on`, its environment, its build and its hardware."""
        program = self.program
        if program.service is None or (named := program.service.restart_on) is None:
            return None
        place = self.place("service").at("restart_on")
        for axis in (axis for axis in named if axis not in params):
            raise place.error(f"'{axis}' is not an axis of every point. {suggest(axis, params)}".strip())
        # An MPS daemon lives only as long as its point runs.
        if params.get("mps", axes.OFF) != axes.OFF:
            return None
        around = Step(argv=(program.workdir or "", program.conda or "", program.container or ""))
        steps = [*self.service_steps, around, Step(shell="\n".join(program.setup)), *filter(None, [self.build])]
        reaching = {
            axis: as_text(value)
            for axis, value in params.items()
            if axis in named or (axes.is_common(axis) and axis != "clients") or any(step.names(axis) for step in steps)
        }
        return digest([self.sweep_place.path, self.name, reaching])

    def step(self, params: Mapping[str, Value]) -> Step:
        if self.plugin is None or self.own_params is None:
            return self._step
        own = {axis: value for axis, value in params.items() if axis in axes.names_of(self.own_params)}
        settings = templates.escape(json.dumps(own, sort_keys=True))
        devices = [f"--gpus={params['gpus']}"]
        if params.get("gpu_memory", axes.NONE) != axes.NONE:
            devices.append(f"--gpu-memory={params['gpu_memory']}")
        # -P keeps a user's own search.py or numpy.py out of the import path.
        return Step(argv=(f"{{{templates.PYTHON}}}", "-P", "-m", self.plugin.module, *devices, settings))

    def read(self, axis: str, typed: Scalar | None, place: Place) -> Value:
        try:
            return axes.read_value(axis, typed, self.own_params)
        except ValueError as error:
            raise (place.error(str(error)) if typed is None else ConfigError(typed.line, f"{axis}: {error}")) from None

    def uses(self, axis: str, setup: Collection[str]) -> bool:
        return bool(self.workload) or axes.is_common(axis) or self.names(axis, setup)

    def names(self, axis: str, setup: Collection[str]) -> bool:
        program = self.program
        paths = Step(argv=(program.workdir or "", program.conda or "", program.container or "", *program.files))
        steps = (
            self._step,
            self.build,
            self.before,
            *self.service_steps,
            paths,
            Step(argv=tuple(templates.split(program.launcher)) if program.launcher else ()),
            Step(shell="\n".join((*setup, *program.setup))),
        )
        return any(step.names(axis) for step in steps if step)

    def runs_without(self, missing: Collection[str]) -> bool:
        """Whether a point can lack these axes: a workload has defaults, but a program that names one needs it."""
        if self.workload:
            return True
        return not any(self.names(axis, ()) for axis in missing)

    def check_axis(self, axis: str, place: Place) -> None:
        try:
            axes.check_name(axis, self.own_params)
        except ValueError as error:
            raise place.error(str(error)) from None
        if self.program.shell is not None and not (axes.is_common(axis) or axes.SHELL_NAME.fullmatch(axis)):
            raise place.error(f"a shell cannot read ${axis}. Use ASCII letters, digits and _.")

    def check_placeholders(self, present: Collection[str]) -> None:
        """`present` are the axes of a point of this case."""
        source = [templates.SOURCE_DIR] if self.has_git else []
        lasting = [*present, *source, templates.PYTHON, *([templates.BUILD_DIR] if self.build else [])]
        lasting += [templates.SERVICE_DIR, templates.SERVICE_PORT] if self.program.service else []
        runs = [*lasting, templates.RUN_DIR]
        builds = [*present, *source, templates.PYTHON, templates.BUILD_DIR]
        program = self.program
        if self.workload is None:
            self.check_step("shell" if program.command is None else "command", self._step, runs)
        self.check_step("before", self.before, runs)
        for step in self.service_steps:
            self.check_step("service", step, lasting)
        self.check_step("build", self.build, builds)
        self._check_words("workdir", [program.workdir or ""], runs)
        self._check_words("rows", [program.rows.file or ""] if program.rows else [], runs)
        self._check_words("metrics", self.wanted.files, runs)
        self.wanted.check_formulas({*present, *axes.COMMON_DEFAULTS})
        self._check_words("files", program.files, present)
        self._check_words("depends", program.depends, present)
        self._check_words("conda", [program.conda or ""], present)
        self._check_words("container", [program.container or ""], present)
        if program.launcher:
            self._check_words("launcher", templates.split(program.launcher), [*lasting, "ranks", "nodes"])
        self._check_words("build", program.build.sources if program.build else [], present)

    def check_step(self, key: str, step: Step | None, known: Collection[str]) -> None:
        if step is None:
            return
        self._check_words(key, step.argv, known)
        for name in re.findall(r"(?<![$\\])\{([\w.]+)\}", step.shell or ""):
            if name in known:
                variable = name.removeprefix(templates.ENV_PREFIX)
                raise self.place(key).error(f'a shell gets values as variables: write "${variable}", not {{{name}}}.')

    def _check_words(self, key: str, words: Collection[str], known: Collection[str]) -> None:
        try:
            unknown = [name for word in words for name in templates.names(word) if name not in known]
        except ValueError as error:
            raise self.place(key).error(str(error)) from None
        if unknown:
            raise self.place(key).error(
                f"{{{unknown[0]}}} is not an axis of every point. {suggest(unknown[0], known)} Write {{{{ for a brace."
            )


def _to_be_read(
    shared: Mapping[str, MetricSpec], own: Mapping[str, MetricSpec], rows: Rows | None
) -> dict[str, MetricSpec]:
    """A label alone asks for no metric, except in a list of a table's columns, where the rest are not read."""
    metrics = {**shared, **{name: spec for name, spec in own.items() if not (spec.is_only_a_label and name in shared)}}
    asked = {name: spec for name, spec in metrics.items() if not spec.is_only_a_label}
    lists_columns = any(not (spec.pattern or spec.file or spec.formula) for spec in asked.values())
    return metrics if rows and not rows.pattern and lists_columns else asked


def cases_of(sweep: Sweep, place: Place) -> list[Case]:
    shared = {key: value for key, value in sweep.given().items() if key in Program.model_fields}
    cases = []
    for name, case in sweep.cases.items() or [(None, Program())]:
        own = case.given()
        replaced = _WAYS_TO_RUN if own.keys() & _WAYS_TO_RUN else ()
        merged = {key: value for key, value in shared.items() if key not in replaced} | own
        merged |= {"params": sweep.params | case.params, "setup": sweep.setup + case.setup}
        merged["ignore"] = sweep.ignore + case.ignore
        merged["metrics"] = _to_be_read(sweep.metrics, case.metrics, merged.get("rows"))
        if len(merged.keys() & _WAYS_TO_RUN) != 1:
            where = place if name is None else place.at("cases", name)
            raise where.error("give exactly one of 'workload', 'command' and 'shell'.")
        cases.append(Case(name, Program.model_construct(**merged), place, own.keys(), has_git=sweep.git is not None))
    return cases
