"""Labels for the metrics that have none, where a name and its unit leave no doubt about the words."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from warpsweep.metrics.units import is_size, is_time

_SNAKE_CASE = re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+)*")
_TIMES = {"time", "latency", "duration", "delay", "runtime", "overhead", "ttft", "tpot", "itl", "rtt"}
_QUANTITIES = _TIMES | {
    *("bandwidth", "throughput", "rate", "speed"),
    *("memory", "size", "energy", "power", "temperature"),
    *("loss", "accuracy", "error", "score", "checksum"),
}
_ACRONYMS = {"cpu", "gpu", "mpi", "nccl", "fft", "gemm", "io", "ttft", "tpot", "itl", "rtt"}


def default_labels(units: Mapping[str, str], taken: Collection[str]) -> dict[str, str]:
    """`units` are by the metrics' names. A label that is `taken`, or that two metrics would share, is left out."""
    labels = {name: _label(name, unit) for name, unit in units.items() if _SNAKE_CASE.fullmatch(name)}
    uses = Counter([*labels.values(), *taken, *(name for name in units if labels.get(name) != name)])
    return {name: label for name, label in labels.items() if label and uses[label] == 1}


def _label(name: str, unit: str) -> str:
    """A name loses its suffix only if that is the metric's unit, which stands beside each figure."""
    words = name.split("_")
    if words[-2:] == ["per", "s"] and words[:-2] and unit.endswith("/s"):
        *what, last = words[:-2]
        if is_size(amount := unit.removesuffix("/s")):
            return _joined([*(what or ["data"]), "rate"]) if last == amount.lower() else ""
        is_a_count = amount in ("", "1", last, last.removesuffix("s")) and last.endswith("s")
        return _joined(["rate of", *what, last]) if is_a_count else ""
    if words[-1] == unit.lower().replace("µ", "u"):
        words.pop()
        if is_time(unit):
            return _joined(words if _TIMES & {*words} else [*words, "time"] if "per" not in words else [])
    return _joined(words) if words and words[-1] in _QUANTITIES else ""


def _joined(words: list[str]) -> str:
    return " ".join(word.upper() if word in _ACRONYMS else word for word in words)
