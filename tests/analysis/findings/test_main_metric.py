"""A sweep's first finding is on its main metric, whatever wall_s does."""

from random import Random

import pytest
from support import planted
from support.findings import found
from support.records import plant, real_study

from warpsweep.analysis.findings.axes import NoAxisEffect
from warpsweep.analysis.findings.best import BestPoint, NarrowRange, WideRange
from warpsweep.analysis.findings.scaling import Crossover


def scores(study, grid):
    random = Random(0)

    def runs(point):
        values = {"score": {1: 10, 2: 80, 4: 20, 8: 40}[point["n"]], "wall_s": 3 + point["n"]}
        return [
            {"round": turn, "metrics": {name: value * random.gauss(1, 0.002) for name, value in values.items()}}
            for turn in range(6)
        ]

    return found(plant(study, planted.config(grid, repeats=6), runs))


def test_a_main_metric_that_no_other_rule_speaks_of_gets_its_range(study):
    first, second = scores(study, "n: [1, 2, 4, 8]")
    assert (type(first), first.metric, type(second), second.series.metric) == (WideRange, "score", Crossover, "wall_s")
    assert [end.series.summary.median for end in (first.lowest, first.highest)] == pytest.approx([10, 80], rel=0.01)


def test_an_axis_without_effect_does_not_hide_the_range_along_another(study):
    assert [type(finding) for finding in scores(study, "n: [1, 2, 4, 8], way: [a, b]")[:2]] == [WideRange, NoAxisEffect]


@pytest.mark.parametrize(
    ("name", "kinds"), [("real-proteins", (NarrowRange, WideRange)), ("default-config", BestPoint)]
)
def test_the_real_searches_open_with_their_rate(tmp_path, name, kinds):
    first, second = found(real_study(name, tmp_path), name="query-scaling")
    assert isinstance(first, kinds)
    assert (first.metric, type(second)) == ("tcups", Crossover)
