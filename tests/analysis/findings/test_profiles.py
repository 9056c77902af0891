import pytest
from support import planted
from support.findings import found
from support.planted import config
from support.records import plant

from warpsweep.analysis.findings.traces.causes import TradeOff
from warpsweep.analysis.findings.traces.counters import LongestKernel
from warpsweep.analysis.findings.traces.profiles import HostWaits
from warpsweep.analysis.findings.traces.ranks import AwaitedRank, SlowRank


def test_the_traces_give_the_cause_of_a_gain_and_ncu_its_counters(study):
    results = planted.halo(study)
    finding = found(results)[0]
    change = finding.cause.change
    assert str(finding.gain.subject) == "exchange_every=15"
    assert finding.gain.ratio.value == pytest.approx(1.18 / 3.42, rel=0.02)
    assert (change.part.name, change.mpi_calls) == ("mpi", (3000, 200))
    assert (change.before_s, change.after_s) == pytest.approx((2.42, 0.18))
    assert [finding.kernel.name for finding in found(results, LongestKernel)] == ["substep"]
    assert found(results, AwaitedRank | SlowRank) == []


def test_one_slow_rank(study):
    results = planted.halo(study, slow_rank=2)
    (traced,), (timed,) = found(results, AwaitedRank), found(results, SlowRank)
    assert (traced.rank, traced.mpi_s, traced.others_mpi_s) == pytest.approx((2, 0.02, 0.62))
    assert (timed.rank, timed.series.metric) == (2, "compute_s")
    assert timed.ratio.low <= 1.6 <= timed.ratio.high


@pytest.mark.parametrize(
    ("busy_s", "idle_s", "expected"),
    [(6.72, 0.28, [(0.7, 0.96, True)]), (0.7, 6.3, [(0.7, 0.1, False)]), (0.5, 0.0, []), (5, 2, [])],
)
def test_a_host_that_waits(study, busy_s, idle_s, expected):
    trace = {"nsys.traced_s": 10, "nsys.wait_busy_s": busy_s, "nsys.wait_idle_s": idle_s}
    runs = [{"metrics": {"wall_s": 10}}, {"kind": "nsys", "metrics": trace}]
    findings = found(plant(study, config("n: 1", "profile: [nsys]", 1), lambda _: runs), HostWaits)
    assert [(round(waits.share, 3), round(waits.busy_share, 3), waits.is_busy) for waits in findings] == expected


def test_a_saving_that_another_part_eats_up(study):
    def runs(point):
        kernels, copies = (6, 4) if point["mode"] == "a" else (2, 8)
        trace = {"nsys.traced_s": 10, "nsys.breakdown_s.kernels": kernels, "nsys.breakdown_s.transfers": copies}
        return [{"metrics": {"wall_s": 10}}, {"kind": "nsys", "metrics": trace}]

    results = plant(study, config("mode: [a, b]", "profile: [nsys], baseline: {mode: a}", 1), runs)
    (finding,) = found(results, TradeOff)
    assert (str(finding.setting), finding.saved.part.name, finding.grown.part.name) == (
        "mode=b",
        "kernels",
        "transfers",
    )
