import ctypes
import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support.tools import need_program

from warpsweep.errors import InputError
from warpsweep.sdk import Devices, SkippedError, WrongAnswerError
from warpsweep.workloads.seaice import Params, nvtx_ranges
from warpsweep.workloads.seaice.check import check, shortened
from warpsweep.workloads.seaice.communicator import Communicator, expected_ranks, takes_gpu_memory
from warpsweep.workloads.seaice.ice import Ice
from warpsweep.workloads.seaice.initial_fields import InitialFields
from warpsweep.workloads.seaice.physics import Forcing, State, simulate
from warpsweep.workloads.seaice.run import describe_gpus, run_once
from warpsweep.workloads.seaice.stepping import advance
from warpsweep.workloads.seaice.tiles import X, Y, tile_of

GPUS = [0, pytest.param(1, marks=pytest.mark.gpu)]


def advanced(params, gpus=0):
    tile = tile_of(params, 0, 1)
    if gpus:
        from warpsweep.workloads.seaice.gpu import GpuIce

    ice = GpuIce(tile, is_staged=True) if gpus else Ice(tile)
    advance(ice, Communicator(), params)
    return ice


def reported(capsys, params, devices):
    run_once(params, devices)
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize("gpus", GPUS)
def test_fields_equal_the_references_bit_for_bit(gpus):
    # A block of threads writes 30 x 14 cells.
    for size, steps, substeps, every in [(4, 1, 1, 1), (30, 1, 2, 1), (29, 2, 7, 2), (61, 3, 5, 5), (43, 1, 150, 20)]:
        found = advanced(Params(size, steps, substeps, every), gpus).own_state()
        initial = InitialFields((size, size), range(size), range(size))
        expected = simulate(State(*initial.state()), Forcing(*initial.forcing()), steps, substeps)
        assert np.isfinite(found).all(), (size, np.argwhere(~np.isfinite(found))[:10])
        for name, field, wanted in zip(State._fields, found, expected, strict=True):
            np.testing.assert_array_equal(field, wanted, err_msg=f"{name}, size {size}, after {steps} x {substeps}")


@pytest.mark.parametrize("gpus", GPUS)
def test_metrics(capsys, gpus):
    lines = reported(capsys, Params(size=20, steps=2, substeps=3), Devices(gpus, None))
    got = {line["metric"]: line["value"] for line in lines if "metric" in line}
    assert list(got) == ["step_s", "compute_s", "halo_s", "messages", "halo_bytes", "substep_gb_per_s"]
    assert got["step_s"] == pytest.approx(got["compute_s"] + got["halo_s"])
    assert got["substep_gb_per_s"] == pytest.approx(3 * 20 * 20 * 152 / got["compute_s"] / 1e9)
    assert got["messages"] == got["halo_bytes"] == 0


@pytest.mark.gpu
def test_a_gpu_budget_is_kept_or_the_point_is_skipped():
    def run(budget):
        argv = ["-m", "warpsweep.workloads.seaice", "--gpus=1", f"--gpu-memory={budget}", '{"size": 256, "steps": 1}']
        done = subprocess.run([sys.executable, *argv], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert '"evidence": "gpu_memory: 12 MiB", "verdict": "verified"' in run(12 * 2**20)
    assert '"status": "skipped"' in run(10 * 2**20)


@pytest.mark.parametrize(("size", "compared"), [(20, "all cells"), (160, "128 x 128 cells at the grid's corner")])
def test_the_check_finds_one_wrong_bit_and_any_nan(monkeypatch, size, compared):
    monkeypatch.setattr("warpsweep.workloads.seaice.check._AFFORDABLE", 10**5)
    params = Params(size, steps=2, substeps=3, exchange_every=2)
    ice = advanced(params)
    assert (
        check(ice, Communicator(), params) == f"After 6 substeps, {compared} equal the one-rank reference bit for bit."
    )
    s22 = ice.state[3][ice.tile.within(0)]
    s22[-2, 5] = np.nextafter(s22[-2, 5], 0)
    with pytest.raises(WrongAnswerError, match=f"1 of .* The first is s22 in row {size - 2}, column 5"):
        check(ice, Communicator(), params)
    s22[size // 2, size // 2] = np.nan
    with pytest.raises(WrongAnswerError, match="not finite"):
        check(ice, Communicator(), params)


@pytest.mark.parametrize(("every", "steps", "substeps"), [(1, 2, 9), (30, 2, 31), (75, 1, 76), (150, 1, 150)])
def test_the_check_keeps_the_grid_and_the_halo(every, steps, substeps):
    assert shortened(Params(4096, 200, 150, every, "weak")) == Params(4096, steps, substeps, every, "weak")


@pytest.mark.parametrize(("ranks", "layout"), [(1, (1, 1)), (2, (2, 1)), (4, (2, 2)), (7, (7, 1)), (12, (4, 3))])
def test_tiles_cover_the_grid_once(ranks, layout):
    covered = np.zeros((50, 50))
    for rank in range(ranks):
        tile = tile_of(Params(size=50), rank, ranks)
        covered[np.ix_(tile.own(Y), tile.own(X))] += 1
        assert tile.layout == layout
        assert tile_of(Params(size=50, scaling="weak"), rank, ranks).cells == 50 * 50
    assert (covered == 1).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (Params(64, exchange_every=11), "halo of 17 cells, but 'size: 64' on 16 ranks .* only 16 wide.* of 10 or less"),
        (Params(4), r"only 1 wide. Use a larger 'size'\.$"),
        (Params(substeps=5, exchange_every=6), "more than 'substeps: 5'"),
    ],
)
def test_preparing_refuses_a_halo_that_cannot_be_had(monkeypatch, params, message):
    monkeypatch.setenv("WARPSWEEP_RUN_KIND", "prepare")
    monkeypatch.setenv("WARPSWEEP_RANKS", "16")
    with pytest.raises(InputError, match=message):
        run_once(params, Devices(0, None))


def test_only_ranks_need_mpi4py_and_nothing_needs_nvtx(monkeypatch, capsys, request):
    for name in ("mpi4py", "nvtx"):
        monkeypatch.setitem(sys.modules, name, None)
    nvtx_ranges.marked.cache_clear()
    request.addfinalizer(nvtx_ranges.marked.cache_clear)
    lines = reported(capsys, Params(8, 1, 2), Devices(0, None))
    assert {"note": "A trace shows no phases, since the nvtx package is not installed."} in lines
    monkeypatch.setenv("WARPSWEEP_RUN_KIND", "prepare")
    assert reported(capsys, Params(), Devices(0, None)) == []
    monkeypatch.setenv("WARPSWEEP_RANKS", "2")
    with pytest.raises(SkippedError, match=r"Install warpsweep\[mpi\]"):
        run_once(Params(), Devices(0, None))


def test_preparing_does_not_start_mpi(monkeypatch):
    monkeypatch.setenv("WARPSWEEP_RUN_KIND", "prepare")
    monkeypatch.setenv("WARPSWEEP_RANKS", "2")
    need_program("mpirun")
    code = "import runpy; runpy.run_module('warpsweep.workloads.seaice'); from mpi4py import MPI; print(MPI.Is_initialized())"
    assert subprocess.check_output([sys.executable, "-c", code, "--gpus=0", "{}"], text=True) == "False\n"


@pytest.mark.parametrize(
    ("variable", "value", "ranks"),
    [("WARPSWEEP_RANKS", 1, 1), ("PMI_SIZE", 3, 3), ("SLURM_STEP_NUM_TASKS", 1, None), ("SLURM_NTASKS", 4, None)],
)
def test_mpi_is_used_only_under_a_launcher(monkeypatch, variable, value, ranks):
    monkeypatch.setenv(variable, str(value))
    assert expected_ranks() == ranks


def test_a_grid_beyond_the_nodes_memory_is_skipped(monkeypatch):
    monkeypatch.setattr("os.sysconf", {"SC_PHYS_PAGES": 2**20, "SC_PAGE_SIZE": 4096}.get)
    with pytest.raises(SkippedError, match="the node's memory is 4 GiB"):
        run_once(Params(size=32_768), Devices(0, None))


def test_an_mpi_is_cuda_aware_only_if_it_says_so():
    assert takes_gpu_memory(SimpleNamespace(MPIX_Query_cuda_support=lambda: 1))
    assert not takes_gpu_memory(SimpleNamespace(MPIX_Query_cuda_support=lambda: 0))
    assert not takes_gpu_memory(ctypes.CDLL("libm.so.6"))


def test_shared_gpus_are_named():
    assert describe_gpus(["a", "b"]) == "Each of the 2 ranks had a GPU of its own."
    assert describe_gpus(["a", "b", "a"]).startswith("3 ranks shared 2 GPUs")


def test_a_halo_that_cannot_be_had_is_skipped_while_planning(study):
    study.configure(
        "sweeps: {a: {workload: seaice, params: {gpus: 0, size: 64, ranks: 16}, grid: {exchange_every: [10, 11]}}}"
    )
    fits, too_wide = study.plan().study.sweeps[0].points
    assert fits.skip_reason is None
    assert "needs a halo of 17 cells" in too_wide.skip_reason


def test_in_a_sweep(study):
    study.configure("""
        sweeps:
          ice:
            workload: seaice
            params: {size: 16, steps: 1, substeps: 4, exchange_every: 2}
            grid: {gpus: [0, 2]}
            repeats: 1
            warmup: 0
    """).measure()
    assert study.by("gpus") == {"0": "ok", "2": "skipped"}
    assert "Set 'ranks' to 2 or more" in study.by("gpus", "reason")["2"]
    assert {"step_s", "compute_s", "halo_s"} < {row["metric"] for row in study.table(gpus="0")}
    assert "equal the one-rank reference bit for bit" in study.report
