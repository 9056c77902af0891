"""The config, as closed models. config/README.md is their reference."""

import builtins
import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from warpsweep import templates
from warpsweep.config.document import Scalar
from warpsweep.config.fields import (
    AxisValue,
    Closed,
    Command,
    Count,
    Flags,
    Heading,
    Label,
    Match,
    Number,
    Pattern,
    Seconds,
    Share,
    Texts,
    Values,
    listed,
    lowered,
    mapped,
    one_value,
    text_means,
)
from warpsweep.config.git import Git
from warpsweep.config.metrics import MetricSpec, ReaderName, Rows, metric_name
from warpsweep.config.profiling import Profile, by_name
from warpsweep.config.tuning import Tune
from warpsweep.metrics.units import convert, parse_quantity
from warpsweep.model.job import GpuFlag, MemoryFlag
from warpsweep.model.measurement import Reduction
from warpsweep.model.study import ScalingKind

MAX_REPEATS = 10_000
_SWEEP_NAME = re.compile(r"\w(?:[\w\u0300-\u036f .+-]{0,58}[\w\u0300-\u036f+-])?")
_PLANNED_FLAGS = {
    flag: instead
    for flags, instead in (
        ("--gres --gpus -G --gpus-per-node --gpus-per-task", "Use the axes gpus, gpu_type and mig."),
        ("--cpus-per-task -c --mem", "Use the axes cpus and memory."),
        ("--partition -p", "Use the key 'partition'."),
        ("--nodes -N", "Use the axis nodes."),
        ("--clusters -M", "Use the key 'cluster'."),
        ("--array -a --wrap --wait -W --job-name -J", "warpsweep sets that itself."),
    )
    for flag in flags.split()
}


def _grouped(node: object) -> object:
    """`zip: [a, b]` can only mean one group."""
    return [node] if isinstance(node, list) and node and all(isinstance(item, str) for item in node) else node


def _without_placeholders(command: str) -> str:
    if command.lower() in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError(f"write system, none or a command. For the program '{command}', give its path.")
    if any(map(templates.names, templates.split(command))):
        raise ValueError(
            "this command is the same for every point, so it takes no {placeholder}. Write {{ for a brace."
        )
    return command


def _sweep_name(name: str) -> str:
    if not _SWEEP_NAME.fullmatch(name):
        raise ValueError(
            "a sweep's name also names a folder. Use up to 60 letters, digits, spaces and _ . + -, "
            "and start with a letter or a digit."
        )
    return name


def _module_names(given: list[str]) -> list[str]:
    names = [name for text in given for name in text.replace(",", " ").split()]
    for name in names:
        if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
            raise ValueError(f"'{name}' is not a module's name. Write what follows `import`, such as torch.")
    return list(dict.fromkeys(names))


def _own_flags_only(flags: list[str]) -> list[str]:
    for flag in flags:
        if instead := _PLANNED_FLAGS.get(flag.partition("=")[0] if flag.startswith("--") else flag[:2]):
            raise ValueError(f"'{flag}' would change the job behind its label. {instead}")
    return flags


class GpuType(Closed):
    """The site's name for a GPU type or a MIG profile."""

    gres: str | None = None
    partition: str | None = None


class Slurm(Closed):
    """Read under the slurm profile only."""

    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    exclusive: bool | None = None
    exclude: Texts | None = None
    extra: Annotated[Flags, AfterValidator(_own_flags_only)] | None = None
    job_time: Seconds | None = None
    memory_flag: MemoryFlag | None = None
    gpu_flag: GpuFlag | None = None
    cluster: str | None = None
    gpu_types: dict[str, Annotated[GpuType, BeforeValidator(text_means("gres"), GpuType | str)]] | None = None


class AdaptiveRepeats(Closed):
    """Runs go on until the main metric is known to `precision`."""

    min: Annotated[Count, Field(ge=3, le=MAX_REPEATS)] | None = None
    max: Annotated[Count, Field(ge=3, le=MAX_REPEATS)] | None = None
    precision: Share = 0.01
    budget: Seconds | None = None

    @property
    def limits(self) -> tuple[int, int]:
        fewest = self.min or builtins.min(5, self.max or 5)
        return fewest, self.max or builtins.max(50, fewest)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.limits[0] > self.limits[1]:
            raise ValueError("'min' is above 'max'.")
        return self


_FixedRepeats = Annotated[Count, Field(ge=1, le=MAX_REPEATS)]


def _repeats(node: object) -> int | AdaptiveRepeats:
    return (
        AdaptiveRepeats.model_validate(node)
        if isinstance(node, dict)
        else TypeAdapter(_FixedRepeats).validate_python(node)
    )


def _quantity(node: object) -> tuple[float, str]:
    if not isinstance(node, str):
        raise ValueError("a number is needed.")
    return parse_quantity(node)


_Quantity = Annotated[tuple[float, str], PlainValidator(_quantity, float | str)]


class Bounds(Closed):
    """What a metric's median must keep to."""

    min: _Quantity | None = None
    max: _Quantity | None = None

    @model_validator(mode="before")
    @classmethod
    def _not_bare(cls, node: object) -> object:
        if isinstance(node, str):
            raise ValueError(f"write {{min: {node}}} or {{max: {node}}}.")
        return node

    @model_validator(mode="after")
    def _some_in_order(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give 'min', 'max' or both.")
        if self.min and self.max and self.min[0] > self.limits()["max"]:
            raise ValueError("'min' is above 'max'.")
        return self

    def limits(self) -> dict[str, Any]:
        """`min`, `max` and their `unit`, which is the first one's."""
        given = {name: limit for name, limit in (("min", self.min), ("max", self.max)) if limit}
        first_unit = next(iter(given.values()))[1]
        limits = {name: convert(value, unit, first_unit) for name, (value, unit) in given.items()}
        if None in limits.values():
            raise ValueError("give 'min' and 'max' units of the same kind, or neither one.")
        return limits | {"unit": first_unit}


class Settings(Closed):
    """How a point is measured. No part of its id."""

    repeats: Annotated[int | AdaptiveRepeats, PlainValidator(_repeats, _FixedRepeats | AdaptiveRepeats)] | None = None
    warmup: Annotated[Count, Field(ge=0, le=MAX_REPEATS)] | None = None
    timeout: Seconds | None = None
    points_per_job: Annotated[Count, Field(ge=1)] | None = None
    drop_caches: Annotated[Command, AfterValidator(_without_placeholders)] | None = None
    profile: Annotated[Profile | None, BeforeValidator(by_name, Profile | str | list[str | Profile])] = None
    expect: dict[str, Bounds] | None = None


class Defaults(Settings):
    tolerance: Share | None = None


class Override(Settings):
    where: Match
    params: Values = {}
    slurm: Slurm | None = None


class Action(Closed):
    command: Command | None = None
    shell: str | None = None

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if (self.command is None) == (self.shell is None):
            raise ValueError("give either 'command' or 'shell'.")
        return self


class Build(Action):
    sources: Texts = []


_Sign = Annotated[Pattern, Field(min_length=1)]


class Ready(Closed):
    """A pattern in the service's output, or something to run until it succeeds."""

    pattern: Annotated[Pattern, Field(min_length=1)] | None = None
    command: Command | None = None
    shell: str | None = None

    @model_validator(mode="after")
    def _one_sign(self) -> Self:
        if len(self.given()) != 1:
            raise ValueError("give one of 'pattern', 'command' and 'shell'.")
        return self


class Service(Action):
    ready: Annotated[Ready, BeforeValidator(text_means("pattern"), Ready | str)]
    timeout: Seconds | None = None
    restart_on: Texts | None = None


class Program(Closed):
    """What is measured. A case lays its keys over the sweep's."""

    workload: str | None = None
    command: Command | None = None
    shell: str | None = None
    params: Values = {}
    build: Annotated[Build, BeforeValidator(text_means("command"), Build | str)] | None = None
    before: Annotated[Action, BeforeValidator(text_means("command"), Action | str)] | None = None
    service: Service | None = None
    setup: Texts = []
    conda: str | None = None
    container: Annotated[str, Field(min_length=1)] | None = None
    launcher: Command | None = None
    reader: ReaderName | None = None
    rows: Rows | None = None
    workdir: str | None = None
    files: Texts = []
    depends: Texts = []
    ignore: Texts = []
    preload: Annotated[Texts, AfterValidator(_module_names)] = []
    infeasible: Annotated[list[_Sign], BeforeValidator(listed, str | list[str])] = []
    metrics: Annotated[
        dict[
            Annotated[str, AfterValidator(metric_name)],
            Annotated[MetricSpec, BeforeValidator(text_means("pattern"), MetricSpec | str)],
        ],
        BeforeValidator(mapped),
    ] = {}


class Range(Closed):
    start: AxisValue = Field(alias="from")
    to: AxisValue
    step: AxisValue = None
    times: AxisValue = None


def _axis(node: object) -> Range | list[Scalar | None]:
    if isinstance(node, dict):
        return Range.model_validate(node)
    if node is None or node == []:
        raise ValueError("an axis needs at least one value.")
    if isinstance(node, list) and any(isinstance(item, list | dict) for item in node):
        raise ValueError("an axis is a list of single values. Text that holds '{', '[' or ': ' needs quotes.")
    return list(node) if isinstance(node, list) else [one_value(node)]


Axis = Annotated[Range | list[AxisValue], PlainValidator(_axis, Range | list[AxisValue] | AxisValue)]


class Sweep(Defaults, Program):
    enabled: bool = True
    question: Heading | None = None
    labels: Annotated[dict[str, Label], BeforeValidator(mapped)] = {}
    git: Git | None = None
    slurm: Slurm | None = None
    grid: Annotated[dict[str, Axis], BeforeValidator(mapped)] = {}
    zip: Annotated[list[list[str]], BeforeValidator(_grouped)] = []
    exclude: Annotated[list[Match], BeforeValidator(listed)] = []
    constraints: Texts = []
    include: Annotated[list[Values], BeforeValidator(listed)] = []
    cases: dict[
        str,
        Annotated[Program, BeforeValidator(lambda node: mapped(text_means("command")(node)), Program | str | None)],
    ] = {}
    overrides: Annotated[list[Override], BeforeValidator(listed)] = []
    baseline: Values = {}
    tune: Annotated[Tune | None, BeforeValidator(mapped)] = None
    subject_to: Annotated[dict[str, Bounds], BeforeValidator(mapped)] = {}
    metric: str | None = None
    x: str | None = None
    scaling: Annotated[dict[str, ScalingKind], BeforeValidator(mapped)] = {}
    reduce: Annotated[Reduction, BeforeValidator(lowered)] | None = None

    @model_validator(mode="after")
    def _one_search(self) -> Self:
        if self.tune and self.git:
            raise ValueError("'tune' cannot go with 'git'. Tune one checkout, and follow the winner across commits.")
        return self


class Config(Closed):
    """A warpsweep study."""

    title: Heading | None = None
    slurm: Slurm | None = None
    setup: Texts = []
    ignore: Texts = []
    defaults: Defaults | None = None
    prices: Annotated[dict[str, Annotated[Number, Field(gt=0)]], BeforeValidator(mapped)] = {}
    sweeps: Annotated[dict[Annotated[str, AfterValidator(_sweep_name)], Sweep], Field(min_length=1)]
