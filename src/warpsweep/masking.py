"""Finds secrets such as tokens and passwords, and masks them in whatever is stored or shown."""

import codecs
import hashlib
import json
import re
import threading
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TypeVar
from urllib.parse import quote, unquote

_T = TypeVar("_T")
_Span = tuple[int, int]

# A shorter value may be part of ordinary text, so it is masked only next to its name.
SHORTEST_SECRET = 8
_LONGEST_NAME = 64
# Of an unfinished line in a stream: what is kept to recognise a name, and the most that is held back.
_CONTEXT = 400
_MOST_HELD = 2**16


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORDS = ("password", "passwd", "passphrase")
_JOINED = (*_PASSWORDS, "apikey", "apitoken", "authtoken", "accesstoken", "accesskey", "secretkey", "privatekey")
_ALWAYS = _set("secret secrets credential credentials authorization passwords")
# These are secret only after a word that says what they open: api_key and DB_PASS, but not sort_key or forward_pass.
_SOMETIMES = _set("key pass pwd pat auth")
_OPENED = _set(
    "access account admin anthropic api app auth aws azure basic client comet consumer db deploy docker encryption ftp "
    "gh git github gitlab hf http licence license login mail master mysql neptune ngc openai pg private proxy redis "
    "registry root service signing smtp ssh storage subscription user wandb"
)
_ORDINARY_BEFORE = _set(
    "backward bos build by cache cls column compiler data dict end eod eos eot first fold foreign forward group hash "
    "hot id image index input join label last lookup map mask max metric min multi new next num one order output pad "
    "partition per primary prompt pub public query routing row second sep shard single sort special split start stop "
    "target text to two unk"
)
# A name with one of these after its secret word says something about a secret, and holds none.
_ABOUT = _set(
    "batch bits budget bytes cmd command count dim dir dropout enabled endpoint env expiry fd file filename format "
    "header helper id ids latency len length lifetime limit method mode ms name path per policy prefix provider rate "
    "required s sec size sock socket source stdin time timeout ttl type uri url var"
)
_SWITCHES = _set("ask disable enable has is no num print require show skip use with without")
_NO_VALUES = _set(
    "true false yes no on off none null nil nan inf auto default required optional unset missing empty redacted "
    "bearer basic token is was and or to the for must not with flag option argument"
)
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_NAME_HINTS = {
    hint: re.compile(rf"{hint}[a-z0-9_.-]{{0,{_LONGEST_NAME}}}+(?=[ \t=:,\"'\\])".encode())
    for hint in ("token", "secret", "pass", "pwd", "key", "auth", "credential", "_pat")
}
_ASSIGNMENT = re.compile(r"""(?:\\?["']\]?)?[ \t]{0,20}(?:=(?!=)|:(?!:|//)[-=]?)[ \t]{0,40}""")
_AFTER_FLAG = re.compile(r"""["']?,[ \t]{0,4}|[ \t]{1,40}""")
_QUOTED = r"""\\"(?P<escaped>[^"\r\n]*?)\\"|"(?P<double>(?:[^"\\\r\n]|\\[^\r\n])*)"|'(?P<single>[^'\r\n]*)'"""
_VALUE = re.compile(rf"""{_QUOTED}|["']?(?P<bare>[^\x00-\x20"'`;|<>]+)""")
_ITEM = re.compile(rf"""{_QUOTED}|(?P<bare>[^\s,\[\]]+)""")
_NEXT_FIELD = re.compile(r"[,&][\w.-]+[=:]|&&|[,)\]}\\]+$")
_FLOW_LIST = re.compile(r"\[([^\]]{0,20000})\]")
_LINE_LIST = re.compile(r"\[([^\]\r\n]{0,20000})\]")
_YAML_BLOCK = re.compile(r"(?:[|>][-+]?)?[ \t]*(?:#.*)?\r?\n")
_YAML_LINE = re.compile(r"( *)(- +)?([^\r\n]*?)(?: +#.*)?[ \t]*(?:\r?\n|\Z)")
_NUMBER = re.compile(r"[-+]?(?:[0-9][0-9,_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_MEASUREMENT = re.compile(rf"{_NUMBER.pattern} ?(?:[mnu\u00b5\u03bc]?s(?:ec)?|[kKMGT]?i?B?|%|[a-z]+(?=/))(?:/[a-z]+)?")
# A variable, a command's output, a placeholder, a pattern's group, or a mask.
_STAND_IN = re.compile(r"\$[A-Z_0-9]+$|\$[a-z_]+$|.*\$[({]|`|\{[\w.-]*\}?$|\{\{|<.*>$|\\[sSdw]|\([\\\[.?]|%s|.*\*\*\*")
_PATH = re.compile(r"(?:~|\.{1,2}|\$\w+|\{\w+\})?/(?![A-Za-z0-9+/=]{39,}$)[\w./{}-]*$")

_VENDORS = {
    "hf_": r"(?:[A-Za-z0-9]{30,}|(?=[A-Za-z]*[0-9]|[A-Za-z]*[A-Z]{4})(?=[a-z0-9]*[A-Z])[A-Za-z0-9]{12,}(?!\w))",
    **dict.fromkeys(("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "sk_live_", "sk_test_", "rk_live_"), "[A-Za-z0-9]{8,}"),
    **dict.fromkeys(("github_pat_", "glpat-", "dckr_pat_", "nvapi-", "wandb_v1_", "pypi-Ag"), "[A-Za-z0-9_-]{12,}"),
    **dict.fromkeys(("xoxb-", "xoxp-", "xoxa-", "xapp-"), "[A-Za-z0-9-]{10,}"),
    **dict.fromkeys(("gsk_", "npm_", "r8_"), "[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("AKIA", "ASIA"), "(?=[A-Z]*[0-9]|(?<=AKIA))[A-Z0-9]{16}(?![A-Za-z0-9])"),
    "sk-": r"(?=[a-z0-9_-]{0,40}[A-Z]|[a-z0-9_-]{0,40}?[a-z0-9]{16})[A-Za-z0-9_-]{16,}",
    "AIza": "[A-Za-z0-9_-]{30,}",
    "eyJ": r"[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
}
_WORD_START = re.compile(r"(?<![A-Za-z0-9_])|(?<=[0-9\[]m)")
_CREDENTIAL = r"(?=[A-Za-z._~+/-]{0,200}[0-9=]|[\w.~+/-]{1,200}?[a-z][A-Z]|[\w.~+/-]{20})[A-Za-z0-9._~+/=-]{8,}"
_ARGUMENT = r"""[^\x00-\x20"';|&]+"""
# For each hint in lower case: what comes before a secret, and the secret.
_CONTEXTS = {
    "://": (r"://(?!localhost:|[0-9.]+:)[^\s/:@\"']{0,200}:", r"""[^\s/"']{1,500}(?=@[\w\[{$])"""),
    "bearer ": (r"(?i:\bbearer) {1,4}", _CREDENTIAL),
    "authorization": (r"""(?i:authorization["']?[:=] ?["']?(?:bearer|basic|token|apikey)) {1,4}""", _ARGUMENT),
    "curl ": (r"""\bcurl [^\r\n]{0,300}?(?<= )(?:-u ?|--user[ =])["']?[^\s:"']{0,60}:""", _ARGUMENT),
    "sshpass ": (r"""\bsshpass -p ?["']?""", _ARGUMENT),
    " login ": (
        r"""\b(?:(?:docker|podman) login [^\r\n]{0,300}?(?<= )-p |wandb login (?:--relogin )?)["']?""",
        _ARGUMENT,
    ),
    "hooks.slack.com": (r"hooks\.slack\.com/services/", "[A-Za-z0-9/]+"),
}
_HINTS = (*_NAME_HINTS, *_CONTEXTS, *(prefix.lower() for prefix in _VENDORS))
_ANY_HINT = re.compile("|".join(map(re.escape, _HINTS)))

# Each is replaced and never changed, so that other threads can read it without the lock.
_remembered: tuple[str, ...] = ()
_remembered_by_name: tuple[tuple[str, str], ...] = ()
_lock = threading.Lock()


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    name = name.removeprefix("env.")
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    if not words or words[0] in _SWITCHES:
        return False
    return any(
        _is_secret_word(word, words[index - 1] if index else "", name.isupper(), index == len(words) - 1)
        for index, word in enumerate(words)
        if _ABOUT.isdisjoint(words[index + 1 :])
    )


def _is_secret_word(word: str, previous: str, is_variable: bool, is_last: bool) -> bool:
    if word in _ALWAYS or word.endswith(_JOINED):
        return True
    if word != "token" and word not in _SOMETIMES:
        return False
    if previous in _OPENED:
        return True
    if previous in _ORDINARY_BEFORE:
        return False
    if word == "token":
        return is_last or is_variable
    return is_variable and is_last and (bool(previous) or word == "key")


def _is_secret(name: str, value: str) -> bool:
    """Whether a value under a secret name is itself one."""
    if not value.strip() or value.lower() in _NO_VALUES or _STAND_IN.match(value) or _PATH.match(value):
        return False
    bare_name = name.removeprefix("env.").lstrip("-")
    if value == bare_name.upper().replace("-", "_"):  # A usage message.
        return False
    is_password = re.search("(?i)pass|pwd", name) is not None
    if _MEASUREMENT.fullmatch(value):
        return value.isdecimal() and len(value) >= (4 if is_password else SHORTEST_SECRET)
    if bare_name in ("token", "Token", "KEY"):
        # As often a piece of text, or the name of a setting.
        is_mixed = re.search("[0-9]|[a-z][A-Z]|[A-Z]{2}[a-z]", value) or len(value) >= 20 or name.startswith("--")
        return len(value) >= SHORTEST_SECRET and bool(is_mixed) and " " not in value
    return True


def _is_maskable_anywhere(value: str) -> bool:
    return len(value) >= SHORTEST_SECRET and not _NUMBER.fullmatch(value)


def _names(text: str, lowered: bytes) -> Iterator[tuple[str, int, re.Match[str]]]:
    """Each secret name that is given a value, where it starts, and the separator after it."""
    for hint in _NAME_HINTS.values():
        for match in hint.finditer(lowered):
            separator = _ASSIGNMENT.match(text, match.end())
            if not separator and lowered.find(b"-", max(0, match.start() - _LONGEST_NAME), match.start()) < 0:
                continue
            head = text[max(0, match.start() - _LONGEST_NAME) : match.start()]
            start = match.start() - len(head) + len(head.rstrip(_NAME_CHARACTERS))
            name = text[start : match.end()]
            if not separator and name.startswith("-"):
                separator = _AFTER_FLAG.match(text, match.end())
            if separator and is_secret_name(name):
                yield name, start, separator


def _value_span(match: re.Match[str]) -> _Span:
    start, end = match.span(match.lastgroup or 0)
    if match.lastgroup == "bare" and (rest := _NEXT_FIELD.search(match["bare"])):
        end = start + rest.start()
    return start, end


def _values(text: str, name_start: int, separator: re.Match[str], is_log: bool) -> Iterator[_Span]:
    """In a log no value spans lines, so that a stream can be masked line by line."""
    position, is_yaml = separator.end(), separator[0].rstrip().endswith(":")
    line_start = text[max(0, name_start - 200) : name_start].rpartition("\n")[2]
    starts_its_line = is_yaml and not is_log and not line_start.strip(" -\"'")
    if items := (_LINE_LIST if is_log else _FLOW_LIST).match(text, position):
        yield from map(_value_span, _ITEM.finditer(text, *items.span(1)))
    elif starts_its_line and (block := _YAML_BLOCK.match(text, position)):
        yield from _block_values(text, block.end(), len(line_start))
    elif (value := _VALUE.match(text, position)) and _is_a_value(value, separator[0]):
        if not value["bare"]:
            yield _value_span(value)
        elif starts_its_line and (line := _YAML_LINE.match(text, position)) and not re.search(", |[{}]", line[3]):
            yield line.span(3)
        elif not (is_yaml and re.match(r"[A-Za-z][a-z]*,? [a-z]", text[position : value.end() + 2])):  # A sentence.
            yield _value_span(value)


def _is_a_value(value: re.Match[str], separator: str) -> bool:
    bare = value["bare"] or ""
    is_next_flag = value[0].lstrip("\"'").startswith("-") and not separator.strip(" \t,\"'")
    # In a shell, `NAME= command` gives the name no value.
    is_empty = separator.startswith("= ")
    return not (is_next_flag or is_empty or bare.startswith(("{", "(", "[")) or re.match(r"[\w.]+[(\[]$", bare))


def _block_values(text: str, position: int, indent: int) -> Iterator[_Span]:
    """The items of a list, or the lines of a text, below a YAML key."""
    while position < len(text) and (line := _YAML_LINE.match(text, position)):
        position = line.end()
        if not line[3] or line[3].startswith("#"):
            continue
        if len(line[1]) + bool(line[2]) <= indent or re.match(r"[\w.-]+:(?: |$)", line[3]):
            return
        quoted = re.compile(_QUOTED).fullmatch(text, *line.span(3))
        yield _value_span(quoted) if quoted else line.span(3)


def _lowered(text: str) -> bytes:
    """One byte for each character, so that positions stay the same."""
    return text.encode("ascii", "replace").lower()


def _occurrences(text: str, part: str) -> Iterator[int]:
    position = text.find(part)
    while position >= 0:
        yield position
        position = text.find(part, position + 1)


def _vendor_starts(text: str) -> Iterator[tuple[str, int]]:
    for prefix in _VENDORS:
        yield from ((prefix, start) for start in _occurrences(text, prefix) if _WORD_START.match(text, start))


def _context_ends(text: str, lowered: bytes) -> Iterator[tuple[str, int]]:
    for hint, (before, secret) in _CONTEXTS.items():
        if hint.encode() in lowered:
            yield from ((secret, match.end()) for match in re.finditer(before, text))


def _found(text: str, is_log: bool = False) -> Iterator[_Span]:
    if len(text) < 200 and not _ANY_HINT.search(text.lower()):
        return
    lowered = _lowered(text)
    for name, name_start, separator in _names(text, lowered):
        spans = _values(text, name_start, separator, is_log)
        # A header's value starts with its scheme, and _CONTEXTS finds the rest.
        yield from (
            (start, end)
            for start, end in spans
            if _is_secret(name, text[start:end]) and not re.match("(?i)(?:bearer|basic|token) ", text[start:end])
        )
    for prefix, start in _vendor_starts(text):
        if match := re.compile(_VENDORS[prefix]).match(text, start + len(prefix)):
            yield start, match.end()
    for secret, start in _context_ends(text, lowered):
        if (match := re.compile(secret).match(text, start)) and not re.match(r"[-$]", match[0]):
            yield from [] if _STAND_IN.match(match[0]) else [match.span()]


def find_secrets(text: str) -> set[str]:
    return {text[start:end] for start, end in _found(text)}


def _remember(secrets: set[str]) -> None:
    global _remembered
    # Programs print a secret line by line, escaped or inside a URL.
    lines = {line.strip() for secret in secrets for line in secret.splitlines() if not line.startswith("-----")}
    spellings = {
        spelling
        for line in filter(_is_maskable_anywhere, lines)
        for spelling in (
            line,
            json.dumps(line)[1:-1],
            quote(line, safe="", errors="surrogateescape"),
            unquote(line),
            line.replace("'", "'\"'\"'"),
        )
    }
    with _lock:
        _remembered = tuple({*_remembered, *filter(_is_maskable_anywhere, spellings)})


def remember_text(text: str) -> None:
    """From now on, this process masks the secrets of `text` wherever they appear."""
    if secrets := find_secrets(text):
        _remember(secrets)


def remember_values(values: Mapping[str, object]) -> None:
    """The same for an environment, or a point's parameters."""
    global _remembered_by_name
    for name, value in values.items():
        if not is_secret_name(name) or not _is_secret(name, str(value)):
            remember_text(str(value))
        elif _is_maskable_anywhere(str(value)):
            _remember({str(value)})
        else:
            with _lock:
                _remembered_by_name = tuple({*_remembered_by_name, (f"{name.removeprefix('env.')}=", str(value))})


def forget() -> None:
    global _remembered, _remembered_by_name
    with _lock:
        _remembered, _remembered_by_name = (), ()


def _replacement(secret: str) -> str:
    return "***" + hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()[:4]


def _remembered_spans(text: str) -> list[_Span]:
    return [
        (start, start + len(secret)) for secret in _remembered if secret in text for start in _occurrences(text, secret)
    ]


def _replace(text: str, spans: list[_Span]) -> str:
    merged: list[_Span] = []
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
    spans = [*_remembered_spans(text), *_found(text)]
    for name, secret in _remembered_by_name:
        spans += [(at + len(name), at + len(name + secret)) for at in _occurrences(text, name + secret)]
    return _replace(text, spans) if spans else text


def mask_value(name: str, value: _T) -> _T | str:
    """A value that is no secret keeps its type."""
    if is_secret_name(name) and _is_secret(name, str(value)):
        return _replacement(str(value))
    return mask(value) if isinstance(value, str) else value


def _mask_log(text: str) -> str:
    found = [(start, end) for start, end in _found(text, is_log=True) if _is_maskable_anywhere(text[start:end])]
    return _replace(text, _remembered_spans(text) + found)


def mask_output(data: bytes) -> bytes:
    """For a program's output, in which numbers and short values are never replaced."""
    return _mask_log(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _first_possible_secret(line: str) -> int:
    """Where the first secret of an unfinished line may start, whatever follows."""
    lowered = _lowered(line)
    starts = [len(line), *(separator.end() for _, _, separator in _names(line, lowered))]
    starts += [start for _, start in (*_vendor_starts(line), *_context_ends(line, lowered))]
    starts += [start for start, _ in _remembered_spans(line)]
    for beginning in (*_remembered, *_VENDORS):
        tail_start = max(0, len(line) - len(beginning))
        for start in (tail_start + offset for offset in _occurrences(line[tail_start:], beginning[0])):
            if beginning.startswith(line[start:]) and (beginning not in _VENDORS or _WORD_START.match(line, start)):
                starts.append(start)
    return min(starts)


class StreamMasker:
    """Gives what mask_output gives for the whole. It holds back only the part of a line that may be a secret."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._line = ""
        # How much of the unfinished line was given out. That part holds no secret.
        self._given = 0

    def feed(self, chunk: bytes) -> bytes:
        self._line += self._decoder.decode(chunk)
        masked = self._take(max(self._line.rfind("\n"), self._line.rfind("\r")) + 1)
        safe = max(self._given, _first_possible_secret(self._line))
        masked += self._line[self._given : safe]
        dropped = max(0, safe - _CONTEXT)
        self._line, self._given = self._line[dropped:], safe - dropped
        if len(self._line) > _MOST_HELD:
            masked += self._take(self._quiet_place())
        return masked.encode(errors="surrogateescape")

    def peek(self) -> bytes:
        """What is held back, for finding a ready line. Never store it: it may end in half a secret."""
        return _mask_log(self._line)[self._given :].encode(errors="surrogateescape")

    def flush(self) -> bytes:
        self._line += self._decoder.decode(b"", final=True)
        return self._take(len(self._line)).encode(errors="surrogateescape")

    def _take(self, end: int) -> str:
        if not end:
            return ""
        masked = _mask_log(self._line[:end])[self._given :]
        self._line, self._given = self._line[end:], 0
        return masked

    def _quiet_place(self) -> int:
        """Where a very long line can be divided without dividing a secret from its start or its name."""
        place = len(self._line) - _MOST_HELD // 4
        for start, end in sorted([*_remembered_spans(self._line), *_found(self._line, is_log=True)]):
            if start - _CONTEXT < place < end:
                place = end
        return place
