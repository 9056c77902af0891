"""`warpsweep clean`: frees the space of what the tables no longer need."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import typer

from warpsweep.cli.progress.active_jobs import active_jobs
from warpsweep.errors import InputError
from warpsweep.model.point import Goal
from warpsweep.model.study import Study
from warpsweep.report.stamp import invalidate
from warpsweep.report.terminal import aligned
from warpsweep.store import format1
from warpsweep.store.compaction import remove_from_journals, shares_of
from warpsweep.store.folder import SOURCE_SUFFIX, Results
from warpsweep.store.history import History
from warpsweep.units import format_size, plural


@dataclass(frozen=True)
class _Removal:
    name: str
    what: str
    paths: list[Path]
    journal_bytes: int = 0

    @property
    def size(self) -> int:
        files = (file for path in self.paths for file in (path.rglob("*") if path.is_dir() else [path]))
        return self.journal_bytes + sum(file.lstat().st_size for file in files if not file.is_dir())


def clean_results(root: Path, *, keep_traces: bool, with_numbers: bool, agreed: bool) -> None:
    results = Results(root, writer="cleaned")
    study = results.study()
    with results.claimed():
        if active_jobs(results):
            raise InputError(f"jobs of {root} are still in the queue. Wait for them, or cancel them.")
        superseded = _superseded(results, study)
        removals = _of_superseded(results, superseded, with_numbers=with_numbers)
        removals += _of_current(results, study, keep_traces=keep_traces)
        if not removals:
            print("Nothing to remove.")
            return
        sizes = [removal.size for removal in removals]
        rows = [(removal.name, format_size(size), removal.what) for removal, size in zip(removals, sizes, strict=True)]
        print("\n".join(aligned(rows)))
        total = f"{plural(len(removals), 'item')}, {format_size(sum(sizes))}"
        if not (agreed or (sys.stdin.isatty() and typer.confirm(f"Remove {total}?"))):
            print(f"Nothing was removed. --yes removes these {total}.")
            return
        for series, (_, goal) in () if with_numbers else superseded.items():
            History(results, series, goal).store_readings()
        remove_from_journals(results.points, superseded, keeps_records=not with_numbers)
        for path in (path for removal in removals for path in removal.paths):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        for series in superseded:
            results.remove_empty_folders(series)
        # The report links to the traces.
        invalidate(results)
        print(f"Removed {total}.")


def _superseded(results: Results, study: Study) -> dict[str, tuple[str, Goal]]:
    """Series that the same sweep of the same config has since measured anew on the same site, with its name and goal.

    All else may be someone's only data.
    """
    points = [(sweep, point) for sweep in (*study.sweeps, *study.replaced) for point in sweep.points]
    in_use = {point.series for _, point in points}
    superseded = {}
    for sweep, point in points:
        now = results.point_record(point.series)
        if now and History(results, point.series, point.goal).is_complete:
            for series in (series for series in results.all_series(point.id) if series not in in_use):
                old = results.point_record(series)
                # Format 1 does not name its config, which is certain only while the folder has one.
                config = old and (old.config or (sweep.config if len(study.configs) == 1 else None))
                if old and (config, old.sweep, old.site) == (sweep.config, sweep.name, now.site):
                    superseded[series] = (sweep.name, point.goal)
    return superseded


def _of_superseded(results: Results, superseded: dict[str, tuple[str, Goal]], *, with_numbers: bool) -> list[_Removal]:
    shares, removals = shares_of(results.points, superseded), []
    for series, (sweep, _) in sorted(superseded.items()):
        folder, share = results.series_folder(series), shares[series]
        paths = [path for path in folder.glob("*") if with_numbers or not format1.holds_numbers(path.name)]
        if with_numbers:
            removals.append(_Removal(str(folder), f"old revision of {sweep}", paths, share.logs + share.records))
        elif paths or share.logs:
            removals.append(_Removal(str(folder), f"logs and files of an old revision of {sweep}", paths, share.logs))
    return removals


def _checkouts(results: Results) -> Iterator[_Removal]:
    for path in sorted(results.checkouts.glob("*/")):
        yield _Removal(str(path), "checkout, made again when needed", [path])
    for path in sorted(results.builds.glob(f"*{SOURCE_SUFFIX}")):
        folders = [folder for folder in (path, path.with_suffix("")) if folder.is_dir()]
        yield _Removal(str(path), "checkout and its build, made again when needed", folders)


def _of_current(results: Results, study: Study, *, keep_traces: bool) -> list[_Removal]:
    current = () if keep_traces else {point.series for sweep in study.sweeps for point in sweep.points}
    traces = (
        path
        for series in current
        for pattern in ("*/trace*.nsys-rep", "*/counters.ncu-rep")
        for path in results.series_folder(series).glob(pattern)
    )
    prepared = results.prepared.glob("[!.]*")
    return [
        *(_Removal(str(path), "raw trace", [path]) for path in sorted(traces)),
        *_checkouts(results),
        *(_Removal(str(path), "prepared input, made again when needed", [path]) for path in sorted(prepared)),
    ]
