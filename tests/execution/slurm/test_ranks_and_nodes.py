"""Several ranks, several nodes, and every node, through the real two-node Slurm."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.tools import is_alive, need_program, wait_for

pytestmark = pytest.mark.cluster
TOKEN = "planted-token-90be"


def test_seaice_on_two_nodes_gives_a_trace_for_each_rank_and_mpi_time(study, slurm):
    nsys = need_program("nsys")
    study.environment["MY_TOKEN"] = TOKEN
    study.configure("""
        sweeps:
          ice:
            workload: seaice
            params: {gpus: 0, nodes: 2, size: 37, steps: 1, substeps: 12, exchange_every: 4}
            grid: {ranks: [2, 4]}
            repeats: 1
            warmup: 0
            profile: [nsys]
    """).snakemake("--profile", "slurm")
    assert [job["NumNodes"] for job in slurm.jobs()] == ["2"]
    assert len(study.records("check")) == 2
    for run in study.records():
        assert [evidence["data"] for evidence in run["evidence"] if evidence["data"]] == [{"hosts": "n1,n2"}]
    traces = sorted(study.results.glob("points/*/*/*/*.nsys-rep"))
    assert sorted(path.name for path in traces) == [f"trace.rank{rank}.nsys-rep" for rank in (0, 0, 1, 1, 2, 3)]
    for ranks in (2, 4):
        rows = study.table("sweeps/ice/ranks.tsv", ranks=str(ranks))
        assert {
            row["mpi.rank"] for row in rows if row["metric"].startswith("nsys.mpi_s.MPI_") and float(row["value"])
        } == set("0123"[:ranks])
        medians = {row["metric"]: float(row["median"]) for row in study.table(ranks=str(ranks))}
        assert any(name.startswith("nsys.imbalance_s.MPI_") for name in medians)
        parts = [value for name, value in medians.items() if name.startswith("nsys.breakdown_s.")]
        assert sum(parts) == pytest.approx(medians["nsys.traced_s"])
        assert medians["nsys.nvtx_s.halo"] > 0
    assert [run["notes"] for run in study.records("nsys")] == [[], []]
    assert {lane["rank"] for run in study.records("nsys") for lane in run["timeline"]} == {0, 1, 2, 3}
    # A report is compressed in parts, so its export is searched too.
    subprocess.run([nsys, "export", "--type=sqlite", f"--output={study.results}/export.sqlite", traces[-1]], check=True)
    assert [path for path in study.results.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()] == []


def test_a_real_hpl_on_two_ranks(study, slurm):
    study.configure(f"""
        sweeps:
          hpl:
            workload: hpl
            params: {{gpus: 0, ranks: 2, binary: {need_program("hpcc")}, problem_size: 400, block_size: 80}}
            repeats: 1
            warmup: 0
    """).snakemake("--profile", "slurm")
    assert float(study.table(metric="gflops")[0]["median"]) > 0
    assert Path(study.records()[0]["command"][0]).name == "srun"


def test_ranks_end_together_and_the_cache_is_set_on_every_node(study, slurm):
    study.write("drop", "#!/bin/sh\necho $SLURMD_NODENAME >> dropped").chmod(0o755)
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
        file.write(os.urandom(2**20))
        file.flush()
        if study.user:
            os.chown(file.name, study.user.pw_uid, study.user.pw_gid)
        study.configure(f"""
            defaults: {{repeats: 1, warmup: 0}}
            sweeps:
              cold: {{command: "true", params: {{gpus: 0, nodes: 2, cache: cold}}, files: [{file.name}], drop_caches: ./drop}}
              dies:
                shell: 'echo $$ >> pids; [ $WARPSWEEP_RANK = 3 ] || exec sleep 600; exit 3'
                params: {{gpus: 0, nodes: 2, ranks: 4}}
              hangs:
                shell: 'echo $$ >> pids; [ $WARPSWEEP_RANK = 0 ] || {{ trap "" TERM; exec sleep 600; }}'
                params: {{gpus: 0, nodes: 2}}
                timeout: 15s
              orphans:
                shell: 'echo $$ >> pids; kill -KILL $PPID; exec sleep 600'
                params: {{gpus: 0, ranks: 1}}
              uneven: {{command: "true", params: {{gpus: 0, nodes: 2, ranks: 3}}}}
              crowd: {{command: "true", params: {{gpus: 0, nodes: 3}}}}
        """).snakemake("--profile", "slurm", exits=1)
    reasons = study.by("sweep", "reason")
    assert "on each of 3 nodes" in reasons.pop("crowd")
    assert reasons == {
        "orphans": "The launcher exited with code 137.",
        "cold": "",
        "uneven": "",
        "dies": "Rank 3 exited with code 3.",
        "hangs": "No end within the timeout of 15 s. Still running: rank 1.",
    }
    assert not any(map(is_alive, study.lines("pids")))
    assert sorted(study.lines("dropped")) == ["n1", "n2"]
    (cold,) = (run["evidence"][0] for run in study.records() if run["status"] == "ok" and run["ranks"] == 2)
    assert (cold["verdict"], cold["data"]["nodes"]) == ("verified", "n1,n2")


def test_every_node_is_measured_and_one_that_is_down_fails_what_is_expected(study, slurm):
    study.configure("""
        sweeps:
          fleet:
            shell: 'echo speed=${SLURMD_NODENAME#n}00'
            params: {gpus: 0, node: all}
            metrics: {speed: 'speed=(\\d+)'}
            expect: {speed: {min: 100}}
            repeats: 1
            warmup: 0
    """)
    slurm.call("scontrol", "update", "nodename=n2", "state=drain", "reason=test")
    assert "What the config expects does not hold for 1 point" in study.snakemake("--profile", "slurm", exits=1)
    assert study.by("node") == {"n1": "ok", "n2": "skipped"}
    assert "Expected speed of at least 100, but the point has no result" in study.by("node", "reason")["n2"]
    slurm.call("scontrol", "update", "nodename=n2", "state=resume")
    study.snakemake("--profile", "slurm")
    assert {row["node"]: float(row["median"]) for row in study.table(metric="speed")} == {"n1": 100, "n2": 200}


def test_a_node_that_looks_slow_in_one_run_gets_more_runs_at_once(study, slurm):
    study.configure("""
        sweeps:
          fleet:
            shell: 'echo t=${SLURMD_NODENAME#n}00'
            params: {gpus: 0, node: all}
            metrics: {t: {pattern: 't=(\\d+)', unit: ms}}
            repeats: 1
            warmup: 0
    """)
    output = study.snakemake("--profile", "slurm")
    assert "Taking 8 more runs" in output
    assert "Node n2 is slower" in output
    assert {row["node"]: row["runs"] for row in study.table(metric="t")} == {"n1": "5", "n2": "5"}
    assert len(slurm.jobs()) == 4


def test_a_job_for_a_node_that_goes_down_is_not_waited_for(study, slurm):
    study.configure("sweeps: {a: {shell: 'touch started; sleep 600', params: {gpus: 0, node: n2}}}")
    snakemake = study.start("snakemake", "--profile", "slurm")
    wait_for((study.folder / "started").exists)
    slurm.call("scontrol", "update", "nodename=n2", "state=down", "reason=test")
    assert "the node n2 is down or drained" in study.finish(snakemake, exits=1)


def test_every_gpu_is_planned_and_a_misspelt_node_is_caught(study, slurm, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", slurm.environment["SLURM_CONF"])
    config = "slurm: {partition: cpu, gpu_types: {1g.5gb: slice}}\nsweeps: {a: {command: 'true', params: {%s, gpu_index: all}}}"
    for node in ("node: all", "node: 'n[1-2]'"):
        plan = study.configure(config % node).plan(under_slurm=True)
        points = [(point.params["node"], point.params["gpu_index"]) for point in plan.study.sweeps[0].points]
        assert points == [("n1", 0), ("n1", 1), ("n1", 2), ("n1", 3), ("n2", 0), ("n2", 1)]
        assert [(batch.request.gres, batch.request.flags) for batch in plan.batches] == [
            ("gpu:h100:4", ("--nodelist=n1",)),
            ("gpu:a100-80gb:2", ("--nodelist=n2",)),
        ]
    (point,) = study.configure(config % "gpus: 0").plan(under_slurm=True).study.sweeps[0].points[:1]
    assert "cannot have 'gpu_index'" in point.skip_reason
    said = study.configure(config % "node: nn2").warpsweep("plan", "--profile", "slurm", exits=2)
    assert "line 2" in said
    assert "no node 'nn2'. Did you mean 'n2'?" in said
