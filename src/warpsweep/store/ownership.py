"""Keeps warpsweep from replacing a file that it did not write."""

from collections.abc import Iterable
from pathlib import Path

from warpsweep.errors import InputError

_TABLES = ("summary", "timings", "kernels", "counters", "ranks", "scaling")
_HEAD_BYTES = 2**16
# What each kind of file that warpsweep writes has near its start.
_SIGNATURES = {
    ".tsv": (b"sweep\tpoint\t", b"sweep\tmetric\t"),
    ".html": (b"<title>warpsweep: ",),
    ".sqlite": (b'CREATE TABLE points ("sweep" TEXT',),
    ".json": (b'"under_slurm"',),
}


def is_ours(path: Path) -> bool:
    """By its content, since people copy results folders without their hidden files."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    # An empty file holds nothing to lose, and a crash may leave one.
    return not head or any(signature in head for signature in _SIGNATURES.get(path.suffix, ()))


def refuse_foreign(path: Path, remedy: str = "Move it, or use another results folder.") -> None:
    if (path.exists() or path.is_symlink()) and not is_ours(path):
        raise InputError(f"{path} was not written by warpsweep, which would replace it. {remedy}")


def refuse_foreign_files(root: Path, sweeps: Iterable[str]) -> None:
    """Before anything is measured or written. Beside records, a study.json that cannot be read is our own, damaged."""
    names = ["report.html", "summary.tsv", "results.sqlite"]
    names += [f"sweeps/{sweep}/{table}.tsv" for sweep in sweeps for table in _TABLES]
    has_records = any(root.glob("points/*.jsonl")) or any(root.glob("points/*/*/point.json"))
    for name in names if has_records else ["study.json", *names]:
        refuse_foreign(root / name)
