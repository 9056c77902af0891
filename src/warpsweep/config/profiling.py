"""The `profile` key: which profilers run, on which points, and with which flags."""

import math
import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from warpsweep.config.document import Scalar, scalar
from warpsweep.config.fields import Closed, Count, Flags, Match, Seconds, Texts, listed, mapped
from warpsweep.model.profile import Profiler, Profiling

_CUDA_RANGE = "cudaProfilerApi"
_OWN_OUTPUT = ("-o", "--output", "--export", "-f", "--force-overwrite", "--import", "-i", "--log-file")


def _keeping_the_report(flags: list[str]) -> list[str]:
    if taken := [flag for flag in flags if flag.partition("=")[0] in _OWN_OUTPUT]:
        raise ValueError(f"'{taken[0]}' would move the profiler's output, which warpsweep reads.")
    return flags


def _apis(names: list[str]) -> list[str]:
    return [name.strip().lower() for entry in names for name in entry.split(",")]


def _metric_names(names: list[str]) -> list[str]:
    names = [name.strip() for entry in names for name in entry.split(",")]
    if wrong := [name for name in names if not re.fullmatch(r"[a-z]\w*__[\w.]+", name, re.ASCII)]:
        raise ValueError(f"'{wrong[0]}' is not the name of an ncu metric, such as lts__t_sector_hit_rate.pct.")
    return names


class _Options(Closed):
    where: Match | None = None
    extra: Annotated[Flags, AfterValidator(_keeping_the_report)] = []
    keep: bool = True


class NsysOptions(_Options):
    trace: Annotated[Texts, AfterValidator(_apis)] = []
    capture_range: Annotated[str, Field(min_length=1)] | None = None
    delay: Seconds | None = None
    duration: Seconds | None = None
    repeats: Annotated[Count, Field(ge=1, le=100)] = 1

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self.capture_range and self.delay:
            raise ValueError("'capture_range' and 'delay' both say when to start. Keep one.")
        return self

    @property
    def flags(self) -> list[str]:
        flags = [f"--trace={','.join(self.trace)}"] if self.trace else []
        if self.capture_range and self.capture_range.lower() == _CUDA_RANGE.lower():
            flags.append(f"--capture-range={_CUDA_RANGE}")
        elif self.capture_range:
            in_any_domain = self.capture_range if "@" in self.capture_range else f"{self.capture_range}@*"
            flags += ["--capture-range=nvtx", f"--nvtx-capture={in_any_domain}"]
            # Otherwise only a range whose name was registered beforehand starts the capture.
            flags.append("--env-var=NSYS_NVTX_PROFILER_REGISTER_ONLY=0")
        # nsys takes whole seconds.
        times = {"delay": self.delay, "duration": self.duration}
        return flags + [f"--{name}={math.ceil(seconds)}" for name, seconds in times.items() if seconds] + self.extra


class NcuOptions(_Options):
    kernel: Annotated[str, Field(min_length=1)] | None = None
    launches: Annotated[Count, Field(ge=1, le=1000)] | None = None
    skip: Annotated[Count, Field(ge=0)] = 0
    lock_clocks: bool = False
    metrics: Annotated[Texts, AfterValidator(_metric_names)] = []

    @model_validator(mode="after")
    def _a_pattern(self) -> Self:
        try:
            re.compile(self.kernel or "")
        except (re.error, OverflowError) as error:
            raise ValueError(f"the kernel '{self.kernel}' is not a regular expression: {error}.") from None
        return self

    @property
    def flags(self) -> list[str]:
        named = {
            "kernel-name": self.kernel and f"regex:{self.kernel}",
            "launch-count": self.launches,
            "launch-skip": self.skip,
            "clock-control": "base" if self.lock_clocks else None,
            "metrics": ",".join(self.metrics),
        }
        return [f"--{name}={value}" for name, value in named.items() if value] + self.extra


class Profile(Closed):
    """Each profiler that is named takes runs of its own."""

    nsys: Annotated[NsysOptions | None, BeforeValidator(mapped)] = None
    ncu: Annotated[NcuOptions | None, BeforeValidator(mapped)] = None

    @property
    def chosen(self) -> dict[Profiler, NsysOptions | NcuOptions]:
        named: dict[Profiler, NsysOptions | NcuOptions | None] = {"nsys": self.nsys, "ncu": self.ncu}
        return {name: options for name, options in named.items() if options}


def profiling_of(name: Profiler, options: NsysOptions | NcuOptions) -> Profiling | None:
    """None stands for the defaults."""
    is_default = options.keep and not options.flags
    return None if is_default else Profiling(name=name, flags=tuple(options.flags), keep=options.keep)


def trace_count(options: NsysOptions | NcuOptions | None) -> int:
    return options.repeats if isinstance(options, NsysOptions) else 1


def by_name(node: object) -> object:
    """`nsys`, `[nsys, ncu]` and `[nsys, {ncu: {...}}]` all become one mapping."""
    if node is None or isinstance(node, dict):
        return node
    named: dict[object, object] = {}
    for entry in listed(node):
        if not isinstance(entry, Scalar | dict):
            raise ValueError("name profilers here, as in [nsys, ncu].")
        named |= entry if isinstance(entry, dict) else {scalar(entry.lower(), entry.line): None}
    return named
