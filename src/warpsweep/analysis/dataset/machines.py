"""What runs ran on, by the names that a reader sees."""

from collections.abc import Iterable

from warpsweep.model.run import Run

_FINGERPRINT = {
    "gpu_model": "GPU",
    "driver": "driver",
    "cuda": "CUDA",
    "cpu": "CPU",
    "cpus": "CPUs",
    "kernel": "kernel",
    "host": "host",
    "python": "Python",
    "warpsweep": "warpsweep",
    "git_commit": "commit",
    "git_dirty": "uncommitted changes",
}


def machine_values(runs: Iterable[Run]) -> dict[str, set[str]]:
    nodes = [run.fingerprint for run in runs if run.fingerprint]
    return {
        name: {str(value) for node in nodes if (value := getattr(node, field)) not in (None, "")}
        for field, name in _FINGERPRINT.items()
    }
