"""Errors that are shown to the user as a message, without a traceback."""

import difflib
import errno
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from warpsweep.masking import mask

EXIT_FAILED = 1
EXIT_WRONG_INPUT = 2
_NOT_ALLOWED = (errno.EACCES, errno.EPERM, errno.EROFS)


class InputError(Exception):
    """A wrong config, call or input file."""


class ConfigError(InputError):
    """A mistake on one line of the config."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


def suggest(name: str, known: Iterable[str]) -> str:
    """Name the nearest of `known`, or list them all."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    if near := difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.7):
        return f"Did you mean '{by_lower[near[0]]}'?"
    return f"Known: {', '.join(sorted(by_lower.values())) or 'none'}."


def full_stop(text: str) -> str:
    """A cause may end in what `suggest` asks."""
    return text if text.endswith((".", "?")) else f"{text}."


def describe_os_error(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


@contextmanager
def exiting_on_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # As under `| head`: the reader has all that it wanted.
        sys.stdout = sys.stderr
        sys.exit(EXIT_FAILED)
    except (InputError, OSError) as error:
        message = describe_os_error(error) if isinstance(error, OSError) else error
        print(f"warpsweep: {mask(str(message))}", file=sys.stderr)
        is_not_allowed = isinstance(error, OSError) and error.errno in _NOT_ALLOWED
        sys.exit(EXIT_WRONG_INPUT if isinstance(error, InputError) or is_not_allowed else EXIT_FAILED)
