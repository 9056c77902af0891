"""Knows whether the report and the tables are those of the present records."""

from functools import cache
from pathlib import Path

from warpsweep import __version__
from warpsweep.model.stored import Stored
from warpsweep.model.study import Study
from warpsweep.store.files import CorruptError, digest, load_if_present
from warpsweep.store.folder import Results


class Stamp(Stored):
    digest: str = ""
    # What was written, relative to the results folder, so that files of a dropped sweep can be removed.
    files: list[str] = []


@cache
def edition() -> str:
    """Of the code that makes a report. A `git pull` changes it without a new version."""
    package = Path(__file__).parents[1]
    files = (path for part in ("analysis", "report", "stats") for path in sorted((package / part).rglob("*")))
    sources = [path.read_text("utf-8") for path in files if path.suffix in (".py", ".html", ".css", ".js")]
    return digest([__version__, sources])


def digest_of(results: Results, study: Study) -> str:
    runs = [results.run_names(point.series) for sweep in study.sweeps for point in sweep.points]
    return digest([edition(), study.model_dump_json(exclude={"selected"}), runs])


def read_stamp(results: Results) -> Stamp:
    try:
        return load_if_present(results.report_stamp, Stamp) or Stamp()
    except CorruptError:  # It only saves work: without it, the report is built again.
        return Stamp()


def is_current(results: Results, study: Study) -> bool:
    stamp = read_stamp(results)
    return stamp.digest == digest_of(results, study) and all((results.root / file).exists() for file in stamp.files)
