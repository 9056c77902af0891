"""Reads a listener's access log: which files a step has used, and whether the listener has disturbed it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from warpsweep.model.run import Imports
from warpsweep.provenance import files
from warpsweep.provenance.file_use import Command, FileUse
from warpsweep.provenance.watching.listener import BUILD_TOOLS, AccessLog

# These have a daemon start the program, where the listener does not reach.
_HAND_OVER = ("srun", "ssh", "docker", "nerdctl", "systemd-run", "sccache", "bazel")
# The share of a timeout that the listener may take before it is blamed.
_NOTICEABLE = 0.02
_NOTICEABLE_IMPORTS_S = 0.2
_BUILD_TOOL = re.compile(rf"\b({'|'.join(BUILD_TOOLS)})\b")


def names_a_build_tool(commands: Iterable[Command]) -> bool:
    return any(_BUILD_TOOL.search(word) for command in commands for word in command.argv)


def file_use_in(access_log: AccessLog) -> FileUse:
    """It has `unwatched` where the access log is not whole."""
    code = set(filter(files.is_code, access_log["edited"]))
    # `touch` forces a rebuild, and leaves a source file a source file.
    written = {*access_log["written"], *(path for path in access_log["touched"] if not files.is_code(path))}
    handing_over = sorted({os.path.basename(path) for path in access_log["executed"]}.intersection(_HAND_OVER))
    problem = access_log["problem"] or next((f"{name} starts processes elsewhere" for name in handing_over), "")
    return FileUse(
        read=set(access_log["read"]) - written,
        executed=set(access_log["executed"]),
        checked=set(access_log["checked"]),
        absent=set(access_log["absent"]),
        listed=set(access_log["listed"]),
        written=written,
        opened_to_write=set(access_log["opened_to_write"]),
        edited=code,
        undecided=set(access_log["edited"]) - code,
        unwatched={only_named_files(problem)} if problem else set(),
    )


def imports_in(access_log: AccessLog) -> Imports | None:
    by_package = access_log["imports_s"]
    if (total_s := sum(by_package.values())) < _NOTICEABLE_IMPORTS_S:
        return None
    slowest = sorted(by_package, key=lambda package: -by_package[package])
    named = slowest[:1] + [package for package in slowest[1:3] if by_package[package] >= total_s / 10]
    return Imports(seconds=round(total_s + access_log["delay_s"], 3), packages=tuple(named))


def why_disturbed(
    access_logs: Sequence[AccessLog], failure_logs: Iterable[Path], timed_out_after_s: float | None
) -> str | None:
    """Whether the step may have gone wrong because of the listener. Give the logs only if it has failed."""
    if problem := next((access_log["problem"] for access_log in access_logs if access_log["interfered"]), None):
        return problem
    if timed_out_after_s and any(access_log["delay_s"] > _NOTICEABLE * timed_out_after_s for access_log in access_logs):
        return "watching slows the program too much"
    # A signal can interrupt a call that waits for the listener, which few programs expect of opening a file.
    if access_logs and any(
        log.exists() and b"interrupted system call" in log.read_bytes().lower() for log in failure_logs
    ):
        return "watching interrupts the program's system calls"
    return None


def only_named_files(why: str) -> str:
    return f"Only files that the command or its sources name are watched for changes, since {why}."
