import subprocess
import sys

import pytest
from support.study import ROOT

from warpsweep.errors import InputError

GPUS = [0, pytest.param(1, marks=pytest.mark.gpu)]


@pytest.mark.parametrize("gpus", GPUS)
def test_torch_is_checked_and_gives_its_better_pass(run, torch, gpus):
    for precision in ("fp32", "fp16"):
        result = run(engine="torch", gpus=gpus, precision=precision, rows=1500)
        assert result.status == "ok", precision
        assert set(result.metrics) == {"backward_s", "torch_dense_s", "torch_sparse_s"}
        assert result.metrics["backward_s"] == min(result.metrics["torch_dense_s"], result.metrics["torch_sparse_s"])
        assert "no optimizer" in result.notes
        assert "dense gradient agrees" in result.notes
        assert "sparse gradient agrees" in result.notes
        assert ("on the CPU" in result.notes) == (gpus == 0)


def test_a_wrong_gradient_is_invalid(run, torch, monkeypatch):
    real = torch.Tensor.coalesce
    monkeypatch.setattr(torch.Tensor, "coalesce", lambda gradient: real(gradient * 1.001))
    assert run(engine="torch").status.startswith("invalid: The gradient of table 0")


def test_a_pass_of_torchs_that_does_not_fit_is_left_out(run, torch, monkeypatch):
    monkeypatch.setattr("warpsweep.workloads._fleet.device.Cpu.memory", lambda _: (2**25, 2**25))
    result = run(engine="torch", bag=100)
    assert set(result.metrics) == {"backward_s", "torch_dense_s"}
    assert "sparse pass was left out" in result.notes
    assert run(engine="torch", rows=10**6).status.startswith("skipped: It needs 1.9")


@pytest.mark.parametrize(
    ("point", "status"),
    [
        ({"gpus": 0}, "skipped: The builtin engine is CUDA kernels"),
        ({"gpus": 2}, "skipped: It would use only 1 of its 2 GPUs"),
        ({"rows": 10**10}, "skipped: The tables are too large: 20,000,000,000 rows"),
        ({"batch": 10**9}, "skipped: tables x batch x bag is 18,000,000,000 indices"),
        ({"dim": 130}, "failed: 'dim: 130' is not allowed: the kernels serve a dim that is a multiple of 4"),
        ({"segment_length": 31}, "failed: 'segment_length' must be at least 32"),
    ],
)
def test_what_cannot_run_is_refused_before_any_input_is_made(run, tmp_path, point, status):
    assert run(kind="prepare", **{"gpus": 1} | point).status.startswith(status)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("dim", [0, 130, 1028])
def test_planning_names_the_dims_that_the_kernels_serve(study, dim):
    study.configure(f"sweeps: {{a: {{workload: embedding, grid: {{dim: [256, {dim}]}}}}}}")
    with pytest.raises(InputError, match=f"'{dim}' is not allowed: .*multiple of 4, from 4 to 1,024"):
        study.plan()


def test_preparing_loads_no_gpu_library(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPSWEEP_RUN_KIND", "prepare")
    code = "import runpy, sys; runpy.run_module('warpsweep.workloads.embedding'); print({'cupy', 'torch', 'scipy'} & set(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", code, "--gpus=1", '{"batch": 10}'], text=True)
    assert output.endswith("set()\n")


def test_the_example_compares_ten_points_with_1024(study):
    plan = study.configure((ROOT / "config/examples/cta-study.yaml").read_text()).plan()
    (sweep,) = plan.study.sweeps
    params = {point.id: point.params for point in sweep.points}
    assert (len(params), sweep.metric, plan.warnings) == (10, "backward_s", [])
    for point in sweep.points:
        assert params[point.baseline] == point.params | {"segment_length": 1024}


@pytest.mark.slow
def test_in_a_sweep(study, torch):
    study.configure("""
        sweeps:
          engines:
            workload: embedding
            params: {gpus: 0, tables: 2, rows: 100, dim: 8, batch: 50}
            grid: {engine: [builtin, torch], segment_length: [32, 64]}
            repeats: 1
            warmup: 0
    """).measure()
    assert study.by("engine") == {"builtin": "skipped", "torch": "ok"}
    assert "'engine: torch' runs on the CPU" in study.by("engine", "reason")["builtin"]
    assert [row["segment_length"] for row in study.table(metric="backward_s")] == [""]
    assert "torch has no optimizer" in study.report
