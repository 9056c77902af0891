import os
import time

import pytest

from warpsweep.execution.slurm.watchdog import statuses
from warpsweep.model.job import JobResult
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
    ],
)
def test_a_job_is_cancelled_only_for_a_reason_that_lasts(tmp_path, monkeypatch, reason, age_s, is_cancelled):
    results = Results(tmp_path / "results")
    folder = results.job("run-1")
    folder.path.mkdir(parents=True)
    folder.slurm_id.write_text("7")
    os.utime(folder.slurm_id, (time.time() - age_s,) * 2)
    for command, line in {"squeue": f"echo '7|PENDING|{reason}|{folder.script}'", "scancel": 'touch "$0.$1"'}.items():
        (tmp_path / command).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / command).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert statuses(results, "run") == f"7|{'COMPLETED' if is_cancelled else 'RUNNING'}\n"
    assert (tmp_path / "scancel.7").exists() == is_cancelled
    assert not is_cancelled or reason in load(folder.result, JobResult).slurm_state
