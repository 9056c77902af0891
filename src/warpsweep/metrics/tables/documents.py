"""Finds the JSON in a file or a program's output, and rows and values in it by JMESPath."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from warpsweep.errors import suggest
from warpsweep.metrics.patterns import refuse_cut

LONGEST_KEY = 500
# What `items_of` adds to a row.
ADDED = ("parent", "index")
# At the start of a line. "[0] starting" and Python's {'loss': 1} are no JSON.
_START = re.compile(r'^(?:\{\s*["}]|\[\s*\{\s*"|\[[-0-9.,eE\s]*+\]\s*\Z)', re.MULTILINE)
_NAME = re.compile(r"[A-Za-z_]\w*")


def holds_json(text: str) -> bool:
    return _START.search(text.lstrip()) is not None


def document_in(text: str) -> Any:
    """Other lines may stand around it. Several documents, as in JSON Lines, make a list."""
    refuse_cut(text)
    decoder, documents, position = json.JSONDecoder(), [], 0
    text = text.rstrip()
    first = len(text) - len(text.lstrip())
    while start := (not position and _START.match(text[first:])) or _START.search(text, position):
        try:
            document, position = decoder.raw_decode(text, start.start() or first)
        except json.JSONDecodeError as error:
            is_cut = error.pos >= len(text) or error.msg.startswith("Unterminated")
            cause = "is cut short" if is_cut else f"is not valid at line {error.lineno} ({error.msg.lower()})"
            raise ValueError(f"the JSON {cause}") from None
        except RecursionError:
            raise ValueError("the JSON is nested too deeply") from None
        documents.append(document)
    if not documents:
        raise ValueError("there is no JSON")
    return documents[0] if len(documents) == 1 else documents


def check_key(key: str) -> str:
    if len(key) > LONGEST_KEY:
        raise ValueError(f"a key is longer than the limit of {LONGEST_KEY} characters")
    try:
        jmespath.compile(key)
    except (JMESPathError, RecursionError):
        raise ValueError(f"'{key}' is not JMESPath. A name with other signs than _ needs double quotes") from None
    return key


def look_up(key: str, document: Any) -> Any:
    """A name that the document has, such as "time (ms)", needs no quotes. None where there is no such value."""
    if isinstance(document, dict) and (key in document or _NAME.fullmatch(key)):
        return document.get(key)
    try:
        return jmespath.search(check_key(key), document)
    except (JMESPathError, TypeError, RecursionError) as error:
        raise ValueError(f"the key '{key}' cannot be worked out: {str(error)[:200]}") from None


def last_value(key: str, items: Sequence[Any]) -> str:
    """As text, from the last item that has the key. JSON has no nan, so many programs write null for it."""
    for item in reversed(items):
        if (found := look_up(key, item)) is not None:
            return str(found)
        if no_key(key, item).endswith("is null"):
            return "null"
    return ""


def no_key(key: str, document: Any) -> str:
    """Names what there is where the key's path ends."""
    for name in key.split("."):
        if not isinstance(document, dict) or name not in document:
            known = [key for key in document if key not in ADDED] if isinstance(document, dict) else []
            hint = suggest(name, known[:50]) if known else ""
            return f"there is no '{key}'. {hint}".rstrip(". ")
        document = document[name]
    return f"'{key}' is null"


def items_of(each: Sequence[str], document: Any) -> Iterator[dict[str, Any]]:
    """Unless it has these itself, an item gets its `parent`, its `index` or name, and a single `value`."""
    found = look_up(each[0], document)
    items = found.items() if isinstance(found, dict) else enumerate(found) if isinstance(found, list) else ()
    for index, item in items:
        row = {"parent": document, "index": index} | (item if isinstance(item, dict) else {"value": item})
        if each[1:]:
            yield from items_of(each[1:], row)
        else:
            yield row
