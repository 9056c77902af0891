"""`warpsweep clean`: frees the space of what the tables no longer need."""

import shutil
import sys
from pathlib import Path

import typer

from warpsweep.model.study import Study
from warpsweep.report.terminal import aligned
from warpsweep.store.folder import Results
from warpsweep.store.state import History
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
    """Stale is what the same sweep has since measured anew on the same site. All else may be someone's only data."""
    points = [point for sweep in study.sweeps for point in sweep.points]
    current = {point.series for point in points}
    removable = {}
    for point in points:
        now = results.point_record(point.series)
        if now and History(results, point.series, point.goal).is_complete:
            for series in set(results.all_series(point.id)) - current:
                old = results.point_record(series)
                if old and (old.sweep, old.revision_parts["site"]) == (now.sweep, now.revision_parts["site"]):
                    removable[results.points / series] = f"stale revision of {now.sweep}"
        if not keep_traces:
            for pattern in ("*/trace*.nsys-rep", "*/counters.ncu-rep"):
                removable |= dict.fromkeys((results.points / point.series).glob(pattern), "raw trace")
    removable |= dict.fromkeys(results.prepared.glob("[!.]*"), "prepared input, made again when needed")
    return dict(sorted(removable.items()))


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if not file.is_dir())
