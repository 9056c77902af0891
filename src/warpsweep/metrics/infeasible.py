"""Tells a setting that cannot run, by the config's `infeasible`, from a run that has failed."""

from pathlib import Path

from warpsweep.metrics import patterns
from warpsweep.model.run import Attempt
from warpsweep.text import readable


def note_if_infeasible(attempt: Attempt, log: Path) -> None:
    if attempt.status == "failed" and attempt.conditions.infeasible:
        judge_failure(attempt, log.read_bytes() if log.exists() else b"")


def judge_failure(attempt: Attempt, log: bytes) -> None:
    """The reason is searched too, since a program that is killed for its memory prints nothing."""
    output = readable(log)
    # It may come from another rank, or from the part of a long output that the log lacks.
    output += f"\n{attempt.cause.line}" if attempt.cause else ""
    for pattern in attempt.conditions.infeasible:
        try:
            is_found = patterns.search(pattern, output) or patterns.search(pattern, attempt.reason)
        except ValueError as error:
            attempt.reason += f" Its output cannot be checked for 'infeasible': {error}."
            continue
        if is_found:
            attempt.status, attempt.reason = "infeasible", f"{attempt.reason} '{pattern}' marks it as infeasible."
            return
