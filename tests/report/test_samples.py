"""The plot of a run's samples."""

import pytest
from support.simulated import outcome_of
from support.tools import need_program

from warpsweep.analysis.findings import facts_of
from warpsweep.report.charts.samples import sample_charts


def test_the_samples_are_those_of_the_rank_that_counted(study):
    need_program("mpirun")
    study.write("rank.sh", "for step in 1 2 3 4 5 6; do echo took $((30 + 6 * WARPSWEEP_RANK)) ms; done")
    config = """
        sweeps:
          a:
            command: bash rank.sh
            params: {ranks: 2}
            metrics: {step_s: {pattern: 'took (\\S+)', take: median, unit: s%s}}
            repeats: 1
            warmup: 0
    """
    for reduce, sample, said in [("", 0.036, "rank 1"), (", reduce: mean", 0.03, "the first rank's")]:
        study.configure(config % reduce).measure()
        (chart,) = sample_charts(facts_of(outcome_of(study).sweeps[0], {}))
        (line,) = chart.lines
        assert line.counted == pytest.approx([sample] * 6)
        assert said in line.label + chart.caption
