"""Finds the scripts and programs that a command names. They are part of its revision; all else is in manifests."""

import os
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

from warpsweep import templates
from warpsweep.model.job import Step

_SUFFIXES = (".awk", ".bash", ".c", ".cpp", ".cu", ".jl", ".js", ".lua", ".m", ".pl", ".py", ".r", ".rb", ".sh")
# These differ between a login node and a compute node.
_SYSTEM_FOLDERS = ("/bin/", "/etc/", "/lib/", "/sbin/", "/usr/")
_SHELL_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_SHELL_WORD = re.compile(r""">|[^\s;|&()<>"']+""")
_QUOTED = re.compile(r"""(?<=["'])[^"'\n]+(?=["'])""")


@dataclass(frozen=True)
class Mentions:
    """Paths that a step may read, and paths that it writes."""

    reads: Sequence[str]
    writes: Set[str]


_NOTHING = Mentions((), frozenset())


def is_known(template: str, values: Mapping[str, str]) -> bool:
    return "{" not in template or all(name in values for name in templates.names(template))


def _filled(word: str, values: Mapping[str, str]) -> str:
    """Empty where only the node knows a placeholder's value."""
    if "{" not in word and "}" not in word:
        return word
    return templates.fill(word, values) if is_known(word, values) else ""


def mentions(step: Step | None, values: Mapping[str, str], folder: str = "") -> Mentions:
    if step is None:
        return _NOTHING
    if step.shell is None:
        words = [_filled(word, values) for word in step.argv]
    else:
        script = _SHELL_VARIABLE.sub(lambda match: values.get(match[1], match[0]), step.shell)
        words = [*_SHELL_WORD.findall(script), "", *_QUOTED.findall(script)]
    reads: list[str] = []
    writes: set[str] = set()
    # os.path, since a word need not be a valid path, and planning calls this for every point.
    for previous, word in pairwise(["", *words]):
        path = os.path.normpath(os.path.join(folder, word) if folder else word)  # noqa: PTH118
        if previous == "cd":
            folder = path
        elif previous in (">", "-o"):
            writes.add(path)
        elif previous == "-m":
            module = os.path.normpath(os.path.join(folder, word.replace(".", "/")))  # noqa: PTH118
            reads.extend((path, f"{module}.py", f"{module}/__main__.py"))
        elif word:
            reads.append(path)
    return Mentions(reads, writes)


def looks_like_a_script(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES) and not path.startswith(("-", *_SYSTEM_FOLDERS))


def is_script(path: str, *, may_be_built: bool) -> bool:
    """Other files in a command may be its outputs, and would make the point stale each time it ran."""
    if path.startswith(_SYSTEM_FOLDERS) or not os.path.isfile(path):  # noqa: PTH113
        return False
    if looks_like_a_script(path):
        return True
    if not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:  # noqa: PTH123
        start = file.read(4)
    # A built program is covered by the build's sources.
    return start.startswith(b"#!") or (start == b"\x7fELF" and not may_be_built)
