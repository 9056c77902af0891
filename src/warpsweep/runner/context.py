"""What all points of a job share."""

from dataclasses import dataclass
from pathlib import Path

from warpsweep.model.job import JobSpec
from warpsweep.runner.clock import JobClock
from warpsweep.runner.environment.builder import Builder
from warpsweep.runner.process.supervisor import Supervisor
from warpsweep.store.folder import Results


@dataclass(frozen=True)
class JobContext:
    spec: JobSpec
    results: Results
    supervisor: Supervisor
    workshop: Builder
    clock: JobClock
    scratch: Path
