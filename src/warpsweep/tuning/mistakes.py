"""The failures that point to a mistake in the config, and not to a bad setting. They end a search early."""

import re
from collections.abc import Sequence

from warpsweep.model.run import NOT_STARTED_AGAIN, Event, Run
from warpsweep.tuning.search import commonest_reason
from warpsweep.tuning.trials import Stage

_MOST_FAILED = 20
# Each of these costs the service's whole timeout.
_MOST_WAITED_FOR = 3
_NO_METRIC = re.compile(
    r"No (metric|rows)|There is no \S+ result|The (output|log|result) (holds no|has no|gives|cannot be read)"
)
_NO_COMMAND = re.compile(r"exited with code 12[67]\b|could not start: ")
_NEVER_READY = ("The service printed no '", "The service did not pass 'ready'")


def _is_mistake(failure: Run | Event) -> bool:
    if failure.process.exit_code == 0:
        return bool(_NO_METRIC.match(failure.reason))
    return bool(_NO_COMMAND.search(failure.reason)) or failure.reason.startswith(_NEVER_READY)


def why_to_stop(screenings: Sequence[Stage]) -> str:
    """Empty if the search should go on. A program that crashes may well run with another setting."""
    if any(stage.runs for stage in screenings):
        return ""
    # A run shows that the service can get ready.
    was_ready = any(stage.history.runs for stage in screenings)
    mistaken, waited_for = [], []
    for stage in screenings:
        if not (failure := stage.failure) or failure.status != "failed" or not _is_mistake(failure):
            continue
        is_never_ready = failure.reason.startswith(_NEVER_READY)
        if not (is_never_ready and was_ready):
            mistaken.append(stage)
            waited_for += [stage] * (is_never_ready and NOT_STARTED_AGAIN not in failure.reason)
    failed = waited_for if len(waited_for) >= _MOST_WAITED_FOR else mistaken if len(mistaken) >= _MOST_FAILED else []
    if not failed:
        return ""
    return (
        f"The search stopped early, since {len(failed):,} settings failed and none gave a result. "
        f"{commonest_reason(failed)} The likely cause is a mistake in the config, not these settings. "
        "Fix the cause, and run again to go on with the search. If they are expected to fail, "
        "give the sweep an 'infeasible' pattern that matches their output or this reason."
    )
