import os
import shutil
import signal
import time

import pytest
from support.tools import is_alive, wait_for

pytestmark = pytest.mark.cluster

# Each run counts itself. The third one to start blocks for as long as the file `gate` exists.
GATED = """
    slurm: {{exclusive: true, partition: {partition}{slurm}}}
    ignore: [gate]
    sweeps:
      a:
        shell: |
          echo $$ >> started
          if [ "$(wc -l < started)" = 3 ]; then while [ -e gate ]; do sleep 0.1; done; fi
        params: {{gpus: 0}}
        grid: {{n: [1, 2]}}
        repeats: 3
        warmup: 0
"""


def start_gated(study, partition="cpu", slurm=""):
    study.configure(GATED.format(partition=partition, slurm=slurm))
    study.write("gate", "")
    process = study.start("snakemake", "--profile", "slurm")
    wait_for(lambda: len(study.lines("started")) == 3)
    return process


def assert_complete(study, started):
    assert study.by("n", "runs") == {"1": "3", "2": "3"}
    assert [record["status"] for record in study.records()] == ["ok"] * 6
    assert len(study.lines("started")) == started


@pytest.mark.smoke
def test_a_job_that_runs_out_of_time_goes_on_in_a_new_one(study, slurm):
    study.configure("""
        slurm: {partition: short}
        sweeps:
          a: {shell: "echo >> started; sleep 12", params: {gpus: 0}, repeats: 4, warmup: 0}
    """)
    study.snakemake("--profile", "slurm")
    assert [job["JobState"] for job in slurm.jobs()] == ["COMPLETED", "COMPLETED"]
    assert study.by("sweep", "runs") == {"a": "4"}
    assert len(study.lines("started")) == 4


def test_a_run_longer_than_the_partition_allows_is_a_timeout(study, slurm):
    study.configure("slurm: {partition: short}\nsweeps: {a: {command: sleep 600, params: {gpus: 0}, timeout: 1h}}")
    study.snakemake("--profile", "slurm", exits=1)
    assert study.by("sweep") == {"a": "timeout"}
    assert "that a whole job has" in study.report
    assert len(slurm.jobs()) == 1


def test_scancel_keeps_the_finished_runs_and_is_not_overruled(study, slurm):
    process = start_gated(study)
    slurm.call("scancel", *slurm.running())
    assert "was cancelled" in study.finish(process, exits=1)
    assert study.by("n") == {"1": "pending", "2": "pending"}
    assert "was cancelled" in study.report
    assert len(slurm.jobs()) == 1
    study.snakemake("--profile", "slurm")
    assert_complete(study, started=7)


def test_scancel_ends_a_service_and_is_not_taken_for_its_failure(study, slurm):
    study.configure("""
        slurm: {partition: cpu}
        sweeps:
          a:
            shell: echo $$ >> started; sleep 300
            service: {shell: "setsid sleep 300 & echo $! >> started; echo up", ready: up}
            params: {gpus: 0, clients: 2}
    """)
    process = study.start("snakemake", "--profile", "slurm")
    wait_for(lambda: len(study.lines("started")) == 3)
    slurm.call("scancel", *slurm.running())
    study.finish(process, exits=1)
    assert study.by("sweep") == {"a": "pending"}
    assert study.records("warmup") == []
    wait_for(lambda: not any(map(is_alive, study.lines("started"))))


def test_a_finished_baseline_goes_along_into_the_job_after_a_time_limit(study, slurm):
    config = GATED.format(partition="cpu", slurm="") + "        baseline: {n: 1}\n"
    study.configure(config.replace("[1, 2]", "[1, 3]")).snakemake("--profile", "slurm")
    (study.folder / "started").unlink()
    study.configure(config).write("gate", "")
    process = study.start("snakemake", "--profile", "slurm")
    wait_for(lambda: len(study.lines("started")) == 3)
    slurm.call("scontrol", "update", f"JobId={slurm.running()[0]}", "EndTime=now+2")
    study.finish(process)
    # Not from the summary, which splits the baseline's runs if the machine's load has changed between them.
    timed = study.table("sweeps/a/timings.tsv", metric="wall_s", warmup="false", status="ok")
    assert sorted(row["n"] for row in timed) == ["1"] * 6 + ["2"] * 3
    assert study.by("n", "paired")["2"] == "true"


def test_slurms_own_time_limit(study, slurm):
    process = start_gated(study)
    slurm.call("scontrol", "update", f"JobId={slurm.running()[0]}", "EndTime=now+2")
    assert "reached its time limit. Its work goes on in a new job" in study.finish(process)
    assert_complete(study, started=7)


def test_a_memory_kill_fails_the_hungry_point_alone(study, start_slurm):
    start_slurm(
        settings="JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherFrequency=1\nJobAcctGatherParams=OverMemoryKill"
    )
    study.configure("""
        sweeps:
          a:
            command: "{python} -c 'import time; held = b\\"x\\" * {mb} * 2**20; time.sleep({mb} // 10)'"
            params: {gpus: 0, memory: 200MiB}
            grid: {mb: [1, 600]}
            repeats: 2
            warmup: 0
    """)
    study.snakemake("--profile", "slurm", exits=1)
    assert study.by("mb") == {"1": "ok", "600": "failed"}
    assert "memory" in study.by("mb", "reason")["600"]


@pytest.mark.parametrize("mode", ["CANCEL", "REQUEUE"])
def test_preemption(study, start_slurm, mode):
    slurm = start_slurm(
        settings=f"PreemptType=preempt/partition_prio\nPreemptMode={mode}",
        partitions="PartitionName=low Nodes=n1 PriorityTier=1 Default=YES\nPartitionName=high Nodes=n1 PriorityTier=9",
    )
    process = start_gated(study, "low")
    slurm.call("sbatch", "--partition=high", "--cpus-per-task=16", "--mem=100", "--wrap=sleep 1")
    if mode == "REQUEUE":
        # Slurm holds a requeued job back for two minutes.
        (job,) = wait_for(lambda: slurm.call("squeue", "-h", "-p", "low", "-t", "PD", "-o", "%i").split())
        slurm.call("scontrol", "update", f"JobId={job}", "StartTime=now")
    output = study.finish(process)
    assert ("was preempted" in output) == ("was preempted" in study.report) == (mode == "CANCEL")
    assert_complete(study, started=7)


def test_a_node_that_goes_down(study, slurm):
    process = start_gated(study, slurm=", extra: --no-requeue")
    (job,) = slurm.jobs()
    slurm.call("scontrol", "update", f"NodeName={job['NodeList']}", "State=DOWN", "Reason=fault")
    assert "lost its node" in study.finish(process)
    assert_complete(study, started=7)
    assert {row["host"] for row in study.table("sweeps/a/timings.tsv")} == {"n1", "n2"}


def test_the_controller_is_away_for_a_minute(study, slurm):
    process = start_gated(study)
    slurm.stop_daemon("slurmctld")
    time.sleep(60)
    slurm.start_controller()
    (study.folder / "gate").unlink()
    study.finish(process)
    assert_complete(study, started=6)


def test_a_job_that_squeue_has_forgotten(study, start_slurm):
    slurm = start_slurm(settings="MinJobAge=2")
    process = start_gated(study)
    # The whole group: a status query that is under way would see the job before Slurm forgets it.
    os.killpg(process.pid, signal.SIGSTOP)
    slurm.call("scancel", *slurm.running())
    wait_for(lambda: not slurm.jobs(), patience_s=180)
    os.killpg(process.pid, signal.SIGCONT)
    assert "no longer known to Slurm" in study.finish(process)
    assert_complete(study, started=7)


def put_before_sbatch(study, script):
    wrapper = study.write("site/sbatch", f'#!/bin/bash\n{script}\nexec {shutil.which("sbatch")} "$@"\n')
    wrapper.chmod(0o755)
    study.environment["PATH"] = f"{wrapper.parent}{os.pathsep}{study.environment['PATH']}"


def test_a_limit_on_submitted_jobs(study, slurm):
    # Slurm enforces this limit only with an accounting database, so a stand-in gives its refusal.
    put_before_sbatch(
        study,
        '[ -n "$(squeue -h)" ] && echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" | tee -a refusals >&2 && exit 1',
    )
    study.configure(
        "defaults: {repeats: 1, warmup: 0, points_per_job: 1}\n"
        "sweeps: {a: {command: sleep 2, grid: {n: [1, 2, 3, 4]}, params: {gpus: 0}}}"
    )
    study.snakemake("--profile", "slurm")
    assert study.lines("refusals")
    assert len(slurm.jobs()) == len(study.records()) == 4


def test_jobs_without_a_gpu_are_submitted_first(study, slurm):
    # The plugin submits from two threads, so a GPU job waits here for a CPU job that the other thread still has.
    put_before_sbatch(
        study,
        """case "$*" in
          *--parsable*--gres*)
            timeout 10 sh -c 'until [ "$(grep -c cpu order)" = 3 ]; do sleep 0.1; done'
            echo gpu >> order ;;
          *--parsable*) echo cpu >> order ;;
        esac""",
    )
    study.configure(
        "slurm: {partition: gpu}\ndefaults: {repeats: 1, warmup: 0}\n"
        "sweeps: {a: {command: 'true', grid: {memory: [1GiB, 2GiB, 3GiB], gpus: [1, 0]}}}"
    )
    study.snakemake("--profile", "slurm")
    assert study.lines("order") == ["cpu"] * 3 + ["gpu"] * 3


def test_a_refused_submission_leaves_the_other_jobs_alone(study, slurm):
    put_before_sbatch(
        study, '[[ "$*" == *--parsable*--cpus-per-task=2* ]] && echo "sbatch: error: over budget" >&2 && exit 1'
    )
    study.configure("sweeps: {a: {command: 'true', params: {gpus: 0}, grid: {cpus: [1, 2]}, repeats: 1}}")
    study.snakemake("--profile", "slurm", exits=1)
    assert study.by("cpus") == {"1": "ok", "2": "pending"}
    assert "over budget" in study.by("cpus", "reason")["2"]


def test_a_job_that_can_never_start_is_not_waited_for(study, slurm):
    study.configure("slurm: {partition: short, extra: --time=10}\nsweeps: {a: {command: 'true', params: {gpus: 0}}}")
    assert "PartitionTimeLimit" in study.snakemake("--profile", "slurm", exits=1)
    assert not slurm.call("squeue", "-h")


def test_resubmission_is_bounded(study, slurm):
    study.configure("sweeps: {a: {shell: 'kill -KILL $PPID', params: {gpus: 0}}}")
    study.snakemake("--profile", "slurm", exits=1)
    assert len(slurm.jobs()) == 3
    assert "3 jobs in a row finished no run" in study.report


@pytest.mark.smoke
def test_ctrl_c_cancels_the_jobs_and_writes_the_report(study, slurm):
    process = start_gated(study)
    os.killpg(process.pid, signal.SIGINT)
    study.finish(process, exits=130)
    assert [job["JobState"] for job in slurm.jobs()] == ["CANCELLED"]
    assert not any(map(is_alive, study.lines("started")))
    assert study.by("n", "runs") == {"1": "1", "2": "1"}


def test_after_sigkill_the_same_command_waits_for_the_job_that_still_runs(study, slurm):
    process = start_gated(study)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    again = study.start("snakemake", "--profile", "slurm")
    wait_for(lambda: len(list(study.results.glob("jobs/*/slurm_id"))) == 2)
    (study.folder / "gate").unlink()
    assert "which an earlier run left at work" in study.finish(again)
    assert len(slurm.jobs()) == 1
    assert_complete(study, started=6)


def test_edits_while_jobs_are_queued_never_change_what_a_label_means(study, slurm):
    study.configure("""
        slurm: {extra: --hold}
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          edited: {command: sh script.sh, params: {gpus: 0}}
          untouched: {command: "echo v={v}", params: {gpus: 0, v: 1}, metrics: {seen: 'v=(\\d+)'}}
    """)
    study.write("script.sh", "echo old >> ran")
    process = study.start("snakemake", "--profile", "slurm", "--configfile", "config/config.yaml")
    (job,) = wait_for(slurm.jobs)
    study.write("script.sh", "echo newer >> ran")
    study.configure("this is: [no config")
    slurm.call("scontrol", "release", job["JobId"])
    study.finish(process, exits=1)
    assert study.by("sweep") == {"edited": "pending", "untouched": "ok"}
    assert "script.sh has changed" in study.report
    assert study.lines("ran") == []
    assert study.table(metric="seen")[0]["median"] == "1.0"


def test_a_file_system_that_shows_files_late(study, slurm):
    # The stand-in hides what the job wrote as the job ends. The result shows after 20 s, and the runs after 30.
    study.write(
        "hide.sh",
        """
        "$@"
        mkdir hidden && mv results/points/*-1-????.jsonl hidden && mv results/jobs/*/result.json result
    """,
    )
    put_before_sbatch(study, 'script=${@: -1}; [ ! -f "$script" ] || sed -i "s/^exec /exec sh hide.sh /" "$script"')
    study.configure("sweeps: {a: {shell: echo >> started, params: {gpus: 0}, repeats: 3, warmup: 0}}")
    process = study.start("snakemake", "--profile", "slurm")
    wait_for((study.folder / "result").exists)
    time.sleep(20)
    (study.folder / "result").rename(next(study.results.glob("jobs/*-1")) / "result.json")
    time.sleep(10)
    for run in (study.folder / "hidden").iterdir():
        run.rename(study.results / "points" / run.name)
    study.finish(process)
    assert study.by("sweep", "runs") == {"a": "3"}
    assert (len(slurm.jobs()), len(study.lines("started"))) == (1, 3)


def test_set_up_and_warm_ups_never_use_up_every_job(study, slurm):
    study.configure("""
        slurm: {partition: short}
        sweeps: {a: {setup: sleep 16, command: sleep 15, params: {gpus: 0}, repeats: 1}}
    """)
    study.snakemake("--profile", "slurm")
    assert (len(study.records("warmup")), len(slurm.jobs())) == (1, 2)
    assert "no time for a warm-up" in study.report
