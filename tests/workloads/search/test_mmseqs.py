"""The CPU paths run a real MMseqs2. The GPU paths run a stand-in that notes its command lines, and scores nothing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.proteins import real_proteins
from support.study import ROOT
from support.tools import need_program

from warpsweep.hardware.gpus import read_inventory
from warpsweep.workloads.search.mmseqs.engine import read_log

SAMPLES = ROOT.parent / "shared/samples/mmseqs"
# It lets the CPU build do the work, so that the files are real.
STAND_IN = """#!{python}
import json, os, shutil, signal, subprocess, sys, time
argv = sys.argv[1:]
print(json.dumps([argv, {{name: value for name, value in os.environ.items() if name.startswith(("CUDA_", "MMSEQS_"))}}]), file=open("{folder}/calls", "a"))
if argv[-1] == "-h":
    print(" --gpu INT  Use GPU")
elif "--gpu" in argv and os.path.exists("{folder}/cpu-only"):
    sys.exit("MMseqs2 was compiled without CUDA support")
elif argv[0] == "makepaddedseqdb":
    for suffix in ("", ".index", ".dbtype", "_h", "_h.index", "_h.dbtype"):
        shutil.copyfile(argv[1] + suffix, argv[2] + suffix)
elif argv[0] == "gpuserver":
    name = str(10**18 + os.getpid())
    open("/dev/shm/" + name, "w").close()
    print(name, file=open("{folder}/shared-memory", "a"), flush=True)
    print(name, flush=True)
    time.sleep(300)
else:
    if "--gpu" in argv and "CUDA_CACHE_DISABLE" not in os.environ:
        # As on a GPU for which it has only PTX, with a kernel for each size of query.
        open(os.environ["CUDA_CACHE_PATH"] + "/" + str(os.path.getsize(argv[1])), "w").close()
    for flag, setting in (("--gpu", "Use GPU"), ("--gpu-server", "Use GPU server"), ("--gpu-server-wait-timeout", "Wait"), ("--db-load-mode", "Preload"), ("--max-seq-len", "Length")):
        if flag in argv:
            print(setting, "\\t1", flush=True)
            del argv[argv.index(flag) : argv.index(flag) + 2]
    os.execv("{real}", ["mmseqs", *argv])
"""


def hits_of(study, **where):
    (point,) = {row["point"] for row in study.table(**where)}
    (path,) = study.results.glob(f"points/{point}/**/hits.tsv")
    return [line.split("\t") for line in path.read_text().splitlines()[1:]]


def test_both_engines_find_the_same_hits_in_a_file_that_createdb_would_refuse(study):
    need_program("mmseqs")
    query, target = real_proteins()
    sequence = "mkwvtfisllflfssaysrgvfrrdahkse\r\n\r\nvahrfkdlgeenfkalvliafaqylqqcpf*"
    (study.folder / "q.fa").write_bytes(
        f"> first one\r\n{sequence}\r\n>empty\r\n>last\r\nPQRSTWDEFGH".encode("utf-8-sig")
    )
    study.configure(f"""
        defaults: {{repeats: 1, warmup: 0}}
        sweeps:
          s:
            workload: search
            params: {{gpus: 0, target: {target}, targets: 400, keep_hits: true}}
            grid: {{engine: [builtin, mmseqs], query: [q.fa, {query}], queries: 4}}
    """).measure()
    for source in ("q.fa", query):
        ours, theirs = (hits_of(study, engine=engine, query=source) for engine in ("builtin", "mmseqs"))
        # Ties may fall either way, and its cells stop at 251.
        ranked = [
            sorted((name, min(251, int(score))) for name, _, score in hits if score != "0") for hits in (ours, theirs)
        ]
        assert ranked[0] == ranked[1]
        assert ours[0] in theirs
    metrics = {row["metric"]: float(row["median"]) for row in study.table(engine="mmseqs", query="q.fa")}
    assert list(metrics) == ["wall_s", "process_tcups", "processing_s"]
    assert metrics["processing_s"] <= metrics["wall_s"]
    assert "equals the reference" in study.report
    assert "on the CPU" in study.report


@pytest.mark.slow
def test_prepared_databases_and_a_whole_search(study):
    need_program("mmseqs")
    study.write("p.fa", ">a\nMKWVTFISLLFLFSSAYSRGVFRRDAHKSEVAHRFKDLGEENFKALVLIAFAQYLQQCPF\n>b\nPQRSTWDEFGHHHWWCCAYIK\n")
    study.write("n.fa", ">gene\n" + "ACGT" * 30 + "\n")
    for name in "pn":
        subprocess.run(
            ["mmseqs", "createdb", f"{name}.fa", f"{name}db"], cwd=study.folder, check=True, capture_output=True
        )
    config = """
        defaults: {repeats: 2, warmup: 0}
        sweeps:
          s:
            workload: search
            params: {gpus: 0, query: p.fa, target: TARGET, keep_hits: true, cache: warm, mmseqs_flags: --max-seqs 1}
            grid: {engine: [mmseqs, builtin], mmseqs_command: [ungappedprefilter, search]}
    """
    assert "ndb holds nucleotides" in study.configure(config.replace("TARGET", "ndb")).run(exits=2)
    assert "Name the whole: pdb." in study.configure(config.replace("TARGET", "pdb.index")).warpsweep("plan", exits=2)
    study.configure(config.replace("TARGET", "pdb")).measure()
    for command in ("ungappedprefilter", "search"):
        assert [hit[:2] for hit in hits_of(study, mmseqs_command=command)] == [["a", "a"], ["b", "b"]]
    assert study.by("engine", "reason")["builtin"] == "pdb is an MMseqs2 database, which only 'engine: mmseqs' reads."
    record = next(record for record in study.records() if "process_tcups" in record["metrics"])
    assert record["metrics"]["process_tcups"]["value"] * record["metrics"]["wall_s"]["value"] == pytest.approx(
        81**2 / 1e12
    )


@pytest.fixture
def pretending(study):
    real = need_program("mmseqs")
    if read_inventory().gpus:
        pytest.skip("the stand-ins are for machines without a GPU")
    study.write("gpu/mmseqs", STAND_IN.format(python=sys.executable, folder=study.folder, real=real)).chmod(0o755)
    study.write("bin/nvidia-smi", "#!/bin/sh\necho 'GPU 0: Stand-in (UUID: GPU-1)'").chmod(0o755)
    study.environment |= {"PATH": f"{study.folder / 'bin'}:{study.environment['PATH']}", "MMSEQS_FORCE_GPU": "1"}
    return study


def gpu_sweep(grid):
    params = "{engine: mmseqs, queries: 2, targets: 20}"
    return f"sweeps: {{s: {{workload: search, params: {params}, grid: {grid}, repeats: 2, warmup: 0}}}}"


def test_the_command_lines_for_a_gpu_and_its_server(pretending):
    study = pretending
    study.configure(
        gpu_sweep(
            "{mmseqs: gpu/mmseqs, server: [false, true], jit: forced, mmseqs_flags: --max-seqs 7 --max-seq-len 9000}"
        )
    ).measure()
    calls = [json.loads(line) for line in study.lines("calls")]
    assert not any("MMSEQS_FORCE_GPU" in variables for _, variables in calls)
    # Of the trial's database and of the point's, once each.
    assert [argv[3:5] for argv, _ in calls if argv[0] == "makepaddedseqdb"] == [["--mask", "0"]] * 2
    ((server, for_server),) = [call for call in calls if call[0][0] == "gpuserver"]
    assert "mmseqs-padded" in server[1]
    assert for_server["CUDA_VISIBLE_DEVICES"] == "GPU-1"
    assert server[2:] == ["--prefilter-mode", "1", "--max-seqs", "7"]
    searches = [(" ".join(argv), variables) for argv, variables in calls if argv[2:3] == server[1:2] and "-e" in argv]
    assert len(searches) == 6
    for line, variables in searches:
        assert " --gpu 1 " in line
        assert line.count("--max-seqs") == line.count("--max-seqs 7") == 1
        assert variables["CUDA_VISIBLE_DEVICES"] == ("GPU-1" if "--gpu-server" in line else "0")
        assert ("--gpu-server 1 --db-load-mode 2" in line) != ("CUDA_FORCE_PTX_JIT" in variables)
    assert sum("--gpu-server" in line for line, _ in searches) == 3
    # The stand-in's help does not list it, as release 16's does not.
    assert not any("--gpu-server-wait-timeout" in line for line, _ in searches)
    assert not any(Path("/dev/shm", name).exists() for name in study.lines("shared-memory"))


def test_kernels_that_are_compiled_on_demand_are_cached_before_any_run_and_a_new_build_is_measured_anew(pretending):
    pretending.configure(gpu_sweep("{mmseqs: gpu/mmseqs, jit: cached}")).measure()
    assert "jit: cached is verified" in pretending.report
    with (pretending.folder / "gpu/mmseqs").open("a") as file:
        file.write("# Upgraded.\n")
    assert "changed: gpu/mmseqs" in pretending.warpsweep("plan")


def test_a_build_without_gpu_support_is_skipped(pretending):
    (pretending.folder / "cpu-only").touch()
    pretending.configure(gpu_sweep("{mmseqs: [gpu/mmseqs, mmseqs, absent]}")).measure(exits=1)
    assert set(pretending.by("mmseqs").values()) == {"skipped"}
    reasons = pretending.by("mmseqs", "reason")
    assert "a build without GPU support" in reasons["gpu/mmseqs"]
    assert "a build without GPU support" in reasons["mmseqs"]
    assert "has no program absent" in reasons["absent"]


def test_flags_cannot_change_the_label(study):
    assert "--gpu would change the run behind its label" in study.configure(gpu_sweep("{mmseqs_flags: --gpu 0}")).run(
        exits=2
    )


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs logs of a GPU build")
@pytest.mark.parametrize(("name", "seconds", "server"), [("client", 1.356, "0"), ("client_with_server", 0.905, "1")])
def test_logs_of_a_gpu_build(name, seconds, server):
    processing_s, settings = read_log((SAMPLES / f"{name}.log").read_text())
    assert (processing_s, settings["Use GPU"], settings["Use GPU server"]) == (pytest.approx(seconds), "1", server)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs logs of a GPU build")
def test_the_log_of_a_real_server_is_read_as_ready():
    watch = "import sys; from warpsweep.workloads.search.mmseqs.engine import watch_server; print(watch_server(sys.argv[1:]))"
    # Its number is changed, since a finished server's shared memory is removed by that name.
    replay = ["sed", "s/^8400337926296087850$/1000000000000000000/", SAMPLES / "server.log"]
    assert subprocess.check_output([sys.executable, "-c", watch, *replay], text=True).endswith("(0, True)\n")
