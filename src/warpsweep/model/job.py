"""What is kept under jobs/: the immutable spec that a job reads, and what it says back."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import Literal

import psutil
from pydantic import BaseModel

from warpsweep import templates
from warpsweep.hardware.selection import Hardware
from warpsweep.model.commits import Checkout, Checkouts
from warpsweep.model.manifest import Origin
from warpsweep.model.point import Goal
from warpsweep.model.run import Conditions
from warpsweep.model.stored import Stored
from warpsweep.model.study import StudySweep
from warpsweep.units import Value

# Time that a Slurm job keeps back, to end the run in flight and to write its result.
JOB_MARGIN_S = 15.0
MemoryFlag = Literal["mem", "mem-per-cpu", "mem-per-gpu", "none"]
GpuFlag = Literal["gres", "gpus-per-node", "none"]


class Step(BaseModel, frozen=True):
    """Either the arguments of a command, with placeholders, or a shell script."""

    argv: tuple[str, ...] = ()
    shell: str | None = None

    @property
    def text(self) -> str:
        """The same however an editor has left the ends of the lines."""
        if self.shell is None:
            return shlex.join(self.argv)
        return "\n".join(line.rstrip() for line in self.shell.strip().split("\n"))

    def names(self, name: str) -> bool:
        """As {name}, or in a shell as $name, ${name} or $((name))."""
        if self.shell is None:
            return any(name in templates.names(word) for word in self.argv)
        return re.search(rf"\$(?:\{{?|\(\([^)]*\b){re.escape(name)}\b", self.shell) is not None


class BuildSpec(BaseModel, frozen=True):
    step: Step
    values: dict[str, str]
    # A shell gets every value, but only those that the config names are part of this.
    key: str
    # It writes into the study's folder, not into {build_dir}, so nothing says that its products are still there.
    in_place: bool


class Watched(BaseModel, frozen=True):
    """A file that is part of a revision, with the identity that it had when the plan was made."""

    path: str
    by_content: bool
    identity: str


class CondaEnvironment(BaseModel, frozen=True):
    key: str
    file: str
    prefix: str


class Service(BaseModel, frozen=True):
    """It is ready once its output matches the pattern, or the step succeeds."""

    step: Step
    ready_pattern: str | None = None
    ready_step: Step | None = None
    timeout_s: float
    # With `restart_on`: points that have the same key share one running service.
    key: str | None = None


class Mps(BaseModel, frozen=True):
    label: str
    percent: float
    # Unset, a share of the multiprocessors has the same share of the memory.
    memory_bytes: int | None = None


class Container(BaseModel, frozen=True):
    image: str
    # The workload stays outside, and starts the program that it drives inside.
    by_workload: bool = False


def is_torchrun(launcher: Sequence[str]) -> bool:
    return bool(launcher) and launcher[0].rpartition("/")[2] == "torchrun"


class Program(BaseModel):
    """What is started for each run."""

    step: Step
    values: dict[str, str]
    workdir: str | None = None
    before: Step | None = None
    clients: int = 1
    # Empty for the default.
    launcher: tuple[str, ...] = ()
    is_workload: bool = False
    # Only for a workload.
    has_preparation: bool = True
    # The outside programs that a workload starts.
    drives: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()
    reader: str | None = None


class Environment(BaseModel, frozen=True):
    """What is made ready, untimed, before a point's first run."""

    setup: tuple[str, ...] = ()
    setup_values: dict[str, str] = {}
    conda: CondaEnvironment | None = None
    container: Container | None = None
    build: BuildSpec | None = None
    # What {source_dir} holds.
    checkout: Checkout = ()


class Inputs(BaseModel, frozen=True):
    """The files that the config names, and the state that they must be in."""

    watched: tuple[Watched, ...] = ()
    # Those under `files`. A workload names its own on the node, once it has prepared them.
    files: tuple[str, ...] = ()
    cache: Literal["cold", "warm"] | None = None
    drop_caches: Step | None = None
    # The config's `ignore`.
    ignored: tuple[str, ...] = ()


class Task(BaseModel):
    """Everything that a node needs in order to measure one point."""

    series: str
    label: str
    goal: Goal
    warmup: int
    conditions: Conditions
    hardware: Hardware
    program: Program
    environment: Environment = Environment()
    inputs: Inputs = Inputs()
    service: Service | None = None
    mps: Mps | None = None
    # Series in the same job that run whenever this one does.
    baselines: tuple[str, ...] = ()
    # Profilers that an earlier invocation could not run, where nothing has changed since.
    held_profilers: tuple[str, ...] = ()

    @property
    def reads_output(self) -> bool:
        return bool(self.goal.metrics or self.goal.rows or self.program.reader)


class Request(BaseModel, frozen=True):
    """What a job asks Slurm for."""

    partition: str
    gres: str | None
    cpus: int
    memory_mib: int | None
    time_s: int
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    flags: tuple[str, ...] = ()
    memory_flag: MemoryFlag = "mem"
    gpu_flag: GpuFlag = "gres"
    # Unset for the login node's own.
    cluster: str | None = None


class SearchSpec(BaseModel):
    """Everything that a node needs in order to search one group, and to make tasks of its candidates."""

    # With this search alone, and the points that it has tried.
    sweep: StudySweep
    # The config's text, the group's number in it, and the one node and GPU where it names several.
    config: str
    group: int
    place: dict[str, Value] = {}
    # The placement that all candidates share.
    site: str
    hardware: str
    # The task of a candidate for each conda environment.
    example_tasks: list[Task]
    watched: list[Watched] = []
    # By id: the series to add to, for each candidate that the results folder has seen.
    series: dict[str, str] = {}
    # Series to journal as void first.
    void: list[str] = []
    # Rankings of candidates under other conditions, and searches that may have one by the time that this starts.
    best_elsewhere: list[list[int]] = []
    siblings: list[str] = []
    checkouts: Checkouts | None = None

    @property
    def id(self) -> str:
        assert self.sweep.tuning is not None
        return self.sweep.tuning.searches[0].id


class JobSpec(Stored):
    id: str
    invocation: str
    study_dir: str
    tasks: list[Task]
    searches: list[SearchSpec] = []
    request: Request | None = None
    origin: Origin = Origin()
    git_commit: str | None = None
    git_dirty: bool | None = None
    # The Slurm job, left by a Snakemake that was killed, that already measures these points.
    adopts: str | None = None
    # The series whose run the previous job had to cut short. It goes first, and so gets a whole job.
    starts_with: str | None = None
    # The previous job ran out of time before it finished a run.
    is_short_of_time: bool = False
    # --forceall: what was built by an earlier invocation is built again.
    is_forced: bool = False
    # Secrets are masked in this copy. The job reads the private one beside it.
    is_masked: bool = False
    snakemake_pid: int

    @property
    def known_tasks(self) -> list[Task]:
        """Its tasks, and the example tasks of its searches, whose own tasks are made on the node."""
        return [*self.tasks, *(task for search in self.searches for task in search.example_tasks)]

    def snakemake_is_alive(self) -> bool:
        """Meaningful only on the machine that planned the job."""
        if os.getppid() == self.snakemake_pid:
            return True
        try:
            return psutil.Process(self.snakemake_pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


class Progress(Stored):
    runs_done: int = 0
    series: str | None = None
    label: str = ""


class JobResult(Stored):
    """A job's output for Snakemake. Runs are no outputs, since Snakemake deletes those of a failed job."""

    ended: Literal["done", "out of time", "cut off"]
    # The size of the job's journal by its name, so that a reader can wait for a slow file system.
    journal_sizes: dict[str, int] = {}
    slurm_state: str = ""
