"""best.tsv and best.json: a row for each group, with the summary of its winner's main metric."""

import json
from collections.abc import Sequence
from pathlib import Path

from warpsweep.analysis.comparisons.best import Choice
from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.export.rows import Row, Table, row_of
from warpsweep.export.text import write_tsv
from warpsweep.model.tables import TABLES, axis_column
from warpsweep.store.files import replacing

_COLUMNS = TABLES["summary"]
_TIES = "ties"


def write_best(sweep: SweepOutcome, choices: Sequence[Choice], summary: Table, tsv: Path, as_json: Path) -> None:
    places = [list(_COLUMNS).index(name) for name in ("metric", "median")]
    by_series = {(id(row.params), *(row.cells[place] for place in places)): row for row in summary.rows}

    def row_for(choice: Choice) -> Row:
        if winner := choice.winner:
            return by_series[id(winner.point.params), winner.series.metric, winner.series.summary.median]
        cells = {"sweep": sweep.sweep.name, "status": choice.status, "reason": choice.why_none}
        return row_of(_COLUMNS, choice.group, cells)

    rows = list(map(row_for, choices))
    write_tsv(summary._replace(rows=rows), tsv)
    names = {axis: axis_column(axis, {**_COLUMNS, _TIES: list}) for axis in summary.axes}
    records = [
        {
            _TIES: [
                {"point": tie.point.point.id, **{name: tie.point.params.get(axis) for axis, name in names.items()}}
                for tie in choice.ties
            ],
            **{name: row.params.get(axis) for axis, name in names.items()},
            **dict(zip(_COLUMNS, row.cells, strict=True)),
        }
        for choice, row in zip(choices, rows, strict=True)
    ]
    with replacing(as_json, unless_same=True) as draft:
        draft.write_text(json.dumps(records, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
