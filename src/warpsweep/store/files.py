"""Writes files whole or not at all, and reads them with their format version."""

import filecmp
import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from warpsweep.errors import InputError
from warpsweep.model.stored import FORMAT, Stored

_CANONICAL_JSON = json.JSONEncoder(sort_keys=True)


class CorruptError(InputError):
    """A stored file that is torn or damaged."""


StoredT = TypeVar("StoredT", bound=Stored)


def digest(content: object, length: int = 12) -> str:
    """Starts with a letter: pandas and spreadsheets would take 01234567 or 123e4567 for a number."""
    hashed = hashlib.sha256(_CANONICAL_JSON.encode(content).encode())
    return "abcdef"[hashed.digest()[-1] % 6] + hashed.hexdigest()[: length - 1]


@contextmanager
def replacing(path: Path, *, unless_same: bool = False) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` only if the writing succeeds.

    With `unless_same`, a file that would not change keeps its time, so that a rule that reads it does not run again.
    """
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        yield draft
        if not (unless_same and path.is_file() and filecmp.cmp(draft, path, shallow=False)):
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, content: Stored, *, durable: bool = True, mode: int = 0o666) -> None:
    with replacing(path) as draft, open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
        file.write(content.model_dump_json().encode())
        if durable:
            file.flush()
            os.fsync(file.fileno())


def load(path: Path, kind: type[StoredT]) -> StoredT:
    raw = path.read_bytes()
    try:
        content = kind.model_validate_json(raw)
    except ValidationError as error:
        refuse_newer(path, raw)
        raise CorruptError(f"{path} is damaged: {error.errors()[0]['msg']}.") from None
    if content.format > FORMAT:
        refuse_newer(path, raw)
    return content


def load_if_present(path: Path, kind: type[StoredT]) -> StoredT | None:
    try:
        return load(path, kind)
    except FileNotFoundError:
        return None


def refuse_newer(path: Path, raw: bytes) -> None:
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError):  # Then it is damaged, which the caller says.
        return
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{path} has format {version}, and this warpsweep reads up to {FORMAT}. Upgrade warpsweep.")
