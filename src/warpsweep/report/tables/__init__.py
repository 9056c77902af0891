"""The tables of a sweep's part of the page."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from warpsweep.analysis.findings import Facts
from warpsweep.report.tables.cells import Table
from warpsweep.report.tables.changes import commit_changes_table, history_table
from warpsweep.report.tables.declared import declared_tables
from warpsweep.report.tables.fleet import gpus_table, models_table
from warpsweep.report.tables.points import points_table
from warpsweep.report.tables.profiles import counters_table, ranks_table, step_tables, traces_table
from warpsweep.report.tables.scaling import scaling_tables

_MOST_VIEWS = 8
# For the metrics that only the download has. On the largest page, they take about 6 MB.
_EXTRA_CELLS_A_ROW = 8


def tables_for(facts: Facts, links: Mapping[str, str], most_points: int) -> list[Table]:
    """The most informative first. `links` lead from a point's id to its details."""
    main = facts.views[0]
    tables = [
        commit_changes_table(facts),
        models_table(main),
        *declared_tables(facts.sweep),
        *_points_and_rows(facts, links, most_points),
        gpus_table(main),
        *(
            []
            if main.fleet.has_gpu_axes or facts.sweep.searches
            else scaling_tables(main.sweep, main.analysis.scaling, main.sweep.key_metrics)
        ),
        traces_table(facts),
        *step_tables(facts),
        counters_table(facts),
        ranks_table(facts),
        history_table(facts),
    ]
    return [table for table in tables if table and table.rows]


def _points_and_rows(facts: Facts, links: Mapping[str, str], most: int) -> Iterator[Table]:
    """A finding leads to the table named `points`, which is the one with the main metric."""
    for place, view in enumerate(facts.views[:_MOST_VIEWS]):
        rows = most // min(_MOST_VIEWS, max(1, len(facts.of_rows)))
        if table := points_table(view, links, rows, _EXTRA_CELLS_A_ROW * rows):
            axes = map(view.sweep.labels.of, view.sweep.axes[len(facts.sweep.axes) :])
            title = table.title if view is facts else f"Rows by {', '.join(axes)}"
            yield replace(table, name=f"{table.name}-{place}" if place else table.name, title=title)
