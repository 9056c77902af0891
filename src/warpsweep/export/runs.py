"""Every run of a study, with the machine that it ran on. It needs no pandas."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from warpsweep.analysis.outcome import PointOutcome, SweepOutcome
from warpsweep.model.machine import Fingerprint
from warpsweep.model.measurement import Measurement
from warpsweep.model.run import Run

# With their kinds of value. A name that the tables do not reserve has a dot, so that no axis can take it.
RUN_COLUMNS = {
    "revision": str,
    "point.status": str,
    "run": int,
    "run.kind": str,
    "run.name": str,
    "run.started": str,
    "warmup": bool,
    "status": str,
    "reason": str,
    "job": str,
}
FINGERPRINT_COLUMNS = {
    "host": str,
    "gpu": str,
    "gpu_model": str,
    "driver": str,
    "cpu_model": str,
    "fingerprint.gpu_memory_bytes": int,
    "fingerprint.pci_bus_id": str,
    "fingerprint.cuda": str,
    "fingerprint.cpus": int,
    "fingerprint.kernel": str,
    "fingerprint.git_commit": str,
    "fingerprint.git_dirty": bool,
    "fingerprint.python": str,
    "fingerprint.warpsweep": str,
}


@dataclass(frozen=True)
class ListedRun:
    point: PointOutcome
    run: Run
    # As in timings.tsv, which counts warm-ups and timed runs alone.
    number: int | None

    @property
    def metrics(self) -> dict[str, Measurement]:
        return self.point.metrics_of(self.run) if self.run.status == "ok" and self.run.metrics else {}

    @property
    def job(self) -> str:
        return (self.run.fingerprint and self.run.fingerprint.slurm_job) or self.run.job

    def cells(self) -> tuple[object, ...]:
        """In the order of RUN_COLUMNS."""
        run = self.run
        return (
            *(self.point.point.revision, self.point.status, self.number, run.kind, run.name, run.started.isoformat()),
            *(run.kind == "warmup", run.status, run.reason or None, self.job),
        )


def runs_of(sweeps: Iterable[SweepOutcome]) -> Iterator[ListedRun]:
    for point in (point for sweep in sweeps for point in sweep.points):
        count = 0
        for run in point.history.runs:
            is_counted = run.kind in ("warmup", "timed")
            count += is_counted
            yield ListedRun(point, run, count if is_counted else None)


def fingerprint_cells(node: Fingerprint | None) -> tuple[object, ...]:
    """In the order of FINGERPRINT_COLUMNS."""
    if node is None:
        return (None,) * len(FINGERPRINT_COLUMNS)
    uuids = ",".join(gpu.uuid for gpu in node.gpus)
    buses = ",".join(gpu.pci_bus_id for gpu in node.gpus if gpu.pci_bus_id)
    memory_bytes = min((gpu.memory_bytes or 0 for gpu in node.gpus), default=0)
    return (
        *(node.host, uuids or None, node.gpu_model or None, node.driver, node.cpu),
        *(memory_bytes or None, buses or None, node.cuda),
        *(node.cpus, node.kernel, node.git_commit, node.git_dirty, node.python, node.warpsweep),
    )


def axes_of(sweeps: Iterable[SweepOutcome]) -> list[str]:
    return list(dict.fromkeys(axis for one in sweeps for axis in one.sweep.axes))
