import pytest
from support import planted
from support.findings import facts, found
from support.planted import H100, H200, rates

from warpsweep.analysis.findings.checks import Expectations
from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.findings.fleet import BestModel, DeadGpus, ModelRange, NoSlowGpu, SlowGpus, SuspectGpus


def speeds(comparisons):
    return {comparison.gpu.name: comparison.speed for comparison in comparisons}


@pytest.mark.parametrize("repeats", [6, 3])
def test_a_fleets_slow_gpu_is_named(study, repeats):
    expectations, finding, *_ = found(planted.fleet(study, {("n2", 1): 0.85}, repeats=repeats))
    assert expectations == Expectations(checked=16, failing=(Setting((("node", "n2"), ("gpu_index", 1))),))
    assert speeds(finding.slow) == {"node=n2 gpu_index=1": pytest.approx(0.85, abs=0.015)}
    assert (finding.slow[0].peers, finding.suspects) == (7, ())


@pytest.mark.parametrize(
    ("count", "repeats", "kind"), [(2, 1, SuspectGpus), (4, 1, SuspectGpus), (2, 6, SlowGpus), (8, 1, SuspectGpus)]
)
def test_a_gpu_at_half_speed_is_named_among_few(study, count, repeats, kind):
    grid = f"gpu_index: {list(range(count))}"
    finding, model = found(rates(study, grid, lambda p: 300 if p["gpu_index"] == 1 else 600, repeats=repeats))
    assert type(finding) is kind
    assert speeds(finding.slow if kind is SlowGpus else finding.suspects) == {
        "gpu_index=1": pytest.approx(0.5, abs=1e-3)
    }
    assert isinstance(model, ModelRange) == (count < 8)


def test_a_sound_fleets_models_side_by_side(study):
    results = planted.fleet(study)
    assert [finding.gpu_count for finding in found(results, NoSlowGpu)] == [16]
    assert {finding.per: (finding.model.name, finding.ratio.value) for finding in found(results, BestModel)} == {
        None: (H200, pytest.approx(1.1, rel=0.01)),
        "watt": (H200, pytest.approx(1.1 * 700 / 550, rel=0.02)),
        "cost": (H100, pytest.approx(33 / 25 / 1.1, rel=0.02)),
    }


def test_no_rate_for_each_watt_where_the_energy_is_mostly_start_up(study):
    results = planted.fleet(study, wall_s=200)
    assert [model.per_watt for model in facts(results).fleet.models] == [None, None]
    assert [finding.per for finding in found(results, BestModel)] == [None, "cost"]


def test_a_gpu_that_gives_nothing_is_named_and_there_is_no_all_clear(study):
    results = rates(study, "gpu_index: [0, 1, 2]", lambda point: 100 * (point["gpu_index"] != 1))
    assert found(results, DeadGpus | NoSlowGpu) == [DeadGpus("rate", (Setting((("gpu_index", 1),)),))]
