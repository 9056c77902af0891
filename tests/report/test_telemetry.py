import pytest
from support.records import plant

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings import facts_of
from warpsweep.hardware.sensors import Sample
from warpsweep.model.machine import Telemetry
from warpsweep.report.build import build_report
from warpsweep.report.charts import charts_for
from warpsweep.runner.observers.telemetry_summary import TelemetrySummary
from warpsweep.store.folder import Results


def watched(seconds, hot_from_s=None):
    summary = TelemetrySummary()
    for step in range(1, 4 * seconds + 1):
        is_hot = hot_from_s is not None and step > 4 * hot_from_s
        sample = Sample(1200 if is_hot else 1980, ("heat",) * is_hot, 90 if is_hot else 60, None, 2**30, frozenset())
        summary.add(sample, step / 4)
    return summary.summary(other_processes=0)


@pytest.mark.parametrize("seconds", [10, 12, 13, 64, 3600])
def test_a_run_of_any_length_keeps_few_buckets_that_cover_it(seconds):
    buckets = watched(seconds).time_series
    assert 13 <= len(buckets) <= 24
    assert buckets[-1].until_s == seconds


def test_the_time_series_shows_when_throttling_began_and_the_extremes_stay_exact():
    gpu = watched(64, hot_from_s=42)
    assert [(bucket.until_s, bucket.throttled, bucket.clock_mhz) for bucket in gpu.time_series[9:12]] == [
        (40, 0, 1980),
        (44, 0.5, 1590),
        (48, 1, 1200),
    ]
    assert (gpu.lowest_clock_mhz, gpu.highest_clock_mhz, gpu.peak_temperature_c) == (1200, 1980, 90)
    assert gpu.throttled == {"heat": 22 / 64}
    assert gpu.peak_power_w is None is gpu.time_series[0].power_w
    assert watched(9).time_series == []


def chart_names(study, program, **run):
    config = f"sweeps: {{a: {{{program}, params: {{gpus: 0}}, repeats: 1, warmup: 0}}}}"
    results = plant(study, config, lambda _: [dict(run)])
    return [chart.name for chart in charts_for(facts_of(read_outcome(results, results.study()).sweeps[0], {}))]


@pytest.mark.parametrize(("hot_from_s", "names"), [(None, []), (42, ["clock-over-time"])])
def test_a_command_gets_its_clock_plotted_only_if_it_was_throttled(study, hot_from_s, names):
    telemetry = Telemetry(gpus=[watched(64, hot_from_s)])
    assert chart_names(study, "command: 'true'", metrics={"wall_s": 64}, telemetry=telemetry) == names


def test_a_burn_that_went_wrong_still_shows_its_sensors(study):
    run = {"status": "invalid", "reason": "Planted.", "telemetry": Telemetry(gpus=[watched(64, 42)])}
    names = ["clock-over-time", "throttling-over-time", "temperature-over-time"]
    assert chart_names(study, "workload: burn", **run) == names
    build_report(Results(study.results))
    assert "1,200 to 1,980 MHz; at most 90 °C, 1 GiB; throttled (heat) in 34% of the samples" in study.report
