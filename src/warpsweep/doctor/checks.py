"""The result of a check, and a helper that runs another program."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

TIMEOUT_S = 10.0


@dataclass(frozen=True)
class Check:
    """`unknown`: it cannot be seen from here."""

    name: str
    status: Literal["ok", "gap", "unknown"]
    found: str
    rules_out: str | None = None
    remedy: str | None = None
    data: Mapping[str, object] = field(default_factory=dict)


class ProgramError(Exception):
    pass


def output_of(argv: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
    """Raises ProgramError if the program cannot start, fails or times out."""
    name = argv[0].rpartition("/")[2]
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            env=environment,
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise ProgramError(f"{name} did not answer in {TIMEOUT_S:g} s.") from None
    except OSError as error:
        raise ProgramError(f"{argv[0]} does not start: {error.strerror}.") from None
    if done.returncode:
        last = done.stdout.strip().rpartition("\n")[2][:200].rstrip(".")
        raise ProgramError(f"{name} exits with code {done.returncode}{f': {last}' if last else ''}.")
    return done.stdout
