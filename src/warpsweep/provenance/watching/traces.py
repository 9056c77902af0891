"""Turns a listener's trace into an observation."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from warpsweep.model.run import Imports
from warpsweep.provenance import files
from warpsweep.provenance.observation import Command, Observation
from warpsweep.provenance.watching.listener import BUILD_TOOLS, Trace

# These have a daemon start the program, where the listener does not reach.
_HAND_OVER = ("srun", "ssh", "docker", "nerdctl", "systemd-run", "sccache", "bazel")
# The share of a timeout that the listener may take before it is blamed.
_NOTICEABLE = 0.02
_NOTICEABLE_IMPORTS_S = 0.2
_BUILD_TOOL = re.compile(rf"\b({'|'.join(BUILD_TOOLS)})\b")


def names_a_build_tool(commands: Iterable[Command]) -> bool:
    return any(_BUILD_TOOL.search(word) for command in commands for word in command.argv)


def observation_of(trace: Trace) -> Observation:
    """It has `unwatched` where the trace is not whole."""
    code = set(filter(files.is_code, trace["edited"]))
    # `touch` forces a rebuild, and leaves a source file a source file.
    written = {*trace["written"], *(path for path in trace["touched"] if not files.is_code(path))}
    handing_over = sorted({os.path.basename(path) for path in trace["executed"]}.intersection(_HAND_OVER))
    problem = trace["problem"] or next((f"{name} starts processes elsewhere" for name in handing_over), "")
    return Observation(
        read=set(trace["read"]) - written,
        executed=set(trace["executed"]),
        checked=set(trace["checked"]),
        absent=set(trace["absent"]),
        listed=set(trace["listed"]),
        written=written,
        opened_to_write=set(trace["opened_to_write"]),
        edited=code,
        undecided=set(trace["edited"]) - code,
        unwatched={only_named_files(problem)} if problem else set(),
    )


def imports_in(trace: Trace) -> Imports | None:
    by_package = trace["imports_s"]
    if (total_s := sum(by_package.values())) < _NOTICEABLE_IMPORTS_S:
        return None
    slowest = sorted(by_package, key=lambda package: -by_package[package])
    named = slowest[:1] + [package for package in slowest[1:3] if by_package[package] >= total_s / 10]
    return Imports(seconds=round(total_s + trace["delay_s"], 3), packages=tuple(named))


def why_disturbed(traces: Sequence[Trace], failure_logs: Iterable[Path], timed_out_after_s: float | None) -> str | None:
    """Whether the step may have gone wrong because of the listener. Give the logs only if it has failed."""
    if problem := next((trace["problem"] for trace in traces if trace["interfered"]), None):
        return problem
    if timed_out_after_s and any(trace["delay_s"] > _NOTICEABLE * timed_out_after_s for trace in traces):
        return "watching slows the program too much"
    # A signal can interrupt a call that waits for the listener, which few programs expect of opening a file.
    if traces and any(log.exists() and b"interrupted system call" in log.read_bytes().lower() for log in failure_logs):
        return "watching interrupts the program's system calls"
    return None


def only_named_files(why: str) -> str:
    return f"Files that no command or source names are not watched, since {why}."
