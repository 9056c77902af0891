"""The messages of failure in a log, each put together from the lines that it spans."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from warpsweep.failures.output import Output
from warpsweep.failures.wordings import HARMLESS, HINTS, Kind, kind_of

_HINT = re.compile("|".join(map(re.escape, HINTS)))
_TRACEBACK = "Traceback (most recent call last):"
_CLASS = re.compile(r"(?:[\w<>]+\.)*_?[A-Z]\w*(?::(?: |$)|$)|(?:\w+\.)+\w*error: ")
_ERROR_CLASS = re.compile(r"(?:\w+\.)*[A-Z]\w*(?:Error|Exception)(?:: (?![-+\d.e ]+$)|:$)")
_LINKS = ("The above exception was the direct cause", "During handling of the above exception")
_AT_EXIT = re.compile(r"Exception ignored |Error in atexit|--- Logging error ---")
# These are whole only with the next line.
_UNFINISHED = re.compile(r":$|^terminate called after|^MPI_ABORT was invoked.*[^.]$")
_LONGEST_PART = 250


@dataclass(frozen=True)
class Message:
    # Of its line.
    number: int
    kind: Kind
    text: str
    is_traceback: bool = False


def messages_in(output: Output) -> list[Message]:
    """In their order."""
    found: dict[int, Message] = {}
    # Lines that belong to a message which is known already.
    taken: set[int] = set()
    for number in (number for number, line in enumerate(output.lines) if _HINT.search(line.lower())):
        text = output.text(number)
        if text.endswith(_TRACEBACK):
            for message in _exception_after(output, number):
                before = next(output.neighbours(number, -1), (0, ""))[1]
                taken.update(own for own, _ in output.neighbours(number, 1, message.number - number))
                if before.startswith(_LINKS):
                    found[message.number] = _chained(output, message, found)
                elif not _AT_EXIT.match(before):
                    found[message.number] = message
        elif number not in taken and not HARMLESS.search(text) and not _is_last_error(output, number):
            if _ERROR_CLASS.match(text):
                found[number] = _exception(output, number)
            elif kind := kind_of(text):
                whole = _completed(output, number, taken)
                found[number] = Message(number, kind_of(whole) or kind, whole)
    return [found[number] for number in sorted(found)]


def _is_last_error(output: Output, number: int) -> bool:
    """NCCL's own words, which are part of PyTorch's exception above them."""
    return any(text == "Last error:" for _, text in output.neighbours(number, -1, 1))


def _completed(output: Output, number: int, taken: set[int]) -> str:
    text = output.text(number).strip()
    for other, rest in output.neighbours(number, 1, 20) if _UNFINISHED.search(text) else ():
        if not text.startswith("terminate") or "what():" in rest:
            taken.add(other)
            return f"{text} {rest.strip()}"
    return text


def _exception_after(output: Output, start: int) -> Iterator[Message]:
    """The one that ends the traceback, unless the log lacks it. The program's other output may lie between."""
    is_after_a_frame = False
    for number, text in output.neighbours(start, 1, 2000):
        if _ERROR_CLASS.match(text) or (is_after_a_frame and _CLASS.match(text)):
            yield replace(_exception(output, number), is_traceback=True)
            return
        if text.endswith(_TRACEBACK):
            return
        is_after_a_frame = text.startswith(" ")


def _exception(output: Output, number: int) -> Message:
    text = output.text(number)
    if re.search(r"Compil\w+: at \d+:\d+:", text):
        # Triton prints the kernel's source, a caret, and then what is wrong, unless an earlier exception has said it.
        said = _line_after(output.following(number, 40), "^")
        text = f"{text} {said}" if said and not said.startswith((*_LINKS, _TRACEBACK)) else text.rstrip(":")
    elif "NCCL error" in text:
        text = f"{text.partition(' (run with')[0]} {_line_after(output.following(number, 4), 'Last error:')}".strip()
    elif text == "AssertionError":
        sources = (source.strip() for _, source in output.neighbours(number, -1, 8))
        text += next((f": {source}" for source in sources if source.startswith("assert")), "")
    elif text.endswith(":"):
        text = " ".join([text, *(rest.strip() for rest in output.following(number, 1) if re.search(r"\w", rest))])
    kind = kind_of(text)
    return Message(number, kind if kind in ("signal", "sequel") else "fatal", text)


def _line_after(lines: list[str], marker: str) -> str:
    stripped = [line.strip() for line in lines]
    return stripped[stripped.index(marker) + 1] if marker in stripped[:-1] else ""


def _chained(output: Output, outer: Message, found: dict[int, Message]) -> Message:
    """Names the last exception of a chain and the first, since either may be the one that says more."""
    rank = output.split(outer.number)[0]
    own = (found[number] for number in reversed(found) if output.split(number)[0] == rank)
    if (inner := next((message for message in own if message.is_traceback), None)) is None:
        return outer
    del found[inner.number]
    first = inner.text.rpartition(" <- ")[2]
    if outer.kind != "fatal":
        return replace(inner, number=outer.number)
    if inner.kind != "fatal" or (first.partition(": ")[2] or first) in outer.text[:_LONGEST_PART]:
        return outer
    return replace(outer, text=f"{outer.text[:_LONGEST_PART]} <- {first}")
