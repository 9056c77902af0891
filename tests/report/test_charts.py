"""Which plots a sweep gets, and what is in them. Nothing is drawn here."""

import pytest
from support import planted
from support.findings import facts, found

from warpsweep.report.charts import charts_for
from warpsweep.report.sentences import sentence


def test_the_best_of_two_tuned_axes_is_mapped(study):
    results = planted.tuning(study)
    (finding,) = found(results)
    heat = charts_for(facts(results), [finding])[0]
    best = min(heat.marks, key=lambda mark: mark.value)
    assert (heat.name, heat.x_title, heat.rows_title) == (sentence(finding).shown_in, "block", "unroll")
    assert (len(heat.marks), best.x_label, best.line) == (20, "256", "4")


def test_the_traces_of_ranks_are_plotted(study):
    known = facts(planted.halo(study, slow_rank=2))
    charts = {chart.name: chart for chart in charts_for(known)}
    assert [mark.value for mark in charts["mpi-ranks"].marks[:4]] == pytest.approx([0.62, 0.62, 0.02, 0.62])
    parts = [mark.value for mark in charts["trace-parts"].marks if mark.x_label == "exchange_every=1"]
    assert sum(parts) == pytest.approx(known.traces[0].get("traced_s"))
    assert len(charts["timeline"].panels) == 3
