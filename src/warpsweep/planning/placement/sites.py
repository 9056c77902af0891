"""Where points run: on this machine, or on a Slurm cluster."""

import importlib.util
import os
import socket
from dataclasses import dataclass
from typing import Protocol

from warpsweep.execution.slurm.cluster import read_cluster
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
    def __init__(self) -> None:
        self._cluster = read_cluster()
        self._requester = Requester(self._cluster)

    def place(self, wanted: ResourceRequest, case: Case, cuda_visible_devices: str | None) -> Placement:
        try:
            offer = self._requester.offer(wanted)
        except UnavailableError as error:
            return Placement(self._describe(wanted, wanted.slurm.partition), skip_reason=str(error))
        if problem := _missing_packages(wanted):
            raise case.place("workload").error(problem)
        request = offer.request
        hardware = request.model_dump_json(exclude={"time_s"})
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
