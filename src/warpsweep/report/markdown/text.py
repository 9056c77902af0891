"""Markdown's building blocks. Whatever text they are given stays text."""

import re
from collections.abc import Collection, Sequence

from warpsweep.masking import mask
from warpsweep.text import printable

# GitHub's limit is 65,536 characters.
_LONGEST = 60_000
_LONGEST_CELL, _LONGEST_BLOCK = 400, 6000
# A word with none of these needs no quoting. GitHub and GitLab also act on @user, #1, !1, %1, GH-1, :name: and links.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&@#$!{}^]|(?<![^\W_])_|_(?![^\W_])|:\S|%\w|(?i:www\.|gh-\d)|\w\.\.\.?\w")
# At the start of a line, these begin a list, a rule, a heading, or one of GitLab's commands.
_OPENS_A_BLOCK = re.compile(r"[-+=]+$|\d+[.)]$|/")


def inline(text: str) -> str:
    """A word that might be markup becomes code. A backslash would not keep @user from being notified."""
    words = printable(" ".join(text.split())).split(" ")
    return " ".join(
        _code(word) if place == 0 and _OPENS_A_BLOCK.match(word) else _quoted(word) for place, word in enumerate(words)
    )


def _quoted(word: str) -> str:
    """The brackets, quotes and stops around a word belong to the sentence, and stay outside the code."""
    if word in ("|", "&") or not _MARKUP.search(word):
        return word
    start, end = len(word) - len(word.lstrip("(\"'")), len(word.rstrip(")\"'.,;:?"))
    # The word keeps the bracket that closes one of its own, as in f(*x).
    while word[end : end + 1] == ")" and word.count("(", start, end) > word.count(")", start, end):
        end += 1
    return f"{word[:start]}{_code(word[start:end])}{word[end:]}" if start < end else _code(word)


def _code(word: str) -> str:
    fence, space = _fence(word, 1), " " * ("`" in word)
    return f"{fence}{space}{word}{space}{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _cut(text: str, longest: int) -> str:
    """Secrets are masked first, since half of one would not be recognised."""
    text = mask(text)
    return text if len(text) <= longest else f"{text[:longest]} ..."


def bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {inline(_cut(line, 2 * _LONGEST_CELL))}" for line in lines)


def table(head: Sequence[str], rows: Sequence[Sequence[str]], bold: Collection[int] = ()) -> str:
    """Columns that are empty throughout are left out. `bold` has the numbers of the rows that stand out."""
    kept = [place for place in range(len(head)) if any(row[place] for row in rows)]

    def line(cells: Sequence[str], *, is_bold: bool = False) -> str:
        texts = (inline(_cut(cells[place], _LONGEST_CELL)).replace("|", r"\|") for place in kept)
        return f"| {' | '.join(f'**{text}**' if is_bold and text else text for text in texts)} |"

    body = (line(row, is_bold=number in bold) for number, row in enumerate(rows))
    return "\n".join([line(head), "|---" * len(kept) + "|", *body]) if kept else ""


def code_block(text: str, language: str) -> str:
    lines = [printable(line) for line in _cut(text, _LONGEST_BLOCK).expandtabs().strip("\n").splitlines()]
    return "\n".join([(fence := _fence(text, 3)) + language, *lines, fence])


def folded(title: str, blocks: Sequence[str]) -> str:
    """`title` is never a user's text."""
    return "\n\n".join([f"<details><summary>{title}</summary>", *filter(None, blocks), "</details>"])


def document(blocks: Sequence[str], ending: str) -> str:
    """The blocks that fit into a comment, and then the ending."""
    kept, room = [], _LONGEST - len(ending)
    for block in filter(None, blocks):
        if (room := room - len(block) - 2) < 0:
            kept.append("The rest is too long for a comment. The HTML page has it.")
            break
        kept.append(block)
    return "\n\n".join(filter(None, [*kept, ending])) + "\n"
