"""Keeps warpsweep from replacing a file that it did not write."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.model.tables import RESULT_TABLES

# In the metadata of plots.
CREATOR = "warpsweep"
_HEAD_BYTES = 2**16
# What each kind of file that warpsweep writes has near its start. A new kind needs an entry, or it is never rebuilt.
_SIGNATURES = {
    ".tsv": (b"sweep\tpoint\t", b"sweep\tmetric\t"),
    ".html": (b"<title>warpsweep: ",),
    ".sqlite": (b'CREATE TABLE points ("sweep" TEXT',),
    ".json": (b'"under_slurm"', b'"ties": ['),
    # Format 1's plots name no creator, but always have this list of fonts.
    ".svg": (f"<dc:title>{CREATOR}</dc:title>".encode(), b"'DejaVu Sans', Arial, Helvetica, sans-serif"),
}


def is_ours(path: Path) -> bool:
    """By its content, since people copy results folders without their hidden files."""
    if not path.is_file():
        return False
    if path.suffix == ".pdf":
        return _is_our_pdf(path)
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    # An empty file holds nothing to lose, and a crash may leave one.
    if not head or any(signature in head for signature in _SIGNATURES.get(path.suffix, ())):
        return True
    return path.suffix == ".sqlite" and _has_our_schema(path)


def _has_our_schema(path: Path) -> bool:
    """Once a user adds to it, the schema may move to the end of the file."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
            rows = database.execute("SELECT sql FROM sqlite_master WHERE name = 'points'").fetchall()
    except sqlite3.DatabaseError:  # Then it is no database.
        return False
    return any(sql.encode().startswith(_SIGNATURES[".sqlite"]) for (sql,) in rows)


def _is_our_pdf(path: Path) -> bool:
    """Format 1's name no creator of ours. They have no date, and lie beside their SVG."""
    content = path.read_bytes()
    if not content or f"/Creator ({CREATOR})".encode() in content:
        return True
    return b"/Creator (Matplotlib" in content and b"/CreationDate" not in content and is_ours(path.with_suffix(".svg"))


def is_foreign(path: Path) -> bool:
    return (path.exists() or path.is_symlink()) and not is_ours(path)


def refuse_foreign(path: Path, remedy: str = "Move it, or use another results folder.") -> None:
    if is_foreign(path):
        raise InputError(f"{path} was not written by warpsweep, which would replace it. {remedy}")


def refuse_foreign_files(root: Path, sweeps: Iterable[str], choosing: Iterable[str] = ()) -> None:
    """Before anything is measured or written. Beside records, a study.json that cannot be read is our own, damaged."""
    folders = [f"sweeps/{sweep}" for sweep in sweeps]
    for path in (root / name for name in ("sweeps", *folders)):
        if (path.exists() or path.is_symlink()) and not path.is_dir():
            raise InputError(f"{path} is in the way of a folder of that name. Move it, or use another results folder.")
    names = ["report.html", "summary.tsv", "results.sqlite"]
    names += [f"{folder}/{table}.tsv" for folder in folders for table in RESULT_TABLES]
    names += [f"sweeps/{sweep}/{name}" for sweep in choosing for name in ("best.tsv", "best.json")]
    has_records = any(root.glob("points/*.jsonl")) or any(root.glob("points/*/*/point.json"))
    for name in names if has_records else ["study.json", *names]:
        refuse_foreign(root / name)
