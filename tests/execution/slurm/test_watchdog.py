import os
import time

import pytest

from warpsweep.execution.slurm.watchdog import statuses
from warpsweep.hardware.selection import Hardware
from warpsweep.model.job import JobResult, Request
from warpsweep.planning.jobs import job_specs
from warpsweep.store.files import load
from warpsweep.store.folder import Results


@pytest.mark.parametrize(
    ("reason", "age_s", "is_cancelled"),
    [
        ("PartitionConfig", 0, False),
        ("PartitionConfig", 600, True),
        ("PartitionTimeLimit", 0, True),
        ("PartitionDown", 600, False),
        ("Priority", 600, False),
        ("Job's QOS not permitted to use this partition (gpu allows high not normal)", 0, True),
        ("Job's_account_not_permitted_to_use_this_partition", 0, True),
    ],
)
def test_a_job_is_cancelled_only_for_a_reason_that_lasts(tmp_path, monkeypatch, reason, age_s, is_cancelled):
    results = Results(tmp_path / "results")
    folder = results.job("run-1")
    folder.path.mkdir(parents=True)
    folder.slurm_id.write_text("7")
    os.utime(folder.slurm_id, (time.time() - age_s,) * 2)
    for command, line in {
        "squeue": f'echo "7|PENDING|{reason}|lab|normal|gpu|{folder.script}"',
        "scancel": 'touch "$0.$1"',
    }.items():
        (tmp_path / command).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / command).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert statuses(results, "run") == f"7|{'COMPLETED' if is_cancelled else 'RUNNING'}\n"
    assert (tmp_path / "scancel.7").exists() == is_cancelled
    assert not is_cancelled or reason in load(folder.result, JobResult).slurm_state
    assert folder.why_waiting() == reason


def waiting_jobs(study, monkeypatch, reasons, settings=""):
    """Jobs for the drained node n1, one for each reason. Stand-ins for Slurm's commands note their calls."""
    study.configure("sweeps: {a: {command: 'true'}}")
    (spec,) = job_specs(study.plan(), "run", is_forced=False)
    spec.tasks[0].hardware = Hardware(node="n1")
    spec.request = Request(partition="gpu", gres="gpu:1", cpus=1, memory_mib=None, time_s=60)
    results, rows = Results(study.results), []
    for number, reason in enumerate(reasons):
        folder = results.job(f"run-{number}")
        folder.write_spec(spec)
        folder.slurm_id.write_text(str(number))
        rows.append(f"{number}|PENDING|{reason}|lab|normal|gpu|{folder.script}")
    answers = {
        "squeue": "\n".join(rows),
        "scontrol": f"{settings}\nPartitionName=gpu\nNodeName=n1 State=IDLE+DRAIN Partitions=gpu",
        "scancel": "",
        "sacctmgr": "",
    }
    for command, answer in answers.items():
        study.write(f"bin/{command}.txt", answer)
        study.write(f"bin/{command}", f'#!/bin/sh\necho {command} >> "{study.folder}/calls"; cat "$0.txt"').chmod(0o755)
    monkeypatch.setenv("PATH", str(study.folder / "bin"), prepend=":")
    return results


@pytest.mark.parametrize(("storage", "state"), [("(null)", "RUNNING"), ("accounting_storage/slurmdbd", "COMPLETED")])
def test_an_invalid_account_counts_only_where_there_are_accounts(study, monkeypatch, storage, state):
    results = waiting_jobs(study, monkeypatch, ["InvalidAccount"], f"AccountingStorageType = {storage}")
    assert statuses(results, "run") == f"0|{state}\n"


@pytest.mark.parametrize(("reason", "calls"), [("Priority", 1), ("ReqNodeNotAvail", 5), ("QOSGrpGRES", 5)])
@pytest.mark.parametrize("jobs", [1, 50])
def test_a_poll_costs_the_same_for_any_number_of_jobs(study, monkeypatch, reason, calls, jobs):
    results = waiting_jobs(study, monkeypatch, [reason] * jobs, "AccountingStorageType = accounting_storage/slurmdbd")
    assert statuses(results, "run").count("COMPLETED" if reason == "ReqNodeNotAvail" else "RUNNING") == jobs
    assert len(study.lines("calls")) == calls
