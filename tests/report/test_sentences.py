"""The English of findings, mostly on records from a real H200. tests/analysis/findings/ checks their data."""

from dataclasses import fields
from string import Formatter

import pytest
from support import planted
from support.findings import found, statements, sweep_of
from support.records import measured, plant, real_study

from warpsweep.analysis.dataset.default_labels import default_labels
from warpsweep.analysis.disturbances import Disturbance
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings import Finding
from warpsweep.analysis.findings.finding import Rivals, Setting
from warpsweep.analysis.findings.remarks import Disturbed, Remark
from warpsweep.model.labels import Labels, notation_of
from warpsweep.model.measurement import PatternMatch
from warpsweep.report.html import INTERVAL
from warpsweep.report.sentences import sentence
from warpsweep.report.sentences.figures import by_how_much, in_unit
from warpsweep.report.sentences.remarks import WORDING
from warpsweep.report.sentences.words import Words, worded
from warpsweep.report.terminal import describe_sweeps
from warpsweep.report.verdicts import show_change, show_interval


def texts(results):
    return {name: [statement.sentence.text for statement in own] for name, own in statements(results).items()}


def said(folder, name):
    return texts(real_study(name, folder))


def test_a_wide_halo_on_a_shared_gpu(tmp_path):
    best = "the best setting is 50 substeps per exchange. It cuts the step time by a factor of"
    cause = "compared with 1 substep per exchange. The traces put most of the gap in the NVTX range"
    assert said(tmp_path, "seaice-study")["halo"] == [
        f'With 4 ranks, {best} 12.1 (11.8 to 12.4), {cause} "halo", which falls from 792 ms to 60.5 ms. '
        "Each rank's MPI calls fall from 4,514 to 104.",
        f'With 1 rank, {best} 2.7 (2.5 to 2.9), {cause} "wrap", which falls from 65.4 ms to 2.95 ms.',
        "With 50 substeps per exchange, 4 ranks raise the step time by a factor of 2.57 (2.51 to 2.63), compared with "
        "1 rank. The 4 ranks shared 1 GPU, so this is no test of scaling.",
        "In the trace with 4 ranks and 1 substep per exchange, the host waits for 28% of the time. "
        "The 4 ranks shared 1 GPU, and a trace sees neither the others' work nor the switching between them.",
        "In the trace with 4 ranks and 1 substep per exchange, 53% of the 2.7 s run is start-up, before the first "
        "kernel.",
    ]


def test_a_default_that_no_setting_beats(tmp_path):
    assert said(tmp_path, "cta-study")["cta-tuning"] == [
        f"With dimension {dim}, no setting beats segment length 1,024 in backward time by more than 1%. "
        f"It ties with segment length 512. Segment length 8,192 raises the backward time by {loss}."
        for dim, loss in ((256, "15.5% (15.4% to 15.6%)"), (512, "18.2% (18.1% to 18.2%)"))
    ]


def test_a_quick_look_at_one_gpu(tmp_path):
    found = said(tmp_path, "fleet")
    assert all(found.values())
    assert found["stream"] == [
        "Beyond the cache, the bandwidth is 4,080 to 4,320 GB/s across 4 settings (one run each)."
    ]
    assert found["attention"] == ["The throughput is 610 to 690 TFLOP/s across 4 settings (one run each)."]
    assert found["matmul-batches"] == [
        "With matrix size 1,024, the throughput ranges from 345 TFLOP/s with batch size 1 to 718 TFLOP/s with "
        "batch size 64 (one run each)."
    ]
    assert found["matmul"][0].endswith("FP32 to 1,450 TFLOP/s with FP8, both with matrix size 8,192 (one run each).")
    assert found["memtest"] == ["The tested memory is 132 GiB (one run).", "There were no errors."]
    assert found["burn"] == [
        "On the NVIDIA H200, the throughput is 662 TFLOP/s (one run).",
        "The NVIDIA H200 gives 0.948 TFLOP/s per watt (one run).",
        "There were no errors.",
    ]


def test_the_start_of_a_fork_is_not_taken_for_the_fixed_cost_of_a_copy(tmp_path):
    (found,) = said(tmp_path, "fleet-forked")["transfers"]
    assert found.startswith("The bandwidth ranges from 5.6 GB/s")


def test_a_setting_half_as_fast_is_no_tie_just_because_its_runs_are_few(tmp_path):
    found = said(tmp_path, "loading-study")
    assert found["loaders"][2].endswith("With pread, the runs are too few to tell.")
    assert found["kvikio-threads"][0] == (
        "No setting is shown to beat 16 threads with a task size of 4 MiB in loading rate. The runs leave 6 settings "
        "undecided, though 4 threads with a task size of 2 MiB seem to lower the loading rate by 47%. "
        "8 threads with a task size of 8 MiB lower the loading rate by 26% (19% to 33%)."
    )


def test_one_config_with_both_profilers(tmp_path):
    assert said(tmp_path, "profiled")["profiled"][2] == (
        "Under ncu with segment length 1,024, the kernel update_short_runs reaches 76% of the GPU's peak in memory "
        "throughput, and 30% in compute. Its occupancy is 39% of a possible 50%, limited by registers."
    )


def test_the_search_study(tmp_path):
    found = said(tmp_path, "search-study")
    assert found["crossover"] == [
        "Start-up and other fixed costs (1.2 s) take longer than the work itself below about 4,000 queries (3,400 to "
        "4,700). The fixed costs (1.1 to 1.3 s) come from a line fitted to the wall time, and are mostly start-up.",
        "In the trace with 5,000 queries, the host waits for 1.5 s while the GPU works. "
        "The GPU is busy for over 99% of those waits.",
    ]
    assert found["mps-clients"][1].startswith("With 4 clients, MPS raises the throughput by 13% (10% to 16%).")
    assert found["slices"][0].endswith(
        "a factor of 3.5 (3.3 to 3.7). In proportion to its share, the slice would be 4.1 times as slow."
    )
    # Its crossover is far below the other sweep's, and both of its groups have the same one.
    (crossover,) = (text for text in found["streaming"] if "fixed costs" in text)
    assert crossover.startswith("With 1M targets and no GPU memory budget, start-up")
    assert crossover.endswith("108 MiB, the crossover is much the same: about 120 queries (110 to 130).")


def test_like_findings_of_two_sweeps_say_how_the_sweeps_differ(tmp_path):
    found = said(tmp_path, "default-config")
    assert found["query-scaling"][0].startswith("With 5,000 targets and 1 GPU, the search rate is highest")
    assert found["cpu-scaling"][0].startswith("With no GPU and 200 targets, the search rate is highest")
    assert found["cpu-scaling"][1].startswith("Start-up")


@pytest.mark.parametrize(("question", "first"), [("Does the tiling matter?", "Tiling b"), ("And fused?", "fused=on")])
def test_the_axis_that_the_question_names_comes_first(study, question, first):
    def seconds(point):
        return {"a": 1, "b": 1.2}[point["tile"]] * {"off": 1, "on": 1.1}[point["fused"]]

    more = f"labels: {{tile: tiling}}, question: '{question}'"
    results = planted.timed(study, "tile: [a, b], fused: [off, on]", seconds, more)
    assert f"{first.lower()} raises the wall time" in texts(results)["a"][0].lower()


def test_a_trade_off_between_two_metrics(study):
    def runs(point):
        rate, p99 = {1: (90, 4), 4: (270, 6), 16: (200, 36)}[point["n"]]
        return [{"metrics": {"p99": measured(p99, "ms"), "rate": measured(rate, "1/s", "higher")}}]

    more = "x: rate, metrics: {p99: {label: latency, unit: ms}, rate: {unit: 1/s}}, labels: {n: clients}"
    assert texts(plant(study, planted.config("n: [1, 4, 16]", more, 1), runs))["a"][0] == (
        "The best trade-offs between rate and latency run from 1 client (90 per second at 4 ms) to 4 clients "
        "(270 per second at 6 ms). By their medians, 2 of 3 settings are beaten by no other in both."
    )


def test_a_broken_bound_has_its_label_and_its_unit(study):
    more = "metrics: {p99: {unit: ms, label: p99 latency}}, subject_to: {p99: {max: 0.1 s}}"
    results = plant(
        study,
        planted.config("n: [90, 1200]", more, 1),
        lambda point: [{"metrics": {"p99": measured(point["n"], "ms")}}],
    )
    assert "With n=1200, the p99 latency is 1,200 ms, above its bound of 100 ms." in " ".join(texts(results)["a"])


@pytest.mark.parametrize(
    ("label", "value", "words"),
    [
        ("queries", 1, "1 query is"),
        ("queries", 4000, "4,000 queries are"),
        ("batches", 1, "1 batch is"),
        ("steps per epoch", 1, "1 step per epoch is"),
        ("GPUs", 2, "2 GPUs are"),
        ("loss", 2, "loss 2 is"),
        ("search radius", 2, "search radius 2 is"),
        ("elements", 10**8, "100M elements are"),
        ("fusion", False, "no fusion is"),
        ("threads", "auto", "threads auto is"),
        ("", 1000, "n=1k is"),
    ],
)
def test_a_setting_in_words(label, value, words):
    assert Words(Labels({"n": label}), Setting()).setting_that(Setting((("n", value),)), "is") == words


@pytest.mark.parametrize(
    ("ratio", "words"),
    [
        (Estimate(1.128, 1.102, 1.155), "by 13% (10% to 16%)"),
        (Estimate(0.87, 0.858, 0.881), "by 13% (12% to 14%)"),
        (Estimate(1.02, 1.00004, 1.04), "by 2.0% (0.004% to 4.0%)"),
        (Estimate(0.99, 0.97, 1.02), "by 1.0% (-2.0% to 3.0%)"),
        (Estimate(0.1, 0.08, 0.125), "by a factor of 10 (8.0 to 12)"),
        (Estimate(2.5, 2.4999, 2.5001), "by a factor of 2.50 (±0.1%)"),
        (Estimate(1.234), "by 23%"),
    ],
)
def test_a_change_has_few_digits_and_keeps_its_interval(ratio, words):
    assert by_how_much(ratio) == words


def test_a_quantity_has_few_digits_and_keeps_its_interval():
    assert in_unit(Estimate(0.9777, 0.8599, 1.215), "s") == "980 ms (860 ms to 1.2 s)"
    assert in_unit(Estimate(0.201, 0.189, 0.205), "ms") == "0.201 ms (0.189 to 0.205 ms)"
    assert in_unit(Estimate(3420, 3419, 3424), "1/s") == "3,420 per second (±0.2%)"
    assert in_unit(Estimate(12345.6, 12345.6, 12345.6), "") == "12,346 (±0%)"
    assert in_unit(Estimate(12345.6, 12344, 12347), "") == "12,350 (±0.1%)"
    assert in_unit(Estimate(98, 95.8, 105.3), "ms") == "98 ms (95.8 to 105 ms)"
    assert in_unit(Estimate(800, 800, 800), "us") == "800 us (±0%)"


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ((512, 16384, 2**18, 2**22), "512 16Ki 256Ki 4Mi"),
        ((512, 1024, 16384), "512 1024 16384"),
        ((100, 1000, 10**6), "100 1k 1M"),
        ((31744, 32000, 32256), "31744 32000 32256"),
    ],
)
def test_an_axis_has_one_notation(values, shown):
    labels = Labels(notations={"n": notation_of(values)})
    assert " ".join(labels.shown("n", value) for value in values) == shown


def test_a_sentence_has_its_axis_in_one_notation(study):
    def runs(point):
        return [{"metrics": {"latency_ms": measured(1 + (point["n"] > 20000), "ms")}}]

    results = plant(study, planted.config("n: [16384, 262144]", "labels: {n: size}", 1), runs)
    assert texts(results)["a"] == [
        "The latency ranges from 1 ms with size 16Ki to 2 ms with size 256Ki (one run each)."
    ]


@pytest.mark.parametrize(
    ("units", "labels"),
    [
        ({"latency_ms": "ms", "step_s": "s", "ms": "ms"}, ["latency", "step time", "time"]),
        ({"tokens_per_s": "1/s", "gb_per_s": "GB/s"}, ["rate of tokens", "data rate"]),
        ({"p99_ttft_ms": "ms", "peak_memory_mb": "MB", "loss": ""}, ["p99 TTFT", "peak memory", "loss"]),
        # The name would lose a unit that nothing else states, or two metrics would read alike.
        ({"latency_ms": "", "step_ms": "s", "t": "s", "mb_per_s": "GB/s"}, []),
        ({"time_ms": "ms", "time_s": "s", "wall_time_s": "s", "rate": "", "rate_hz": "Hz"}, []),
    ],
)
def test_a_metric_without_a_label_gets_words_only_where_they_are_sure(units, labels):
    assert list(default_labels(units, taken={"wall time"}).values()) == labels


def test_a_frequent_winner_says_what_holds_for_the_other_groups(study):
    def seconds(point):
        return 1 if point["fast"] == "no" or point["n"] > 3 else 1 / point["n"] ** 2

    (text, *_) = texts(planted.timed(study, "n: [2, 3, 4, 5, 6], fast: [no, yes]", seconds, "baseline: {fast: no}"))[
        "a"
    ]
    assert text.endswith(
        "With n=3, the gain is a factor of 9.0. For the other 3, no setting is shown to beat the baseline."
    )


def test_the_page_knows_an_interval_from_a_count_of_runs():
    text = "It is 2 s (1.9 to 2.1 s), 3 (±0.1%) or 4 (1 to 6 runs each), by 1% (-2.0% to 3.0%) with MPS (MPS at 25%)."
    assert INTERVAL.findall(text) == ["(1.9 to 2.1 s)", "(±0.1%)", "(-2.0% to 3.0%)"]


def kinds_of(base):
    """Those that have no subclass."""
    subclasses = base.__subclasses__()
    return {kind for subclass in subclasses for kind in kinds_of(subclass)} if subclasses else {base}


def test_every_kind_of_finding_and_remark_is_worded():
    assert kinds_of(Finding) == set(worded.registry) - {object}
    assert kinds_of(Remark) | kinds_of(Disturbance) == {*WORDING, Disturbed}


@pytest.mark.parametrize(
    ("repeats", "words"),
    [
        (1, "may be slow: in rate, it has only 60% of the speed of its {} peer, but the runs are too few to be sure."),
        (6, "is slower than its {} peer: rate is lower by 40.0% (±0.1%)."),
    ],
)
def test_a_slow_gpu(study, repeats, words):
    results = planted.rates(study, "gpu_index: [0, 1]", lambda point: 500 - 200 * point["gpu_index"], repeats=repeats)
    assert sentence(found(results)[0]).text == f"GPU 1 {words.format(planted.H100)}"


def test_a_gpu_of_a_fleet_is_named_with_its_node(study):
    expected, slow, *_ = texts(planted.fleet(study, {("n2", 1): 0.8}))["burn"]
    assert expected == "1 of 16 points misses the expected limits: GPU 1 on n2."
    assert slow.startswith(f"GPU 1 on n2 is slower than its 7 {planted.H100} peers: the throughput is lower by 20.")


def test_the_terminal_has_the_findings(study):
    results = planted.halo(study)
    lines = describe_sweeps([sweep_of(results)]).partition("\na:\n")[2].splitlines()
    assert [line.strip() for line in lines] == texts(results)["a"]
    assert "most of the gap in MPI calls: from 2.42 s to 180 ms (3,000 calls a rank to 200)" in lines[0]


def test_an_interval_has_one_notation():
    assert show_interval((0.497, 0.501)) == "0.497x to 0.501x"
    assert show_change(0.501, (0.497, 0.505)) == "0.501x"
    assert show_interval((0.98, 1.01)) == "-2.0% to +1.0%"


def test_each_text_names_only_fields_that_its_remark_has():
    for kind, wording in WORDING.items():
        if isinstance(wording, str):
            named = {name for _, name, _, _ in Formatter().parse(wording) if name}
            assert named <= {"the_metric", *(field.name for field in fields(kind))}, wording


@pytest.mark.parametrize(
    ("rivals", "words"),
    [
        ([(96, 28)], "the setting that has width 96 instead"),
        ([(96, 28), (88, 32)], "2 other settings: one with width 96; and one with height 32"),
        ([(96, 32), (80, 24)], "width 96 with height 32; and width 80 with height 24"),
    ],
)
def test_ties_do_not_read_as_one_setting(rivals, words):
    best, *tied = (Setting((("x", x), ("y", y))) for x, y in [(88, 28), *rivals])
    text = Words(Labels({"x": "width", "y": "height"}), Setting()).on_rivals(best, Rivals(tuple(tied)))
    assert text == f" It ties with {words}."


def test_many_groups_are_called_what_they_are_and_the_gain_has_its_range(study):
    more = "baseline: {fast: no}, labels: {n: matrix size, fast=yes: half precision, fast=no: single precision}"
    results = planted.timed(
        study, "n: [2, 3, 4, 5, 6], fast: [no, yes]", lambda point: point["n"] if point["fast"] == "no" else 1, more
    )
    text = texts(results)["a"][0]
    assert text.startswith("Half precision is the best setting for all 5 values of the matrix size")
    assert "In a typical case, with matrix size 4, it cuts" in text
    assert text.endswith("The gain ranges from 2.0x with matrix size 2 to 6.0x with matrix size 6.")


@pytest.mark.parametrize(
    ("seconds", "ending"),
    [
        (2.5, "But it is worse than the baseline for 2 others. At worst, with n=1, it raises"),
        (7, "for any of the 5 values of n. At worst, with n=1, mode=b raises"),
    ],
)
def test_a_summary_of_many_groups_does_not_hide_their_losses(study, seconds, ending):
    def time(point):
        return point["n"] if point["mode"] == "a" else seconds

    text = texts(planted.timed(study, "n: [1, 2, 3, 4, 5], mode: [a, b]", time, "baseline: {mode: a}"))["a"][0]
    _, found, size = text.partition(f"{ending} the wall time by a factor of ")
    assert found
    assert float(size.split()[0]) == pytest.approx(seconds, rel=0.02)


@pytest.mark.parametrize(("unit", "advice"), [("us", "add 'unit: ns' to the metric."), ("MB", "each run's output.")])
def test_the_terminal_says_why_results_in_two_units_are_not_compared(study, unit, advice):
    def runs(point):
        match = PatternMatch(value=5, unit=unit if point["n"] else "ns")
        return [{"matches": {"took (.+)": [match]}, "metrics": {"wall_s": 1}}] * 3

    more = "baseline: {n: 0}, metrics: {t: {pattern: 'took (.+)', better: lower}}"
    text = describe_sweeps([sweep_of(plant(study, planted.config("n: [0, 1]", more, 3), runs))])
    assert f"Runs of n=1 give t in {unit}, and the other runs give it in ns, so they are not compared." in text
    assert text.endswith(advice)
    assert "No other setting" not in text


def test_a_gain_that_is_not_yet_sure_is_named(study):
    config = "sweeps: {a: {command: 'true {n}', grid: {n: [1, 2, 3, 4, 5]}, baseline: {n: 1}, repeats: 3}}"
    times = {1: [8, 10, 12], 2: [4, 5, 6]}
    results = plant(
        study, config, lambda params: [{"metrics": {"wall_s": s}} for s in times.get(params["n"], times[1])]
    )
    assert texts(results)["a"][0].endswith("but more runs are needed to be sure.")


def test_a_winner_that_the_fresh_runs_put_behind_its_baseline_claims_no_gain(tmp_path):
    assert said(tmp_path, "segment-length")["segment-length"][0].startswith(
        "With dimension 256, the best setting found is segment length 768. It is not shown to beat segment length 1,024,"
    )


def test_a_narrow_interval_around_a_round_figure_gets_a_third_digit():
    assert in_unit(Estimate(0.204768, 0.193088, 0.21184), "ms") == "0.205 ms (0.193 to 0.212 ms)"


def test_a_point_that_skipped_itself_is_not_said_to_have_printed_nothing(tmp_path):
    text = describe_sweeps([sweep_of(real_study("all-loaders-interrupted", tmp_path), "loaders")])
    assert "GPUDirect Storage does not work here" in text
    assert "printed nothing" not in text
