"""The one way in which a run ends early."""

from collections.abc import Iterable
from pathlib import Path

from warpsweep.metrics.json_lines import Reported
from warpsweep.model.run import Evidence, Status

PAUSED = "The job was suspended during each try of a run, so none could be timed."


class EndedError(Exception):
    """`log` is that of the step that has failed, where that is not the program. It becomes the run's."""

    def __init__(self, status: Status, reason: str, log: Path | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.log = log


class RepeatError(EndedError):
    """The run says nothing about the program, and is tried again."""

    def __init__(self, reason: str) -> None:
        super().__init__("pending", reason)


def failed(reason: str, log: Path | None = None) -> EndedError:
    return EndedError("failed", reason, log)


def refuse_contradictions(evidence: Iterable[Evidence]) -> None:
    for checked in evidence:
        if checked.verdict == "contradicted":
            raise EndedError("invalid", checked.detail)


def raise_reported_status(reported: Reported, log: Path | None) -> None:
    if reported.status:
        raise EndedError(reported.status.status, reported.status.reason, log)
