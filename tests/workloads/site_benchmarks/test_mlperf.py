"""The inference harness is a small script on the real LoadGen."""

import importlib.util
import json
import re

import pytest
from support.site import Site, ending, verdicts
from support.tools import need, need_program

from warpsweep.errors import InputError

HARNESS = """
import sys, time
import mlperf_loadgen as loadgen

scenario, conf, folder = sys.argv[1:]
settings, logs = loadgen.TestSettings(), loadgen.LogSettings()
settings.scenario = getattr(loadgen.TestScenario, scenario)
settings.FromConfig(conf, "toy", scenario)
settings.server_target_latency_ns = 10**12  # A loaded machine must not fail it.
logs.log_output.outdir, logs.enable_trace = folder, False

def issue(samples):
    time.sleep(0.15 if scenario == "Offline" else 0.0002)
    loadgen.QuerySamplesComplete([loadgen.QuerySampleResponse(sample.id, 0, 0) for sample in samples])

system, samples = loadgen.ConstructSUT(issue, lambda: None), loadgen.ConstructQSL(64, 64, lambda _: None, lambda _: None)
loadgen.StartTestWithLogSettings(system, samples, settings, logs)
"""
COMMAND = "{python} harness.py {scenario} {user_conf} {run_dir}"
SHORT = {"command": COMMAND, "min_queries": 700, "duration": "100ms"}


@pytest.fixture
def site(tmp_path):
    need("mlcommons-loadgen", importlib.util.find_spec("mlperf_loadgen"))
    (tmp_path / "harness.py").write_text(HARNESS)
    return Site(tmp_path)


@pytest.mark.parametrize(
    ("scenario", "headline", "label", "scale"),
    [
        ("Offline", "samples_per_s", "Samples per second", 1),
        ("Server", "samples_per_s", "Completed samples per second", 1),
        ("SingleStream", "latency_p90_s", "90.0th percentile latency (ns)", 1e9),
        ("MultiStream", "latency_p99_s", "99.0th percentile latency (ns)", 1e9),
    ],
)
def test_each_scenario(site, scenario, headline, label, scale):
    rate = {"target_qps": 2000.0} if scale == 1 else {}
    reported = site.run("mlperf", SHORT | rate | {"scenario": scenario})
    summary = (site.run_dir / "mlperf_log_summary.txt").read_text()
    assert reported.status is None, summary
    name, metric = next(iter(reported.metrics.items()))
    assert (name, metric.value) == (headline, float(re.search(rf"{re.escape(label)} *: (\S+)", summary)[1]) / scale)
    assert verdicts(reported) == dict.fromkeys([f"scenario: {scenario}", "min_queries", "duration", *rate], "verified")


def test_an_invalid_result_is_invalid_though_the_harness_exits_0(site):
    reported = site.run("mlperf", SHORT | {"scenario": "Offline", "duration": "1h", "target_qps": 0.1})
    assert ending(reported) == ("invalid", "LoadGen calls its result invalid. Not satisfied: min duration.")


def test_a_harness_that_runs_another_test_contradicts_the_point(site):
    (site.folder / "own.conf").write_text("*.*.min_duration = 50\n*.*.min_query_count = 100\n")
    command = "{python} harness.py Offline own.conf {run_dir}"
    reported = site.run("mlperf", SHORT | {"command": command, "scenario": "Server"})
    assert verdicts(reported) == dict.fromkeys(["scenario: Server", "min_queries", "duration"], "contradicted")


@pytest.mark.slow
def test_a_summary_outside_the_runs_folder_is_not_taken_and_one_in_the_output_is(site):
    params = SHORT | {"command": COMMAND.replace("{run_dir}", "."), "scenario": "Offline"}
    status, reason = ending(site.run("mlperf", params))
    assert (status, "write its logs to {run_dir}" in reason) == ("failed", True), reason
    assert "samples_per_s" in site.run("mlperf", {"command": "cat mlperf_log_summary.txt"}).metrics
    twice = site.program("twice", 'for test in a b; do mkdir "$1/$test"; cp mlperf_log_*.txt "$1/$test"; done')
    assert "ran 2 tests" in ending(site.run("mlperf", {"command": twice + " {run_dir}"}))[1]


@pytest.mark.parametrize("command", ["cat train.log", pytest.param("cp train.log {run_dir}", marks=pytest.mark.slow)])
def test_training(tmp_path, command):
    def run(*events):
        lines = (json.dumps({"key": key, "time_ms": at, "metadata": {"status": status}}) for key, at, status in events)
        (tmp_path / "train.log").write_text("".join(f"loss 1.0\n:::MLLOG {line}\n" for line in lines))
        return site.run("mlperf", {"command": command, "scenario": "Training"})

    site, start = Site(tmp_path), ("run_start", 1000, None)
    assert run(start, ("run_stop", 91500, "success")).metrics["time_to_train_s"].value == 90.5
    assert ending(run(start, ("run_stop", 91500, "aborted"))) == ("invalid", "The training run ended as 'aborted'.")
    assert "has no run_stop" in ending(run(start))[1]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ("scenario: Offline", "needs the parameter 'command'"),
        ("command: 'run {scenario}'", "set the parameter 'scenario'"),
        ("command: 'run {rundir}'", "Did you mean 'run_dir'"),
        ("command: 'run | tee log'", "Put it in a script"),
        ("command: run, scenario: Batch", "'Offline'"),
    ],
)
def test_a_wrong_parameter_is_refused_while_planning(study, params, cause):
    with pytest.raises(InputError, match=cause):
        study.configure(f"sweeps: {{a: {{workload: mlperf, params: {{{params}}}}}}}").plan()


@pytest.mark.slow
def test_all_three_in_a_workflow(site, study):
    study.write("harness.py", HARNESS)
    study.configure(f"""
        defaults: {{repeats: 1, warmup: 0}}
        sweeps:
          hpl: {{workload: hpl, params: {{gpus: 0, binary: {need_program("hpcc")}, problem_size: 200, block_size: 40}}}}
          hpcg: {{workload: hpcg, params: {{gpus: 0, binary: ./absent}}}}
          mlperf:
            workload: mlperf
            params: {{gpus: 0, command: "{COMMAND}", scenario: offline, target_qps: 1, min_queries: 700}}
            grid: {{duration: [100ms, 10m]}}
    """).measure(exits=1)
    assert study.by("duration") == {"": "ok", "60s": "failed", "100ms": "ok", "10m": "invalid"}
    assert float(study.table(metric="gflops")[0]["median"]) > 0
    assert "absent does not exist" in study.table(sweep="hpcg")[0]["reason"]
    assert len(list(study.results.glob("points/*/*/*-timed-*/hpccoutf.txt"))) == 1
    before = {point.revision for point in study.plan().study.sweeps[2].points}
    study.write("harness.py", HARNESS + "# changed")
    assert before.isdisjoint(point.revision for point in study.plan().study.sweeps[2].points)
