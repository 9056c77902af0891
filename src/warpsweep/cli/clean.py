"""`warpsweep clean`: frees the space of what the tables no longer need."""

import shutil
import sys
from pathlib import Path

import typer

from warpsweep.measure.nsys import TRACE_FILE
from warpsweep.report.terminal import aligned
from warpsweep.store.folder import Results
from warpsweep.store.study import Study
from warpsweep.units import format_size, plural


def clean_results(root: Path, *, keep_traces: bool, agreed: bool) -> None:
    results = Results(root)
    study = results.study()
    with results.claimed():
        removable = _removable(results, study, keep_traces=keep_traces)
        if not removable:
            print("Nothing to remove.")
            return
        sizes = {path: _size(path) for path in removable}
        print("\n".join(aligned([(str(path), format_size(sizes[path]), what) for path, what in removable.items()])))
        total = f"{plural(len(removable), 'item')}, {format_size(sum(sizes.values()))}"
        if not (agreed or (sys.stdin.isatty() and typer.confirm(f"Remove {total}?"))):
            print(f"Nothing was removed. --yes removes these {total}.")
            return
        for path in removable:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        # The report links to the traces.
        results.report_stamp.unlink(missing_ok=True)
        print(f"Removed {total}.")


def _removable(results: Results, study: Study, *, keep_traces: bool) -> dict[Path, str]:
    """Points that the config no longer has are kept: they are not stale, and another config may have them."""
    points = [point for sweep in study.sweeps for point in sweep.points]
    current = {point.series for point in points}
    removable = {}
    for point in points:
        # Where the present revision has no run, as on a laptop without a GPU, the old one is all there is.
        has_runs = any(run.status == "ok" for run in results.runs(point.series))
        for series in results.all_series(point.id) if has_runs else ():
            if series not in current:
                record = results.point_record(series)
                site = record.revision_parts.get("site") if record else None
                removable[results.points / series] = f"stale revision, from {site or 'an unknown site'}"
        if not keep_traces:
            removable |= dict.fromkeys((results.points / point.series).glob(f"*/{TRACE_FILE}"), "raw trace")
    return removable


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if not file.is_dir())
