"""The identity of the files that are part of a revision, as the planner and the node both compute it."""

import glob
import hashlib
import os
from functools import lru_cache
from pathlib import Path

MISSING = "missing"
# Larger files go by size and time: reading them would be slow, and would warm the page cache.
_LARGEST_HASHED = 64 * 2**20


def expand(entry: str) -> list[Path]:
    """The regular files that a path, a folder or a pattern stands for."""
    roots = [entry] if os.path.lexists(entry) else sorted(glob.glob(entry, recursive=True))  # noqa: PTH207
    found: list[Path] = []
    for root in map(Path, roots):
        inside = (
            sorted(path for path in root.rglob("*") if "__pycache__" not in path.parts) if root.is_dir() else [root]
        )
        found += (path for path in inside if path.is_file())
    return list(dict.fromkeys(found))


def identify(entry: str, *, by_content: bool) -> str:
    files = expand(entry)
    if not files:
        return MISSING
    joined = hashlib.sha256()
    for path in files:
        stat = path.stat()
        if by_content and stat.st_size <= _LARGEST_HASHED:
            identity = _content_hash(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        else:
            # Whole microseconds survive copies between file systems; nanoseconds often do not.
            identity = f"{stat.st_size}:{stat.st_mtime_ns // 1000}"
        joined.update(os.fsencode(f"{path}\0{identity}\0"))
    return joined.hexdigest()[:16]


@lru_cache(maxsize=4096)
def _content_hash(path: Path, _unchanged_while: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
