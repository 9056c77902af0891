"""Everything that is rebuilt from the records: tables, plots, report.html, and the terminal's summary."""

import gc

from warpsweep.garbage_collection import collect_garbage_rarely
from warpsweep.store.folder import Results


def build_in_own_process(results: Results) -> None:
    """For a process that does nothing else, since it makes garbage collection rare."""
    collect_garbage_rarely()
    # Imported late, since most commands need no matplotlib.
    from warpsweep.report.build import build_report

    # Modules live to the end too, so the collector need not look at them again.
    gc.freeze()
    build_report(results)
