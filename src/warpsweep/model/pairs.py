"""Runs of two points that shared a round, and so the GPU and its drift."""

from collections.abc import Iterable

from warpsweep.model.run import Run

Round = tuple[str, int]


def round_of(run: Run) -> Round | None:
    """A job numbers its confirming rounds and its timed rounds alike, and they are not the same rounds."""
    return None if run.round is None else (run.job, -run.round if run.kind == "confirm" else run.round)


def in_same_rounds(
    values: Iterable[tuple[Round | None, float]], references: Iterable[tuple[Round | None, float]]
) -> tuple[list[float], list[float]]:
    own, others = ({key: value for key, value in side if key} for side in (values, references))
    shared = [key for key in own if key in others]
    return [own[key] for key in shared], [others[key] for key in shared]
