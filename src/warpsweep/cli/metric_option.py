"""Checks the names that --metric gives."""

from collections.abc import Sequence
from pathlib import Path

from warpsweep.errors import InputError, suggest
from warpsweep.model.forks import without_fork_prefix


def refuse_unknown_metrics(root: Path, asked: Sequence[str], measured: set[str]) -> None:
    known = measured | set(map(without_fork_prefix, measured))
    if known and (absent := [metric for metric in asked if metric not in known]):
        raise InputError(f"{root} has no metric '{absent[0]}'. {suggest(absent[0], known)}")
