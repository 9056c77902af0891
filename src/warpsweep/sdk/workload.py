"""What a workload declares for planning."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from warpsweep.model.traits import Traits
from warpsweep.units import Value

# A point's value for each axis.
Values = Mapping[str, Value]
# What a workload's server prints once it takes requests.
READY = "The server is ready."


@dataclass(frozen=True)
class Workload:
    """The functions get a point's values, the common axes included. They run while planning, so they must be quick."""

    # Raised whenever a change to the program can change its numbers: earlier results then become stale.
    version: int
    # A dataclass, not a pydantic model: whatever a run imports is part of its start-up.
    params: type
    # Of a sweep with these points.
    main_metric: Callable[[Sequence[Values]], str]
    gpu_packages: Callable[[Values], Sequence[str]] = lambda _: ()
    # Modules to import once, so that each run is a fork. Runs are fresh processes where that fails, over ranks, and
    # in a sweep that is about start-up.
    preload: Callable[[Values], Sequence[str]] = lambda _: ()
    input_files: Callable[[Values], list[str]] = lambda _: []
    # What a run reads in their place, such as an index. The job's memory has room for these instead.
    files_read: Callable[[Values], list[str]] | None = None
    # Outside programs that it drives. One that is named by its path is part of the revision.
    programs: Callable[[Values], list[str]] = lambda _: []
    # This and `input_files` raise InputError for a file that is plainly wrong.
    probe_input: Callable[[str], None] = lambda _: None
    why_skipped: Callable[[Values], str | None] = lambda _: None
    # Parameters that mean nothing to this point. It drops them, so that they neither label it nor multiply it.
    ignored: Callable[[Values], Collection[str]] = lambda _: ()
    # Whether the program also runs as the point's service.
    has_server: Callable[[Values], bool] = lambda _: False
    # Host memory that a job needs beyond the usual, and beyond the input files' place in the page cache.
    memory_bytes: Callable[[Values], int] = lambda _: 0
    # Whether several copies of the program, as MPI ranks, share one piece of work.
    takes_ranks: bool = False
    # Whether it stays outside a point's `container`, and starts the program that it drives inside.
    starts_container: bool = False
    # Whether one more run, untimed, checks the answer. If not, each run checks its own.
    has_check_run: bool = True
    # The parameter, a time such as "60s", that a run lasts at least. Planning holds it against the timeout.
    duration_param: str | None = None
    traits: Traits = field(default_factory=Traits)
    # The report's words for its metrics, its parameters and their values: {"level": "compression level"}.
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    # Whether the program is started once for each point, untimed, to make inputs or measure references.
    has_preparation: bool = True


def param(default: object, *, check: Callable[[Any], object] | None = None, **limits: float) -> Any:
    """A parameter with pydantic's limits, such as `ge`, or a `check` that raises ValueError."""
    return field(default=default, metadata={"check": check, "limits": limits})


def size_param(default: int | None, *, check: Callable[[Any], object] | None = None, **limits: float) -> Any:
    """A parameter in bytes, which users write as 4MiB or 2GB."""
    return field(default=default, metadata={"is_size": True, "check": check, "limits": limits})
