"""Every run and event of a study, with the machine that it ran on. It needs no pandas."""

from collections.abc import Iterable, Iterator, Mapping

from warpsweep.analysis.dataset import PointOutcome, SweepOutcome
from warpsweep.export.rows import Cells
from warpsweep.model.machine import Fingerprint
from warpsweep.model.measurement import Measurement
from warpsweep.store.measurements.observations import Observation


def runs_of(sweeps: Iterable[SweepOutcome]) -> Iterator[tuple[PointOutcome, Observation]]:
    return ((point, observation) for sweep in sweeps for point in sweep.points for observation in point.observations)


def axes_of(sweeps: Iterable[SweepOutcome]) -> list[str]:
    return list(dict.fromkeys(axis for sweep in sweeps for axis in sweep.axes))


def run_cells(point: PointOutcome, observation: Observation) -> Cells:
    run = observation.run
    return {
        "sweep": point.sweep.name,
        "point": point.point.id,
        "revision": point.point.revision,
        "point.status": point.status,
        "run": observation.number,
        "run.kind": run.kind,
        "run.name": run.name,
        "run.started": run.started.isoformat(),
        "warmup": run.kind == "warmup",
        "status": run.status,
        "reason": run.reason,
        "job": observation.job,
    }


def series_cells(point: PointOutcome, *, is_shown: bool) -> Cells:
    return {
        "point.series": point.point.series,
        "point.config": point.sweep.config,
        "point.site": point.site,
        "point.shown": is_shown,
    }


def fingerprint_cells(node: Fingerprint | None) -> Cells:
    if node is None:
        return {}
    return {
        "host": node.host,
        "gpu": ",".join(gpu.uuid for gpu in node.gpus),
        "gpu_model": node.gpu_model,
        "driver": node.driver,
        "cpu_model": node.cpu,
        "fingerprint.gpu_memory_bytes": min((gpu.memory_bytes or 0 for gpu in node.gpus), default=0) or None,
        "fingerprint.pci_bus_id": ",".join(gpu.pci_bus_id for gpu in node.gpus if gpu.pci_bus_id),
        "fingerprint.cuda": node.cuda,
        "fingerprint.cpus": node.cpus,
        "fingerprint.kernel": node.kernel,
        "fingerprint.git_commit": node.git_commit,
        "fingerprint.git_dirty": node.git_dirty,
        "fingerprint.python": node.python,
        "fingerprint.warpsweep": node.warpsweep,
    }


def _described(metrics: Mapping[str, Measurement]) -> dict[str, object]:
    names, of_series = {"value", "unit", "better"}, {"samples", "sample_step", "skipped"}
    return {name: own.model_dump(include=names | of_series if own.samples else names) for name, own in metrics.items()}


def run_object(point: PointOutcome, observation: Observation) -> dict[str, object]:
    """For the JSON export."""
    names = ("name", "kind", "status", "reason", "started", "fingerprint", "command", "evidence", "notes", "telemetry")
    stored = observation.run.model_dump(mode="json", include=set(names))
    stored["command"] = observation.run.process.command
    for gpu in (stored.get("telemetry") or {}).get("gpus", []):
        gpu["course"] = gpu.pop("time_series")  # Its name in the first release's export.
    rows = [{"at": point.row_labels[row], "metrics": _described(own)} for row, own in observation.rows.items()]
    return {
        "sweep": point.sweep.name,
        "point": point.point.id,
        "params": point.params,
        "revision": point.point.revision,
        "point_status": point.status,
        "run": observation.number,
        "job": observation.job,
        "metrics": _described(observation.metrics),
        **({"rows": rows} if rows else {}),
        **{name: stored.get(name) for name in names},
    }
