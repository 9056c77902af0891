"""A fork's metrics that leave out its imports get a prefix, where the sweep's other points leave out none or others."""

import re
from collections.abc import Iterable

_PREFIX = re.compile(r"forked(\d*)_")


def fork_prefixes(preloads: Iterable[frozenset[str]]) -> dict[frozenset[str], str]:
    """For each set of modules that needs one. The empty set stands for fresh runs."""
    distinct = dict.fromkeys(preloads)
    forked = list(filter(None, distinct))
    if len(forked) > 1:
        return {modules: f"forked{number}_" for number, modules in enumerate(forked, 1)}
    return dict.fromkeys(forked, "forked_") if len(distinct) > 1 else {}


def without_fork_prefix(name: str) -> str:
    return name[match.end() :] if (match := _PREFIX.match(name)) else name


def is_named(metric: str, wanted: str | None) -> bool:
    """A config or an option may name a metric without its prefix."""
    return wanted in (metric, without_fork_prefix(metric))


def fork_label(name: str, label: str) -> str:
    """`label` is that of the name without its prefix."""
    match = _PREFIX.match(name)
    return f"{label} with preload {match[1]}" if match and match[1] else f"{label} of a fork"
