"""Damages a file as copying, editing and crashes do, and in ways that make a careless reader slow."""

import re
import sqlite3
from contextlib import closing, suppress

_NUMBERS = (
    *("0", "-1", "0.0", "1e-99", "1e99", "1e999", "1e-999", "nan", "inf", "1,5", "1.", "0x10", "\u0663", "\u00b2"),
    *(str(2**31), str(2**63), "9" * 20, "9" * 400, "9" * 5000, "0" * 5000, "0." + "0" * 400 + "1"),
)
_WORDS = ("", "null", "true", "[]", "{}", "[[]]", "[~]", '""', '"\\ud800"', '"\\u0000"', '"\\u001b[2J"', "*a", "~x/y")
_SIGNS = (*"\0\n\r\t \"',;:=[]{}>#-.\\\x1b\x85\u2028\ufeff", "\x1b[", "\x1b]")
_CELLS = (
    None,
    -1,
    0,
    1,
    2**24,
    2**62 - 1,
    2**63 - 1,
    -(2**63),
    0.5,
    1e300,
    float("inf"),
    "",
    "1,2",
    "\x1b[2J",
    b"\xff",
)
_LONG_RUN = 50_000


def mangled(content, chance):
    """`chance` is a random.Random, so a seed gives the same damage again."""
    for _ in range(chance.randint(1, 3)):
        content = chance.choice(_DAMAGES)(content, chance)
    return content


def _span(content, chance):
    start = chance.randint(0, len(content))
    return start, start + chance.choice((1, 1, 2, 8, 80, 4096))


def _cut(content, chance):
    return content[: chance.randint(0, len(content))]


def _overwritten(content, chance):
    start, end = _span(content, chance)
    size = len(content[start:end])
    return content[:start] + chance.choice((b"", bytes(size), chance.randbytes(size))) + content[end:]


def _with_a_sign(content, chance):
    at = chance.randint(0, len(content))
    return content[:at] + chance.choice(_SIGNS).encode() + content[at:]


def _with_a_long_run(content, chance):
    start, end = _span(content, chance)
    piece = chance.choice((content[start:end], chance.choice(_SIGNS).encode())) or b" "
    return content[:start] + piece * (_LONG_RUN // len(piece)) + content[start:]


def _with_a_line_elsewhere(content, chance):
    lines = content.split(b"\n")
    at = chance.randrange(len(lines))
    line = lines.pop(at) if chance.random() < 0.5 else lines[at]
    lines.insert(chance.randint(0, len(lines)), line)
    return b"\n".join(lines)


def _replaced(content, chance, pattern, others):
    if not (found := list(re.finditer(pattern, content))):
        return content
    start, end = chance.choice(found).span()
    return content[:start] + chance.choice(others).encode() + content[end:]


def _with_an_odd_number(content, chance):
    return _replaced(content, chance, rb"[0-9][0-9.]*", _NUMBERS)


def _with_an_odd_word(content, chance):
    return _replaced(content, chance, rb'"[^"\n]{0,80}"|\[[^\[\]\n]{0,80}\]|[\w.]+', _WORDS + _NUMBERS)


_DAMAGES = (
    *(_cut, _overwritten, _with_a_sign, _with_a_long_run, _with_a_line_elsewhere),
    *(_with_an_odd_number, _with_an_odd_word) * 2,
)


def mangle_database(path, chance, tables):
    """Leaves a sound SQLite file whose `tables` have lost a column, or hold odd values."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        for table in chance.choices(tables, k=chance.randint(1, 4)):
            column = chance.choice([name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")])
            rows = f"rowid % {chance.choice((1, 2, 7))} = 0"
            # A key takes neither a repeated value nor text.
            with suppress(sqlite3.IntegrityError):
                if chance.random() < 0.1:
                    database.execute(f'ALTER TABLE {table} RENAME "{column}" TO "old {column}"')
                else:
                    database.execute(f'UPDATE {table} SET "{column}" = ? WHERE {rows}', [chance.choice(_CELLS)])
