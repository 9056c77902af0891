"""The tables of a sweep's part of the page."""

from collections.abc import Mapping

from warpsweep.analysis.findings import Facts
from warpsweep.report.tables.cells import Table
from warpsweep.report.tables.declared import declared_tables
from warpsweep.report.tables.fleet import cards_table, models_table
from warpsweep.report.tables.points import points_table
from warpsweep.report.tables.profiles import counters_table, ranks_table, traces_table
from warpsweep.report.tables.scaling import scaling_tables


def tables_for(facts: Facts, links: Mapping[str, str], most_points: int) -> list[Table]:
    """The most informative first. `links` lead from a point's id to its details."""
    tables = [
        models_table(facts),
        *declared_tables(facts.sweep),
        points_table(facts, links, most_points),
        cards_table(facts),
        *(
            []
            if facts.fleet.has_gpu_axes
            else scaling_tables(facts.sweep, facts.analysis.scaling, facts.sweep.key_metrics)
        ),
        traces_table(facts),
        counters_table(facts),
        ranks_table(facts),
    ]
    return [table for table in tables if table and table.rows]
