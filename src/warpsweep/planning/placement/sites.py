"""Where points run: on this machine, or on a Slurm cluster."""

import importlib.util
import os
import socket
from dataclasses import dataclass, replace
from typing import Protocol

from warpsweep.config.file import ConfigFile
from warpsweep.execution.slurm.cluster import read_cluster
from warpsweep.execution.slurm.commands import SlurmError, chosen_cluster, use_cluster
from warpsweep.hardware import selection
from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.selection import UnavailableError
from warpsweep.model.job import Request
from warpsweep.planning.placement.requests import Requester, ResourceRequest
from warpsweep.planning.points.cases import Case

_BOOKKEEPING_FLAGS = (
    *("--begin", "--comment", "--deadline", "--dependency", "--hold", "--mail-", "--nice"),
    *("--no-requeue", "--requeue", "--reservation", "--time", "--wckey"),
)


@dataclass(frozen=True)
class Placement:
    # The site's part of a revision.
    site: str
    # A run that a node skipped or found invalid is tried again when this changes.
    hardware: str = ""
    request: Request | None = None
    skip_reason: str | None = None


class Site(Protocol):
    def place(self, wanted: ResourceRequest, case: Case, cuda_visible_devices: str | None) -> Placement: ...

    def gpu_counts(self, wanted: ResourceRequest) -> dict[str, int]:
        """Its nodes, each with the number of its GPUs that match."""


def _missing_packages(wanted: ResourceRequest) -> str | None:
    if missing := [name for name in wanted.packages if importlib.util.find_spec(name) is None]:
        return (
            f"The workload needs {', '.join(missing)} on a GPU, which is not installed. Run `make setup CUDA=12` "
            "(or 13), or install warpsweep with its cuda12 or cuda13 extra."
        )
    return None


def _flags_that_matter(extra: list[str]) -> list[str]:
    """--gpu-freq or --nodelist changes a measurement. What only changes when a job starts, or who is told, does not."""
    kept, matters = [], True
    for word in extra:
        matters = not word.startswith(_BOOKKEEPING_FLAGS) if word.startswith("-") else matters
        kept += [word] if matters else []
    return kept


def _with_sbatch_defaults(wanted: ResourceRequest) -> ResourceRequest:
    """What sbatch would take from the shell counts as if the config said it, and so shows in the revision."""
    given = {key: os.environ.get(f"SBATCH_{key.upper()}") or None for key in ("account", "qos", "constraint")}
    defaults = given | {"exclusive": "SBATCH_EXCLUSIVE" in os.environ or None}
    update = {key: value for key, value in defaults.items() if value and getattr(wanted.slurm, key) is None}
    return replace(wanted, slurm=wanted.slurm.model_copy(update=update))


class ThisMachine:
    def place(self, wanted: ResourceRequest, case: Case, cuda_visible_devices: str | None) -> Placement:
        site = f"host {socket.gethostname()}"
        visible = os.environ.get("CUDA_VISIBLE_DEVICES") if cuda_visible_devices is None else cuda_visible_devices
        try:
            gpus = selection.choose(wanted.hardware, read_inventory(), visible)
        except UnavailableError as error:
            return Placement(site, skip_reason=str(error))
        return Placement(site, ",".join(gpu.uuid for gpu in gpus), skip_reason=_missing_packages(wanted))

    def gpu_counts(self, wanted: ResourceRequest) -> dict[str, int]:
        mig, gpu_type = wanted.hardware.mig, wanted.hardware.gpu_type
        gpus = selection.visible_gpus(read_inventory(), os.environ.get("CUDA_VISIBLE_DEVICES"))
        return {selection.this_node(): sum(selection.gpu_matches(gpu, mig, gpu_type) for gpu in gpus)}


class SlurmCluster:
    def __init__(self, file: ConfigFile) -> None:
        self._named = file.config.slurm.cluster if file.config.slurm else None
        place = file.place.at("slurm", "cluster")
        if name := self._named or chosen_cluster():
            if "," in name or name == "all":
                raise place.error(f"a run goes to one cluster, not to '{name}'. Name it with 'cluster' under 'slurm'.")
            use_cluster(name)
        try:
            self._cluster = read_cluster()
        except SlurmError as error:
            if self._named and not error.is_transient:
                raise place.error(str(error)) from None
            raise
        self._requester = Requester(self._cluster)

    def place(self, wanted: ResourceRequest, case: Case, cuda_visible_devices: str | None) -> Placement:
        if wanted.slurm.cluster != self._named:
            raise wanted.places["cluster"].error("a run goes to one cluster: name it under the top-level 'slurm'.")
        wanted = _with_sbatch_defaults(wanted)
        try:
            offer = self._requester.offer(wanted)
        except UnavailableError as error:
            return Placement(self._describe(wanted, wanted.slurm.partition), skip_reason=str(error))
        if problem := _missing_packages(wanted):
            raise case.place("workload").error(problem)
        request = offer.request
        # Left out at their defaults, so that what was skipped before these keys existed is not tried again.
        unchanged = {"memory_flag", "gpu_flag", "cluster"} - request.model_dump(exclude_defaults=True).keys()
        hardware = request.model_dump_json(exclude={"time_s", *unchanged})
        return Placement(self._describe(wanted, request.partition), hardware, request, offer.outage)

    def gpu_counts(self, wanted: ResourceRequest) -> dict[str, int]:
        return self._requester.gpu_counts(wanted)

    def _describe(self, wanted: ResourceRequest, partition: str | None) -> str:
        named = {
            "cluster": self._cluster.name,
            "partition": partition,
            "constraint": wanted.slurm.constraint,
            "exclusive": wanted.slurm.exclusive,
            "flags": " ".join(_flags_that_matter(wanted.slurm.extra or [])),
        }
        return ", ".join(f"{name} {value}" for name, value in named.items() if value)
