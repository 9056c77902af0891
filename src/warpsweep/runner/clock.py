"""How much of a job's time is left."""

import math
import os
import sys
import time

from warpsweep.execution.slurm.commands import SlurmError, call, parse_duration
from warpsweep.model.job import JOB_MARGIN_S, Request


class OutOfTimeError(Exception):
    """The rest of the work goes on in a new job."""


class JobClock:
    def __init__(self, total_s: float) -> None:
        self.total_s = total_s
        self._ends_at = time.monotonic() + total_s
        # Until the first run has ended. What does not fit into a fresh job would not fit into the next one either.
        self.is_fresh = True

    @property
    def left_s(self) -> float:
        return self._ends_at - time.monotonic()


def start_clock(request: Request | None) -> JobClock:
    if request is None:
        return JobClock(math.inf)
    try:
        # The site, or `extra`, may have given the job another limit than the one asked for.
        left_s = parse_duration(call("squeue", "--noheader", f"--jobs={os.environ['SLURM_JOB_ID']}", "--format=%L"))
    except SlurmError as error:
        print(f"Going by the time that was asked for. {error}", file=sys.stderr)
        left_s = None
    return JobClock((request.time_s if left_s is None else left_s) - JOB_MARGIN_S)
