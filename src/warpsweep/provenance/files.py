"""The identity of a file in a manifest, and what kind of file it is."""

import os
import re
import stat

from warpsweep.store.identity import LARGEST_HASHED, content_hash, size_and_time

ABSENT = ""
# The identity of a file that changed while it was in use. Nothing matches it.
UNSTABLE = "unstable"
_LINK = "->"
# Above this, an unchanged size and time spare a plan the reading.
_ALWAYS_HASHED = 2**20
LARGEST_SCANNED = 4 * 2**20
_SOURCE = re.compile(
    r"(\.(awk|bash|c|cc|cl|cmake|cpp|cu|cuh|cxx|f|f\d\d|go|h|hh|hip|hpp|hxx|inc|inl|java|jl|js|lua|m|mk|pl|ptx|py|pyx|"
    r"r|rb|rs|sh)|/(gnu)?makefile|/cmakelists\.txt)$",
    re.IGNORECASE,
)
_COMPILED = re.compile(r"\.(a|cubin|fatbin|jar|o|pyc|so(\.\d+)*)$")


def is_source_by_name(path: str) -> bool:
    return _SOURCE.search(path) is not None


def is_source(path: str) -> bool:
    return is_source_by_name(path) or start_of(path).startswith(b"#!")


def is_compiled(path: str) -> bool:
    return _COMPILED.search(path) is not None or start_of(path).startswith(b"\x7fELF")


def is_code(path: str) -> bool:
    return is_source(path) or is_compiled(path)


def start_of(path: str) -> bytes:
    """Empty unless the file is executable: reading a data file would bring it into the page cache."""
    return _read(path, 256) if os.access(path, os.X_OK) and status_of(path) else b""


def text_of(path: str) -> str:
    """Empty for a large file."""
    is_small = (status := status_of(path)) is not None and status.st_size <= LARGEST_SCANNED
    return _read(path, LARGEST_SCANNED).decode(errors="replace") if is_small else ""


def _read(path: str, size: int) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:  # It has gone, or may only be executed.
        return b""


def status_of(path: str) -> os.stat_result | None:
    """None for anything but a regular file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def identify(path: str, *, by_content: bool = True) -> str:
    if (status := status_of(path)) is None:
        return ABSENT
    if not by_content or status.st_size > LARGEST_HASHED or not os.access(path, os.R_OK):
        return size_and_time(status)
    try:
        hashed = content_hash(path, status)[:16]
    except OSError:  # It has just gone, or its file system refuses.
        return size_and_time(status)
    return hashed if status.st_size <= _ALWAYS_HASHED else f"{hashed} {size_and_time(status)}"


def identify_link(path: str) -> str:
    """For a link to one of the system's files, where only the target's name counts."""
    return _LINK + os.path.realpath(path)


def matches(path: str, identity: str) -> bool:
    if identity.startswith(_LINK):
        return identify_link(path) == identity
    if (status := status_of(path)) is None:
        return identity == ABSENT
    hashed, _, stamp = identity.partition(" ")
    if size_and_time(status) in (hashed, stamp):
        return True
    return ":" not in hashed and identify(path).partition(" ")[0] == hashed
