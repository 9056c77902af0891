"""How much of a job's time is left, and what the rest was spent on."""

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from warpsweep.execution.slurm.commands import SlurmError, call, parse_duration
from warpsweep.model.job import JOB_MARGIN_S, Request
from warpsweep.model.run import Activity


class OutOfTimeError(Exception):
    """The rest of the work goes on in a new job."""


class JobClock:
    def __init__(self, total_s: float) -> None:
        self.total_s = total_s
        self._ends_at = time.monotonic() + total_s
        # Until the first run has ended. What does not fit into a fresh job would not fit into the next one either.
        self.is_fresh = True
        self._activity: Activity = "harness"
        self._since = time.monotonic()
        self._spent_s: dict[Activity, float] = {}

    @property
    def left_s(self) -> float:
        return self._ends_at - time.monotonic()

    @contextmanager
    def spending(self, activity: Activity) -> Iterator[None]:
        """Where these are nested, the time counts for the innermost."""
        outer = self._activity
        self._switch_to(activity)
        try:
            yield
        finally:
            self._switch_to(outer)

    def take_spent_s(self) -> dict[Activity, float]:
        """Since the last call, in whole milliseconds."""
        self._switch_to(self._activity)
        spent_s, self._spent_s = self._spent_s, {}
        return {activity: rounded for activity, seconds in spent_s.items() if (rounded := round(seconds, 3))}

    def _switch_to(self, activity: Activity) -> None:
        now = time.monotonic()
        self._spent_s[self._activity] = self._spent_s.get(self._activity, 0) + now - self._since
        self._activity, self._since = activity, now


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
