"""Reads YAML into mappings, lists and scalars that keep their line and their text as typed.

YAML's own typing is not used: it turns `OFF` into false, `010` into 8 and `1.10` into 1.1.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import webencodings
import yaml

from warpsweep.errors import ConfigError, InputError

MAX_BYTES = 2 * 2**20
MAX_DEPTH = 32
MAX_NODES = 500_000

_NULLS = ("", "~", "null", "Null", "NULL")
_CURLY_QUOTED = re.compile("(?:^|[\\s=])[\u2018\u201c\u201e]")
_ODD_SPACES = "\u00a0\u200b\u202f\ufeff"


class Scalar(str):
    line: int
    quoted: bool


class Mapping(dict[Scalar, "Node"]):
    line: int


class Items(list["Node"]):
    line: int


Node = Scalar | Mapping | Items | None


def scalar(text: str, line: int, *, quoted: bool = False) -> Scalar:
    node = Scalar(text)
    node.line, node.quoted = line, quoted
    return node


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        raw = file.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    try:
        text: str = webencodings.decode(raw, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ConfigError(line, "this line is not UTF-8 text. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str) -> Node:
    try:
        return _Builder(text).document()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text.split("\n")) from None
    except yaml.reader.ReaderError as error:
        character = chr(error.character) if isinstance(error.character, int) else error.character
        line = text[: max(0, text.find(character))].count("\n") + 1
        hint = " Save the file as UTF-8." if character == "\0" else ""
        raise ConfigError(line, f"the control character {character!r} is not allowed.{hint}") from None


def line_of(node: Node, path: Sequence[str | int]) -> int:
    """The line of the deepest part of `path` that the document has."""
    line = node.line if node is not None else 1
    for step in path:
        if isinstance(node, Mapping) and step in node:
            key = next(key for key in node if key == step)
            line, node = key.line, node[key]
        elif isinstance(node, Items) and isinstance(step, int) and step < len(node):
            node = node[step]
            line = node.line if node is not None else line
    return line


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> ConfigError:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    rows = [min(mark.line, len(lines) - 1) for mark in marks] or [0]
    if "nesting depth" in str(error.problem):
        return _too_deep(rows[0] + 1)
    # A line that YAML has misread is often noticed only on the next.
    for row in (*rows, max(0, rows[0] - 1)):
        if "\t" in re.split(r"[^\s-]", lines[row], maxsplit=1)[0]:
            return ConfigError(row + 1, "this line is indented with a tab. YAML needs spaces.")
        if lines[row].startswith("```"):
            return ConfigError(row + 1, "this line is the fence of a Markdown code block. Remove it.")
        if _CURLY_QUOTED.search(lines[row]):
            return _curly_quotes(row + 1)
        if any(space in lines[row] for space in _ODD_SPACES):
            return _odd_space(row + 1)
    message = f"this is not valid YAML: {error.problem}"
    if rows[-1] != rows[0]:
        message += f" ({error.context} from line {rows[-1] + 1})"
    if "escape" in str(error.problem):
        message += ". Put text with backslashes, such as a pattern, in 'single' quotes"
    elif re.search(r"\{\w+\}|\S: .*: ", lines[rows[0]]):
        message += ". Text that holds '{name}' or ': ' needs quotes around it"
    return ConfigError(rows[0] + 1, message + ".")


def _too_deep(line: int) -> ConfigError:
    return ConfigError(line, f"this is nested deeper than the limit of {MAX_DEPTH} levels.")


def _curly_quotes(line: int) -> ConfigError:
    return ConfigError(line, "these are curly quotes, as a word processor types them. Use \" or '.")


def _odd_space(line: int) -> ConfigError:
    return ConfigError(line, "this line holds a no-break or invisible space. Type a plain one.")


class _Builder:
    def __init__(self, text: str) -> None:
        self._events: Iterator[yaml.Event] = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._nodes = 0

    def document(self) -> Node:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                documents.append(self._node(next(self._events), 0))
                if sum(document is not None for document in documents) > 1:
                    raise ConfigError(_line(event), "a second document starts here. Remove this '---'.")
        return next((document for document in documents if document is not None), None)

    def _node(self, event: yaml.Event, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise _too_deep(_line(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ConfigError(
                    _line(event), f"'*{event.anchor}' names no anchor above it. As text, it needs quotes."
                )
            node, size = self._anchors[event.anchor]
            self._count(size, event)
            return node
        before = self._nodes
        self._count(1, event)
        if isinstance(event, yaml.ScalarEvent):
            node = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = self._items(event, depth)
        else:
            node = self._mapping(event, depth)
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = (node, self._nodes - before)
        return node

    def _count(self, nodes: int, event: yaml.Event) -> None:
        self._nodes += nodes
        if self._nodes > MAX_NODES:
            raise ConfigError(
                _line(event), f"with aliases expanded, the config passes the limit of {MAX_NODES:,} values."
            )

    def _items(self, start: yaml.SequenceStartEvent, depth: int) -> Items:
        items, events = Items(), []
        items.line = _line(start)
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            events.append(event)
            items.append(self._node(event, depth + 1))
        if start.flow_style:
            _refuse_commas_in_numbers(events)
        return items

    def _mapping(self, start: yaml.Event, depth: int) -> Mapping:
        mapping = Mapping()
        merged: list[Node] = []
        mapping.line = _line(start)
        first_lines: dict[str, int] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, value = self._node(event, depth + 1), self._node(next(self._events), depth + 1)
            if not isinstance(key, Scalar):
                raise ConfigError(_line(event), "a key must be a name. Text that starts with '{' needs quotes.")
            if any(space in key for space in _ODD_SPACES):
                raise _odd_space(key.line)
            if key.isdecimal() and value is None:
                raise ConfigError(key.line, f"a comma before '{key}' splits a number. Write 1000, 1k or 0.5.")
            if key in first_lines:
                raise ConfigError(key.line, f"'{key}' is given twice; it is also on line {first_lines[key]}.")
            first_lines[key] = key.line
            if key == "<<" and not key.quoted:
                merged = value if isinstance(value, Items) else [value]
            else:
                mapping[key] = value
        for source in merged:
            if not isinstance(source, Mapping):
                raise ConfigError(first_lines["<<"], "'<<' merges mappings only.")
            mapping.update({key: value for key, value in source.items() if key not in mapping})
        return mapping


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _scalar(event: yaml.ScalarEvent) -> Scalar | None:
    if event.tag not in (None, "tag:yaml.org,2002:str"):
        raise ConfigError(
            _line(event), f"the tag '{event.tag}' means nothing here. Text that starts with '!' needs quotes."
        )
    if "\0" in event.value:
        raise ConfigError(_line(event), "a program cannot be given a NUL character.")
    quoted = bool(event.style or event.tag)
    if not quoted and _CURLY_QUOTED.search(event.value):
        raise _curly_quotes(_line(event))
    if not quoted and event.value != event.value.strip(_ODD_SPACES):
        raise _odd_space(_line(event))
    return scalar(event.value, _line(event), quoted=quoted) if quoted or event.value not in _NULLS else None


def _refuse_commas_in_numbers(events: list[yaml.Event]) -> None:
    """`[128,256]` is two values, but `[1,000]` and `[0,5, 1,5]` are numbers that YAML has split."""
    tight = []
    for left, right in pairwise(events):
        if not (isinstance(left, yaml.ScalarEvent) and isinstance(right, yaml.ScalarEvent)):
            return
        touch = left.end_mark and right.start_mark and left.end_mark.index + 1 == right.start_mark.index
        same_line = _line(left) == _line(right)
        if same_line:
            tight.append((left, right, bool(touch) and not left.style and not right.style))
    mixed = not all(touch for _, _, touch in tight)
    for left, right, touch in tight:
        joined = f"{left.value},{right.value}"
        zeros = re.fullmatch(r"-?(?:0|[1-9][0-9]{0,2}),0[0-9]{2}(?:\.[0-9]+)?", joined)
        if touch and (zeros or (mixed and re.fullmatch(r"-?[0-9]+,[0-9]+(?:\.[0-9]+)?", joined))):
            raise ConfigError(
                _line(left),
                f"'{joined}' would be read as two values. Write a number without a comma (1000, 1k, 0.5), "
                "and put a space after the comma between values.",
            )
