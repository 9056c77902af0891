"""Runs as forks of a process that has imported their modules."""

import gzip
import json
import os
import subprocess
import sys

import psutil
import pytest
from support.tools import need, need_program, wait_for

from warpsweep.errors import InputError
from warpsweep.planning.python_command import PythonCommand, parse
from warpsweep.provenance.watching.listener import why_unavailable
from warpsweep.store.folder import Results

HEAVY = """
    import os, time
    print("imported")
    time.sleep(float(os.environ.get("SLEEP", 0)))
    parent, threads = os.getpid(), os.environ.get("OMP_NUM_THREADS")
    table = open("table.txt")
    state = []
"""


def printed(study):
    """What each timed run has printed as JSON, in the order of each point's runs."""
    results = Results(study.results)
    timed = ((series, run) for series, run in study.stored() if run.kind == "timed")
    return [json.loads(results.read_log(series, run)) for series, run in timed]


def states(study):
    return sorted({f"{state.state} {state.why}".strip() for state in study.plan().states.values()})


@pytest.fixture
def heavy(study):
    study.write("heavy.py", HEAVY)
    study.write("table.txt", "whole")
    study.environment = dict(os.environ, TMPDIR=study.environment["TMPDIR"])


def test_each_run_is_a_fork_of_its_own_and_no_point_has_a_parent_twice(study, heavy):
    study.write(
        "bench.py",
        """
        import atexit, heavy, json, os, sys
        heavy.state.append(1)
        seen = dict(n=sys.argv[1], parent=heavy.parent, pid=os.getpid(), state=heavy.state, threads=heavy.threads)
        seen |= dict(table=heavy.table.read(), own=os.path.samefile(".", os.environ["WARPSWEEP_RUN_DIR"]))
        atexit.register(print, json.dumps(seen))
        """,
    )
    study.configure(f"""
        sweeps:
          a:
            command: "{{python}} '{study.folder}/bench.py' {{n}}"
            preload: heavy
            workdir: "{{run_dir}}"
            params: {{env.SLEEP: 0.7}}
            grid: {{n: [1, 2], env.OMP_NUM_THREADS: [1, 2]}}
            repeats: 2
    """).measure()
    runs = printed(study)
    assert sorted((run["n"], run["threads"]) for run in runs) == sorted(2 * [(n, t) for n in "12" for t in "12"])
    assert {(len(run["state"]), run["table"], run["own"]) for run in runs} == {(1, "whole", True)}
    assert len({run["pid"] for run in runs}) == len({(run["n"], run["parent"]) for run in runs}) == 8
    assert len(parents := {run["parent"] for run in runs}) == 4
    assert not any(map(psutil.pid_exists, parents))
    assert min(run["metrics"]["wall_s"]["value"] for run in study.records()) < 0.7
    assert {tuple(run["preloaded"]) for run in study.records()} == {("heavy",)}


def test_a_fork_sees_what_a_fresh_process_sees(study):
    code = "import json, os, sys; print(json.dumps([sys.argv, sys.path, __name__, globals().get('__file__'), sys.flags.optimize, sys.stdin.read(), os.listdir('/proc/self/fd')]))"
    study.write("tools/pkg/__main__.py", code)
    study.write("tools/bench", f"#!{sys.executable} -O\n{code}").chmod(0o755)
    commands = ["{python} bench -x", "./bench 1", "{python} -Om pkg a", f'{{python}} -X utf8 -c "{code}" b']
    sweeps = {
        f"s{number}{len(preload)}": {"command": command, "workdir": "tools", "preload": preload}
        for number, command in enumerate(commands)
        for preload in ([], ["json"])
    }
    study.configure(json.dumps({"defaults": {"repeats": 1, "warmup": 0}, "sweeps": sweeps})).measure()
    runs = printed(study)
    assert len(runs) == 8
    assert runs[::2] == runs[1::2]
    assert sum(bool(run["preloaded"]) for run in study.records()) == 4


@pytest.mark.parametrize("warmup", [1, 0])
def test_the_parents_files_and_the_forks_own_both_count(study, heavy, warmup):
    need("a seccomp listener", why_unavailable() is None)
    study.write("late.py", "")
    study.write("bench.py", "import late")
    study.configure(f"sweeps: {{a: {{command: '{{python}} bench.py', preload: heavy, repeats: 1, warmup: {warmup}}}}}")
    study.measure()
    assert states(study) == ["done"]
    for name in ("heavy.py", "late.py", "table.txt"):
        study.write(name, "1")
    assert states(study) == ["stale changed: heavy.py, late.py, table.txt"]


def test_a_parent_is_not_used_after_an_edit_to_its_module(study):
    """Python misses an edit of the same size within a second of its bytecode, and an environment may override -B."""
    study.write("lib.py", "v = 1")
    study.configure("""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          a:
            command: "{python} -B -c 'import lib; print([lib.v, {v}])'"
            before: {shell: 'echo "v = $v" > lib.py; rm -rf __pycache__'}
            preload: lib
            grid: {v: [2, 3]}
    """).measure()
    assert sorted(printed(study)) == [[2, 2], [3, 3]]


def test_failures_timeouts_and_leftovers_end_as_for_any_program(study):
    study.write("fails.py", "1 / 0")
    study.write("hangs.py", "import time; time.sleep(99)")
    study.write("leaves.py", "import subprocess; print(subprocess.Popen(['sleep', '99'], start_new_session=True).pid)")
    study.configure("""
        sweeps:
          a: {command: "{python} {name}.py", preload: json, grid: {name: [fails, hangs, leaves]}, repeats: 1, warmup: 0,
              overrides: [{where: {name: hangs}, timeout: 2s}]}
    """).measure(exits=1)
    assert study.by("name") == {"fails": "failed", "hangs": "timeout", "leaves": "ok"}
    assert any("ZeroDivisionError" in log for log in study.logs())
    assert not psutil.pid_exists(next(int(log) for log in study.logs() if log.strip().isdecimal()))


def test_a_module_that_no_fork_can_use_is_refused_with_the_cause(study):
    study.write(
        "cuda.c", "int on; int cuInit(int f) { on = 1; return 0; } int cuDeviceGetCount(int *n) { return on ? 0 : 3; }"
    )
    subprocess.run(
        [need_program("gcc"), "-shared", "-fPIC", "-o", "libcuda.so.1", "cuda.c"], cwd=study.folder, check=True
    )
    modules = {
        "loads": ("import ctypes; ctypes.CDLL('./libcuda.so.1')", ""),
        "starts": ("import ctypes; ctypes.CDLL('./libcuda.so.1').cuInit(0)", "importing starts starts CUDA"),
        "polls": ("import threading, time; threading.Thread(target=time.sleep, args=[99]).start()", "starts a thread"),
        "spawns": ("import subprocess; subprocess.Popen(['sleep', '99'])", "starts a process"),
        "parses": ("import argparse; argparse.ArgumentParser().parse_known_args()", "reads the command's arguments"),
        "caches": ("import tempfile; folder = tempfile.mkdtemp()", "makes a temporary folder"),
        "keeps": ("from tempfile import TemporaryDirectory; kept = TemporaryDirectory()", "makes a temporary folder"),
        "notes": ("import os, tempfile; os.close(tempfile.mkstemp()[0])", "makes a temporary file"),
        "logs": (
            "import logging; logging.basicConfig(filename='a.log', filemode='w')",
            "leaves a.log open for writing",
        ),
        "tidies": ("import tempfile; tempfile.TemporaryDirectory().cleanup(); log = open('b.log', 'a')", ""),
        "lacks": ("import nowhere", "lacks cannot be imported: ModuleNotFoundError: No module named 'nowhere'"),
        "crashes": ("import os; os.abort()", "During the imports of 'preload', Python was ended by signal 6"),
    }
    for name, (code, _) in modules.items():
        study.write(f"{name}.py", code)
    sweeps = {name: {"command": "{python} -c pass", "preload": ["json", name]} for name in modules}
    study.configure(json.dumps({"defaults": {"repeats": 1, "warmup": 0}, "sweeps": sweeps})).measure(exits=1)
    rows = {row["sweep"]: row for row in study.table()}
    assert [name for name, row in rows.items() if row["status"] == "ok"] == ["loads", "tidies"]
    assert not [row["reason"] for name, row in rows.items() if modules[name][1] not in row["reason"]]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("shell: python a.py, preload: torch", "not a 'shell'"),
        ("command: sleep 1, preload: torch", "sleep is not Python"),
        ("command: python -i a.py, preload: torch", "option -i"),
        ("command: python a.py, preload: torch, params: {ranks: 2}", "ranks cannot be forks"),
        ("command: python a.py, preload: lib.py", "not a module's name"),
        ("workload: matmul, preload: torch", "chooses itself"),
    ],
)
def test_what_cannot_be_forked_is_refused_when_planning(study, keys, said):
    with pytest.raises(InputError, match=said):
        study.configure(f"sweeps: {{a: {{{keys}}}}}").plan()


def test_a_script_on_path_is_started_through_its_first_line(tmp_path):
    (script := tmp_path / "bench").write_text("#!/usr/bin/env -S python3 -u\n")
    script.chmod(0o755)
    assert parse(["bench", "-c"], str(tmp_path), ".") == PythonCommand(
        ("python3", "-u"), "script", str(script), ("-c",)
    )


def test_a_killed_job_leaves_no_parent_and_no_fork(study, heavy):
    study.write(
        "bench.py",
        "import heavy, os, time; print(heavy.parent, os.getpid(), os.getppid(), file=open('pids', 'w')); time.sleep(99)",
    )
    study.configure("sweeps: {a: {command: '{python} bench.py', preload: heavy}}")
    study.start("warpsweep", "run")
    wait_for(lambda: study.lines("pids"))
    *others, job = (psutil.Process(int(pid)) for pid in study.lines("pids")[0].split())
    job.kill()
    wait_for(lambda: not any(other.is_running() and other.status() != psutil.STATUS_ZOMBIE for other in others))


@pytest.mark.slow
def test_a_module_that_has_used_openmp_does_not_hang_its_forks(study):
    pytest.importorskip("torch")
    study.write("lib.py", "import torch; torch.set_num_threads(2); x = torch.ones(10**6).exp()")
    study.configure("""
        sweeps: {a: {command: "{python} -c 'import lib; lib.x.exp()'", preload: lib, repeats: 1, warmup: 0, timeout: 60s}}
    """).measure()


def test_a_workloads_series_stays_forked_or_stays_fresh(study):
    config = "sweeps: {a: {workload: seaice, params: {gpus: 0, size: 16, steps: 1}, warmup: 0, %s}}"

    def forked():
        return [bool(run["preloaded"]) for run in study.records()]

    study.configure(config % "repeats: 1").measure()
    assert forked() == [True]
    study.configure(config % "repeats: 1, metric: wall_s")
    assert states(study) == ["stale changed: the start-up now counts, so the runs are no longer forks"]
    study.measure()
    assert states(study.configure(config % "repeats: 1")) == ["done"]
    study.configure(config % "repeats: 2").measure()
    assert forked() == [True, False, False]


@pytest.mark.gpu
def test_on_a_gpu_each_fork_gets_a_context_and_a_module_that_starts_cuda_is_refused(study):
    pytest.importorskip("torch")
    study.write("eager.py", "import torch; torch.cuda.is_available()")
    study.configure("""
        defaults: {repeats: 2}
        sweeps:
          torch: {command: "{python} -c 'import torch; print(torch.ones(3).cuda().sum())'", preload: torch, params: {gpus: 1}}
          cupy: {command: "{python} -c 'import cupy; print(cupy.ones(3).sum())'", preload: cupy, params: {gpus: 1}}
          eager: {command: "{python} -c pass", preload: eager, params: {gpus: 1}}
    """).measure(exits=1)
    assert study.by("sweep") == {"torch": "ok", "cupy": "ok", "eager": "failed"}, study.by("sweep", "reason")
    assert "importing eager starts CUDA" in study.by("sweep", "reason")["eager"]


def test_a_watched_warm_up_shows_what_its_imports_took(study):
    need("a seccomp listener", why_unavailable() is None)
    study.write("site-packages/slow/__init__.py", "import time; time.sleep(0.3); import slow.more")
    study.write("site-packages/slow/more.py", "")
    study.write("site-packages/late.py", "")
    study.write("bench.py", "import slow, time; time.sleep(0.8); import late")
    study.configure(
        "sweeps: {a: {command: '{python} -S bench.py', params: {env.PYTHONPATH: site-packages}, repeats: 1}}"
    )
    study.measure()
    (warm_up,) = study.records("warmup")
    assert warm_up["imports"]["packages"] == ["slow"]
    assert 0.3 <= warm_up["imports"]["seconds"] <= warm_up["metrics"]["wall_s"]["value"] - 0.8


def test_what_a_run_leaves_unflushed_is_still_written(study):
    study.write("site-packages/keeper.py", "class Hooks:\n    kept = []")
    study.write("own.py", "files = {}")
    study.write(
        "bench.py",
        """
        import ctypes, gzip, keeper, own, threading, time

        class Timer:
            def __del__(self):
                print("freed", time.time() > 0)

        keeper.Hooks.kept.append(lambda: 0)
        timer, packed, own.files["a"] = Timer(), gzip.open("a.gz", "wt"), open("a.txt", "w")
        packed.write("packed"), own.files["a"].write("plain")
        threading.Timer(0.1, print, ["thread"]).start()
        ctypes.CDLL(None).puts(b"from C")
        """,
    )
    study.configure("""
        sweeps: {a: {command: "{python} bench.py", preload: [keeper, own], params: {env.PYTHONPATH: site-packages}, repeats: 1, warmup: 0}}
    """).measure()
    assert sorted(study.logs()[0].splitlines()) == ["freed True", "from C", "thread"]
    assert (gzip.decompress((study.folder / "a.gz").read_bytes()), study.lines("a.txt")) == (b"packed", ["plain"])


def test_files_in_classes_and_cycles_are_still_written(study):
    study.write("own.py", "class Log:\n    file = open('own.txt', 'a')")
    study.write(
        "bench.py",
        """
        import gzip, own

        class Log:
            file = open("class.txt", "w")

            def __init__(self):
                self.itself, self.plain, self.packed = self, open("cycle.txt", "w"), gzip.open("cycle.gz", "wt")

            def __del__(self):
                self.plain.write(" at last")

        log = Log()
        for file in (own.Log.file, Log.file, log.plain, log.packed):
            file.write("written")
        """,
    )
    study.configure("sweeps: {a: {command: '{python} bench.py', preload: own, repeats: 1, warmup: 0}}").measure()
    assert [*map(study.lines, ("own.txt", "class.txt", "cycle.txt"))] == [["written"], ["written"], ["written at last"]]
    assert gzip.decompress((study.folder / "cycle.gz").read_bytes()) == b"written"
    assert study.logs() == []


def test_a_fork_can_spawn_processes(study):
    study.write(
        "bench.py",
        """
        import multiprocessing, sys

        def say():
            print(sys.argv[1:])

        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=say).start()
        """,
    )
    study.configure("sweeps: {a: {command: '{python} bench.py x', preload: json, repeats: 1, warmup: 0}}").measure()
    assert study.logs() == ["['x']\n"]


@pytest.mark.parametrize("with_torch", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_random_numbers_repeat_only_where_a_module_has_set_a_seed(study, with_torch):
    common = "import random, numpy as np" + ", torch" * with_torch
    borrows = "state = random.getstate(); random.seed(0); random.setstate(state)"
    study.write("free.py", f"{common}\n{borrows}\nown, numpys = random.Random(), np.random.default_rng()")
    seeding = "random.seed(0), np.random.seed(0)" + ", torch.manual_seed(2**60)" * with_torch
    study.write("seeded.py", f"{common}\nown, numpys = random.Random(1), np.random.default_rng(2**127)\n{seeding}")
    study.write(
        "restored.py",
        f"""
        {common}, seeded
        own, numpys = random.Random(), np.random.default_rng()
        own.setstate(seeded.own.getstate())
        numpys.bit_generator.state = seeded.numpys.bit_generator.state
        """,
    )
    draws = (
        "random.random(), np.random.rand(), own.random(), numpys.random()"
        + ", torch.rand(1, dtype=float).item()" * with_torch
    )
    sweeps = {
        name: {"command": f"{{python}} -c 'from {name} import *; print([{draws}])' {{n}}", "preload": name}
        for name in ("free", "seeded", "restored")
    }
    sweeps = {name: sweep | {"grid": {"n": [1, 2]}, "repeats": 1, "warmup": 0} for name, sweep in sweeps.items()}
    study.configure(json.dumps({"sweeps": sweeps})).measure()
    fresh = subprocess.check_output([sys.executable, "-c", f"from seeded import *; print([{draws}])"], cwd=study.folder)
    free = [run for run in printed(study) if run != json.loads(fresh)]
    assert len(free) == 2
    assert len({*free[0], *free[1]}) == 2 * len(free[0])


def test_clients_in_a_container_are_forks_of_one_parent_inside_it(study):
    # Like Apptainer, the stand-in stays as the parent of what it starts.
    script = '#!/bin/sh\necho >> entered\nwhile [ "${1##*.}" != sif ]; do shift; done; shift\nINSIDE=yes "$@"\nexit $?'
    study.write("bin/apptainer", script).chmod(0o755)
    study.write("a.sif", "")
    study.environment["PATH"] = f"{study.folder}/bin:{study.environment['PATH']}"
    study.write("bench.py", "import os; print(os.environ['INSIDE'], os.environ['WARPSWEEP_CLIENT'])")
    study.configure("""
        sweeps: {a: {command: "{python} bench.py", container: a.sif, preload: json, params: {clients: 2}, repeats: 1}}
    """).measure()
    assert (study.logs(), len(study.lines("entered"))) == (["yes 0\n", "yes 1\n"] * 2, 1)


def test_an_exit_handler_from_pythons_own_start_keeps_its_globals(study):
    study.write("site/sitecustomize.py", "import atexit\nWORD = 'bye'\natexit.register(lambda: print(WORD))")
    study.configure("""
        sweeps: {a: {command: "{python} -c pass", preload: [json], params: {env.PYTHONPATH: site}, repeats: 1, warmup: 0}}
    """).measure()
    assert study.logs() == ["bye\n"]


def test_parents_share_the_bytecode_that_python_may_not_write(study, heavy):
    """Python gives the warning only while it compiles."""
    study.write(
        "lib.py",
        """
        import warnings
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            import inner
        """,
    )
    study.write("inner.py", "0 is 1")
    study.environment |= {"PYTHONDONTWRITEBYTECODE": "1", "XDG_CACHE_HOME": str(study.folder / "kept")}
    sweep = {"command": "{python} -c 'import lib; print([len(lib.seen)])'", "preload": "lib", "repeats": 3, "warmup": 0}
    study.configure(json.dumps({"sweeps": {"a": sweep}})).measure()
    assert printed(study) == [[1], [0], [0]]
    assert states(study) == ["done"]
    assert not (study.folder / "__pycache__").exists()
