import subprocess
import sys

import numpy as np
import pytest
from support.records import plant, real_study

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.disturbances import (
    BadFirstRun,
    BusyCpus,
    Drift,
    OtherGpuProcess,
    Outliers,
    Throttled,
    disturbances_of,
)
from warpsweep.model.machine import GpuTelemetry, Telemetry

QUIET = [1.0, 1.002, 0.999, 1.001, 0.998, 1.003, 1.0]


def signs(study, values_of, telemetry=None, points=1):
    config = f"sweeps: {{a: {{command: 'true', grid: {{n: {{from: 1, to: {points}, step: 1}}}}}}}}"
    results = plant(
        study, config, lambda _: [{"metrics": {"wall_s": value}, "telemetry": telemetry} for value in values_of()]
    )
    return [disturbances_of(point, "wall_s") for point in read_outcome(results, results.study()).sweeps[0].points]


def gpu_telemetry(**seen):
    return Telemetry(gpus=[GpuTelemetry(**{"samples": 20, "throttled": {}, "other_processes": 0, **seen})])


@pytest.mark.parametrize(
    ("values", "telemetry", "sign"),
    [
        (QUIET, gpu_telemetry(throttled={"power cap": 0.05}), None),
        ([1.5, *QUIET], None, BadFirstRun("wall_s")),
        ([*QUIET, 1.5], None, Outliers("wall_s")),
        ([1 + run / 100 for run in range(7)], None, Drift("wall_s")),
        (QUIET, gpu_telemetry(throttled={"heat": 0.5}), Throttled("heat")),
        (QUIET, gpu_telemetry(other_processes=1), OtherGpuProcess()),
        (QUIET, Telemetry(other_cpu_load=0.9), BusyCpus()),
    ],
)
def test_each_planted_disturbance_is_the_only_one_found(study, values, telemetry, sign):
    (found,) = signs(study, lambda: values, telemetry)
    assert found == [sign] * bool(sign)


@pytest.mark.parametrize(
    ("runs", "samples", "throttled", "is_found"),
    [(1, 5, 1, False), (1, 1, 1, False), (1, 9, 2, False), (1, 2, 2, True), (1, 30, 4, True), (6, 5, 1, True)],
)
def test_throttling_takes_more_than_a_moment(study, runs, samples, throttled, is_found):
    telemetry = gpu_telemetry(samples=samples, throttled={"power cap": throttled / samples})
    assert signs(study, lambda: QUIET[:runs], telemetry) == [[Throttled("power cap")] * is_found]


@pytest.mark.parametrize(("name", "throttled"), [("seaice-study", set()), ("fleet", {"burn"})])
def test_of_the_real_studies_only_sustained_work_is_throttled(tmp_path, name, throttled):
    results = real_study(name, tmp_path)
    points = (point for sweep in read_outcome(results, results.study()).sweeps for point in sweep.points)
    assert {point.sweep.name for point in points if Throttled("power cap") in disturbances_of(point, "")} == throttled


def test_plain_noise_is_rarely_flagged(study):
    random = np.random.default_rng(1)
    assert (
        np.mean([bool(found) for found in signs(study, lambda: 1 + 0.02 * random.standard_normal(7), points=200)])
        <= 0.05
    )


@pytest.mark.gpu
def test_a_real_gpu_is_sampled_and_a_stranger_on_it_is_seen(study):
    study.write("work.py", "import cupy, time; held = cupy.cuda.Memory(2**31); time.sleep(1)")
    study.configure("sweeps: {a: {command: '{python} work.py', params: {gpus: 1}, repeats: 1, warmup: 0}}")
    stranger = [sys.executable, "-c", "import cupy; cupy.cuda.runtime.free(0); print(flush=True); input()"]
    with subprocess.Popen(stranger, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        study.measure()
        process.communicate(b"\n")
    (record,) = study.records()
    (gpu,) = record["telemetry"]["gpus"]
    assert gpu["peak_memory_bytes"] > 2**31
    assert 100 < gpu["lowest_clock_mhz"] <= gpu["highest_clock_mhz"] < 4000
    assert 10 < record["metrics"]["energy_j"]["value"] / record["metrics"]["wall_s"]["value"] < 1500
    assert "Another process was on the GPU" in study.report
