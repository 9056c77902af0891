"""Holds a point's files in their `cache` state for one run, on every node of its job.

As a program, for one node: STATE ENTRY...
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from warpsweep.errors import describe_os_error
from warpsweep.hardware.selection import UnavailableError
from warpsweep.model.run import Evidence
from warpsweep.runner.clock import JobClock, OutOfTimeError
from warpsweep.runner.errors import EndedError, failed
from warpsweep.runner.observers.page_cache import control
from warpsweep.runner.observers.page_cache.lock import locked_files

PATIENCE_S = 900
_WORST_FIRST = ("contradicted", "unverified", "verified")


@contextmanager
def lock_on_files(files: Sequence[str], clock: JobClock) -> Iterator[bool]:
    """Yields whether this job has the lock. The other job may be suspended, so the wait has an end."""
    began: list[float] = []

    def while_waiting() -> None:
        if not began:
            print("Waiting for another job on this node, which measures with the same files.", file=sys.stderr)
            began.append(time.monotonic())
        # What no longer fits into this job may well fit into the next.
        clock.is_fresh = False
        if clock.left_s <= 0:
            raise OutOfTimeError
        if time.monotonic() > began[0] + PATIENCE_S:
            raise TimeoutError

    with ExitStack() as stack:
        has_lock = True
        # A warpsweep that is itself being measured must not wait for the one that measures it.
        if "WARPSWEEP_RUN_DIR" not in os.environ:
            with _explained("looked at"):
                try:
                    stack.enter_context(locked_files(files, while_waiting))
                except TimeoutError:
                    has_lock = False
        yield has_lock


@contextmanager
def _explained(state: str) -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        raise EndedError("skipped", str(error)) from None
    except OSError as error:
        raise failed(f"The files cannot be {state}: {describe_os_error(error)}.") from None


def on_this_node(state: control.State, files: Sequence[str]) -> Evidence:
    with _explained(f"made {state}"):
        return control.prepare(state, files)


def on_all_nodes(state: control.State, files: Sequence[str], nodes: int, ask: Callable[[list[str]], str]) -> Evidence:
    """`ask` runs a command once on each node, and returns all that those have printed."""
    output = ask([sys.executable, "-P", "-m", "warpsweep.runner.observers.page_cache.all_nodes", state, *files])
    answers = [json.loads(line) for line in output.split("\n") if line.startswith('{"node"')]
    if len(answers) != nodes:
        raise failed(f"Only {len(answers)} of {nodes} nodes have said whether the files are {state}.")
    for answer in (answer for answer in answers if "status" in answer):
        raise EndedError(answer["status"], f"On {answer['node']}: {answer['reason']}")
    worst = min(answers, key=lambda answer: _WORST_FIRST.index(answer["verdict"]))
    evidence = Evidence.model_validate(worst)
    where = f"each of {nodes} nodes" if evidence.verdict == "verified" else worst["node"]
    evidence.detail = f"On {where}: {evidence.detail}"
    evidence.data["nodes"] = ",".join(sorted(answer["node"] for answer in answers))
    return evidence


if __name__ == "__main__":
    try:
        said = on_this_node("cold" if sys.argv[1] == "cold" else "warm", sys.argv[2:]).model_dump()
    except EndedError as ended:
        said = {"status": ended.status, "reason": str(ended)}
    print(json.dumps({"node": os.environ["SLURMD_NODENAME"], **said}))
