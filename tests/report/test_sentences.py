"""The English of findings, mostly on records from a real H200. tests/analysis/findings/ checks their data."""

import pytest
from support import planted
from support.findings import found, sweep_of
from support.records import real_study

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.disturbances import Disturbance
from warpsweep.analysis.findings import Finding, facts_of, findings_of
from warpsweep.analysis.findings.remarks import Remark
from warpsweep.report.sentences import sentence
from warpsweep.report.sentences.remarks import WORDING
from warpsweep.report.terminal import describe_sweeps
from warpsweep.report.verdicts import show_change, show_interval


def said(folder, name):
    results = real_study(name, folder)
    sweeps = read_outcome(results, results.study()).sweeps
    return {
        sweep.sweep.name: [sentence(finding).text for finding in findings_of(facts_of(sweep, {}))] for sweep in sweeps
    }


def test_a_wide_halo_on_a_shared_gpu(tmp_path):
    assert said(tmp_path, "seaice-study")["halo"] == [
        "With ranks=4, exchange_every=50 is the best: it is 12.1x as fast as exchange_every=1 in step_s "
        "(11.8x to 12.4x). In their traces, most of the gap is in the NVTX range halo: from 792 ms to 60.5 ms. "
        "MPI calls fall from 4,514 a rank to 104.",
        "With exchange_every=50, ranks=4 is 2.57x as slow as ranks=1 in step_s (2.51x to 2.63x). "
        "The 4 ranks shared 1 GPU, so this is no test of scaling.",
        "In the trace of ranks=4 exchange_every=1, the host waits 28% of the time. "
        "The 4 ranks shared 1 GPU, and a trace sees neither the others' work nor the switching between them.",
        "In the trace of ranks=4 exchange_every=1, 53% of 2.69 s is start-up, before the first kernel.",
        "With ranks=1, exchange_every=50 is the best: it is 2.71x as fast as exchange_every=1 in step_s "
        "(2.55x to 2.89x). In their traces, most of the gap is in the NVTX range wrap: from 65.4 ms to 2.95 ms.",
    ]


def test_a_default_that_no_setting_beats(tmp_path):
    assert said(tmp_path, "cta-study")["cta-tuning"] == [
        f"With dim={dim}, no setting is shown to be better than segment_length=1024 in backward_s. "
        f"It ties for best with segment_length=512, which is within 1% of it. segment_length=8192 is {loss}."
        for dim, loss in ((256, "15.5% slower (15.4% to 15.6%)"), (512, "18.2% slower (18.1% to 18.2%)"))
    ]


def test_a_quick_look_at_one_gpu(tmp_path):
    found = said(tmp_path, "fleet")
    assert all(found.values())
    assert found["stream"] == ["gb_per_s beyond the cache is 4,080 to 4,320 GB/s over 4 points (one run each)."]
    assert found["attention"] == ["tflops is 610 to 690 TFLOP/s over 4 points (one run each)."]
    assert found["matmul-batches"] == [
        "tflops ranges from 345 TFLOP/s with batch=1 to 718 TFLOP/s with batch=64 (one run each)."
    ]
    assert found["memtest"] == ["tested_bytes is 132 GiB (one run).", "There were no errors."]
    assert found["burn"] == [
        "NVIDIA H200 gives 662 TFLOP/s (one run).",
        "There were no errors.",
        "NVIDIA H200 gives 0.948 TFLOP/s for each watt (one run).",
    ]


def test_a_setting_half_as_fast_is_no_tie_just_because_its_runs_are_few(tmp_path):
    found = said(tmp_path, "loading-study")
    assert found["loaders"][1].endswith("With loader=pread, the runs are too few to tell.")
    assert found["kvikio-threads"][0] == (
        "No setting is shown to be better than threads=16 task_size=4Mi in gb_per_s. "
        "threads=8 task_size=8Mi is 26.4% slower (18.8% to 33.2%). "
        "6 other settings could not be judged, though threads=4 task_size=2Mi looks 1.89x as slow."
    )


def test_one_config_with_both_profilers(tmp_path):
    assert said(tmp_path, "profiled")["profiled"][2] == (
        "In the ncu profile of segment_length=1024, update_short_runs reaches 30% of the peak in compute, and 76% in "
        "memory. Its occupancy is 39% of a possible 50%, limited by registers."
    )


def test_a_trace_makes_no_forecast_that_the_timings_refute(tmp_path):
    found = said(tmp_path, "search-study")
    assert "mps=on is 12.8% faster than mps=off" in found["mps-clients"][1]
    assert found["crossover"][1] == (
        "In the trace of queries=5k, the host waits 1.48 s, and the GPU is over 99% busy meanwhile: "
        "it waits for the GPU's work."
    )
    assert found["slices"][0].endswith("(3.34x to 3.71x), though its share alone would give 4.12x.")


def kinds_of(base):
    """Those that have no subclass."""
    subclasses = base.__subclasses__()
    return {kind for subclass in subclasses for kind in kinds_of(subclass)} if subclasses else {base}


def test_every_kind_of_finding_and_remark_is_worded():
    assert kinds_of(Finding) == set(sentence.registry) - {object}
    assert kinds_of(Remark) | kinds_of(Disturbance) == set(WORDING)


@pytest.mark.parametrize(
    ("repeats", "words"),
    [
        (1, "has only 50% of the speed of its {} peer in rate, but the runs are too few to be sure."),
        (6, "is 2.00x as slow as its {} peer in rate (2.00x to 2.00x)."),
    ],
)
def test_a_gpu_at_half_speed(study, repeats, words):
    results = planted.rates(study, "gpu_index: [0, 1]", lambda point: 600 - 300 * point["gpu_index"], repeats=repeats)
    assert sentence(found(results)[0]).text == f"gpu_index=1 {words.format(planted.H100)}"


def test_the_terminal_has_the_findings(study):
    results = planted.halo(study)
    lines = describe_sweeps([sweep_of(results)]).partition("\na:\n")[2].splitlines()
    assert [line.strip() for line in lines] == [sentence(finding).text for finding in found(results)]
    assert "most of the gap is in MPI calls: from 2.42 s to 180 ms (3,000 calls a rank to 200)" in lines[0]


def test_an_interval_has_one_notation():
    assert show_interval((0.497, 0.501)) == "0.497x to 0.501x"
    assert show_change(0.501, (0.497, 0.505)) == "0.501x"
    assert show_interval((0.98, 1.01)) == "-2.0% to +1.0%"
