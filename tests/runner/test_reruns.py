"""When a point is measured again. Most tests start the job without Snakemake, which is much quicker."""

import os
import secrets
import shutil
import subprocess
import sys

import pytest
from support.tools import need, need_program, wait_for

from warpsweep.model.job import JobSpec
from warpsweep.provenance.watching.listener import Listener, why_unavailable
from warpsweep.store.folder import Results

C_PROGRAM = '#include <stdio.h>\n#include "k.h"\nint main() { printf("v=%d\\n", V); }\n'


@pytest.fixture(autouse=True)
def _environment(study, monkeypatch):
    """Python would take bytecode for current after an edit within the same second."""
    for name, value in {"TMPDIR": study.environment["TMPDIR"], "PYTHONDONTWRITEBYTECODE": "1"}.items():
        monkeypatch.setenv(name, value)
    study.environment = dict(os.environ)


@pytest.fixture
def listener():
    need("a seccomp listener", why_unavailable() is None)


def start(study, plan=None, force=False, **options):
    plan, results, name = plan or study.plan(force=force), Results(study.results), secrets.token_hex(4)
    tasks = [member.task for batch in plan.batches for member in batch.members]
    for task in tasks:
        results.open_series(task.series, plan.records[task.series])
    given = {"study_dir": str(study.folder), "origin": plan.resolved.origin, "snakemake_pid": os.getpid()}
    results.job(name).write_spec(JobSpec(id=name, invocation=name, tasks=tasks, is_forced=force, **given))
    argv = [sys.executable, "-m", "warpsweep.runner", results.job(name).path]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    study.started.append(subprocess.Popen(argv, start_new_session=True, **output, **options))
    return study.started[-1]


def measure(study, **options):
    study.finish(start(study, **options))


def states(study, **options):
    """By sweep: each different state of its points."""
    plan = study.plan(**options)
    found = {sweep.name: [plan.states[point.series] for point in sweep.points] for sweep in plan.study.sweeps}
    return {name: " | ".join(sorted({f"{s.state} {s.why}".strip() for s in each})) for name, each in found.items()}


def values(study):
    """By sweep: the values of v in the runs that count."""
    results, found = Results(study.results), {}
    for sweep in study.plan().study.sweeps:
        runs = [(point.series, run) for point in sweep.points for run in results.records(point.series)]
        logs = (results.read_log(series, run) for series, run in runs if run.kind == "timed" and run.status == "ok")
        found[sweep.name] = [int(log.partition(b"v=")[2].split()[0]) for log in logs]
    return found


def unwatched(study):
    return {sentence for manifest in Results(study.results).manifests() for sentence in manifest.unwatched}


def executable(study, name, text):
    study.write(name, text).chmod(0o755)


@pytest.mark.parametrize("way", ["warm-up", "no warm-up", "no listener"])
def test_an_edit_to_anything_that_ran_is_noticed_and_undoing_it_brings_the_runs_back(study, monkeypatch, listener, way):
    need_program("gcc"), need_program("make")
    monkeypatch.setenv("HOME", str(study.folder / "home"))
    monkeypatch.setenv("PATH", f"{study.folder}/home/bin:{os.environ['PATH']}")

    def write(value):
        for name in ("home/bin/bench", "home/a.sh", "home/b.sh"):
            executable(study, name, f"#!/bin/sh\necho v={value}\n")
        for name in ("lib.py", "pkg/core.py", "input.cfg", "test_b.py", "of-before.cfg"):
            study.write(name, f"v={value}\n")
        for name in ("k.h", "k.inc", "listed.h"):
            study.write(name, f"#define V {value}\n")
        study.write("v.c", f"int v() {{ return {value}; }}")
        subprocess.run("gcc -o prebuilt k.c; gcc -shared -o libv.so v.c", shell=True, cwd=study.folder, check=True)

    study.write("k.c", C_PROGRAM)
    study.write("k.cc", C_PROGRAM.replace("k.h", "k.inc"))
    study.write("l.c", C_PROGRAM.replace("k.h", "listed.h"))
    study.write("runs.py", "import sys; print(open(sys.argv[1].partition(':')[0]).read())")
    study.write("Makefile", "all: k.c\n\tgcc -o '$(O)/k' k.c\n")
    study.write("m.c", '#include <stdio.h>\nint v(); int main() { printf("v=%d\\n", v()); }')
    study.write("imp.py", "import lib; print(f'v={lib.v}')")
    study.write("pkg/__main__.py", "from pkg import core; print(f'v={core.v}')")
    write(1)
    subprocess.run(["gcc", "-o", "m", "m.c", "-L.", "-lv", "-Wl,-rpath,$ORIGIN"], cwd=study.folder, check=True)
    sweeps = {
        "home/bin/bench": "command: bench",
        "home/a.sh": "shell: ~/a.sh",
        "home/b.sh": """shell: 'sh "$HOME/b.sh"'""",
        "lib.py": "command: '{python} -S imp.py'",
        "pkg/core.py": "command: '{python} -S -m pkg'",
        "libv.so": "command: ./m",
        "input.cfg": "command: cat input.cfg",
        "prebuilt": "command: ./prebuilt, build: 'touch {build_dir}/x'",
        "k.h": "command: '{build_dir}/k', build: 'make O={build_dir}'",
        "test_b.py": "command: '{python} -S runs.py test_b.py::test'",
        "k.inc": "command: '{build_dir}/k 1', build: 'gcc -xc -o {build_dir}/k k.cc'",
        "listed.h": "command: '{build_dir}/k 2', build: {command: 'gcc -o {build_dir}/k l.c', sources: l.c}, depends: listed.h",
        "of-before.cfg": "command: 'cat {run_dir}/copy', before: 'cp of-before.cfg {run_dir}/copy'",
    }
    config = "defaults: {repeats: %d, warmup: %d}\nsweeps:\n"
    config += "".join(f"  s{number}: {{{keys}}}\n" for number, keys in enumerate(sweeps.values()))
    study.configure(config % (1, way != "no warm-up"))
    # A process can have only one listener.
    outer = Listener() if way == "no listener" else None
    measure(study, preexec_fn=outer and outer.install)
    assert len(study.records("warmup")) == len(sweeps) * (way != "no warm-up")
    assert set(states(study).values()) == {"done"}
    why = {"no warm-up": "no warm-up run showed", "no listener": "the kernel refused a seccomp listener"}.get(way)
    assert [why in sentence for sentence in unwatched(study)] == [True] * bool(why)
    write(2)
    assert list(states(study).values()) == [f"stale changed: {name}" for name in sweeps]
    study.configure(config % (2, way != "no warm-up"))
    measure(study, preexec_fn=outer and outer.install)
    assert list(values(study).values()) == [[2, 2]] * len(sweeps)
    write(1)
    assert list(values(study).values()) == [[1]] * len(sweeps)
    assert set(states(study).values()) == {"partial lacks 1 run"}
    if outer:
        outer.finish()


def test_the_logins_variables_count_unless_the_config_sets_or_ignores_them(study, monkeypatch):
    study.configure("""
        defaults: {repeats: 1}
        ignore: [env.NCCL_*]
        sweeps:
          plain: {command: "true"}
          named: {shell: "echo $TILE"}
          axis: {command: "true", params: {env.OMP_NUM_THREADS: 2}}
          setup: {command: "true 1", setup: export OMP_NUM_THREADS=2}
          ignored: {command: "true 2", ignore: env.OMP_NUM_THREADS}
    """)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    measure(study)
    for name in ("OMP_NUM_THREADS", "TILE", "NCCL_ALGO"):
        monkeypatch.setenv(name, "8")
    assert states(study) == dict.fromkeys(["axis", "setup", "ignored"], "done") | {
        "plain": "stale changed: variable OMP_NUM_THREADS",
        "named": "stale changed: variable OMP_NUM_THREADS, variable TILE",
    }


def write_false_alarms(study):
    """A program that uses one of each kind of file that is no input."""
    study.write("lib.py", "v = 1")
    study.write("unread.py", "")
    for name in ("jit/kernel.so", ".git/HEAD", "log.txt", "../temporary.dat"):
        study.write(name, "1")
    study.write(
        "bench.py",
        """
        import glob, os, pathlib, sys, tempfile, time
        sys.dont_write_bytecode = False
        import lib
        [pathlib.Path(name).read_bytes() for name in ("jit/kernel.so", ".git/HEAD", "config/config.yaml", *glob.glob("../*.dat"))]
        for name in ("log.txt", "out.json", tempfile.mktemp(), os.environ["WARPSWEEP_RUN_DIR"] + "/own"):
            with open(name, "a+") as file:
                print(time.time(), file.read(), file=file)
        print(f"v={lib.v}", os.getenv("SLURM_JOB_ID"), os.getenv("HF_TOKEN"), os.getenv("CUDA_VISIBLE_DEVICES"))
        """,
    )
    study.write("Makefile", "prog: k.c\n\tgcc -o prog k.c\n")
    study.write("k.c", C_PROGRAM)
    study.write("k.h", "#define V 1")
    study.configure("""
        defaults: {repeats: 2}
        setup: export TRITON_CACHE_DIR=jit
        sweeps:
          scanned: {command: "{python} bench.py 1", params: {gpus: 0}, warmup: 0}
          listened: {command: "{python} bench.py 2", params: {gpus: 0}}
          built: {build: make, command: ./prog, params: {gpus: 0}}
          workload: {command: "{python} -c 'import warpsweep.units'", params: {gpus: 0}, repeats: 1}
    """)


def raise_false_alarms(study, monkeypatch):
    for name in ("unread.py", ".git/HEAD", "log.txt", "out.json", "../temporary.dat"):
        study.write(name, "2")
    study.configure((study.folder / "config/config.yaml").read_text() + "# A comment.\n")
    for name in ("jit", "__pycache__", "results/cache"):
        shutil.rmtree(study.folder / name)
    (study.folder / "prog").unlink()
    for name in ("SLURM_JOB_ID", "HF_TOKEN", "CUDA_VISIBLE_DEVICES", "SSH_CONNECTION", "TERM"):
        monkeypatch.setenv(name, "7")
    clone = study.folder.with_name("a fresh checkout")
    shutil.copytree(study.folder, clone, symlinks=True, copy_function=shutil.copy)
    shutil.rmtree(study.folder)
    study.folder, study.results = clone, clone / "results"


def assert_only_a_real_edit_counts(study, **options):
    assert set(states(study, **options).values()) == {"done"}
    assert not [name for each in Results(study.results).manifests() for name in each.files if "warpsweep/" in name]
    study.write("lib.py", "v = 2")
    study.write("k.h", "#define V 2")
    assert list(states(study, **options).values()) == [*["stale changed: lib.py"] * 2, "stale changed: k.h", "done"]


def test_no_false_alarm(study, monkeypatch, listener):
    write_false_alarms(study)
    study.run()
    raise_false_alarms(study, monkeypatch)
    assert_only_a_real_edit_counts(study)


@pytest.mark.cluster
def test_no_false_alarm_through_slurm(study, slurm, monkeypatch, listener):
    write_false_alarms(study)
    study.snakemake("--profile", "slurm")
    for name, value in slurm.environment.items():
        monkeypatch.setenv(name, value)
    raise_false_alarms(study, monkeypatch)
    assert_only_a_real_edit_counts(study, under_slurm=True)


def test_an_edit_between_the_plan_and_the_run_is_not_pooled(study):
    study.write("v", "v=1")
    study.configure("sweeps: {a: {command: cat v, repeats: 1}}")
    measure(study)
    plan = study.configure("sweeps: {a: {command: cat v, repeats: 3}}").plan()
    study.write("v", "v=2")
    measure(study, plan=plan)
    assert [record.reason[:13] for _, record in study.stored() if record.kind == "event"] == ["v has changed"]
    assert (len(study.records()), states(study)) == (1, {"a": "stale changed: v"})


@pytest.mark.parametrize(
    ("name", "warmup", "edited_in", "left"),
    [
        ("v.py", 1, 1, [2, 2, 2]),
        ("v.py", 0, 1, [2, 2, 2]),
        ("v.cfg", 1, 1, [2, 2, 2]),
        ("v.cfg", 0, 1, []),
        ("v.py", 1, 3, []),
        ("v.cfg", 0, 2, []),
    ],
)
def test_an_edit_during_a_run_is_not_pooled(study, listener, name, warmup, edited_in, left):
    study.write(name, "v=1")
    study.write(
        "bench.py",
        f"""
        import os, time
        {"from v import v" if name == "v.py" else "exec(open('v.cfg').read())"}
        print(f"v={{v}}")
        print(file=open("started", "a"), flush=True)
        while os.path.getsize("started") == {edited_in} and not os.path.exists("go"):
            time.sleep(0.01)
        """,
    )
    study.configure(f"sweeps: {{a: {{command: '{{python}} -S bench.py', repeats: 3, warmup: {warmup}}}}}")
    job = start(study)
    wait_for(lambda: len(study.lines("started")) == edited_in)
    study.write(name, "v=2\n")
    study.write("go", "")
    study.finish(job)
    assert (values(study), states(study)) == ({"a": left}, {"a": "done" if left else f"stale changed: {name}"})


def test_an_output_that_exists_already_is_no_input_without_a_warm_up(study):
    study.write("out", "")
    study.configure(
        "sweeps: {a: {command: 'dd if=/dev/urandom of=out count={n}', grid: {n: [1, 2]}, repeats: 1, warmup: 0}}"
    )
    measure(study)
    study.write("out", "by hand")
    assert states(study) == {"a": "done"}


def test_runs_without_a_record_count_until_later_ones_show_a_change(study):
    """The first series, with no warm-up, cannot see the file."""
    study.write("7.cfg", "v=1")
    config = "sweeps: {a: {shell: 'cat $((3 + 4)).cfg', repeats: 1, warmup: %d}}"
    measure(study.configure(config % 0))
    measure(study.configure(config % 1), force=True)
    study.write("7.cfg", "v=2")
    assert states(study) == {"a": "stale changed: 7.cfg"}


def test_a_new_compiler_or_forceall_builds_anew_and_nothing_else_does(study):
    for version in (1, 2):
        executable(study, f"v{version}/mycc", f'#!/bin/sh\necho >> builds; echo v={version} > "$1"')
    (study.folder / "current").symlink_to("v1")
    config = """
        setup: export PATH="$PWD/current:$PATH"
        sweeps: {a: {build: "mycc {build_dir}/k", command: "cat {build_dir}/k", repeats: %d}}
    """
    measure(study.configure(config % 1))
    measure(study.configure(config % 2))
    assert len(study.lines("builds")) == 1
    measure(study, force=True)
    assert len(study.lines("builds")) == 2
    (study.folder / "current").unlink()
    (study.folder / "current").symlink_to("v2")
    assert states(study) == {"a": "stale changed: current/mycc"}
    measure(study)
    assert values(study) == {"a": [2, 2]}


def test_points_share_a_shell_build_unless_it_or_its_files_name_the_axis(study, listener):
    study.write("make.sh", 'echo "$tile" >> builds; echo v=$tile > "$build_dir/k"')
    study.configure("""
        sweeps:
          a: {build: {shell: sh make.sh}, command: "cat {build_dir}/k", grid: {tile: [1, 2], size: [3, 4, 5]}, repeats: 1}
    """)
    measure(study)
    assert (sorted(study.lines("builds")), values(study)) == (["1", "2"], {"a": [1, 1, 1, 2, 2, 2]})


def test_make_in_place_never_leaves_an_old_program(study, listener):
    """The Makefile does not list the header, and the user has built once by hand."""
    study.write("k.c", C_PROGRAM.replace("V);", "V + W + other());").replace("int main", "int other(); int main"))
    study.write("k.h", "#define V 1\n")
    study.write("other.c", "int other() { return 0; }")
    makefile = "CFLAGS = -DW=%d\nprog: k.o other.o\n\tgcc -o prog k.o other.o\n"
    study.write("Makefile", makefile % 0)
    subprocess.run([need_program("make"), "-s"], cwd=study.folder, check=True)
    study.configure("sweeps: {a: {build: make, command: ./prog, repeats: 1}}")
    measure(study)
    measure(study, force=True)
    edits = [
        ("other.c", "int other() { return 10; }", 11),
        ("k.h", "#define V 2\n", 12),
        ("Makefile", makefile % 100, 112),
    ]
    for name, text, expected in edits:
        untouched = (study.folder / "k.o").stat().st_mtime_ns
        study.write(name, text)
        assert states(study) == {"a": f"stale changed: {name}"}
        measure(study)
        assert values(study) == {"a": [expected]}
        assert ((study.folder / "k.o").stat().st_mtime_ns == untouched) == (name == "other.c")


def test_ranks_and_services_are_watched(study, listener):
    need_program("mpirun")
    for name in ("0.cfg", "1.cfg", "model.py", "weights7"):
        study.write(name, "")
    study.write(
        "serve.py",
        "import model, os, time; kept = open(f'weights{3 + 4}'); open('port.txt', 'w').write(str(os.getpid())); print('up'); time.sleep(99)",
    )
    study.configure("""
        defaults: {repeats: 1}
        sweeps:
          ranks: {shell: 'cat $WARPSWEEP_RANK.cfg', params: {ranks: 2}}
          served: {service: {command: "{python} -S serve.py", ready: up}, command: cat port.txt, grid: {n: [1, 2]}}
    """)
    measure(study)
    assert states(study) == {"ranks": "done", "served": "done"}
    for name in ("1.cfg", "model.py", "weights7"):
        study.write(name, "1")
    assert states(study) == {"ranks": "stale changed: 1.cfg", "served": "stale changed: model.py, weights7"}


@pytest.mark.slow
def test_ranks_that_their_mpi_cannot_join_are_invalid(study, listener):
    need_program("mpicc"), need_program("ompi_info")
    study.write("m.c", "#include <mpi.h>\nint main() { MPI_Init(0, 0); return MPI_Finalize(); }")
    subprocess.run(["mpicc", "-o", "m", "m.c"], cwd=study.folder, check=True)
    executable(study, "foreign", '#!/bin/sh\nshift; PMI_RANK=0 "$@" && PMI_RANK=1 "$@"')
    study.configure("""
        defaults: {repeats: 1}
        sweeps:
          joined: {command: ./m 1, params: {ranks: 2}}
          alone: {command: ./m 2, params: {ranks: 2}, launcher: './foreign {ranks}'}
          no-mpi: {command: 'true', params: {ranks: 2}, launcher: './foreign {ranks}'}
    """)
    measure(study)
    found = states(study)
    assert (found["joined"], found["no-mpi"]) == ("done", "done")
    assert found["alone"].startswith("invalid The program uses Open MPI, which cannot join")


@pytest.mark.parametrize("step", ["command", "before", "build"])
def test_a_step_that_the_listener_disturbs_runs_again_without_it(study, listener, step):
    executable(
        study,
        "picky",
        "#!/bin/sh\n! grep -q '^Seccomp_filters:.[1-9]' /proc/$$/status || { echo Interrupted system call; exit 1; }",
    )
    need("a process without a seccomp filter", subprocess.call(study.folder / "picky") == 0)
    keys = {"command": "'true'", step: "./picky"}
    measure(
        study.configure(f"sweeps: {{a: {{repeats: 1, {', '.join(f'{key}: {text}' for key, text in keys.items())}}}}}")
    )
    assert [record.status for _, record in study.stored()] == ["ok", "ok"]
    assert ["interrupts the program's system calls" in sentence for sentence in unwatched(study)] == [True]


def test_cold_follows_linked_folders_and_is_not_verified_while_the_real_data_is_warm(study, listener):
    study.write("data/README", "notes")
    study.write("notes/README", "notes")
    study.write("scratch/a.bin", "x" * 8 * 2**20)
    (study.folder / "data/shards").symlink_to("../scratch")
    study.configure("""
        defaults: {repeats: 1}
        sweeps:
          linked: {command: cksum data/shards/a.bin, files: data, params: {cache: cold}}
          unlisted: {command: cksum b.bin, files: notes, params: {cache: cold}}
    """)
    study.write("b.bin", "x" * 8 * 2**20)
    measure(study)
    linked, unlisted = sorted((run["evidence"][-1] for run in study.records()), key=lambda seen: -seen["data"]["bytes"])
    need("a file system whose page cache can be seen", linked["verdict"] == "verified")
    assert linked["data"]["program_read_bytes"] >= 8 * 2**20
    assert (unlisted["verdict"], "b.bin" in unlisted["detail"]) == ("unverified", True)
    study.write("scratch/a.bin", "less")
    assert states(study) == {"linked": "stale changed: a linked folder in data", "unlisted": "done"}


def test_many_points_share_their_manifests(study):
    study.write("lib.py", "")
    measure(
        study.configure("sweeps: {a: {command: '{python} -S -c \"import lib\" {n}', grid: {n: [1, 2, 3]}, repeats: 1}}")
    )
    assert len({tuple(run["manifests"]) for run in study.records()}) == 1
    assert sum(path.read_text().count('"lib.py"') for path in study.results.glob("points/*.jsonl")) == 1


@pytest.mark.gpu
@pytest.mark.parametrize("warmup", [1, 0])
def test_a_triton_script_is_stale_after_an_edit_to_its_module_and_done_without_its_cache(
    study, monkeypatch, capsys, warmup
):
    pytest.importorskip("triton")
    kernel = """
        import triton
        import triton.language as tl

        @triton.jit
        def fill(out, BLOCK: tl.constexpr):
            tl.store(out + tl.arange(0, BLOCK), tl.full((BLOCK,), %d, tl.int32))
    """
    study.write("kernels.py", kernel % 1)
    study.write(
        "bench.py",
        """
        import torch
        from kernels import fill

        out = torch.zeros(32, dtype=torch.int32, device="cuda")
        fill[(1,)](out, BLOCK=32)
        print(f"v={out[0].item()}")
        """,
    )
    monkeypatch.setenv("TRITON_CACHE_DIR", str(cache := study.folder / "kernel-cache"))
    # With a filled cache, the watched runs read it and write nothing.
    subprocess.run([sys.executable, "bench.py"], cwd=study.folder, check=True)
    study.configure(
        f"sweeps: {{a: {{command: '{{python}} bench.py', params: {{gpus: 1}}, repeats: 1, warmup: {warmup}}}}}"
    )
    measure(study)
    manifests = Results(study.results).manifests()
    packages = {name for manifest in manifests for site in manifest.packages.values() for name in site}
    packages |= {name.removeprefix("package ") for manifest in manifests for name in manifest.recorded}
    with capsys.disabled():
        print(f"\nWith warmup: {warmup}: {' '.join(unwatched(study)) or 'watched by a seccomp listener.'}")
        print(f"Files: {[name for manifest in manifests for name in manifest.files]}")
    assert values(study) == {"a": [1]}
    assert "torch" in packages
    shutil.rmtree(cache)
    assert states(study) == {"a": "done"}
    study.write("kernels.py", kernel % 2)
    assert states(study) == {"a": "stale changed: kernels.py"}


def test_the_program_that_a_workload_finds_on_path_counts_without_a_warm_up(study, monkeypatch):
    monkeypatch.setenv("PATH", f"{study.folder}/bin:{os.environ['PATH']}")
    executable(study, "bin/xhpcg", "#!/bin/sh\n")
    study.configure("sweeps: {a: {workload: hpcg, params: {gpus: 0, binary: xhpcg}, repeats: 1, warmup: 0}}")
    measure(study)
    executable(study, "bin/xhpcg", "#!/bin/sh\n:")
    assert states(study) == {"a": "stale changed: bin/xhpcg"}


@pytest.mark.parametrize("warmup", [1, 0])
def test_one_more_file_in_a_listed_folder_and_what_setup_reads_are_changes(study, listener, warmup):
    for name in ("shards/a.txt", "some/a.txt", "some/b.txt", "inner.sh", "given.in"):
        study.write(name, "V=1\n")
    study.write("outer.sh", ". ./inner.sh\n")
    study.write("keys.env", "HF_TOKEN=FAKEvalue111\n")
    study.configure(f"""
        defaults: {{repeats: 2, warmup: {warmup}}}
        sweeps:
          listed: {{shell: 'cat shards/*.txt'}}
          nested: {{setup: [. ./outer.sh], command: echo 1}}
          copied: {{setup: [cp given.in made.out], command: cat made.out}}
          some: {{shell: 'ls some; cat some/a.txt'}}
          others: {{setup: [. ./keys.env, 'date +%N | dd of=setup.log'], command: echo 2}}
    """)
    study.write("setup.log", "")
    measure(study)
    assert set(states(study).values()) == {"done"}
    for name in ("shards/b.txt", "shards/README.md", "some/c.txt", "inner.sh", "given.in", "setup.log"):
        study.write(name, "V=2\n")
    study.write("keys.env", "HF_TOKEN=FAKEvalue222\n")
    changed = [f"stale changed: {name}" for name in ("shards/b.txt", "inner.sh", "given.in")]
    assert list(states(study).values()) == [*changed, "done", "done"]


def test_a_new_source_that_a_wildcard_matches_is_built_in_and_removing_it_brings_the_runs_back(study, listener):
    need_program("gcc"), need_program("make")
    study.write("main.c", '#include <stdio.h>\n__attribute__((weak)) int v = 1; int main() { printf("v=%d\\n", v); }')
    study.write("Makefile", "k: $(wildcard *.c)\n\tgcc -o k $^\n")
    study.configure("""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          shell: {build: {shell: 'gcc -o "$build_dir/k" *.c'}, command: '{build_dir}/k'}
          in-place: {build: make, command: ./k}
    """)
    measure(study)
    assert set(states(study).values()) == {"done"}
    added = study.write("v.c", "int v = 2;")
    os.utime(added, (1, 1))
    assert set(states(study).values()) == {"stale changed: v.c"}
    measure(study)
    assert values(study) == {"shell": [2], "in-place": [2]}
    added.unlink()
    assert states(study)["shell"] == "done"


def test_a_bare_limit_is_refused_once_an_edit_has_changed_the_printed_unit(study):
    study.configure("sweeps: {s: {command: cat t, repeats: 1, metrics: {t: 't=(.+)'}, expect: {t: {max: 500}}}}")
    study.write("t", "t=400 ms")
    study.measure()
    study.write("t", "t=2.7 s")
    study.measure(exits=1)
    assert "unit differs between runs" in study.table(metric="t")[0]["reason"]
