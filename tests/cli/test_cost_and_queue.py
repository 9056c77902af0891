import json
import os
from contextlib import chdir
from pathlib import Path

import pytest
from support.records import plant, run_of
from support.tools import wait_for

from warpsweep.cli.plan import print_plan
from warpsweep.cli.status import print_status
from warpsweep.execution.slurm.cluster import parse_cluster
from warpsweep.model.job import JobSpec, Progress
from warpsweep.planning import planner
from warpsweep.planning.placement import sites
from warpsweep.store.files import save
from warpsweep.store.folder import Results

HALF_TIMED = "sweeps: {a: {command: 'x {n}', grid: {n: [1, 2]}, repeats: 5, warmup: 0, points_per_job: 1}}"


@pytest.fixture
def cluster(monkeypatch):
    """Two nodes of four GPUs, as the planner sees them. No Slurm command runs."""
    node = "NodeName=g{} CPUTot=64 Gres=gpu:h100:4 RealMemory=500000 State=IDLE Partitions=gpu\n"
    partition = "PartitionName=gpu AllowAccounts=ALL AllowQos=ALL Default=YES MaxTime=1-00:00:00 State=UP\n"
    monkeypatch.setattr(sites, "read_cluster", lambda: parse_cluster("c", partition, node.format(1) + node.format(2)))
    monkeypatch.setattr("warpsweep.execution.slurm.submit.why_refused", lambda *_: None)
    monkeypatch.setattr(planner, "queue", list)


def time_once(study, seconds, which=lambda _: True):
    plan, results = study.plan(under_slurm=True), Results(study.results)
    for series, record in ((series, record) for series, record in plan.records.items() if which(record.params)):
        results.open_series(series, record)
        results.add_record(series, run_of(1, metrics={"wall_s": seconds}, fingerprint=None))
    results.save_study(plan.study)


@pytest.fixture
def planned(study, capsys):
    def planned(*, as_json=False, under_slurm=True):
        with chdir(study.folder):
            print_plan(Path("config/config.yaml"), study.results, under_slurm, [], as_json=as_json)
        out = capsys.readouterr().out
        return json.loads(out) if as_json else out

    return planned


@pytest.mark.parametrize(
    ("params", "held"), [("{gpus: 2}", 2), ("{gpus: 2, nodes: 2}", 4), ("{gpu_index: 1}", 4), ("{gpus: 0}", 0)]
)
def test_gpu_hours_count_every_gpu_that_a_job_holds(study, cluster, planned, params, held):
    study.configure(f"sweeps: {{a: {{command: x, params: {params}, repeats: 4, warmup: 0}}}}")
    assert (planned(as_json=True)["gpu_hours_expected"], planned(as_json=True)["gpu_hours_at_most"]) == (None, held)
    assert "only the time limit to go by" in planned()
    time_once(study, 600)
    assert planned(as_json=True)["gpu_hours_expected"] == pytest.approx(held / 2, rel=1e-3)
    assert "only the time limit" not in planned()


def test_plan_says_which_part_it_can_estimate(study, cluster, planned):
    time_once(study.configure(HALF_TIMED), 450, lambda params: params["n"] == 1)
    assert "1 of the 2 points take about 30 min of measuring, and 0.50 GPU-hours." in planned()
    assert "No earlier run has timed 1 point, so there is only the time limit to go by." in planned()
    assert [job["expected_s"] for job in planned(as_json=True)["jobs"]] == [pytest.approx(1800, abs=1), None]
    assert "No earlier run has timed 1 point, so there is no estimate." in planned(under_slurm=False)


def test_status_shows_this_folders_jobs_in_the_queue(study, cluster, monkeypatch, capsys):
    time_once(study.configure(HALF_TIMED), 450, lambda params: params["n"] == 1)
    folders = []
    for number, batch in enumerate(study.plan(under_slurm=True).batches, start=1):
        folders.append(folder := Results(study.results).job(f"now-{number}"))
        folder.path.mkdir(parents=True)
        spec = {"id": folder.path.name, "invocation": "now", "study_dir": "", "snakemake_pid": 1}
        save(folder.spec, JobSpec(**spec, tasks=[batch.members[0].task], request=batch.request))
        folder.slurm_id.write_text(f"4{number}")
    save(folders[0].progress, Progress(label="a n=1"))
    monkeypatch.setenv("PATH", str(study.folder / "bin"))

    def status(squeue):
        study.write("bin/squeue", f"#!/bin/sh\n{squeue}\n").chmod(0o755)
        print_status(study.results)
        # After the table of sweeps, and the findings.
        queue = capsys.readouterr().out.split("\n\n", 2)[2:]
        return [" ".join(line.split()) for line in "".join(queue).splitlines()]

    rows = (
        f"42|PENDING|Resources||1:00:00|{folders[1].script}",
        f"41|RUNNING|None|g1|52:10|{folders[0].script}",
        "7|RUNNING|None|g2|1:00|/home/me/other.sh",
    )
    assert status("; ".join(f"echo '{row}'" for row in rows)) == [
        "job state nodes runs left time left limit left now",
        "41 running g1 4 about 30 min 52 min a n=1",
        "42 pending (Resources) 5 unknown 60 min",
        "",
        "Time left: over 30 min for the longest job, and the wait in the queue. No run has timed 1 point yet.",
    ]
    assert status("") == ["No job is running or waiting. Run the workflow again to go on."]
    assert status("echo no controller >&2; exit 1") == ["The queue cannot be shown. squeue says: no controller"]


def test_status_of_a_finished_study_has_no_queue(study, capsys):
    plant(study, HALF_TIMED, lambda _: [{"metrics": {"wall_s": 1}} for _ in range(5)])
    print_status(study.results)
    assert capsys.readouterr().out.splitlines()[1:] == ["a      10 of 10  2 ok"]


BLOCKING = """
    sweeps:
      a: {shell: 'echo >> started; [ $(wc -l < started) = 1 ] || sleep 300', params: {gpus: 0}, repeats: 4, warmup: 0}
"""


@pytest.mark.slow
def test_status_during_a_local_run_and_after_it_was_killed(study):
    process = study.configure(BLOCKING).start("snakemake", "--cores", "1")
    wait_for(lambda: len(study.lines("started")) == 2)
    shown = study.warpsweep("status")
    assert "1 running 3 about" in " ".join(shown.split())
    assert "Time left: about" in shown
    assert "\x1b" not in shown
    os.killpg(process.pid, 9)
    process.wait()
    assert "No job is running" in study.warpsweep("status")


@pytest.mark.cluster
def test_status_reads_a_real_queue(study, slurm):
    study.configure(BLOCKING).start("snakemake", "--profile", "slurm")
    wait_for(lambda: len(study.lines("started")) == 2 and list(study.results.glob("jobs/*/slurm_id")))
    shown = " ".join(study.warpsweep("status").split())
    assert f"limit left now {slurm.running()[0]} running {slurm.jobs()[0]['NodeList']} 3 about" in shown
