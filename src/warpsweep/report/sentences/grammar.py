"""The little grammar that a label needs."""

import re

# The noun that a phrase is about stands before these, as in "substeps per exchange".
_PREPOSITION = re.compile(r" (?=(?:per|of|in|on|at|to|from|for|between|with) )")
_PLURAL = re.compile(r"(?:.*[^aiusA-Z\W\d]|[A-Z]{2,})s")
_SOUNDS_LIKE_A_VOWEL = re.compile(r"[aeio]|u(?!ni|s)|[AEFHILMNORSX][A-Z/]")


def _head(phrase: str) -> tuple[str, str]:
    head = _PREPOSITION.split(phrase, maxsplit=1)[0]
    return head, phrase[len(head) :]


def is_plural(phrase: str) -> bool:
    """`threads` and `GPUs` are. `loss`, `radius` and `MPS` are not."""
    return _PLURAL.fullmatch(_head(phrase)[0].rpartition(" ")[2]) is not None


def singular(phrase: str) -> str:
    head, rest = _head(phrase)
    if re.search(r"..ies$", head):
        return f"{head[:-3]}y{rest}"
    return (head[:-2] if re.search(r"(?:ss|sh|[tn]ch|x)es$", head) else head[:-1]) + rest


def with_article(phrase: str) -> str:
    return f"{'an' if _SOUNDS_LIKE_A_VOWEL.match(phrase) else 'a'} {phrase}"


def agreeing(verb: str, *, is_plural: bool) -> str:
    """`verb` is in the singular."""
    return (
        {"is": "are", "has": "have", "was": "were", "does": "do", "goes": "go"}.get(verb, verb[:-1])
        if is_plural
        else verb
    )
