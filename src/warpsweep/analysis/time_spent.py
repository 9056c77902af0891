"""Where the time of a study's jobs went, by what each run's record says of the time since the run before it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.model.run import SERVICE, Event, Run


@dataclass(frozen=True)
class TimeSpent:
    # An activity of a job. The program's own time goes by the run: timed, warmup, check, profiled or failed.
    part: str
    seconds: float
    gpu_seconds: float


def time_spent(points: Iterable[PointOutcome]) -> list[TimeSpent]:
    """The largest part first. Runs that two sweeps share count once."""
    seconds, gpu_seconds = Counter[str](), Counter[str]()
    for point in {point.point.series: point for point in points}.values():
        nodes = int(point.params.get("nodes", 1))
        started = _what_it_starts(point)
        for attempt in point.history.attempts:
            gpus = nodes * len(attempt.fingerprint.gpus) if attempt.fingerprint else 0
            names = {"program": _of_program(attempt), "service": started}
            spent = {names.get(part, part): s for part, s in attempt.spent_s.items()}
            seconds.update(spent)
            gpu_seconds.update({part: gpus * own_s for part, own_s in spent.items()})
    return [TimeSpent(part, total_s, gpu_seconds[part]) for part, total_s in seconds.most_common()]


def _what_it_starts(point: PointOutcome) -> str:
    """The records have one time for both."""
    if point.params.get("mps", "off") == "off":
        return "service"
    has_service = any(evidence.label == SERVICE for run in point.history.runs for evidence in run.evidence)
    return "service and mps" if has_service else "mps"


def _of_program(attempt: Run | Event) -> str:
    if isinstance(attempt, Event) or attempt.status != "ok":
        return "failed"
    return "profiled" if attempt.is_profiled else attempt.kind if attempt.kind in ("warmup", "check") else "timed"
