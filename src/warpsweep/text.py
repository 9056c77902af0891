"""A program's output, line by line, so that a log of any size can be read."""

import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

import webencodings

Text = str | TextIO
# A number as C prints it, and all of it. The bounds keep it finite, and a search through a long line linear.
NUMBER = r"(?<![\w.,])[0-9]{1,20}(?:\.[0-9]{0,20})?(?:[eE][+-]?[0-9]{1,2})?(?![\w.]|,[0-9])"
# Far above the widest row of ncu's raw page. A longer line comes in pieces.
LONGEST_LINE = 2**22
# Room for a message that lists a large cluster's partitions or accounts.
_LONGEST_MESSAGE = 2000
_KEPT_OF_EACH_END = 300
_WIDEST_TERMINAL = 300
_CURSOR_MOVE = re.compile(r"\x1b\[([0-9]{0,4})(?:;[0-9]*)?([A-H])")
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][A-Z0-9])")


def open_text(path: Path) -> TextIO:
    """A log in UTF-8, or in the UTF-16 that PowerShell redirects to."""
    with path.open("rb") as file:
        _, encoding = webencodings.decode(file.read(4), "utf-8")
    # These two codecs skip the byte-order mark, also after a seek.
    return path.open(encoding="utf-8-sig" if encoding.name == "utf-8" else "utf-16", errors="replace")


def readable(raw: bytes) -> str:
    """The output as text, without colours, and with each redraw of a progress bar on its own line."""
    text = raw.decode(errors="replace")
    text = _CURSOR_MOVE.sub(_as_plain_move, text) if "\x1b" in text else text
    text = without_escapes(text).replace("\r\n", "\n").replace("\r", "\n")
    return "\n".join(map(_after_backspaces, text.split("\n"))) if "\b" in text else text


def _as_plain_move(move: re.Match[str]) -> str:
    """What is printed after a move of the cursor does not go on from what was printed before it."""
    return {"C": " ", "D": "\b" * min(int(move[1] or 1), _WIDEST_TERMINAL)}.get(move[2], "\r")


def _after_backspaces(line: str) -> str:
    if "\b" not in line:
        return line
    shown: list[str] = []
    # Backspaces at the end of a line erase nothing, as nothing is printed after them.
    for piece in line.rstrip("\b").split("\b"):
        shown[-1:] = piece
    return "".join(shown)


def without_escapes(text: str) -> str:
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def lines_of(text: Text) -> Iterator[str]:
    """Without colours. Each line ends in a newline, unless the text stops in the middle of it."""
    file = io.StringIO(text, newline=None) if isinstance(text, str) else text
    return map(without_escapes, iter(partial(file.readline, LONGEST_LINE), ""))


def printable(text: str) -> str:
    """A program's or a config's control characters must not reach the terminal, and neither must its secrets."""
    # Not at the top: every workload's process imports this file, and masking compiles many patterns.
    from warpsweep.masking import mask

    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in mask(text))


def legible(message: str) -> str:
    """For an error that repeats a file's text, which may be anything. Its start says where, and its end why."""
    if len(message) <= _LONGEST_MESSAGE and len(shown := printable(message)) <= _LONGEST_MESSAGE:
        return shown
    start, end = printable(message[:_KEPT_OF_EACH_END]), printable(message[-_KEPT_OF_EACH_END:])
    return f"{start[:_KEPT_OF_EACH_END]} ... {end[-_KEPT_OF_EACH_END:]}"


def quoted(line: str) -> str:
    return f"'{' '.join(line[:1000].split())[:200]}'"
