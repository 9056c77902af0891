"""What is refused, skipped and dropped, and a whole sweep."""

import json
import sys

import pytest

from warpsweep.errors import InputError
from warpsweep.plugins import WORKLOADS

NAMES = ["attention", "bandwidth", "burn", "conv2d", "matmul", "memtest"]


def plan(study, name, grid):
    return study.configure(f"sweeps: {{s: {{workload: {name}, grid: {grid}}}}}").plan()


def test_the_shared_package_is_no_workload():
    assert set(NAMES) <= set(WORKLOADS.names())
    assert "_fleet" not in WORKLOADS.names()


@pytest.mark.parametrize(
    ("name", "grid", "said"),
    [
        ("conv2d", "{precision: int8}", "'fp16' or 'bf16'"),
        ("matmul", "{size: 0}", "greater than or equal to 16"),
        ("bandwidth", "{size: 1024}", "with a unit"),
        ("memtest", "{size: 1001B}", "multiple of 8"),
        ("attention", "{head_size: 12}", "multiple of 8"),
        ("burn", "{duration: 60}", "with a unit"),
        ("burn", "{duration: 0s}", "from 100ms to 7d"),
    ],
)
def test_a_wrong_value_is_refused_while_planning(study, name, grid, said):
    with pytest.raises(InputError, match=said):
        plan(study, name, grid)


@pytest.mark.parametrize(
    ("name", "params", "said"),
    [
        *((name, {"gpus": 2}, "only 1 of its 2 GPUs") for name in NAMES),
        ("bandwidth", {"gpus": 1, "operation": "between_devices"}, "needs gpus: 2"),
        ("bandwidth", {"gpus": 4, "operation": "between_devices"}, "only 2 of its 4 GPUs"),
        ("bandwidth", {"operation": "host_to_device"}, "needs a GPU"),
        ("matmul", {"precision": "tf32"}, "tf32 needs a GPU"),
        ("burn", {"precision": "fp8"}, "fp8 needs a GPU"),
        ("matmul", {"gpus": 1, "precision": "int8", "size": 1000}, "multiple of 16"),
        ("attention", {"backend": "cudnn"}, "needs a GPU"),
        ("attention", {"gpus": 1, "backend": "flash", "precision": "tf32"}, "has no tf32"),
        ("matmul", {"size": 10**7}, "of memory"),
        ("burn", {"size": 10**7}, "of memory"),
        ("conv2d", {"size": 10**6}, "of memory"),
        ("attention", {"size": 10**6, "heads": 1, "head_size": 8, "backend": "math"}, "of memory"),
        ("bandwidth", {"size": 2**50}, "of memory"),
        ("memtest", {"size": 2**50}, "of memory"),
    ],
)
def test_what_cannot_run_is_skipped_with_its_cause(run, name, params, said):
    result = run(name, **params)
    assert (result.status, result.metrics) == ("skipped", {})
    assert said in result.reason


def test_memory_that_is_only_occupied_fails_the_run(run, monkeypatch):
    monkeypatch.setattr("warpsweep.workloads._fleet.device.Cpu.memory", lambda _: (2**20, 2**30))
    result = run("memtest")
    assert result.status == "failed"
    assert "only 1 MiB of 1 GiB is free" in result.reason


def test_an_error_of_torch_is_the_reason(run, torch, monkeypatch, tmp_path):
    def fail(*operands, out):
        raise RuntimeError("CUDA error: uncorrectable ECC error encountered\nAdvice.")

    monkeypatch.setattr(torch, "mm", fail)
    with pytest.raises(RuntimeError):
        run("matmul", size=16)
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert last == {"status": "failed", "reason": "torch stopped: CUDA error: uncorrectable ECC error encountered"}


@pytest.mark.parametrize("gpus", [0, 1])
def test_without_torch_a_point_says_what_to_install(run, monkeypatch, gpus):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = run("matmul", gpus=gpus)
    assert result.status == "skipped"
    assert "cpu, cuda12 or cuda13 extra" in result.reason


def test_a_torch_without_cuda_says_what_to_install(run, torch, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    result = run("matmul", gpus=1)
    assert result.status == "skipped"
    assert "built without CUDA" in result.reason


@pytest.mark.usefixtures("torch")
def test_in_a_sweep(study):
    grid = "{operation: [triad, host_to_device], pinned: [true, false], size: 1MiB, gpus: 0}"
    study.configure(f"sweeps: {{s: {{workload: bandwidth, grid: {grid}, repeats: 1, warmup: 0}}}}").measure()
    statuses = {(row["operation"], row["pinned"]): row["status"] for row in study.table()}
    assert statuses == {
        ("triad", ""): "ok",
        ("host_to_device", "true"): "skipped",
        ("host_to_device", "false"): "skipped",
    }
    (row,) = study.table(metric="gb_per_s")
    assert (row["unit"], row["gpu_model"]) == ("GB/s", "")
    assert not study.records("check")
    assert ["inputs" in run["spent_s"] for run in study.records()] == [False]
    assert "It runs on the CPU" in study.report
