import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.timelines import Program, training

from warpsweep.errors import InputError
from warpsweep.metrics.files import read_file
from warpsweep.traces.nsys import read_trace
from warpsweep.traces.nsys.metrics import reading_of
from warpsweep.traces.steps import explanation


@pytest.fixture
def explained(tmp_path):
    return lambda program: read_trace(program.export(tmp_path / "t.sqlite"), for_ncu=True).explanation


def in_us(breakdown):
    return {part: round(seconds * 1e6) for part, seconds in breakdown.parts.items()}


def test_the_step_is_the_outer_loop_and_the_first_slow_ones_stand_apart(tmp_path):
    program = Program().repeat(training(2000, gemm_us=3000), 2).repeat(training(2000), 10)
    trace = read_trace(program.export(tmp_path / "t.sqlite"))
    breakdown, metrics = trace.explanation.breakdown, reading_of(trace).metrics
    assert in_us(breakdown) == {"kernels": 5000, "host": 2000, "synchronisation": 7}
    assert [(own.name, own.count) for own in breakdown.kernels] == [("gemm", 4), ("softmax", 4), ("update", 1)]
    assert (breakdown.steps.slow_count, breakdown.steps.steady_count) == (1, 10)
    assert sum(breakdown.steps.phases_s.values()) == pytest.approx(trace.traced_s)
    assert (metrics["step_s"].value, metrics["kernel_s.matrix_products"].value) == pytest.approx((7007e-6, 0.064))


def tiny(program, _):
    for _ in range(50):
        program.work(5)
        program.launch("add", 2)
    program.launch("sum", 5)


def synchronising(program, _):
    for _ in range(50):
        program.launch("add", 20)
        program.synchronise()
        program.work(10)
    program.launch("sum", 5)


def after(call):
    def step(program, _):
        call(program)
        program.launch("gemm", 500)
        program.synchronise()

    return step


def shared(program, _):
    program.launch("gemm", 500, at=program.now + 1025)
    program.synchronise()


@pytest.mark.parametrize(
    ("step", "part", "us"),
    [
        (tiny, "launch", 400),
        (synchronising, "synchronisation", 850),
        (after(lambda program: program.upload(2**20, 400)), "pageable", 800),
        (after(lambda program: program.upload(2**20, 400, is_pageable=False)), "copies", 400),
        (after(lambda program: program.call("cudaFree_v3020", 300)), "allocation", 300),
        (after(lambda program: program.call("cuModuleLoadData", 300)), "loading", 300),
        (shared, "queued", 1000),
    ],
)
def test_each_cause_has_its_own_part(explained, step, part, us):
    parts = in_us(explained(Program().repeat(step)).breakdown)
    assert next(pair for pair in parts.items() if pair[0] != "kernels") == (part, us)


def test_a_rare_stall_stays_in_the_mean(explained):
    program = Program().repeat(lambda program, number: training(8000 * (number % 8 == 4))(program, number), 33)
    assert in_us(explained(program).breakdown)["host"] == 1000


@pytest.mark.parametrize(
    ("stalls", "host_us", "disturbed"),
    [
        ({9: 8000}, 0, (1, 8e-3)),
        ({9: 2000, 10: 3000, 11: 2000}, 0, (3, 7e-3)),
        ({6: 8000, 22: 8000}, 500, (0, 0)),
        ({5: 8000, 9: 8000, 27: 16_000}, 1000, (0, 0)),
        ({8: 2000, 16: 6000, 24: 24_000}, 1000, (0, 0)),
        ({6: 3100, 14: 90_000, 26: 3100}, 200, (1, 0.09)),
    ],
)
def test_a_delay_is_left_out_only_if_it_does_not_recur(explained, stalls, host_us, disturbed):
    program = Program().repeat(lambda program, number: training(stalls.get(number, 0))(program, number), 33)
    breakdown = explained(program).breakdown
    assert in_us(breakdown).get("host", 0) == host_us
    assert (breakdown.steps.disturbed_count, breakdown.steps.disturbed_s) == pytest.approx(disturbed)


def test_a_log_every_few_steps_does_not_make_them_one(explained):
    def step(program, number):
        program.upload(64, 2, is_pageable=False)
        training()(program, number)
        if number % 20 == 0:
            program.launch("mean", 2)

    assert explained(Program().repeat(step, 200)).breakdown.seconds == pytest.approx(5e-3, rel=0.01)


def test_nccl_is_communication_and_compute_hides_some(explained):
    def step(program, _):
        program.launch("gemm", 1000)
        program.launch(
            "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)", 800, at=program.free_at - 600
        )
        program.synchronise()

    found = explained(Program().repeat(step))
    assert (in_us(found.breakdown)["communication"], found.breakdown.totals["hidden_s"]) == (200, pytest.approx(6e-4))
    assert found.peers[0].communicating_share == pytest.approx(800 / 1207)
    assert found.leading.symbols == ["_Zgemm"]


def marked(program, number):
    start = program.now
    program.work(3000)
    program.mark("next batch of data", start)
    training()(program, number)
    program.mark(f"ProfilerStep#{number}", start)


def test_ranges_mark_the_steps_and_name_the_hosts_work(explained):
    breakdown = explained(Program().repeat(marked, 3)).breakdown
    assert (breakdown.steps.nvtx_range, breakdown.steps.steady_count) == ("ProfilerStep", 3)
    assert breakdown.host_range == "next batch of data"


def test_ranges_of_a_host_that_runs_ahead_are_not_the_gpus_steps(explained):
    def step(program, _):
        start = program.now
        program.launch("gemm", 1000)
        program.mark("step", start)

    breakdown = explained(Program().repeat(step)).breakdown
    assert (breakdown.steps.nvtx_range, in_us(breakdown)) == ("", {"kernels": 1000})


@pytest.mark.parametrize(
    ("step", "count", "why"),
    [
        (lambda program, number: program.launch(f"kernel{number}", 100), 12, "none"),
        (marked, 1, "one"),
        (lambda program, number: training(gemm_us=500 + 1000 * (number * 7 % 5))(program, number), 20, "varying"),
    ],
)
def test_without_steady_steps_the_whole_trace_is_divided(tmp_path, step, count, why):
    trace = read_trace(Program().repeat(step, count).export(tmp_path / "t.sqlite"))
    breakdown = trace.explanation.breakdown
    assert (breakdown.steps, breakdown.why_no_steps) == (None, why)
    assert breakdown.seconds == pytest.approx(trace.traced_s)
    assert breakdown.parts["start_up"] >= 0.1
    assert "step_s" not in reading_of(trace).metrics


def test_a_long_trace_is_sampled_and_gives_the_same(explained, monkeypatch, tmp_path):
    program = Program().repeat(training(2000), 100)
    whole = explained(program).breakdown
    monkeypatch.setattr(explanation, "MOST_KERNELS", 100)
    sampled = read_trace(tmp_path / "t.sqlite").explanation.breakdown
    assert (in_us(sampled), sampled.steps) == (in_us(whole), whole.steps)


def test_ncu_gets_a_steady_steps_launches_of_the_leading_kernels(explained):
    leading = explained(Program().repeat(training(gemm_us=9000), 3).repeat(training(last="tiny"), 12)).leading
    assert (leading.symbols, leading.count, leading.is_steady) == (["_Zgemm", "_Zsoftmax", "_Ztiny"], 9, True)
    assert leading.skip >= 3 * 8


ACTIONS = {
    "a": lambda program, us: program.launch("a", us),
    "b": lambda program, us: program.launch("b", us, at=program.now + 5),
    "nccl": lambda program, us: program.launch("ncclKernel", us, at=program.now + 5),
    "work": Program.work,
    "copy": lambda program, us: program.upload(us * 1000, us),
    "wait": lambda program, _: program.synchronise(),
}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(list(ACTIONS)), st.integers(0, 500)), max_size=8), st.integers(1, 9))
def test_the_parts_of_any_program_add_up(tmp_path_factory, actions, count):
    program = Program().repeat(
        lambda program, _: [ACTIONS[name](program, us) for name, us in [*actions, ("a", 3)]], count
    )
    trace = read_trace(program.export(tmp_path_factory.mktemp("any") / "t.sqlite"), for_ncu=True)
    breakdown = trace.explanation.breakdown
    steps = breakdown.steps
    assert breakdown.seconds == pytest.approx(
        steps.phases_s["steady"] / steps.steady_count if steps else trace.traced_s
    )
    assert min(share.seconds for share in breakdown.shares) >= 0


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: b"\xef\xbb\xbf" + content])
def test_torchs_trace_gives_what_nsys_gives(tmp_path, pack):
    program = Program().repeat(lambda program, number: (program.upload(2**20, 300), marked(program, number)))
    (tmp_path / "torch").write_bytes(pack(program.as_torch_trace()))
    ours, theirs = read_file(tmp_path / "torch"), read_file(program.export(tmp_path / "t.sqlite"))
    assert reading_of(ours).kind == "torch-profiler"
    assert (ours.explanation, reading_of(ours).metrics) == (theirs.explanation, reading_of(theirs).metrics)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[:-50], "cut short"),
        (lambda content: gzip.compress(content)[:-20], "cut short|compressed"),
        (lambda content: content.replace(b'"dur"', b'"length"'), "not a trace as torch"),
        (
            lambda _: json.dumps({"traceEvents": [{"ph": "X", "name": "Paint", "ts": 1, "dur": 1}]}).encode(),
            "none of PyTorch's",
        ),
    ],
)
def test_a_spoilt_trace_in_json_has_a_cause(tmp_path, spoil, cause):
    (tmp_path / "torch").write_bytes(spoil(Program().repeat(marked).as_torch_trace()))
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path / "torch")
