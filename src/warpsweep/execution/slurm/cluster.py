"""What a cluster offers, read from scontrol."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from warpsweep.execution.slurm.commands import SlurmError, call, parse_duration

UNTYPED = ""
_OUT_OF_SERVICE = ("DOWN", "DRAIN", "FAIL", "FUTURE", "INVAL")


@dataclass(frozen=True)
class Node:
    name: str
    cpus: int
    memory_mib: int
    gpus: dict[str, int]
    in_service: bool


@dataclass(frozen=True)
class Partition:
    name: str
    nodes: list[Node]
    is_default: bool = False
    is_up: bool = True
    max_time_s: int | None = None
    max_memory_mib: int | None = None
    max_memory_per_cpu_mib: int | None = None
    max_cpus: int | None = None
    accounts: list[str] | None = None
    qos: list[str] | None = None
    denied_accounts: list[str] | None = None
    denied_qos: list[str] | None = None
    # The QOS whose limits hold for every job in it.
    own_qos: str | None = None

    @property
    def gpu_types(self) -> list[str]:
        return sorted({name for node in self.nodes for name in node.gpus})


@dataclass(frozen=True)
class Cluster:
    name: str
    partitions: dict[str, Partition]
    has_accounting: bool = False
    # PrivateData can keep either from users.
    hides_nodes: bool = False
    hides_partitions: bool = False


def read_cluster() -> Cluster:
    settings = dict(re.findall(r"^(\w+) *= *(\S+)", call("scontrol", "show", "config"), re.MULTILINE))
    partitions, nodes = (_listing(what, settings.get("PrivateData", "")) for what in ("partitions", "nodes"))
    return replace(
        parse_cluster(settings.get("ClusterName", ""), partitions or "", nodes or ""),
        has_accounting="slurmdbd" in settings.get("AccountingStorageType", ""),
        hides_nodes=nodes is None,
        hides_partitions=partitions is None,
    )


def _listing(what: str, private: str) -> str | None:
    """None where the site hides it."""
    try:
        listing = call("scontrol", "--all", "--oneliner", "show", what)
    except SlurmError as error:
        if what in private and not error.is_transient:
            return None
        raise
    return None if what in private and "Name=" not in listing else listing


def parse_cluster(name: str, partition_listing: str, node_listing: str) -> Cluster:
    members: dict[str, list[Node]] = {}
    for fields in _entries(node_listing, "NodeName"):
        node = Node(
            name=fields["NodeName"],
            cpus=_number(fields.get("CPUEfctv") or fields.get("CPUTot")) or 1,
            memory_mib=(_number(fields.get("RealMemory")) or 0) - (_number(fields.get("MemSpecLimit")) or 0),
            gpus=parse_gres(fields.get("Gres", "")),
            in_service=not any(flag.startswith(_OUT_OF_SERVICE) for flag in fields.get("State", "").split("+")),
        )
        for partition in fields.get("Partitions", "").split(","):
            members.setdefault(partition, []).append(node)
    partitions = (
        Partition(
            name=fields["PartitionName"],
            nodes=members.get(fields["PartitionName"], []),
            is_default=fields.get("Default") == "YES",
            is_up=fields.get("State") == "UP",
            max_time_s=parse_duration(fields.get("MaxTime", "")),
            max_memory_mib=_number(fields.get("MaxMemPerNode")),
            max_memory_per_cpu_mib=_number(fields.get("MaxMemPerCPU")),
            max_cpus=_number(fields.get("MaxCPUsPerNode")),
            accounts=_allowed(fields.get("AllowAccounts")),
            qos=_allowed(fields.get("AllowQos")),
            denied_accounts=_allowed(fields.get("DenyAccounts")),
            denied_qos=_allowed(fields.get("DenyQos")),
            own_qos=None if fields.get("QoS") == "N/A" else fields.get("QoS"),
        )
        for fields in _entries(partition_listing, "PartitionName")
    )
    return Cluster(name, {partition.name: partition for partition in partitions})


def parse_gres(text: str) -> dict[str, int]:
    """GPU counts by type, from `gpu:a100:4(S:0,1),gpu:2,shard:8`."""
    counts: Counter[str] = Counter()
    for entry in re.sub(r"\([^)]*\)", "", text).split(","):
        kind, *rest = (part for part in entry.split(":") if part != "no_consume")
        if kind == "gpu":
            count = int(rest.pop()) if rest and rest[-1].isdecimal() else 1
            counts[rest[0] if rest else UNTYPED] += count
    return dict(+counts)


def _entries(listing: str, first_key: str) -> list[dict[str, str]]:
    # Reversed, so that a key's first appearance wins over free text, such as a drain reason, further on.
    lines = (line for line in listing.splitlines() if line.startswith(f"{first_key}="))
    return [dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", line))) for line in lines]


def _number(text: str | None) -> int | None:
    return (int(text) or None) if text and text.isdecimal() else None


def _allowed(text: str | None) -> list[str] | None:
    return None if text in (None, "ALL") else str(text).split(",")
