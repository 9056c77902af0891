"""The identity of the files that the config names, as the planner and the node both compute it."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

MISSING = "missing"
# Larger files go by size and time: reading them would be slow, and would warm the page cache.
LARGEST_HASHED = 64 * 2**20


def expand(entry: str) -> list[Path]:
    """The regular files that a path, a folder or a pattern stands for, also those in linked folders."""
    direct, linked = _files_of(entry)
    return list(dict.fromkeys([*direct, *linked]))


def identify(entry: str, *, by_content: bool) -> str:
    """For a revision. Linked folders are left to manifests, since stored revisions were computed without them."""
    direct, linked = _files_of(entry)
    return _joined(direct, by_content) if direct or any(linked) else MISSING


def identify_linked(entry: str, *, by_content: bool) -> str:
    """The same wherever the entry itself lies."""
    linked = list(_files_of(entry)[1])
    names = [os.path.relpath(path, entry) for path in linked]
    return f"{'content' if by_content else 'time'} {_joined(linked, by_content, names)}"


def _files_of(entry: str) -> tuple[list[Path], Iterator[Path]]:
    roots = [entry] if os.path.lexists(entry) else sorted(glob.glob(entry, recursive=True))  # noqa: PTH207
    paths = [path for root in map(Path, roots) for path in (_inside(root) if root.is_dir() else [root])]
    direct = dict.fromkeys(path for path in paths if path.is_file())
    return list(direct), _behind_links((path for path in paths if path not in direct), set())


def _inside(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if "__pycache__" not in path.parts)


def _behind_links(paths: Iterable[Path], visited: set[Path]) -> Iterator[Path]:
    for link in (path for path in paths if path.is_symlink() and path.is_dir()):
        # A link may lead back to a folder that holds it.
        if (target := link.resolve()) not in visited and not link.parent.resolve().is_relative_to(target):
            visited.add(target)
            inside = _inside(link)
            yield from (path for path in inside if path.is_file())
            yield from _behind_links(inside, visited)


def _joined(files: list[Path], by_content: bool, names: list[str] | None = None) -> str:
    joined = hashlib.sha256()
    for path, name in zip(files, names or map(str, files), strict=True):
        status = path.stat()
        is_hashed = by_content and status.st_size <= LARGEST_HASHED
        joined.update(
            os.fsencode(f"{name}\0{content_hash(str(path), status) if is_hashed else size_and_time(status)}\0")
        )
    return joined.hexdigest()[:16]


def size_and_time(status: os.stat_result) -> str:
    """Whole microseconds survive copies between file systems; nanoseconds often do not."""
    return f"{status.st_size}:{status.st_mtime_ns // 1000}"


def content_hash(path: str, status: os.stat_result) -> str:
    return _content_hash(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=16384)
def _content_hash(path: str, _unchanged_while: tuple[int, ...]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
