"""Finds where the secrets of a text are: after a secret name, by a vendor's prefix, or by their context."""

import re
from collections.abc import Iterator

from warpsweep.masking import layouts
from warpsweep.masking.columns import column_spans
from warpsweep.masking.layouts import COLOURS
from warpsweep.masking.names import NAME_HINTS, STAND_IN, is_secret, is_secret_name, reads_as_words
from warpsweep.masking.private_keys import Span as Span
from warpsweep.masking.private_keys import key_spans

_LONGEST_NAME = 64
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
# One search for each hint is several times faster than one for all. Each passes over "token: 1.5 ms" by itself.
_ASSIGNED_NAMES = [
    re.compile(
        rf"""{hint}(?!(?<=pass)ed|(?<=token)s\b)[a-z0-9_.-]{{0,{_LONGEST_NAME}}}+"""
        rf"""(?=\\?["']?\]?[ \t]{{0,120}}+[=:\x1b]|{layouts.AFTER_A_NAME})"""
        r"(?![=:] ?[0-9]+\.[0-9]+(?:[mu]?s)?,?\s)".encode()
    )
    for hint in NAME_HINTS
]
_FLAG = re.compile(rf"""-(?<![\w.-]-)-?[A-Za-z][A-Za-z0-9_.-]{{2,{_LONGEST_NAME}}}+(?=[ \t"',\\])""")
# As in `aws configure set NAME VALUE`.
_SET = re.compile(rf"set(?:env|(?<=config set)|(?<=configure set)) ([A-Za-z][A-Za-z0-9_.-]{{2,{_LONGEST_NAME}}}+)(?= )")
_ASSIGNMENT = re.compile(
    rf"""(?:\\?["']\]?)?{COLOURS}[ \t]{{0,120}}{COLOURS}(?:=(?!=)>?|:(?!:|//)[-=]?){COLOURS}[ \t]{{0,120}}{COLOURS}"""
)
_COLOURS_END = re.compile(r"(?<=\x1b\[)[0-9]{0,3}m|(?<=[0-9];)[0-9]{1,3}m")
_AFTER_FLAG = re.compile(r"""(?:\\?["'])?,[ \t]{0,4}|["'] (?=["'])|[ \t]{1,120}""")
_QUOTED = r"""\\"(?P<escaped>[^"\r\n]*?)\\"|"(?P<double>(?:[^"\\\r\n]|\\[^\r\n])*)"|'(?P<single>[^'\r\n]*)'"""
# It ends where the shell or the next field of a list or a query ends it.
_BARE = r"""(?:[^\x00-\x20"'`;|<>,&]|(?!&&|.[\w.-]{1,64}[=:])[,&]){1,8192}+"""
_VALUE = re.compile(rf"""{_QUOTED}|["']?(?P<bare>{_BARE})""")
_ITEM = re.compile(rf"""{_QUOTED}|(?P<bare>[^\s,\[\]]+)""")
_FLOW_LIST = re.compile(r"\[([^\]]{0,20000})\]")
_LINE_LIST = re.compile(r"\[([^\]\r\n]{0,20000})\]")
_YAML_BLOCK = re.compile(r"(?:[|>][-+]?)?[ \t]*(?:#.*)?\r?\n")
_YAML_LINE = re.compile(r"( *)(- +)?([^\r\n]*?)(?: +#.*)?[ \t]*(?:\r?\n|\Z)")

VENDORS = {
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
_REAL_LENGTHS = {"hf_": (34,), "sk-": (32, 48)}
WORD_START = re.compile(r"(?<![A-Za-z0-9_])|(?<=[0-9\[]m)")
_CREDENTIAL = r"(?=[A-Za-z._~+/-]{0,200}[0-9=]|[\w.~+/-]{1,200}?[a-z][A-Z]|[\w.~+/-]{20})[A-Za-z0-9._~+/=-]{8,}"
_ARGUMENT = r"""[^\x00-\x20"';|&]+"""
# For each hint in lower case: what comes before a secret, and the secret.
_CONTEXTS = {
    "://": (r"://(?!localhost:|[0-9.]+:)[^\s/:@\"']{0,200}:", r"""[^\s/"']{1,500}(?=@[\w\[{$])"""),
    # A token in the place of the user's name.
    "http": (
        r"https?://(?=[\w-]*+\Z|[\w-]{15,}+[:@])",
        r"(?=[A-Za-z_-]{0,200}[0-9])[\w-]{15,200}(?=(?::|:x-oauth-basic)?@[\w\[{$])",
    ),
    "sig": (r"[?&](?i:sig|signature|x-amz-signature|x-goog-signature)=", r"[\w%+/=-]{12,}"),
    "?key=": (r"\?key=", r"(?=[A-Za-z_-]{0,200}[0-9])(?=[a-z0-9_-]{0,200}[A-Z]|[a-f0-9]{32})[\w-]{15,}"),
    "cookie: ": (r"(?i:\bcookie): [\w.-]{1,64}=", _CREDENTIAL),
    "mysql": (r"""\bmysql\w* (?:[^\r\n;|&]{0,300}? )?-p["']?""", _ARGUMENT),
    "redis-cli ": (r"""\bredis-cli (?:[^\r\n;|&]{0,300}? )?-a ["']?""", _ARGUMENT),
    " password ": (r"\blogin [^\s]{1,200} password ", _CREDENTIAL),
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
# Not for logs: a stream has given it out before its end shows what it is.
_PIPED = re.compile(r"""\becho (?:-n )?["']?([^\s|"'$`]{1,500})["']? ?\|[^\r\n|]{1,300}--password-stdin""")
_HINTS = (*NAME_HINTS, *_CONTEXTS, *(prefix.lower() for prefix in VENDORS))
_ANY_HINT = re.compile("|".join(map(re.escape, _HINTS)))


def secret_names(text: str, lowered: bytes) -> Iterator[tuple[str, int, re.Match[str]]]:
    """Each secret name that is given a value, where it starts, and the separator after it."""
    for name_end in _ASSIGNED_NAMES:
        for match in name_end.finditer(lowered):
            head = text[max(0, match.start() - _LONGEST_NAME) : match.start()]
            start = match.start() - len(head) + len(head.rstrip(_NAME_CHARACTERS))
            start = colour.end() if (colour := _COLOURS_END.match(text, start)) else start
            name = text[start : match.end()]
            if is_secret_name(name) and (separator := _separator(text, start, match.end())):
                yield name, start, separator
    for flag in _FLAG.finditer(text):
        if is_secret_name(flag[0]) and (separator := _AFTER_FLAG.match(text, flag.end())):
            yield flag[0], flag.start(), separator
    for setting in _SET.finditer(text):
        if is_secret_name(setting[1]) and (separator := _AFTER_FLAG.match(text, setting.end())):
            yield setting[1], setting.start(1), separator


def _separator(text: str, name_start: int, name_end: int) -> re.Match[str] | None:
    if assignment := _ASSIGNMENT.match(text, name_end):
        return assignment
    separator = layouts.SEPARATOR.match(text, name_end)
    return separator if separator and layouts.fits_its_start(text, name_start, separator) else None


def _value_span(match: re.Match[str]) -> Span:
    start, end = match.span(match.lastgroup or 0)
    return (start, start + len(match["bare"].rstrip(",)]}\\"))) if match.lastgroup == "bare" else (start, end)


def _values(text: str, name: str, name_start: int, separator: re.Match[str], is_log: bool) -> Iterator[Span]:
    """In a log no value spans lines, so that a stream can be masked line by line."""
    position, is_yaml = separator.end(), separator[0].rstrip().endswith(":")
    line_start = text[max(0, name_start - 200) : name_start].rpartition("\n")[2]
    starts_its_line = is_yaml and not is_log and not line_start.strip(" -\"'")
    if separator.re is layouts.SEPARATOR:
        yield from filter(None, [layouts.value_after(text, name, separator)])
    elif items := (_LINE_LIST if is_log else _FLOW_LIST).match(text, position):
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


def _block_values(text: str, position: int, indent: int) -> Iterator[Span]:
    """The items of a list, or the lines of a text, below a YAML key."""
    while position < len(text) and (line := _YAML_LINE.match(text, position)):
        position = line.end()
        if not line[3] or line[3].startswith("#"):
            continue
        if len(line[1]) + bool(line[2]) <= indent or re.match(r"[\w.-]+:(?: |$)", line[3]):
            return
        quoted = re.compile(_QUOTED).fullmatch(text, *line.span(3))
        yield _value_span(quoted) if quoted else line.span(3)


def lower_bytes(text: str) -> bytes:
    """One byte for each character, so that positions stay the same."""
    return text.encode("ascii", "replace").lower()


def occurrences(text: str, part: str) -> Iterator[int]:
    position = text.find(part)
    while position >= 0:
        yield position
        position = text.find(part, position + 1)


def vendor_starts(text: str) -> Iterator[tuple[str, int]]:
    for prefix in VENDORS:
        yield from ((prefix, start) for start in occurrences(text, prefix) if WORD_START.match(text, start))


def context_ends(text: str, lowered: bytes) -> Iterator[tuple[str, int]]:
    for hint, (before, secret) in _CONTEXTS.items():
        if hint.encode() in lowered:
            yield from ((secret, match.end()) for match in re.finditer(before, text))


def _is_a_name(prefix: str, rest: str) -> bool:
    """These two prefixes also start the names of models. What has the length of a real token is taken for one."""
    return prefix in _REAL_LENGTHS and len(rest) not in _REAL_LENGTHS[prefix] and reads_as_words(rest)


def secret_spans(text: str, is_log: bool = False) -> Iterator[Span]:
    if len(text) < 200 and not _ANY_HINT.search(text.lower()):
        return
    lowered = lower_bytes(text)
    covered = 0
    for name, name_start, separator in sorted(secret_names(text, lowered), key=lambda named: named[2].end()):
        for start, end in _values(text, name, name_start, separator, is_log) if separator.end() >= covered else ():
            # A header's value starts with its scheme, and _CONTEXTS finds the rest.
            if is_secret(name, text[start:end]) and not re.match("(?i)(?:bearer|basic|token) ", text[start:end]):
                covered = end
                yield start, end
    yield from key_spans(text)
    yield from column_spans(text)
    piped = () if is_log else _PIPED.finditer(text)
    yield from (match.span(1) for match in piped if not STAND_IN.match(match[1]))
    for prefix, start in vendor_starts(text):
        match = re.compile(VENDORS[prefix]).match(text, start + len(prefix))
        if match and not _is_a_name(prefix, match[0]):
            yield start, match.end()
    for secret, start in context_ends(text, lowered):
        match = re.compile(secret).match(text, start)
        if match and not match[0].startswith(("-", "$")) and not STAND_IN.match(match[0]):
            yield match.span()


def find_secrets(text: str) -> set[str]:
    return {text[start:end] for start, end in secret_spans(text)}
