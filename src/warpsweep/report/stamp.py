"""Records what the report was built from, to tell whether it is up to date."""

from functools import cache
from pathlib import Path

from warpsweep import __version__
from warpsweep.model.stored import Stored
from warpsweep.model.study import Study
from warpsweep.store.files import CorruptError, digest, load_if_present, save
from warpsweep.store.folder import Results
from warpsweep.store.masked import masked_study

_REPORTING_PACKAGES = ("analysis", "export", "metrics", "report", "stats", "store", "tuning")


class Stamp(Stored):
    digest: str = ""
    # What was written, relative to the results folder, so that files of a dropped sweep can be removed.
    files: list[str] = []


@cache
def code_hash() -> str:
    """Of the code that makes a report. A `git pull` changes it without a new version."""
    package = Path(__file__).parents[1]
    files = (path for part in _REPORTING_PACKAGES for path in sorted((package / part).rglob("*")))
    sources = [path.read_text("utf-8") for path in files if path.suffix in (".py", ".html", ".css", ".js")]
    return digest([__version__, sources])


def digest_of(results: Results, study: Study) -> str:
    """`study` has its secrets masked, as the stored one has."""
    study = results.with_proposals(study)
    shown = (
        series for sweep in study.sweeps for point in sweep.points for series in (point.series, point.earlier_series)
    )
    runs = [[record.name for record in results.records(series)] for series in shown if series]
    return digest([code_hash(), study.model_dump_json(exclude={"selected"}), runs])


def read_stamp(results: Results) -> Stamp:
    try:
        return load_if_present(results.report_stamp, Stamp) or Stamp()
    except CorruptError:  # It only saves work: without it, the report is built again.
        return Stamp()


def invalidate(results: Results) -> None:
    """The next run builds the report again. The list of its files stays."""
    save(results.report_stamp, read_stamp(results).model_copy(update={"digest": ""}), durable=False)


def is_current(results: Results, study: Study) -> bool:
    stamp = read_stamp(results)
    return stamp.digest == digest_of(results, masked_study(study)) and all(
        (results.root / file).exists() for file in stamp.files
    )
