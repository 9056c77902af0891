"""Gives a point its GPUs and CPUs on the node, and checks them against its label."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from warpsweep.hardware import selection
from warpsweep.hardware.inventory import Gpu, Inventory, mig_profile_in, rounded_down
from warpsweep.hardware.selection import Hardware, UnavailableError
from warpsweep.model.job import Request
from warpsweep.model.run import Evidence, Verdict


@dataclass(frozen=True)
class Devices:
    gpus: list[Gpu]
    # None leaves the job's own CPUs.
    cpus: list[int] | None
    environment: dict[str, str]
    evidence: list[Evidence]


def assign(
    wanted: Hardware,
    inventory: Inventory,
    environment: Mapping[str, str],
    *,
    under_slurm: bool,
    request: Request | None = None,
) -> Devices:
    """Raises UnavailableError where the node has too little."""
    visible = environment.get("CUDA_VISIBLE_DEVICES")
    if under_slurm:
        gpus = selection.visible_gpus(inventory, visible)[wanted.gpu_index :][: wanted.gpus]
        if len(gpus) < (wanted.gpus or 0):
            found = selection.describe(gpus, inventory)
            raise UnavailableError(f"Slurm granted {selection.describe_wanted(wanted)}, but the job has {found}.")
    else:
        gpus = selection.choose(wanted, inventory, visible)
    # NVML counts GPUs in PCI order. With this, CUDA does too, so the record names the GPU that ran.
    variables = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} if inventory.gpus else {}
    has_mig = any(gpu.mig for gpu in inventory.gpus)
    if wanted.gpus is not None or (wanted.whole_gpus and has_mig) or inventory.lost:
        # CUDA's own numbers may skip a lost GPU.
        by_uuid = has_mig or inventory.lost or (visible or "").startswith("GPU-")
        variables["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.uuid if by_uuid else str(gpu.index) for gpu in gpus)
    evidence = _gpu_evidence(wanted, gpus, inventory, mig_profile_in(request.gres or "") if request else None)
    if request and (partition := environment.get("SLURM_JOB_PARTITION", request.partition)) != request.partition:
        detail = f"The site moved the job to partition {partition}, where it ran."
        evidence.append(Evidence(label=f"partition: {request.partition}", verdict="unverified", detail=detail))
    if wanted.node and under_slurm:
        name = environment.get("SLURMD_NODENAME")
        verdict: Verdict = "verified" if name == wanted.node else "contradicted"
        evidence.append(
            Evidence(
                label="node",
                verdict=verdict,
                detail="Slurm names the node that the job ran on."
                if name == wanted.node
                else f"The job ran on {name}, not on {wanted.node}.",
            )
        )
    cpus = None
    if wanted.cpus and hasattr(os, "sched_setaffinity"):
        cpus, held = _hold_cpus(wanted.cpus, under_slurm=under_slurm)
        # A launcher may start the ranks outside our binding, so they say themselves what they had.
        evidence += [held] if not wanted.ranks or held.verdict == "contradicted" else []
    if wanted.memory_bytes and not under_slurm:
        evidence.append(Evidence(label="memory", verdict="unverified", detail="Only Slurm can limit a run's memory."))
    elif wanted.memory_bytes and request and request.memory_flag == "none":
        evidence.append(Evidence(label="memory", verdict="unverified", detail="Slurm was not asked for it."))
    return Devices(gpus, cpus, variables, evidence)


def _hold_cpus(count: int, *, under_slurm: bool) -> tuple[list[int] | None, Evidence]:
    usable, label = selection.usable_cpus(), f"cpus: {count}"
    if under_slurm and len(usable) == os.cpu_count() and int(os.environ.get("SLURM_CPUS_ON_NODE", 0)) < len(usable):
        # Slurm has not bound the job, so it is not known which CPUs other jobs use.
        return None, Evidence(
            label=label, verdict="unverified", detail="Slurm granted them, but binds no job to its CPUs."
        )
    if len(usable) < count:
        return None, Evidence(label=label, verdict="contradicted", detail=f"The job may use only {len(usable)} CPUs.")
    return usable[:count], Evidence(label=label, verdict="verified", detail=f"The run was bound to {count} CPUs.")


def _gpu_evidence(wanted: Hardware, gpus: list[Gpu], inventory: Inventory, granted_mig: str | None) -> list[Evidence]:
    if not wanted.gpus and not (wanted.whole_gpus and any(gpu.mig for gpu in gpus)):
        return []
    seen = f"The driver shows {selection.describe(gpus, inventory)}."

    def judged(label: str, holds: bool | None) -> Evidence:
        if holds is None:
            return Evidence(label=label, verdict="unverified", detail=f"{seen} The type is the site's own name for it.")
        if holds:
            return Evidence(label=label, verdict="verified", detail=seen)
        return Evidence(label=label, verdict="contradicted", detail=f"The label says {label}, but t{seen[1:]}")

    label = f"mig: {wanted.mig or 'none'}" if wanted.mig or not wanted.gpus else f"gpus: {wanted.gpus}"

    def has_the_profile(gpu: Gpu) -> bool:
        return gpu.mig == wanted.mig or bool(gpu.mig and wanted.mig == granted_mig == rounded_down(gpu.mig))

    evidence = [judged(label, all(map(has_the_profile, gpus)))]
    if wanted.gpu_type:
        answers = [selection.is_of_type(gpu, wanted.gpu_type) for gpu in gpus]
        evidence.append(judged(f"gpu_type: {wanted.gpu_type}", False if False in answers else answers[0]))
    return evidence


@contextmanager
def bound_to(cpus: list[int] | None) -> Iterator[None]:
    """A program started inside inherits the binding."""
    if cpus is None:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
