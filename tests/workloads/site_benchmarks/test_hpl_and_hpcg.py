"""HPL is Debian's real one, inside hpcc. No HPCG is to be had: a stand-in prints what the real ones do."""

import os
import re
import sys

import pytest
from support.site import Site, ending, verdicts
from support.study import ROOT
from support.tools import need_program

from warpsweep.errors import InputError
from warpsweep.workloads import cuda_watcher, hpl

SAMPLES = ROOT.parent / "shared/samples"
with_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs output of real programs")
SMALL = {"problem_size": 200, "block_size": 40}
ROW = "echo 'WR11C2R4  {}  40  1  1  0.10  5.0e+00'; echo '||Ax-b||_oo/(eps*N)= 0.003 ...... {}'"
PASSES = ROW.format(200, "PASSED")
HPCG = """
    { read _; read _; read nx ny nz; read seconds; } < hpcg.dat
    cat > HPCG-Benchmark_3.1_2026-01-01_00-00-00.txt <<END
    HPCG-Benchmark
    Machine Summary::Distributed Processes=1
    Local Domain Dimensions::nx=${NX:-$nx}
    Local Domain Dimensions::ny=$ny
    Local Domain Dimensions::nz=$nz
    Final Summary::HPCG result is ${VERDICT:-VALID with a GFLOP/s rating of=1.$nz}
    Final Summary::Results are valid but execution time (sec) is=$seconds.4
    END
"""


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_a_real_hpl_on_two_ranks(site):
    reported = site.run("hpl", {"binary": need_program("hpcc"), **SMALL, "process_grid": "2x1"}, ranks=2)
    assert reported.status is None, site.log
    row = re.search(r"^WR11C2R4 +200 +40 +2 +1 +\S+ +(\S+)", (site.run_dir / "hpccoutf.txt").read_text(), re.MULTILINE)
    assert {name: metric.value for name, metric in reported.metrics.items()} == {"gflops": float(row[1])}
    assert (verdicts(reported), reported.wrapped_s > 0) == ({"the problem's sizes": "verified"}, True)


def test_a_real_hpl_that_fails_its_residual_check_and_exits_0_is_invalid(site):
    strict = site.program("strict", f"sed -i 's/^16.0 /1e-20/' hpccinf.txt; exec {need_program('hpcc')}")
    status, reason = ending(site.run("hpl", {"binary": strict, **SMALL}))
    assert (status, "failed the residual check" in reason) == ("invalid", True), reason


CRASH = (
    "printf '[n1:7] %s\\n' '*** Process received signal ***' 'Signal: Segmentation fault (11)' "
    "'Signal code: Address not mapped (1)' 'Failing at address: (nil)' '[ 0] xhpl(on_error+0x1)' "
    "'*** End of error message ***'"
)


@pytest.mark.parametrize(
    ("script", "status", "cause"),
    [
        ("echo starting", "failed", "holds no result of HPL"),
        ("echo 'CUDA error: out of memory' >&2; echo bye; exit 3", "failed", "code 3. It said 'CUDA error: out of mem"),
        (f"{PASSES}; kill -SEGV $$", "failed", "ended by signal 11"),
        (f"{CRASH}; echo bye; exit 139", "failed", "It said '[n1:7] Signal: Segmentation fault (11)'"),
        (f"echo 'out of memory'; {CRASH}; exit 139", "failed", "It said 'out of memory'"),
        ("kill -KILL $$", "failed", "memory runs out"),
        (f"{PASSES}; {ROW.format(200, 'FAILED')}", "invalid", "1 run of HPL failed the residual check"),
        (f"{ROW.format(200, 'FAILED')}; exit 1", "invalid", "failed the residual check"),
    ],
)
def test_a_run_without_a_good_result_gives_its_cause_and_no_number(site, script, status, cause):
    found, reason = ending(site.run("hpl", {"binary": site.program("xhpl", script), **SMALL}))
    assert (found, cause in reason) == (status, True), reason


@pytest.mark.parametrize(
    ("binary", "cause"),
    [("no-such-hpl", "not on the node's PATH"), ("./gone", "does not exist"), ("./text", "not an executable file")],
)
def test_a_missing_binary(site, binary, cause):
    (site.folder / "text").touch()
    status, reason = ending(site.run("hpl", {"binary": binary, **SMALL}))
    assert (status, cause in reason) == ("failed", True), reason


def test_a_matrix_beyond_the_memory_is_skipped_before_anything_starts(site):
    status, reason = ending(site.run("hpl", {"problem_size": 10**7}, WARPSWEEP_RUN_KIND="prepare"))
    assert (status, "727.6 TiB" in reason) == ("skipped", True), reason


def test_another_problem_than_the_points_contradicts_it(site):
    reported = site.run("hpl", {"binary": site.program("xhpl", ROW.format(80, "PASSED")), **SMALL})
    assert verdicts(reported) == {"the problem's sizes": "contradicted"}


@with_samples
def test_nvidias_logs(site):
    vendor = site.program("hpl.sh", f'[ "$1" = --dat ] && [ -s "$2" ] && cat {SAMPLES}/hpl/nvidia_h100.out')
    reported = site.run(
        "hpl", {"binary": vendor, "flags": "--dat HPL.dat", "problem_size": 92800, "block_size": 1024}, gpus=1
    )
    assert (reported.metrics["gflops"].value, verdicts(reported)["the problem's sizes"]) == (42080, "verified")
    assert reported.notes == ["HPL rounded the problem size of 92,800 down to 92,160."]
    assert "HPL-NVIDIA 25.4.0" in site.log
    mixed = site.program("mxp.sh", f"cat {SAMPLES}/hpl/nvidia_mxp_h100.out")
    reported = site.run("hpl", {"binary": mixed, "problem_size": 92160, "block_size": 1024}, gpus=1)
    assert (reported.metrics["gflops"].value, verdicts(reported)["the problem's sizes"]) == (61567, "verified")


@with_samples
@pytest.mark.parametrize(
    ("script", "side", "gflops"),
    [("cat {}/nvidia_h100.out", "256", 515.269), ("cp {}/reference_3.1.txt HPCG-Benchmark_3.1.txt", "32", 1.02129)],
)
def test_real_reports_of_hpcg(site, script, side, gflops):
    reported = site.run("hpcg", {"binary": site.program("xhpcg", script.format(SAMPLES / "hpcg")), "local_grid": side})
    assert reported.metrics["gflops"].value == gflops
    assert verdicts(reported) == {"local_grid": "verified", "HPCG's ranks": "verified"}


@pytest.mark.parametrize(("visible", "seen"), [("node", "GPU-a,GPU-b"), ("own", "GPU-b")])
def test_which_gpus_a_rank_sees_and_that_a_program_without_cuda_is_not_vouched_for(site, visible, seen):
    binary = site.program("xhpl", f'echo "sees $CUDA_VISIBLE_DEVICES."; {PASSES}')
    variables = {"CUDA_VISIBLE_DEVICES": "GPU-b", "WARPSWEEP_NODE_GPUS": "GPU-a,GPU-b"}
    reported = site.run("hpl", {"binary": binary, **SMALL, "visible_gpus": visible}, gpus=1, **variables)
    assert (f"sees {seen}." in site.log, verdicts(reported)["use of a GPU"]) == (True, "unverified")


def test_the_watcher_sees_a_device_that_a_grandchild_has_open(tmp_path, monkeypatch):
    monkeypatch.setattr(cuda_watcher, "_CUDA_DEVICE", str(tmp_path / "device"))
    with os.popen(f"cat 3> '{tmp_path}/device'; true", "w"):
        watcher = cuda_watcher.CudaWatcher()
        watcher.start()
        watcher.join(60)
    assert watcher.evidence().verdict == "verified"


@pytest.mark.gpu
def test_a_program_with_cuda_open_is_seen(site):
    use = "import ctypes, os, time; assert not ctypes.CDLL('libcuda.so.1').cuInit(0); time.sleep(6); os.system(f'ls -l /proc/{os.getpid()}/fd')"
    binary = site.program("xhpl", f'{sys.executable} -c "{use}" || exit; {PASSES}')
    assert verdicts(site.run("hpl", {"binary": binary, **SMALL}, gpus=1)).get("use of a GPU") == "verified", site.log


def test_hpcg_gets_its_input_and_its_file_is_read(site):
    params = {"binary": site.program("xhpcg", HPCG), "local_grid": "16x24x32", "duration": "2m"}
    reported = site.run("hpcg", params)
    assert (site.run_dir / "hpcg.dat").read_text().splitlines()[2:] == ["16 24 32", "120"]
    assert (reported.metrics["gflops"].value, set(verdicts(reported).values())) == (1.32, {"verified"})
    assert "30 minutes" in reported.notes[0]
    assert verdicts(site.run("hpcg", params, NX="104"))["local_grid"] == "contradicted"
    assert verdicts(site.run("hpcg", params, WARPSWEEP_RANKS="2"))["HPCG's ranks"] == "contradicted"
    assert ending(site.run("hpcg", params, VERDICT="=INVALID."))[0] == "invalid"


@pytest.mark.parametrize(
    ("workload", "params", "cause"),
    [
        ("hpl", "process_grid: 2*2", "as in 2x4"),
        ("hpl", "problem_size: 0", "greater than or equal to 1"),
        ("hpl", 'flags: "--dat \'x"', "No closing quotation"),
        ("hpl", 'binary: ""', "must name a program"),
        ("hpcg", "local_grid: 100", "multiple of 8"),
        ("hpcg", "local_grid: 16x16x256", "more than 8 times"),
        ("hpcg", "local_grid: 16x16", "three sides"),
        ("hpcg", "duration: 60", "with a unit"),
    ],
)
def test_a_wrong_parameter_is_refused_while_planning(study, workload, params, cause):
    with pytest.raises(InputError, match=cause):
        study.configure(f"sweeps: {{a: {{workload: {workload}, params: {{{params}}}}}}}").plan()


def test_the_grid_must_fit_the_ranks_and_the_ranks_the_gpus():
    assert [hpl.grid_for("auto", ranks) for ranks in (1, 2, 7, 8, 16)] == [(1, 1), (1, 2), (1, 7), (2, 4), (4, 4)]
    why_skipped = hpl.WORKLOAD.why_skipped
    assert why_skipped({"gpus": 4, "nodes": 2, "ranks": 8, "process_grid": "4x2"}) is None
    assert "needs 'ranks: 4'" in why_skipped({"gpus": 0, "ranks": 2, "process_grid": "2x2"})
    assert "Set 'ranks: 4'" in why_skipped({"gpus": 4, "process_grid": "auto"})
