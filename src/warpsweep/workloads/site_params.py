"""What the workloads that run a site's own benchmark share while planning."""

import shlex
from typing import Literal

from warpsweep import sdk
from warpsweep.sdk import parse_time, plural

# What each rank sees: all GPUs of its node, for a program that picks one by its rank, or its own alone.
VisibleGpus = Literal["node", "own"]
LABELS = {"binary": "program", "flags": "flag list", "duration": "duration", "visible_gpus": "GPU visibility"}
_LONGEST_S = 7 * 86400


def is_named(binary: str) -> None:
    if not binary.strip():
        raise ValueError("it must name a program")


def are_arguments(flags: str) -> None:
    shlex.split(flags)


def seconds_in(duration: str) -> float:
    try:
        seconds = parse_time(duration)
    except ValueError:
        raise ValueError("write a time with a unit, such as 90s or 30m") from None
    if not 0 < seconds <= _LONGEST_S:
        raise ValueError("it must be above 0, and at most 7 days")
    return seconds


def ranks_of(params: sdk.Values) -> int:
    return int(params.get("ranks", 1))


def why_gpus_would_idle(params: sdk.Values) -> str | None:
    gpus, ranks = int(params["gpus"]) * int(params.get("nodes", 1)), ranks_of(params)
    if gpus > ranks:
        return f"A rank uses one GPU, so {plural(ranks, 'rank')} cannot use {gpus}. Set 'ranks: {gpus}'."
    return None


def ignored(params: sdk.Values) -> list[str]:
    return [] if params["gpus"] and ranks_of(params) > 1 else ["visible_gpus"]
