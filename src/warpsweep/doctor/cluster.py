"""Slurm, its partitions and their GPUs."""

import shutil
from collections import Counter

from warpsweep.doctor.checks import Check, ProgramError, output_of
from warpsweep.execution.slurm.cluster import Cluster, Partition, read_cluster
from warpsweep.execution.slurm.commands import SlurmError, real_environment
from warpsweep.units import format_time, plural

_RULES_OUT = "`--profile slurm`. Sweeps can still run on this machine."


def slurm_checks() -> tuple[list[Check], Cluster | None]:
    if missing := [name for name in ("scontrol", "sbatch", "squeue", "scancel") if not shutil.which(name)]:
        remedy = "Run on a login node, or load Slurm's module."
        return [Check("slurm", "gap", f"Not on PATH: {', '.join(missing)}.", _RULES_OUT, remedy)], None
    try:
        # This has a short timeout. read_cluster() would wait much longer for an absent controller.
        output_of(["scontrol", "show", "config"], real_environment())
        cluster = read_cluster()
    except (ProgramError, SlurmError) as error:
        remedy = "Check that this is a login node and that SLURM_CONF is right. `scontrol ping` shows the controller."
        return [Check("slurm", "gap", str(error), _RULES_OUT, remedy)], None
    found = f"The cluster {cluster.name} has {plural(len(cluster.partitions), 'partition')}."
    whole = Check("slurm", "ok", found, data={"cluster": cluster.name})
    if not gpu_types(cluster):
        remedy = "If its nodes have GPUs all the same, name the partition and set 'gpu_flag: none' under 'slurm'."
        whole = Check("slurm", "gap", f"{found} None offers a GPU.", "GPU points under Slurm.", remedy, whole.data)
    return [whole, *map(_partition, cluster.partitions.values())], cluster


def gpu_types(cluster: Cluster | None) -> list[str]:
    return (
        sorted({name for partition in cluster.partitions.values() for name in partition.gpu_types}) if cluster else []
    )


def _partition(partition: Partition) -> Check:
    name, working = f"partition {partition.name}", [node for node in partition.nodes if node.in_service]
    gres = Counter[str]()
    for node in working:
        gres.update({f"gpu:{kind}".rstrip(":"): count for kind, count in node.gpus.items()})
    parts = [
        f"{len(working):,} of {plural(len(partition.nodes), 'node')} in service",
        ", ".join(f"{count:,} x {kind}" for kind, count in sorted(gres.items())) or "no GPU",
        *([f"jobs up to {format_time(partition.max_time_s)}"] if partition.max_time_s else []),
        *([f"for the accounts {', '.join(partition.accounts)}"] if partition.accounts else []),
        *(["the default"] if partition.is_default else []),
    ]
    data = {
        "nodes": len(partition.nodes),
        "out_of_service": [node.name for node in partition.nodes if not node.in_service],
        "gres": dict(gres),
        "max_time_s": partition.max_time_s,
        "accounts": partition.accounts,
        "default": partition.is_default,
    }
    found = f"{'; '.join(parts)}."
    if partition.is_up and working:
        return Check(name, "ok", found, data=data)
    found = found if partition.is_up else f"It is not up. {found}"
    remedy = "Choose another partition. `sinfo --list-reasons` says why nodes are out."
    return Check(name, "gap", found, "Jobs in this partition, for now.", remedy, data)
