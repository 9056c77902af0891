"""Slurm's host lists.

No library fits. ClusterShell reads `g1[8-11]` as g18 to g111 and refuses `g[08-100]`. py-hostlist expands only one
bracket of `r[1-2]n[1-2]` and drops `a` from `a,b[1-2]`. python-hostlist is right, but its licence is the GPL.
"""

import re
from itertools import product
from math import prod

MAX_HOSTS = 10_000
# The limit of the DNS.
_LONGEST_NAME = 253
_RANGE = r"[0-9]{1,9}(?:-[0-9]{1,9})?"
_ENTRY = re.compile(rf"(?:[\w.-]|\[{_RANGE}(?:,{_RANGE})*+\])++")
_LIST = re.compile(rf"{_ENTRY.pattern}(?:,{_ENTRY.pattern})*+")


def hosts_in(text: str) -> list[str]:
    """As in `gpu[01-04,07],login`."""
    listed = "".join(text.split())
    if not _LIST.fullmatch(listed):
        raise ValueError(f"'{text}' is not a node, a host list such as \"gpu[01-04]\", or all.")
    hosts: list[str] = []
    for entry in _ENTRY.findall(listed):
        parts: list[list[str]] = []
        # Checked part by part, so that nothing large is made first.
        for part in filter(None, re.split(r"(\[.*?\])", entry)):
            parts.append(_numbers(part[1:-1]) if part.startswith("[") else [part])
            if len(hosts) + prod(map(len, parts)) > MAX_HOSTS:
                raise ValueError(f"a host list may name {MAX_HOSTS:,} nodes at most.")
            if sum(len(choices[-1]) for choices in parts) > _LONGEST_NAME:
                raise ValueError(f"a node's name may have {_LONGEST_NAME} characters at most.")
        hosts += map("".join, product(*parts))
    return hosts


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for first, _, last in (span.partition("-") for span in ranges.split(",")):
        if not 0 <= int(last or first) - int(first) < MAX_HOSTS - len(numbers):
            raise ValueError(f"the range [{ranges}] runs backwards, or names more than {MAX_HOSTS:,} nodes.")
        numbers += (f"{number:0{len(first)}}" for number in range(int(first), int(last or first) + 1))
    return numbers
