"""Everything that is rebuilt from the records: tables, plots, report.html, and the terminal's summary."""

import gc

from warpsweep.store.folder import Results

# The records live to the end. At Python's 700, looking through them again and again takes a quarter of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def build_in_own_process(results: Results) -> None:
    """For a process that does nothing else, since it makes garbage collection rare."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Imported late, since most commands need no matplotlib.
    from warpsweep.report.build import build_report

    # Modules live to the end too, so the collector need not look at them again.
    gc.freeze()
    build_report(results)
