"""Processes that share a GPU. They wait for each other, which neither a speed-up nor a trace shows."""

from warpsweep.analysis.outcome import PointOutcome
from warpsweep.units import numeric, plural


def gpus_of(point: PointOutcome) -> int:
    """Over all its nodes. Without `gpus`, a command gets what is there, and only a trace shows that it used them."""
    params = point.point.params
    found = next((len(run.fingerprint.gpus) for run in point.traces if run.fingerprint and run.profile.kernels), 0)
    return int((numeric(params.get("gpus", found)) or 0) * (numeric(params.get("nodes", 1)) or 1))


def sharing(point: PointOutcome) -> str:
    """`4 ranks shared 1 GPU`, or nothing."""
    gpus = gpus_of(point)
    ranks, clients = (int(numeric(point.point.params.get(axis, 1)) or 1) for axis in ("ranks", "clients"))
    if 0 < gpus < ranks:
        return f"{ranks:,} ranks shared {plural(gpus, 'GPU')}"
    return f"{clients:,} clients shared {plural(gpus, 'GPU')}" if gpus and clients > 1 else ""
