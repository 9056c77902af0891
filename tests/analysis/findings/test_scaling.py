import pytest
from support.findings import found
from support.planted import timed
from support.records import plant

from warpsweep.analysis.findings.scaling import CostPerUnit, Crossover, MostlyFixedCost
from warpsweep.analysis.findings.traces.profiles import Sharing


def test_a_fixed_cost(study):
    results = timed(study, "n: [100, 1k, 10k, 100k]", lambda point: 1.9 + 0.0017 * point["n"], noise=0.01)
    (finding,) = found(results, Crossover)
    assert finding.fixed.low <= 1.9 <= finding.fixed.high
    assert finding.crossover.low <= 1.9 / 0.0017 <= finding.crossover.high
    assert (finding.fixed.value, finding.crossover.value) == pytest.approx((1.9, 1118), rel=0.03)


@pytest.mark.parametrize(("fixed", "kind"), [(100, MostlyFixedCost), (1, CostPerUnit)])
def test_a_crossover_outside_the_measured_range(study, fixed, kind):
    (finding,) = found(timed(study, "n: [10, 20, 40, 80]", lambda point: fixed + point["n"]))
    assert (type(finding), finding.axis) == (kind, "n")


@pytest.mark.parametrize(("scaling", "seconds"), [("strong", 1 / 3.6), ("weak", 8 / 3.6)])
def test_a_speed_up_and_its_efficiency(study, scaling, seconds):
    (finding,) = found(timed(study, f"gpus: [1, 8], scaling: {scaling}", lambda p: seconds if p["gpus"] == 8 else 1))
    assert (str(finding.most), str(finding.fewest), finding.is_weak_scaling) == ("gpus=8", "gpus=1", scaling == "weak")
    assert (finding.speedup.value, finding.efficiency) == pytest.approx((3.6, 0.45), rel=0.01)


@pytest.mark.parametrize(("gpus", "sharing"), [(0, None), (4, None), (2, Sharing("ranks", 4, 2))])
def test_only_ranks_that_share_gpus_get_no_efficiency(study, gpus, sharing):
    (finding,) = found(timed(study, f"ranks: [1, 4], gpus: {gpus}", lambda point: point["ranks"] ** -0.5))
    assert (finding.sharing, finding.efficiency) == (sharing, None if sharing else pytest.approx(0.5, abs=0.005))


def test_a_command_that_asked_for_no_gpu_is_not_said_to_share_the_one_that_is_there(study):
    def runs(point):
        return [{"model": "A", "metrics": {"wall_s": point["ranks"] ** -0.5 * (1 + run / 1000)}} for run in range(3)]

    (finding,) = found(plant(study, "sweeps: {a: {command: 'true', repeats: 3, grid: {ranks: [1, 4]}}}", runs))
    assert (finding.sharing, finding.efficiency) == (None, pytest.approx(0.5))
