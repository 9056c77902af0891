"""Everything that is rebuilt from the records: tables, plots, report.html, and the terminal's summary."""

from pathlib import Path

from warpsweep.garbage_collection import collect_garbage_rarely, importing


def build_in_own_process(results_folder: Path) -> None:
    """For a process that does nothing else, since it makes garbage collection rare."""
    collect_garbage_rarely()
    # Imported late, since most commands need no matplotlib.
    with importing():
        from warpsweep.report.build import build_report
        from warpsweep.store.folder import Results

    build_report(Results(results_folder))
