"""Starts a workload that wraps a site's program, as a job would."""

import json
import os
import subprocess
import sys
import textwrap

from support.tools import need_program
from warpsweep.metrics.json_lines import read_reported

_AS_A_RANK = (
    "export WARPSWEEP_RANK=$OMPI_COMM_WORLD_RANK WARPSWEEP_RANKS=$OMPI_COMM_WORLD_SIZE; "
    'WARPSWEEP_METRICS=$WARPSWEEP_METRICS.$WARPSWEEP_RANK exec "$@"'
)


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.run_dir = folder / "a run"
        self.run_dir.mkdir()
        self.log = ""

    def program(self, name, script):
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{textwrap.dedent(script)}\n")
        path.chmod(0o755)
        return f"./{name}"

    def run(self, workload, params, *, gpus=0, ranks=None, **variables):
        """What rank 0 reported."""
        reported = self.folder / "metrics.0"
        words = [sys.executable, "-P", "-m", f"warpsweep.workloads.{workload}", f"--gpus={gpus}", json.dumps(params)]
        own = {"WARPSWEEP_RUN_DIR": str(self.run_dir), "WARPSWEEP_METRICS": str(reported), "OMP_NUM_THREADS": "1"}
        if ranks:
            launcher = [need_program("mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]
            words = [*launcher, "sh", "-c", _AS_A_RANK, "rank", *words]
            own["WARPSWEEP_METRICS"] = str(self.folder / "metrics")
        reported.unlink(missing_ok=True)
        done = subprocess.run(
            words, cwd=self.folder, env=os.environ | own | variables, capture_output=True, text=True, timeout=300
        )
        self.log = done.stdout + done.stderr
        found = read_reported(reported)
        assert "Traceback" not in self.log and not found.problem, self.log  # noqa: PT018
        assert bool(done.returncode) == bool(found.status and found.status.status == "failed"), self.log
        return found


def verdicts(reported):
    return {evidence.label: evidence.verdict for evidence in reported.evidence}


def ending(reported):
    assert not reported.metrics
    return reported.status.status, reported.status.reason
