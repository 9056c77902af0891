"""A real torchrun, with ranks that talk through gloo."""

import importlib.util

import pytest
from support.tools import need

TRAIN = """
import os, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
assert os.environ["WARPSWEEP_RANK"] == str(dist.get_rank())
print(f"total={total} local={os.environ['LOCAL_RANK']} sees {os.environ.get('CUDA_VISIBLE_DEVICES')}.")
for size in (2, 5):
    dist.all_reduce(values := torch.full([size], dist.get_rank() + 1))
    if dist.get_rank() == 0:
        print("size", size, "sum", int(values.sum()))
dist.destroy_process_group()
"""
CONFIG = """
defaults: {repeats: 1, warmup: 0}
sweeps:
  train:
    command: "{python} train.py"
    launcher: torchrun
    metrics: {total: 'total=(\\d+)', local: 'local=(\\d+)'}
"""


@pytest.fixture
def train(study):
    need("torch", importlib.util.find_spec("torch"))
    study.write("train.py", TRAIN)
    study.environment["GLOO_SOCKET_IFNAME"] = "lo"
    return study


def by_rank(study, metric, **where):
    return [float(row["value"]) for row in study.table("sweeps/train/ranks.tsv", metric=metric, **where)]


@pytest.mark.slow
def test_each_rank_sees_all_gpus_and_a_failure_names_its_rank(train):
    train.configure(
        CONFIG
        + """    params: {ranks: 2, env.CUDA_VISIBLE_DEVICES: "4,5"}
  fails: {shell: '[ $RANK = 0 ] && sleep 600 || exit 3', launcher: torchrun, params: {ranks: 2}}
"""
    ).run(exits=1)
    assert (by_rank(train, "total"), by_rank(train, "local")) == ([3, 3], [0, 1])
    assert sum("sees 4,5." in log for log in train.logs()) == 2
    assert "Rank 1 exited with code 3" in train.table(sweep="fails")[0]["reason"]


@pytest.mark.cluster
def test_two_nodes_through_slurm(train, slurm):
    rows = "    rows: {pattern: 'size (?P<size>\\d+) sum (?P<sum>\\d+)', axes: size}\n"
    train.configure(CONFIG + rows + "    params: {gpus: 0, nodes: 2}\n").snakemake("--profile", "slurm")
    assert {row["size"]: float(row["median"]) for row in train.table(metric="sum")} == {"2": 6, "5": 15}
    assert (by_rank(train, "total"), by_rank(train, "local")) == ([3, 3], [0, 0])
    assert [seen["data"] for seen in train.records()[0]["evidence"] if seen["data"]] == [{"hosts": "n1,n2"}]


def test_a_rank_for_each_gpu(study):
    plan = study.configure(CONFIG + "    grid: {gpus: [0, 4]}\n    include: [{gpus: 0, nodes: 2, ranks: 3}]\n").plan()
    assert "3 do not go on 2" in plan.study.sweeps[0].points[-1].skip_reason
    assert [placed.task.hardware.ranks for placed in plan.resolved.tasks.values()] == [1, 4, 3]
