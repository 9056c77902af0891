"""Inputs that a workload makes once, and keeps beside the results."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.locks import locked
from warpsweep.sdk import protocol

_SIZES = ".sizes"


def identity_of(paths: Iterable[Path]) -> list[object]:
    stats = ((path.resolve(), path.stat()) for path in paths)
    return [[str(path), stat.st_size, stat.st_mtime_ns] for path, stat in stats]


def prepared(kind: str, key: object, make: Callable[[Path], None]) -> Path:
    """The folder that `make` has filled for `key`. It appears whole or not at all, and is made again if damaged."""
    cache = protocol.cache_dir()
    folder = cache / f"{kind}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]}"
    if _is_whole(folder):
        return folder
    if protocol.is_prepared() and protocol.run_kind() in ("screen", "confirm", "timed"):
        raise InputError(f"{folder} was removed or damaged while the job ran.")
    with locked(cache / f".{folder.name}.lock", when_busy=lambda: print(f"Another job makes {folder}.", flush=True)):
        if not _is_whole(folder):
            # A job that was ended may have left either.
            draft = cache / f"{folder.name}-unfinished"
            for path in filter(Path.exists, (folder, draft)):
                shutil.rmtree(path)
            draft.mkdir()
            try:
                make(draft)
            except Exception:
                shutil.rmtree(draft)
                raise
            (draft / _SIZES).write_text(_sizes(draft))
            draft.rename(folder)
    return folder


def _sizes(folder: Path) -> str:
    return json.dumps({path.name: path.lstat().st_size for path in sorted(folder.iterdir()) if path.name != _SIZES})


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / _SIZES).read_bytes() == _sizes(folder).encode()
    except FileNotFoundError:
        return False
