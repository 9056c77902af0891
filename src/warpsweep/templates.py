"""Commands with `{name}` placeholders. They are split into words first, so a value is never parsed."""

import re
import shlex
from collections.abc import Mapping

RUN_DIR = "run_dir"
BUILD_DIR = "build_dir"
SERVICE_DIR = "service_dir"
PYTHON = "python"
# Not among the reserved names: an axis of this name keeps its meaning.
SERVICE_PORT = "service_port"
PLACEHOLDERS = (RUN_DIR, BUILD_DIR, SERVICE_DIR, PYTHON)
# Only in a sweep with `git`. Elsewhere, an axis may have this name.
SOURCE_DIR = "source_dir"
# An axis that sets an environment variable.
ENV_PREFIX = "env."

_BRACES = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|;<>&`]+|\$[\w({]+|(?<!\S)~/|^\s*[A-Za-z_]\w*=|(?<=\S)[ \t]*\n\s*\S")


def split(command: str) -> list[str]:
    """The words of `command`. Shell syntax is refused, since it would silently become arguments."""
    command = command.replace("\\\n", " ")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ValueError(f"the command cannot be split into words: {str(error).lower()}.") from None
    if syntax := _SHELL_SYNTAX.search(_QUOTED.sub("_", command)):
        found = "a second line" if "\n" in syntax[0].lstrip("\n") + syntax[0][:1] else f"'{syntax[0].strip()}'"
        raise ValueError(
            f"{found} needs a shell, and a command runs without one. Use 'shell:', or quote it to pass it as text."
        )
    if re.search(r"[^\S \t\n]|\u200b", _QUOTED.sub("_", command)):
        raise ValueError("the command holds a no-break or invisible space. Type a plain one.")
    if not words:
        raise ValueError("the command is empty.")
    return words


def names(template: str) -> list[str]:
    found = []
    for match in _BRACES.finditer(template):
        if match[0] in ("{", "}"):
            raise ValueError(f"'{template}' has a lone '{match[0]}'. Write '{match[0] * 2}' for a brace.")
        if match[1] is not None:
            found.append(match[1])
    return found


def fill(template: str, values: Mapping[str, str]) -> str:
    return _BRACES.sub(lambda match: match[0][0] if match[1] is None else values[match[1]], template)


def escape(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
