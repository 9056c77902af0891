import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpsweep.execution.slurm.cluster import parse_cluster, parse_gres
from warpsweep.execution.slurm.commands import parse_duration


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("(null)", {}),
        ("gpu:4", {"": 4}),
        ("gpu:a100-80gb:4(S:0,1),gpu:1g.10gb+me:7(S:0-1),shard:a100:32,tmp:100G", {"a100-80gb": 4, "1g.10gb+me": 7}),
        ("gpu:2080:8,gpu:v100:no_consume:2,gpu:t4:0", {"2080": 8, "v100": 2}),
    ],
)
def test_gres(text, counts):
    assert parse_gres(text) == counts


@pytest.mark.parametrize(
    ("text", "seconds"), [("UNLIMITED", None), ("2-00:00:00", 172800), ("30:00", 1800), ("1:00:05\n", 3605)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


def test_partitions_and_their_nodes():
    cluster = parse_cluster(
        "c",
        "PartitionName=gpu AllowAccounts=a,b AllowQos=ALL Default=NO MaxTime=1-00:00:00 State=UP MaxMemPerCPU=4000\n",
        "NodeName=g1 CPUEfctv=62 CPUTot=64 Gres=gpu:h100:4(S:0) OS=Linux 5.14 #1 RealMemory=500000 MemSpecLimit=4000 "
        "State=MIXED+DRAIN Partitions=all,gpu Reason=was State=IDLE [root]\n",
    )
    partition = cluster.partitions["gpu"]
    (node,) = partition.nodes
    assert (partition.max_time_s, partition.accounts, partition.qos) == (86400, ["a", "b"], None)
    assert (node.cpus, node.memory_mib, node.gpus, node.in_service) == (62, 496000, {"h100": 4}, False)


@given(st.text("gpu:,()0123²-a"))
def test_any_gres_or_duration_text_is_read_without_a_crash(text):
    assert all(count > 0 for count in parse_gres(text).values())
    assert (parse_duration(text) or 0) >= 0
