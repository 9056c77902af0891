"""Ranks under a real mpirun."""

import json
import os
import signal
import subprocess

import psutil
import pytest
from support.tools import is_alive, need_program, wait_for

from warpsweep.hardware.selection import Hardware
from warpsweep.runner.launch.rank import gpus_of
from warpsweep.runner.launch.ranks import Ranks


@pytest.mark.parametrize(
    ("ranks", "gpus", "expected"),
    [
        (2, "ab", "a b"),
        (2, "abcd", "ab cd"),
        (4, "ab", "a a b b"),
        (3, "a", "a a a"),
        (3, "abcd", "a b cd"),
        (1, "", ""),
    ],
)
def test_each_rank_gets_its_share_of_the_gpus(ranks, gpus, expected):
    assert " ".join("".join(gpus_of(rank, ranks, list(gpus))) for rank in range(ranks)) == expected


def test_each_rank_has_its_gpu_log_and_metrics_and_reduce_joins_them(study):
    need_program("mpirun")
    study.write(
        "rank.sh",
        """
        echo "$WARPSWEEP_RANK of $WARPSWEEP_RANKS has $CUDA_VISIBLE_DEVICES of $WARPSWEEP_NODE_GPUS"
        for metric in '"time_s", "unit": "s"' '"rate", "better": "higher"' '"bytes"' '"plain"'; do
          echo "{\\"metric\\": $metric, \\"value\\": $(((WARPSWEEP_RANK + 1) ** 2))}" >> "$WARPSWEEP_METRICS"
        done
        [ $WARPSWEEP_RANK != 1 ] || echo only=7
        """,
    )
    study.configure("""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          a:
            command: bash rank.sh
            params: {ranks: 3, env.CUDA_VISIBLE_DEVICES: "4,5,6"}
            metrics: {bytes: {reduce: sum}, only: 'only=(\\d+)'}
          garbled: {shell: '[ $WARPSWEEP_RANK = 0 ] && echo err=0.1 || echo err=nan', params: {ranks: 2}, metrics: {err: 'err=(\\S+)'}}
          untidy: {shell: 'rm -r "$run_dir"; setsid sleep 600 & echo $! > daemon', params: {ranks: 1, cpus: 1}}
          too-few: {command: "true", params: {ranks: 2}, launcher: env}
          own: {command: "true", params: {ranks: 2}, launcher: "mpiexec -np {ranks} --tag-output"}
          nodes: {command: "true", params: {nodes: 2}}
    """).measure(exits=1)
    medians = {row["metric"]: float(row["median"]) for row in study.table(sweep="a") if row["metric"] != "wall_s"}
    assert medians == {"time_s": 9, "rate": 1, "bytes": 14, "plain": pytest.approx(14 / 3), "only": 7}
    rows = study.table("sweeps/a/ranks.tsv", metric="time_s")
    assert [(row["mpi.rank"], float(row["value"])) for row in rows] == [("0", 1), ("1", 4), ("2", 9)]
    walls = [float(row["value"]) for row in study.table("sweeps/a/ranks.tsv", metric="wall_s")]
    assert (len(walls), max(walls)) == (3, float(study.table(sweep="a", metric="wall_s")[0]["median"]))
    logs = sorted(log.split("\n")[0] for log in study.logs(rows[0]["point"]))
    assert logs == [f"{rank} of 3 has {rank + 4} of 4,5,6" for rank in range(3)]
    assert study.by("sweep") == {
        "a": "ok",
        "garbled": "failed",
        "untidy": "ok",
        "too-few": "invalid",
        "own": "ok",
        "nodes": "skipped",
    }
    assert "Rank 1 was started 0 times" in study.by("sweep", "reason")["too-few"]
    assert "No metric 'err' of rank 1" in study.by("sweep", "reason")["garbled"]
    (untidy,) = (run for run in study.records() if run["ranks"] == 1)
    assert untidy["notes"] == ["The program left processes running, which warpsweep ended."]
    assert (untidy["evidence"][-1]["label"], untidy["evidence"][-1]["verdict"]) == ("cpus: 1", "verified")
    assert not is_alive(study.lines("daemon")[0])
    assert not list(study.results.rglob("*.ranks"))


@pytest.mark.slow
def test_a_rank_that_dies_or_hangs_ends_the_run_and_leaves_no_process(study):
    need_program("mpirun")
    study.configure("""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          dies:
            shell: 'echo $$ >> pids; [ $WARPSWEEP_RANK = 2 ] || exec sleep 600; echo the cause; exit 3'
            params: {ranks: 3}
          hangs:
            shell: 'echo $$ >> pids; [ $WARPSWEEP_RANK = 0 ] || { trap "" TERM; exec sleep 600; }'
            params: {ranks: 2}
            timeout: 8s
    """).measure(exits=1)
    assert study.by("sweep", "reason") == {
        "dies": "Rank 2 exited with code 3.",
        "hangs": "No end within the timeout of 8 s. Still running: rank 1.",
    }
    assert "the cause" in study.report
    assert not any(map(is_alive, study.lines("pids")))


def test_the_rank_whose_log_holds_the_cause_is_named_though_it_ends_last(study):
    need_program("mpirun")
    study.write(
        "rank.sh",
        """
        if [ $WARPSWEEP_RANK = 1 ]; then echo "ValueError: bad shard"; touch raised; exec sleep 600; fi
        until [ -e raised ]; do sleep 0.05; done
        echo "RuntimeError: Connection reset by peer"; exit 1
        """,
    )
    study.configure("sweeps: {a: {command: bash rank.sh, params: {ranks: 2}, repeats: 1, warmup: 0}}").measure(exits=1)
    assert study.by("sweep", "reason") == {"a": "Rank 1 failed, and then rank 0 exited with code 1."}
    (log,) = (log for log in study.results.glob("points/*/*/*.log") if ".rank" not in log.name)
    assert log.read_text() == "ValueError: bad shard\n"


@pytest.mark.slow
def test_no_rank_outlives_a_job_that_is_killed(study):
    need_program("mpirun")
    study.configure("""sweeps: {a: {shell: 'trap "" TERM; echo $$ >> pids; sleep 600', params: {ranks: 2}}}""")
    snakemake = study.start("snakemake", "--cores", "1")
    wait_for(lambda: len(study.lines("pids")) == 2)
    job = next(
        parent
        for parent in psutil.Process(int(study.lines("pids")[0])).parents()
        if "warpsweep.runner" in parent.cmdline()
    )
    started = job.children(recursive=True)
    job.kill()
    study.finish(snakemake, exits=1)
    wait_for(lambda: not any(is_alive(process.pid) for process in started))


@pytest.mark.parametrize("moment", ["running", "starting"])
def test_a_rank_that_is_killed_takes_its_own_processes_with_it_and_no_others(tmp_path, moment):
    script = "setsid sleep 600 & echo $! $$ > $WARPSWEEP_RANK.new; mv $WARPSWEEP_RANK.new $WARPSWEEP_RANK; wait"
    early = "kill -KILL $PPID; " * (moment == "starting")
    ranks = Ranks(Hardware(ranks=2), tmp_path / "run", [["sh", "-c", early + script], ["sh", "-c", script]], None)
    killed, other = (subprocess.Popen(ranks.argv, cwd=tmp_path, env=os.environ | {"PMI_RANK": rank}) for rank in "01")

    def of_rank(rank):
        metrics = str(ranks.folder / f"{rank}.metrics")
        return [p for p in psutil.process_iter(["environ"]) if metrics in (p.info["environ"] or {}).values()]

    try:
        wait_for((tmp_path / "1").exists)
        if moment == "running":
            wait_for((tmp_path / "0").exists)
            killed.kill()
        assert killed.wait() == -signal.SIGKILL
        wait_for(lambda: not of_rank(0), patience_s=10)
        assert [is_alive(pid) for pid in (tmp_path / "1").read_text().split()] == [True, True]
    finally:
        other.terminate()
        other.wait()
        for process in of_rank(0):
            process.kill()


def test_ranks_that_crowd_one_node_or_are_not_bound_are_not_verified(tmp_path):
    ranks = Ranks(Hardware(nodes=2, ranks=4, cpus=2), tmp_path / "run", [["true"]] * 4, None)
    for rank, host in enumerate("aaab"):
        facts = {"host": host, "gpus": 0, "cpus": [0, 1, 2], "ended": 0, "exit_code": 0}
        (ranks.folder / f"{rank}.state").write_text(json.dumps(facts) + "\n")
    ranks.gather([tmp_path / "log"] * 4, [None] * 4)
    assert [(found.verdict, found.detail) for found in ranks.evidence()] == [
        ("contradicted", "The launcher put 3 ranks on one node, not 2."),
        ("unverified", "A node's ranks could run on 3 CPUs."),
    ]


@pytest.mark.parametrize(
    ("codes", "said"),
    [((0, -9, None), "Still running: rank 1, 2."), ((-15, None), "No rank had"), ((0, 0), "but not the launcher")],
)
def test_a_rank_that_the_timeout_has_killed_was_still_running(tmp_path, codes, said):
    ranks = Ranks(Hardware(ranks=len(codes)), tmp_path / "run", [["true"]] * len(codes), None)
    for rank, code in enumerate(codes):
        (ranks.folder / f"{rank}.state").write_text("" if code is None else f'{{"exit_code": {code}}}\n')
    ranks.gather([tmp_path / "log"] * len(codes), [None] * len(codes))
    assert said in ranks.unfinished


@pytest.mark.gpu
def test_ranks_share_the_gpu_and_each_is_traced(study):
    need_program("nsys")
    study.configure("""
        sweeps:
          a: {workload: seaice, params: {size: 256, steps: 1, substeps: 6, ranks: 2}, repeats: 1, warmup: 0, profile: nsys}
    """).measure()
    assert [(run["reason"], run["notes"]) for run in study.records("nsys")] == [("", [])]
    for metric in ("nsys.gpu_busy_s", "step_s"):
        assert [float(row["value"]) > 0 for row in study.table("sweeps/a/ranks.tsv", metric=metric)] == [True, True]
    assert "2 ranks shared 1 GPU" in study.report
