"""Decides whether a name, and the value under it, is a secret."""

import re
from functools import lru_cache

# A shorter value may be part of ordinary text, so it is masked only next to its name.
SHORTEST_SECRET = 8
# In bytes: how far from a cut in a log a secret may reach.
LONGEST_SECRET = 8000
# Every secret name holds one of these.
NAME_HINTS = ("token", "secret", "pass", "pwd", "key", "auth", "credential", "_pat", "jwt")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORDS = ("password", "passwd", "passphrase")
_JOINED = (*_PASSWORDS, "apikey", "apitoken", "authtoken", "accesstoken", "accesskey", "secretkey", "privatekey")
_ALWAYS = _set("secret secrets credential credentials authorization passwords jwt")
# These are secret only after a word that says what they open: api_key and DB_PASS, but not sort_key or forward_pass.
_SOMETIMES = _set("key pass pwd pat auth")
_OPENED = _set(
    "access account admin anthropic api app auth aws azure basic client comet consumer db deploy docker encryption ftp "
    "gh git github gitlab hf http licence license login mail master mysql neptune ngc openai pg private proxy redis "
    "registry root service signing smtp ssh storage subscription user wandb"
)
_NO_SECRET_TOKEN = _set(
    "bos by cls draft end eod eos eot first image input last mask max min new next num one output pad per prompt "
    "second sep single special start stop target text to unk"
)
_NO_SECRET_KEY = _NO_SECRET_TOKEN | _set(
    "backward build cache column compiler data dict fold foreign forward group hash hot id index join label llvm "
    "lookup map metric multi opt order partition primary pub public query render routing row shard sort split test two"
)
# A name with one of these after its secret word says something about a secret, and holds none.
_ABOUT = _set(
    "batch bits budget bytes cmd command count dim dir dropout enabled endpoint env expiry fd file filename format "
    "header helper id ids latency len length lifetime limit method mode ms name path per policy prefix provider rate "
    "required sec size sock socket source stdin time timeout ttl type uri url var"
)
_SWITCHES = _set("ask disable enable has is no num print require show skip use with without")
_NO_VALUES = _set(
    "true false yes no on off none null nil nan inf auto default required optional unset missing empty redacted "
    "bearer basic token is was and or to the for must not with flag option argument"
)
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_READABLE_WORD = re.compile(r"(?:(?<![A-Z])[A-Z]|(?<![A-Za-z])[a-z]|[A-Z](?=[a-z]++(?![0-9])))[a-z]{2,13}+(?![a-z])")
_NUMBER = re.compile(r"[-+]?(?:[0-9][0-9,_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_MEASUREMENT = re.compile(rf"{_NUMBER.pattern} ?(?:[mnu\u00b5\u03bc]?s(?:ec)?|[kKMGT]?i?B?|%|[a-z]+(?=/))(?:/[a-z]+)?")
# A variable, a command's output, a placeholder, a pattern's group, or a mask.
STAND_IN = re.compile(r"\$[A-Z_0-9]+$|\$[a-z_]+$|.*\$[({]|`|\{[\w.-]*\}?$|\{\{|<.*>$|\\[sSdw]|\([\\\[.?]|%s|.*\*\*\*")
_PATH = re.compile(r"(?:~|\.{1,2}|\$\w+|\{\w+\})?/(?![A-Za-z0-9+/=]{39,}$)[\w./{}-]*$")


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


def is_sure_name(name: str) -> bool:
    """Whether a secret name can mean nothing else. `decode_token` may as well label a measurement."""
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    return (name.isupper() and "_" in name) or any(
        word in _ALWAYS or word.endswith(_JOINED) or word in _OPENED for word in words
    )


def reads_as_words(text: str) -> bool:
    """As a model's name does, such as Llama3Instruct8B. The longer it is, the more of it must be words."""
    in_words = sum(len(word) for word in _READABLE_WORD.findall(text) if re.search("(?i)[aeiouy]", word))
    share = in_words / max(1, sum(map(str.isalpha, text)))
    stray_letters = sum(map(str.islower, _READABLE_WORD.sub("", text)))
    return share >= (0.5 if len(text) < 30 else 0.9) and stray_letters <= 2 and not re.search("[0-9]{5}", text)


def _is_secret_word(word: str, previous: str, is_variable: bool, is_last: bool) -> bool:
    if word in _ALWAYS or word.endswith(_JOINED):
        return True
    if word != "token" and word not in _SOMETIMES:
        return False
    if previous in _OPENED:
        return True
    if word == "token":
        return previous not in _NO_SECRET_TOKEN and (is_last or is_variable)
    return is_variable and is_last and previous not in _NO_SECRET_KEY and (bool(previous) or word == "key")


def is_secret(name: str, value: str) -> bool:
    """Whether a value under a secret name is itself one."""
    if not value.strip() or value.lower() in _NO_VALUES or STAND_IN.match(value) or _PATH.match(value):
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


def is_maskable_anywhere(value: str) -> bool:
    return len(value) >= SHORTEST_SECRET and not _NUMBER.fullmatch(value)
