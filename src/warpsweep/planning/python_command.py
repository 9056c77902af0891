"""Takes apart a command that starts Python, as `preload` needs it."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

_PYTHON = re.compile(r"python[\d.t]*|\{python\}")
_OPTION = re.compile(r"-([bBdEIOPqRsSuv]*)(?:([cmWX])(.*))?", re.DOTALL)
_WHAT_WORKS = "Start the command with python, or with a script whose #! line names it."


@dataclass(frozen=True)
class PythonCommand:
    # With its options.
    interpreter: tuple[str, ...]
    mode: Literal["script", "-m", "-c"]
    # The script, the module or the code.
    target: str
    arguments: tuple[str, ...]


def find_program(word: str, search_path: str | None, cwd: str) -> str | None:
    return shutil.which(Path(cwd, word) if os.sep in word else word, path=search_path)


def is_python(word: str) -> bool:
    return _PYTHON.fullmatch(Path(word).name) is not None


def parse(argv: Sequence[str], search_path: str | None, cwd: str) -> PythonCommand:
    """Raises ValueError, with a sentence, where a fork cannot stand for the command."""
    words = list(argv) if is_python(argv[0]) else [*_through_first_line(argv[0], search_path, cwd), *argv[1:]]
    index = 1
    while index < len(words) and words[index].startswith("-"):
        if words[index] == "-" or not (option := _OPTION.fullmatch(words[index])):
            raise ValueError(f"a fork cannot be started with Python's option {words[index]}.")
        flags, letter, attached = option.groups()
        end = index + 1 + bool(letter and not attached)
        if letter in ("c", "m") and end <= len(words):
            interpreter = (*words[:index], *[f"-{flags}"] * bool(flags))
            mode: Literal["-m", "-c"] = "-m" if letter == "m" else "-c"
            return PythonCommand(interpreter, mode, attached or words[end - 1], tuple(words[end:]))
        index = end
    if index >= len(words):
        raise ValueError("the command names no script, module or code for Python to run.")
    return PythonCommand(tuple(words[:index]), "script", words[index], tuple(words[index + 1 :]))


def _through_first_line(word: str, search_path: str | None, cwd: str) -> list[str]:
    if (script := find_program(word, search_path, cwd)) is None or not os.access(script, os.R_OK):
        raise ValueError(f"{word} is no program that can be read. {_WHAT_WORKS}")
    with Path(script).open("rb") as file:
        line = file.readline(4096)
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    if words and Path(words[0]).name == "env":
        words = [word for index, word in enumerate(words) if index and (index, word) != (1, "-S")]
    if not words or not is_python(words[0]):
        raise ValueError(f"{word} is not Python. {_WHAT_WORKS}")
    return [*words, word if os.sep in word else script]
