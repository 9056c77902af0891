"""Turns a point's hardware into a Slurm request that some node can serve."""

import math
from dataclasses import dataclass, replace

from warpsweep.config.axes import ALL
from warpsweep.config.file import Place
from warpsweep.config.schema import GpuType, Slurm
from warpsweep.errors import suggest
from warpsweep.execution.slurm import submit
from warpsweep.execution.slurm.accounting import Accounting
from warpsweep.execution.slurm.cluster import UNTYPED, Cluster, Node, Partition
from warpsweep.execution.slurm.commands import chosen_cluster
from warpsweep.execution.slurm.hosts import hosts_in
from warpsweep.hardware.inventory import mig_profile_in, rounded_down
from warpsweep.hardware.selection import Hardware, UnavailableError, describe_wanted
from warpsweep.model.job import JOB_MARGIN_S, Request
from warpsweep.planning.placement.flag_styles import alternatives, in_style, needs_consent
from warpsweep.units import format_size

CPUS_PER_GPU = 4
BASE_MEMORY_MIB = 16 * 1024
DEFAULT_JOB_TIME_S = 3600
# Slurm's default RealMemory: such a site does not schedule memory.
_UNTRACKED_MIB = 1
# The CPUs and MiB of a node that Slurm does not show.
_PLENTY = 2**30
# A job needs this long to start, and to run `setup`.
_START_UP_S = 45
_CONFIG_MISTAKES = {
    "invalid account": "account",
    "invalid qos": "qos",
    "invalid feature": "constraint",
    "invalid node name": "exclude",
    "unrecognized option": "extra",
    "invalid option": "extra",
}
_NOT_FOR_US = ("not permitted", "permission denied", "node configuration is not available", "qosmin")


@dataclass(frozen=True)
class ResourceRequest:
    hardware: Hardware
    slurm: Slurm
    # Where each key of `slurm`, `gpu_type` and `node` were set.
    places: dict[str, Place]
    files_mib: int
    # A timeout that the config sets raises the job's time; the default does not.
    timeout_s: float | None
    # What its workload must import on a GPU.
    packages: tuple[str, ...] = ()
    # It is asked in order to list a node's GPUs.
    each_gpu: bool = False


@dataclass(frozen=True)
class Offer:
    request: Request
    # Why the request cannot be served today. What was measured under it still counts.
    outage: str | None


class Requester:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._accounting = Accounting(cluster)
        self._is_blind = cluster.hides_nodes or cluster.hides_partitions
        self._mig_profiles = {mig_profile_in(gres) for part in cluster.partitions.values() for gres in part.gpu_types}
        self._trials: dict[Request, str | None] = {}

    def offer(self, wanted: ResourceRequest) -> Offer:
        """Raises UnavailableError where no partition can serve the request."""
        partitions = self._candidates(wanted)
        self._check_gpu_type(wanted)
        if wanted.hardware.node and not self._is_blind:
            partitions = self._narrowed(partitions, wanted.hardware.node, wanted.places["node"])
        closed: list[tuple[Offer, str, Partition]] = []
        for partition in partitions:
            if (offer := self._offer_in(self._filled_in(partition, wanted), wanted)) is None:
                continue
            slurm = wanted.slurm
            refusal = self._accounting.why_barred(partition, slurm.account, slurm.qos, is_named=len(partitions) == 1)
            if refusal is None and not offer.outage:
                offer, refusal = self._negotiated(offer, slurm)
            if refusal is None:
                return offer
            refused = Offer(offer.request, f"Partition {partition.name} refuses the request. {refusal}")
            # Only a lasting refusal leads to the next partition: another partition is another revision.
            if not any(sign in refusal.lower() for sign in (*_CONFIG_MISTAKES, *_NOT_FOR_US)):
                return refused
            closed.append((refused, refusal, partition))
        if not closed:
            raise UnavailableError(self._explain(wanted, partitions))
        refused, refusal, partition = closed[0]
        for sign, key in _CONFIG_MISTAKES.items():
            if sign in refusal.lower():
                raise _mistake(wanted, key, refusal, partition, self._accounting)
        return refused

    def gpu_counts(self, wanted: ResourceRequest) -> dict[str, int]:
        """The nodes of the first partition that has GPUs for the request, each with how many."""
        self._check_gpu_type(wanted)
        if self._is_blind:
            raise wanted.places["node"].error("the site hides its nodes, so 'all' cannot be listed. Name them.")
        try:
            # An entry with a slash is a file of names, which Slurm reads itself.
            excluded = [host for entry in wanted.slurm.exclude or [] if "/" not in entry for host in hosts_in(entry)]
        except ValueError as error:
            raise wanted.places["exclude"].error(str(error)) from None

        def of(partition: Partition) -> dict[str, int]:
            types = self._gres_types(partition, wanted)
            nodes = (node for node in partition.nodes if node.name not in excluded)
            return {node.name: max((node.gpus.get(gres, 0) for gres in types), default=0) for node in nodes}

        partitions = self._candidates(wanted)
        if wanted.each_gpu and wanted.slurm.gpu_flag == "none" and not any(p.gpu_types for p in partitions):
            raise wanted.places["gpu_flag"].error("Slurm does not know these nodes' GPUs: list each 'gpu_index'.")
        if wanted.hardware.node not in (None, ALL):
            return {node: count for partition in partitions for node, count in of(partition).items()}
        found = list(filter(None, map(of, partitions)))
        fitting = (counts for counts in found if wanted.hardware.gpus == 0 or any(counts.values()))
        return next(fitting, found[0] if found else {})

    def _narrowed(self, partitions: list[Partition], name: str, place: Place) -> list[Partition]:
        narrowed = (
            replace(partition, nodes=[node for node in partition.nodes if node.name == name])
            for partition in partitions
        )
        if holding := [partition for partition in narrowed if partition.nodes]:
            return holding
        everywhere = self._cluster.partitions.values()
        if others := [partition.name for partition in everywhere if any(node.name == name for node in partition.nodes)]:
            raise place.error(f"the node {name} is not in partition {partitions[0].name}, but in {', '.join(others)}.")
        known = sorted({node.name for partition in everywhere for node in partition.nodes})
        raise place.error(f"the cluster has no node '{name}'. {suggest(name, known)[:300]}")

    def _candidates(self, wanted: ResourceRequest) -> list[Partition]:
        known = self._cluster.partitions
        alias = _alias(wanted)
        name = alias.partition or wanted.slurm.partition
        if name is None and (
            self._cluster.hides_partitions
            or (wanted.hardware.gpus != 0 and (self._is_blind or wanted.slurm.gpu_flag == "none"))
        ):
            raise wanted.places["partition"].error(
                "Slurm does not show which partition fits. Name one with 'partition' under 'slurm'."
            )
        if name and self._cluster.hides_partitions:
            return [Partition(name, [])]
        if name is None:
            for_gpus = wanted.hardware.gpus != 0
            return sorted(known.values(), key=lambda p: (not p.is_default, ("gpu" in p.name) != for_gpus, p.name))
        if name not in known:
            place = wanted.places["gpu_types" if alias.partition else "partition"]
            raise place.error(f"the cluster has no partition '{name}'. It has: {', '.join(known)}.")
        return [known[name]]

    def _check_gpu_type(self, wanted: ResourceRequest) -> None:
        alias = _alias(wanted)
        name = alias.gres or (None if wanted.hardware.mig else wanted.hardware.gpu_type)
        known = sorted(
            {gres for partition in self._cluster.partitions.values() for gres in partition.gpu_types if gres}
        )
        if self._is_blind or wanted.slurm.gpu_flag == "none":
            return
        if wanted.hardware.gpus != 0 and name and name.lower() not in map(str.lower, known):
            raise wanted.places["gpu_types" if alias.gres else "gpu_type"].error(
                f"the cluster has no GPU type '{name}'. It has: {', '.join(known) or 'no named types'}."
            )

    def _filled_in(self, partition: Partition, wanted: ResourceRequest) -> Partition:
        """Where Slurm does not show nodes or GPUs, they are taken to fit. sbatch and the node itself then check."""
        hardware = wanted.hardware
        count = max(hardware.gpus or 0, 1) + (hardware.gpu_index or 0)
        gpus = {_alias(wanted).gres or hardware.mig or hardware.gpu_type or UNTYPED: count}
        if self._is_blind:
            return replace(partition, nodes=[Node("", _PLENTY, _PLENTY, gpus, in_service=True)] * hardware.nodes)
        if wanted.slurm.gpu_flag == "none" and not partition.gpu_types:
            return replace(partition, nodes=[replace(node, gpus=gpus) for node in partition.nodes])
        return partition

    def _gres_types(self, partition: Partition, wanted: ResourceRequest) -> list[str]:
        hardware, offered = wanted.hardware, partition.gpu_types
        if name := _alias(wanted).gres or (None if hardware.mig else hardware.gpu_type):
            return [gres for gres in offered if gres.lower() == name.lower()]
        if hardware.mig:
            slices = [gres for gres in offered if mig_profile_in(gres) == hardware.mig]
            if not slices and hardware.mig not in self._mig_profiles:
                slices = [gres for gres in offered if mig_profile_in(gres) == rounded_down(hardware.mig)]
            return [
                gres for gres in slices if hardware.gpu_type and hardware.gpu_type.lower() in gres.lower()
            ] or slices
        aliased = {alias.gres for key, alias in (wanted.slurm.gpu_types or {}).items() if mig_profile_in(key)}
        return [gres for gres in offered if not mig_profile_in(gres) and gres not in aliased]

    def _offer_in(self, partition: Partition, wanted: ResourceRequest) -> Offer | None:
        hardware = wanted.hardware
        count = 1 if hardware.gpus is None else hardware.gpus
        types = self._gres_types(partition, wanted) if count else [UNTYPED]
        if len(types) > 1:
            listed = ", ".join(gres or "untyped" for gres in types)
            raise wanted.places["gpu_type"].error(
                f"partition {partition.name} has several GPU types for this: {listed}. "
                "Choose one with 'gpu_type' under 'params' or 'grid'."
            )
        memory_mib = math.ceil((hardware.memory_bytes or 0) / 2**20)
        nodes = [
            node
            for node in (partition.nodes if types else [])
            if node.gpus.get(types[0], 0) >= (count and count + (hardware.gpu_index or 0))
            and _cpus(node, partition) >= (hardware.cpus or hardware.ranks_per_node)
            and (node.memory_mib <= _UNTRACKED_MIB or _memory_mib(node, partition) >= memory_mib)
        ]
        if len(nodes) < hardware.nodes:
            return None
        serving = [node for node in nodes if node.in_service]
        # Within the smallest node that fits, so that a default rules none of them out.
        usual = max(CPUS_PER_GPU * max(count, 1), hardware.ranks_per_node)
        cpus = hardware.cpus or min(usual, *(_cpus(node, partition) for node in nodes))
        if count and hardware.gpu_index is not None:
            # Slurm cannot be asked for one GPU, so the job takes them all.
            count = min(node.gpus[types[0]] for node in nodes)
        if not memory_mib:
            limits = [_memory_mib(node, partition) for node in nodes]
            memory_mib = min(
                BASE_MEMORY_MIB + wanted.files_mib, *limits, (partition.max_memory_per_cpu_mib or 2**40) * cpus
            )
        slurm = wanted.slurm
        # Where Slurm hands out no GPUs, two jobs on one node would measure on the same one.
        flags = ["--exclusive"] if slurm.exclusive or (count and slurm.gpu_flag == "none") else []
        flags += [f"--exclude={','.join(slurm.exclude)}"] if slurm.exclude else []
        flags += [f"--nodelist={hardware.node}"] if hardware.node else []
        if hardware.nodes > 1:
            flags += [f"--nodes={hardware.nodes}", f"--ntasks={hardware.nodes}", "--ntasks-per-node=1"]
        request = Request(
            partition=partition.name,
            gres=":".join(part for part in ("gpu", types[0], str(count)) if part) if count else None,
            cpus=cpus,
            memory_mib=memory_mib if any(node.memory_mib > _UNTRACKED_MIB for node in nodes) else None,
            time_s=_job_time_s(wanted, partition),
            account=slurm.account,
            qos=slurm.qos,
            constraint=slurm.constraint,
            flags=(*flags, *(slurm.extra or [])),
            cluster=chosen_cluster(),
        )
        has_own_memory = any(flag.startswith("--mem-per-") for flag in request.flags)
        request = in_style(request, "none" if has_own_memory else slurm.memory_flag or "mem", slurm.gpu_flag or "gres")
        if request.memory_mib and not hardware.memory_bytes:
            # Rounded up for each CPU or GPU, the default could exceed the node.
            request = request.model_copy(update={"memory_mib": memory_mib - memory_mib % submit.memory_shares(request)})
        if not partition.is_up:
            return Offer(request, f"Partition {partition.name} is not up.")
        names = ", ".join([node.name for node in nodes if not node.in_service][:8])
        outage = f"The nodes that could run this are down or drained: {names}."
        return Offer(request, outage if len(serving) < hardware.nodes else None)

    def _trial(self, request: Request) -> str | None:
        if request not in self._trials:
            self._trials[request] = submit.why_refused(request, self._accounting)
        return self._trials[request]

    def _negotiated(self, offer: Offer, slurm: Slurm) -> tuple[Offer, str | None]:
        """The offer in flags that the site accepts, or else its refusal, with the keys that would help."""
        refusal = self._trial(offer.request)
        if refusal is None or any(sign in refusal.lower() for sign in (*_CONFIG_MISTAKES, *_NOT_FOR_US)):
            return offer, refusal
        for other in (other for other in alternatives(offer.request) if self._trial(other) is None):
            if keys := needs_consent(offer.request, other, slurm):
                return offer, f"{refusal.rstrip('.')}. The site accepts it with {keys} under 'slurm'."
            return Offer(other, None), None
        return offer, refusal

    def _explain(self, wanted: ResourceRequest, partitions: list[Partition]) -> str:
        hardware = wanted.hardware
        needs = [describe_wanted(hardware)] if hardware.gpus != 0 else []
        needs += [f"{hardware.cpus or hardware.ranks_per_node} CPUs"] if hardware.cpus or hardware.ranks else []
        needs += [f"{format_size(hardware.memory_bytes)} of memory"] if hardware.memory_bytes else []
        where = hardware.node or ("one node" if hardware.nodes == 1 else f"each of {hardware.nodes} nodes")
        reason = f"Needs {' and '.join(needs) or 'a CPU'} on {where}. " + " ".join(map(_describe, partitions[:4]))
        reason += f" Partition {partitions[0].name} has {len(partitions[0].nodes)}." if hardware.nodes > 1 else ""
        if hardware.gpus != 0 and not any(partition.gpu_types for partition in partitions):
            reason += " If its nodes have GPUs that Slurm does not list, set 'gpu_flag: none' under 'slurm'."
        others = (partition for partition in self._cluster.partitions.values() if partition not in partitions)
        if fitting := [partition.name for partition in others if hardware.mig and self._gres_types(partition, wanted)]:
            reason += f" Partition {fitting[0]} has the profile: name it under slurm.gpu_types."
        return reason


def _alias(wanted: ResourceRequest) -> GpuType:
    name = (wanted.hardware.mig or wanted.hardware.gpu_type or "") if wanted.hardware.gpus != 0 else ""
    return next((alias for key, alias in (wanted.slurm.gpu_types or {}).items() if key.lower() == name), GpuType())


def _cpus(node: Node, partition: Partition) -> int:
    return min(node.cpus, partition.max_cpus or node.cpus)


def _memory_mib(node: Node, partition: Partition) -> int:
    return min(node.memory_mib, partition.max_memory_mib or node.memory_mib)


def _job_time_s(wanted: ResourceRequest, partition: Partition) -> int:
    one_run_s = wanted.timeout_s + JOB_MARGIN_S + _START_UP_S if wanted.timeout_s else 0
    minutes = math.ceil(max(wanted.slurm.job_time or DEFAULT_JOB_TIME_S, one_run_s) / 60)
    return min(minutes * 60, partition.max_time_s or minutes * 60)


def _describe(partition: Partition) -> str:
    nodes = partition.nodes
    most = [f"{max(node.gpus.get(gres, 0) for node in nodes)} x {gres or 'GPU'}" for gres in partition.gpu_types]
    cpus = max((_cpus(node, partition) for node in nodes), default=0)
    memory = format_size(max((_memory_mib(node, partition) for node in nodes), default=0) * 2**20)
    return f"A node of partition {partition.name} has at most {', '.join(most) or 'no GPU'}, {cpus} CPUs and {memory}."


def _mistake(
    wanted: ResourceRequest, key: str, refusal: str, partition: Partition, accounting: Accounting
) -> Exception:
    listed = {"account": partition.accounts, "qos": partition.qos}
    if key in listed and (known := listed[key] or accounting.allowed({"account": "Account", "qos": "QOS"}[key])):
        hint = suggest(getattr(wanted.slurm, key) or "", known)
        refusal += f" Allowed: {', '.join(known)}." + ("" if hint.startswith("Known") else f" {hint}")
    if key in listed and getattr(wanted.slurm, key) is None:
        refusal += f" Name one with '{key}' under 'slurm'."
    return wanted.places[key].error(refusal)
