"""Remembers the secrets that this process has seen, and replaces secrets by a mask."""

import hashlib
import json
import threading
from collections.abc import Iterable, Mapping
from typing import TypeVar
from urllib.parse import quote, unquote

from warpsweep.masking.finding import Span, find_secrets, occurrences, secret_spans
from warpsweep.masking.names import is_maskable_anywhere, is_secret, is_secret_name

_T = TypeVar("_T")

# Each is replaced and never changed, so that other threads can read it without the lock.
_remembered: tuple[str, ...] = ()
_remembered_by_name: tuple[tuple[str, str], ...] = ()
_lock = threading.Lock()


def remembered() -> list[str]:
    """The values that this process masks wherever they appear, for `remember` in another process."""
    return sorted(_remembered)


def remember(values: Iterable[str]) -> None:
    """From now on, this process masks these values wherever they appear, unless they are short or numbers."""
    global _remembered
    # Programs print a secret line by line, escaped or inside a URL.
    lines = {line.strip() for secret in values for line in secret.splitlines() if not line.startswith("-----")}
    spellings = {
        spelling
        for line in filter(is_maskable_anywhere, lines)
        for spelling in (
            line,
            json.dumps(line)[1:-1],
            quote(line, safe="", errors="surrogateescape"),
            unquote(line),
            line.replace("'", "'\"'\"'"),
        )
    }
    with _lock:
        _remembered = tuple({*_remembered, *filter(is_maskable_anywhere, spellings)})


def remember_text(text: str) -> None:
    """From now on, this process masks the secrets of `text` wherever they appear."""
    if secrets := find_secrets(text):
        remember(secrets)


def remember_values(values: Mapping[str, object]) -> None:
    """The same for an environment, or a point's parameters."""
    global _remembered_by_name
    for name, value in values.items():
        remember_text(str(value))
        if not is_secret_name(name) or not is_secret(name, str(value)):
            continue
        if is_maskable_anywhere(str(value)):
            remember({str(value)})
        else:
            with _lock:
                _remembered_by_name = tuple({*_remembered_by_name, (f"{name.removeprefix('env.')}=", str(value))})


def forget() -> None:
    global _remembered, _remembered_by_name
    with _lock:
        _remembered, _remembered_by_name = (), ()


def _replacement(secret: str) -> str:
    return "***" + hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()[:4]


def remembered_spans(text: str) -> list[Span]:
    return [
        (start, start + len(secret)) for secret in _remembered if secret in text for start in occurrences(text, secret)
    ]


def _replace(text: str, spans: list[Span]) -> str:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    pieces, position = [], 0
    for start, end in merged:
        pieces += [text[position:start], _replacement(text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])


def mask(text: str) -> str:
    spans = [*remembered_spans(text), *secret_spans(text)]
    for name, secret in _remembered_by_name:
        spans += [(at + len(name), at + len(name + secret)) for at in occurrences(text, name + secret)]
    return _replace(text, spans) if spans else text


def mask_remembered(text: str) -> str:
    """For text that was put together from masked parts, where a search would take added quotes for a secret."""
    return _replace(text, remembered_spans(text))


def mask_value(name: str, value: _T) -> _T | str:
    """A value that is no secret keeps its type."""
    if is_secret_name(name) and is_secret(name, str(value)):
        return _replacement(str(value))
    return mask(value) if isinstance(value, str) else value


def mask_log(text: str) -> str:
    found = [(start, end) for start, end in secret_spans(text, is_log=True) if is_maskable_anywhere(text[start:end])]
    return _replace(text, remembered_spans(text) + found)


def mask_output(data: bytes) -> bytes:
    """For a program's output, in which numbers and short values are never replaced."""
    return mask_log(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
