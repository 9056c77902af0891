import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.tools import need_program

from warpsweep.runner.observers.profilers.profiler import as_recorded
from warpsweep.traces.nsys import read_trace

TOKEN = "planted-token-7c1f"


def write_export(path, script):
    with closing(sqlite3.connect(path)) as export:
        export.executescript("CREATE TABLE StringIds (id, value);" + script)
    return path


def test_an_environment_in_a_trace_is_noticed(tmp_path):
    script = "INSERT INTO StringIds VALUES (1, 'PATH=/bin' || char(0) || 'KEY=secret' || char(0));"
    trace = read_trace(write_export(tmp_path / "t.sqlite", script))
    assert as_recorded({"KEY": "secret"}) & trace.variables
    assert not as_recorded({"OTHER": "secret"}) & trace.variables


TRACED = """
    sweeps:
      a:
        shell: 'echo "$WARPSWEEP_RUN_KIND $MY_TOKEN $SHOWN" >> ran; sleep 0.3; sleep 0.3; true'
        params: {env.SHOWN: axis}
        repeats: 2
        warmup: 0
        profile: [nsys]
"""


def test_a_real_trace_is_an_extra_run_and_holds_no_token(study):
    nsys = need_program("nsys")
    study.environment["MY_TOKEN"] = TOKEN
    study.configure(TRACED).measure()
    assert study.lines("ran") == [f"{kind} {TOKEN} axis" for kind in ("timed", "timed", "nsys")]
    assert {row["metric"]: row["runs"] for row in study.table()} == {
        "wall_s": "2",
        "nsys.kernel_s": "1",
        "nsys.kernel_count": "1",
        "nsys.gpu_busy_s": "1",
        "nsys.wall_s": "1",
        "nsys.overhead": "1",
    }
    assert len(study.table("sweeps/a/timings.tsv")) == 2
    (trace,) = study.results.glob("points/*/*/*/trace.nsys-rep")
    # The report is compressed in parts, so its export is searched too.
    subprocess.run([nsys, "export", "--type=sqlite", f"--output={study.results}/export.sqlite", trace], check=True)
    assert b"SHOWN=axis" in (study.results / "export.sqlite").read_bytes()
    assert "Do not share" not in study.report
    assert [path for path in study.results.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()] == []


PHASES = """
    import time, nvtx
    for phase in ("early", "wanted", "late"):
        with nvtx.annotate(phase):
            with nvtx.annotate(phase + " inside"):
                time.sleep(0.05)
    print("ended", file=open("ran", "a"))
"""


@pytest.mark.slow
def test_options_choose_what_is_traced_and_changing_them_traces_again(study):
    need_program("nsys")
    study.write("phases.py", PHASES)
    config = """
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          a:
            command: "{python} phases.py {n}"
            grid: {n: [1, 2]}
            profile: {nsys: {where: {n: 2}, %s}}
    """

    def ranges():
        return {row["metric"].removeprefix("nsys.nvtx_s.") for row in study.table(n="2") if "nvtx" in row["metric"]}

    study.configure(config % "capture_range: wanted, keep: false").measure()
    assert ranges() == {"wanted", "wanted inside"}
    assert [row["metric"] for row in study.table(n="1")] == ["wall_s"]
    assert not list(study.results.rglob("*.nsys-rep"))
    assert not study.table(metric="nsys.overhead")
    assert study.lines("ran") == ["ended"] * 3

    study.configure(config % "trace: nvtx").measure()
    assert len(ranges()) == 6
    assert len(study.lines("ran")) == 4

    for options, why in (
        ("capture_range: never", "never reached the capture range"),
        ("delay: 30s", "within the delay"),
    ):
        study.configure(config % options).measure()
        assert why in study.report
        assert (ranges(), study.by("n")) == (set(), {"1": "ok", "2": "ok"})


def only_on_path(study, *programs):
    (study.folder / "bin").mkdir()
    for program in programs:
        (study.folder / "bin" / program).symlink_to(shutil.which(program))
    study.environment["PATH"] = str(study.folder / "bin")


def test_without_nsys_the_timings_still_come_and_the_trace_follows_later(study, monkeypatch):
    only_on_path(study, "bash", "sleep", "which")
    # Plans are made in this process, and must find the same programs as the runs.
    monkeypatch.setenv("PATH", study.environment["PATH"])
    study.configure(TRACED).measure()
    assert study.by("sweep", "runs") == {"a": "2"}
    assert "No nsys profile: nsys is not on the node" in study.report
    assert study.plan().batches == []

    study.write("bin/nsys", "#!/bin/sh\necho nothing done").chmod(0o755)
    study.measure()
    assert "No nsys profile: nsys wrote no report" in study.report
    assert study.by("sweep") == {"a": "ok"}
    assert len(study.lines("ran")) == 2


@pytest.mark.gpu
def test_a_gpu_trace_becomes_kernels_and_metrics(study):
    need_program("nsys")
    study.environment["MY_TOKEN"] = TOKEN
    # Through a shell, so that the GPU is used by a child of the program.
    search = """'"$python" -m warpsweep.workloads.search --gpus=1 {}; true'"""
    study.configure(f"sweeps: {{a: {{shell: {search}, repeats: 1, warmup: 0, profile: nsys}}}}").measure()
    assert "Do not share" not in study.report
    kernels = {row["kernel_name"]: float(row["total_s"]) for row in study.table("sweeps/a/kernels.tsv")}
    metrics = {row["metric"]: float(row["median"]) for row in study.table()}
    assert {"score_tiles_32", "keep_best"} <= kernels.keys()
    assert 0 < metrics["nsys.gpu_busy_s"] == pytest.approx(sum(kernels.values())) == metrics["nsys.kernel_s"]
    assert any(name.startswith("nsys.api_s.cuda") for name in metrics)
