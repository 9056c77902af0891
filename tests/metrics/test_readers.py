import io
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpsweep.metrics.readers.hpcg import read_hpcg, settings_in
from warpsweep.metrics.readers.hpl import read_hpl
from warpsweep.metrics.readers.loadgen import read_loadgen
from warpsweep.metrics.readers.mllog import read_mllog
from warpsweep.plugins import READERS, read_with
from warpsweep.sdk.reader import by_priority


def hpl_run(gflops, *verdicts, row="WR11C2R4  2000  128  2  2  1.50  {:.4e}"):
    checks = "".join(f"||Ax-b||_oo/(eps*N)=  0.0031 ...... {verdict}\n" for verdict in verdicts)
    return f"T/V      N  NB  P  Q  Time  Gflops\n-----\n{row.format(gflops)}\n-----\n{checks}"


def mxp_run(verdict):
    return (
        "GEMM GFLOPS: AVG = 9999.00\n ****** HPL MxP Result    ******\n"
        f"  ||Ax-b||_oo / (EPS * N) = 1.5E-04 ...... {verdict}\n  N = 4096, NB = 512, NPROW = 1\n"
        "     GFLOPS = 2.5000e+03, per GPU = 1250.00\n  LU GFLOPS = 8.0000e+03, per GPU = 4000.00\n"
    )


def loadgen(scenario, headline, verdict="VALID", stats=""):
    return (
        f"MLPerf Results Summary\nScenario : {scenario}\n{headline}\nResult is : {verdict}\n"
        f"  Min duration satisfied : {'Yes' if verdict == 'VALID' else 'NO'}\nAdditional Stats\n{stats}\n"
        "Test Parameters Used\nsamples_per_query : 8\ntarget_qps : 77\n"
    )


def event(key, time_ms, **metadata):
    return f":::MLLOG {json.dumps({'time_ms': time_ms, 'key': key, 'value': None, 'metadata': metadata})}\n"


HPCG = "HPCG-Benchmark\nFinal Summary::HPCG result is VALID with a GFLOP/s rating of=12.75\n"
OLDER_HPCG = (
    "start of application (8 OMP threads)...\nprogress = 99.5%  59.7 / 60.0 sec elapsed  75.5 GF  18.9 GF_per\n"
    "2x2x1 process grid\n64x32x16 local domain\ntotal =  80.0 GF ( 606.7 GB/s Effective)  20.0 GF_per\n"
    "final =  12.8 GF (  97.1 GB/s Effective)   3.2 GF_per (  24.3 GB/s Effective)\n"
)
TAIL = "99.90 percentile latency (ns)   : 9000\n99.00 percentile latency (ns)   : 4000\n"
SERVER = loadgen("Server", "Scheduled samples per second : 51.5", stats=f"Completed samples per second : 50.25\n{TAIL}")
TRAINING = event("run_start", 1000) + event("run_start", 1200) + event("run_stop", 63500, status="success")
PASSED = {"passed_count": 1, "failed_count": 0}
GOOD = [
    ("hpl", hpl_run(35.5, "PASSED"), {"gflops": 35.5, **PASSED}),
    ("hpl", hpl_run(80, "PASSED", row="WC0 9216 1024 2 1 1.2 {:.3e} ( 4.000e+01)"), {"gflops": 80, **PASSED}),
    ("hpl", hpl_run(6, "PASSED", row="HPL_AI WR03L2L2 800 8 1 1 1.2 9e+00 0.4 2 {:e}"), {"gflops": 6, **PASSED}),
    ("hpl", mxp_run("PASSED"), {"gflops": 2500, **PASSED}),
    ("hpcg", HPCG, {"gflops": 12.75}),
    ("hpcg", OLDER_HPCG, {"gflops": 12.8}),
    ("hpcg", "  HPCG result is VALID with a GFLOP/s rating of: 1.5e+03\n", {"gflops": 1500}),
    ("hpcg", "HPCG result is VALID with a GFLOP/s rating of 3.25\n", {"gflops": 3.25}),
    ("loadgen", SERVER, {"samples_per_s": 50.25, "scheduled_samples_per_s": 51.5, "latency_p99_s": 4e-6}),
    (
        "loadgen",
        loadgen("Offline", "Samples per second: 1.5e+06\nTokens per second: 30"),
        {"samples_per_s": 1.5e6, "tokens_per_s": 30},
    ),
    (
        "loadgen",
        loadgen("SingleStream", "90.0th percentile latency (ns) : 2000", stats="QPS w/ loadgen overhead : 480.5"),
        {"latency_p90_s": 2e-6, "samples_per_s": 480.5},
    ),
    (
        "loadgen",
        loadgen("MultiStream", "99th percentile latency (ns) : 5000", stats=f"Per-sample latency:\n{TAIL}"),
        {"latency_p99_s": 5e-6},
    ),
    ("mllog", TRAINING, {"time_to_train_s": 62.5}),
    (
        "mllog",
        ':::MLL 1500.25 run_start: {"value": null}\n:::MLL 1510.5 run_stop: {"metadata": {"status": "success"}}\n',
        {"time_to_train_s": 10.25},
    ),
]
DISGUISES = {
    "plain": lambda line: f"{line}\n",
    "crlf": lambda line: f"{line}\r\n",
    "colours": lambda line: f"\x1b[0;31m{line}\x1b[0m\n",
    "ranks": lambda line: f" 0: {line}\n 1: step 5 took 3.0 s\n",
}


def read(kind, log):
    return read_with(READERS.get(kind), io.StringIO(log, newline=None))


def values(reading):
    return {name: measure.value for name, measure in reading.metrics.items()}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize(("kind", "log", "expected"), GOOD, ids=[kind for kind, _, _ in GOOD])
def test_a_result_is_found_amid_other_output(kind, log, expected, disguise):
    reading = read(kind, "".join(map(DISGUISES[disguise], f"Job 17 starts\n{log}Job ends".splitlines())))
    assert (reading.kind, reading.status, values(reading)) == (kind, "ok", expected)


@pytest.mark.parametrize(
    ("reader", "log", "status", "cause"),
    [
        (read_hpl, hpl_run(9, "FAILED"), "invalid", "residual"),
        (read_hpl, hpl_run(9, "PASSED", "FAILED", "PASSED"), "invalid", "residual"),
        (read_hpl, mxp_run("FAILED"), "invalid", "residual"),
        (read_hpl, hpl_run(9) + "1 tests completed without checking,\n", "invalid", "threshold"),
        (read_hpl, hpl_run(9), "failed", "cut short"),
        (read_hpl, hpl_run(0, "PASSED"), "failed", "rate"),
        (read_hpl, "HPL ERROR from process # 0:\n>>> Need at least 4 processes <<<\n", "failed", "4 processes"),
        (read_hpcg, "Spectral Convergence Tests::Result=FAILED\nHPCG result is=INVALID.\n", "invalid", "Spectral"),
        (read_hpcg, HPCG + "HPCG-Benchmark\n", "failed", "did not finish"),
        (read_loadgen, SERVER + loadgen("Offline", "Samples per second: 3", "INVALID"), "invalid", "min duration"),
        (read_loadgen, "No errors encountered during test.\n", "failed", "accuracy run"),
        (read_mllog, TRAINING + event("run_stop", 64000, status="aborted"), "invalid", "aborted"),
        (read_mllog, TRAINING + event("run_start", 70000), "failed", "no run_stop"),
        (read_mllog, TRAINING[:-9], "failed", "line 3"),
        (read_mllog, event("loadgen_version", 0.5), "failed", "mlperf_log_summary.txt"),
    ],
)
def test_a_log_without_a_good_result_has_a_cause_and_no_number(reader, log, status, cause):
    reading = reader(log)
    assert (reading.status, reading.metrics) == (status, {})
    assert cause in reading.reason


def test_metrics_say_which_way_is_better():
    rate, time = read_hpcg(HPCG).metrics["gflops"], read_mllog(TRAINING).metrics["time_to_train_s"]
    assert [(rate.unit, rate.better), (time.unit, time.better)] == [("GFLOP/s", "higher"), ("s", "lower")]


def test_an_early_stopping_estimate_is_not_taken_from_tokens():
    estimate = "Early Stopping Result:\n * Early stopping 90th percentile estimate: 7000\n" + TAIL
    assert values(read_loadgen(loadgen("SingleStream", estimate)))["early_stopping_s"] == 7e-6
    assert values(read_loadgen(loadgen("SingleStream", f"TTFT {estimate}"))) == {"latency_p99_s": 4e-6}


@given(st.lists(st.tuples(st.integers(1, 9999), st.sampled_from([("PASSED",), ("FAILED",), ()]))))
def test_hpl_gives_the_best_run_that_passed(runs):
    reading = read_hpl("".join(hpl_run(gflops, *verdicts) for gflops, verdicts in runs))
    passed = [gflops for gflops, verdicts in runs if verdicts == ("PASSED",)]
    assert values(reading).get("gflops") == max(passed, default=None)


@pytest.mark.parametrize(("kind", "log", "expected"), GOOD, ids=[kind for kind, _, _ in GOOD])
def test_a_log_cut_anywhere_gives_no_other_number(kind, log, expected):
    for length in range(len(log)):
        assert values(read(kind, log[:length])).items() <= expected.items(), log[:length]


junk = st.text(max_size=4) | st.sampled_from(["e999", "9" * 400, "nan", "-", "\n", "\x1b[", "[" * 2000, ",", '"'])


@pytest.mark.parametrize("kind", ["hpl", "hpcg", "loadgen", "mllog"])
@given(st.data())
def test_a_damaged_log_gives_a_cause_or_finite_numbers(kind, data):
    log = data.draw(st.sampled_from([log for its_kind, log, _ in GOOD if its_kind == kind]))
    for at, dropped, text in data.draw(
        st.lists(st.tuples(st.integers(0, len(log)), st.integers(0, 9), junk), max_size=4)
    ):
        log = log[:at] + text + log[at + dropped :]
    reading = read(kind, log)
    assert (reading.status == "ok") == bool(reading.metrics) == (not reading.reason)
    assert all(0 < value < math.inf for name, value in values(reading).items() if name != "failed_count")


def test_hpcgs_report_outranks_the_summary_of_nvidias_older_builds():
    summary, report, rejection = map(read_hpcg, (OLDER_HPCG, HPCG, "HPCG result is=INVALID.\n"))
    assert "does not say whether the result is valid" in summary.notes[0]
    assert min(summary, report, key=by_priority) is report
    assert min(summary, rejection, key=by_priority) is rejection
    assert read_hpcg(OLDER_HPCG + HPCG) == report
    assert read_hpcg(HPCG + OLDER_HPCG.partition("final")[0]).status == "failed"
    assert settings_in(OLDER_HPCG) == {"processes": 4, "nx": 64, "ny": 32, "nz": 16}


def test_an_hpl_log_that_is_cut_between_two_runs_fails():
    log = "N      :    1000     2000\nNB     :     128\nPFACT  :   Right\n" + hpl_run(9, "PASSED")
    assert "after 1 of HPL's 2 runs" in read_hpl(log).reason
    assert read_hpl(log + hpl_run(8, "PASSED")).status == "ok"
    assert read_hpl(log + "Finished      1 tests with the following results:\n").status == "ok"
