"""What a cluster offers, read from scontrol."""

import re
from collections import Counter
from dataclasses import dataclass

from warpsweep.execution.slurm.commands import call, parse_duration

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

    @property
    def gpu_types(self) -> list[str]:
        return sorted({name for node in self.nodes for name in node.gpus})


@dataclass(frozen=True)
class Cluster:
    name: str
    partitions: dict[str, Partition]


def read_cluster() -> Cluster:
    name = re.search(r"^ClusterName\s*=\s*(\S+)", call("scontrol", "show", "config"), re.MULTILINE)
    listings = (call("scontrol", "--all", "--oneliner", "show", what) for what in ("partitions", "nodes"))
    return parse_cluster(name[1] if name else "", *listings)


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
