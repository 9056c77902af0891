import itertools
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from warpsweep.sdk import WrongAnswerError
from warpsweep.workloads.embedding import Params, inputs
from warpsweep.workloads.embedding.check import check_steps
from warpsweep.workloads.embedding.inputs import Inputs, Runs

pytestmark = pytest.mark.gpu


def with_runs(lengths, **params):
    """Two tables with runs of these lengths: in this order in one, and reversed in the other."""
    params = Params(tables=2, rows=2 * len(lengths), batch=sum(lengths), bag=1, **params)
    rows = 2 * np.arange(len(lengths)) + 1
    tables = [np.repeat(rows, lengths), params.rows + np.repeat(rows, lengths[::-1])]
    indices = np.random.default_rng(0).permuted(tables, axis=1).astype(np.int32)[..., None]
    return Inputs(params, indices, Runs.of(indices))


def stepped(given):
    from warpsweep.workloads.embedding.builtin import take_checked_steps
    from warpsweep.workloads.embedding.gpu import Tables

    tables = Tables(given)
    take_checked_steps(tables)
    return tables


def assert_right(given):
    """Stage by stage, so that a failure names the first kernel that is wrong."""
    params, tables = given.params, stepped(given)
    order = np.argsort(given.indices, axis=None, kind="stable")
    expected = np.column_stack([given.indices.ravel()[order], order // params.bag])
    np.testing.assert_array_equal(tables.sorted_pairs(), expected, err_msg=f"the sort, with {params}")
    split_runs = sum(count for length, count in given.runs.by_length.items() if length > params.longest_segment)
    assert tables.tally() == (given.runs.segments(params.longest_segment), split_runs), params
    print("Checking the weights of", params)
    check_steps(given, tables.weights, tables.state)
    assert tables.doubted_tables() == []


@pytest.mark.parametrize(
    ("dim", "precision"), [(4, "fp32"), (256, "fp32"), (512, "fp32"), (1024, "fp32"), (264, "fp16"), (100, "fp16")]
)
def test_runs_of_every_kind(dim, precision):
    for limit in (32, 100, 1024):
        lengths = [*range(1, 36), 63, 64, 65, limit - 1, limit, limit + 1, 2 * limit, 1, 31, 5 * limit + 7]
        assert_right(with_runs(lengths, dim=dim, precision=precision, segment_length=limit))


def test_runs_at_every_place_in_a_warp_and_at_the_very_end():
    for length in (1, 30, 31, 32, 33, 1500):
        assert_right(with_runs([length], dim=4, segment_length=32))
    for length in (30, 31, 32, 33):
        assert_right(with_runs([length, 1 + length % 2] * 33, dim=4, segment_length=32))


@pytest.mark.parametrize(
    "shape",
    [
        {"tables": 1, "rows": 1, "batch": 1, "bag": 1},
        {"tables": 37, "rows": 512, "batch": 7, "bag": 3},
        {"tables": 3, "rows": 513, "batch": 4097, "bag": 1},
        {"tables": 2, "rows": 2**18 + 1, "batch": 20_001, "bag": 7},
    ],
    ids=["one index", "one pass", "two passes", "three passes"],
)
def test_drawn_indices(shape):
    for alpha in (1, 1.15):
        assert_right(inputs.load(Params(dim=4, alpha=alpha, segment_length=64, **shape)))


def test_more_segments_than_blocks():
    assert_right(inputs.load(Params(tables=2, rows=5000, batch=4096, segment_length=32)))


def test_deterministic_mode_gives_the_same_bits_whatever_the_segment_length():
    from warpsweep.workloads.embedding.builtin import checksum

    given = inputs.load(Params(tables=2, rows=1000, batch=1000, deterministic=True))
    assert_right(given)

    def bits(**change):
        return checksum(stepped(replace(given, params=replace(given.params, **change))))

    first = bits()
    assert [bits(segment_length=limit) for limit in (32, 500, 1024)] == [first] * 3
    assert bits(segment_length=32, deterministic=False) != first


def test_metrics_and_labels(run):
    result = run("--gpu-memory=8388608", gpus=1, segment_length=32)
    assert result.status == "ok"
    assert result.verdicts == {"segment_length: 32": "verified", "gpu_memory: 8 MiB": "verified"}
    got = result.metrics
    assert got["backward_s"] == pytest.approx(got["backward.sort_s"] + got["backward.update_s"])
    assert got["gb_per_s"] * got["backward_s"] == pytest.approx(got["update_gb_per_s"] * got["backward.update_s"])
    assert 0.1 < got["split_share"] < 0.5
    assert got["workspace_bytes"] > 16 * 1800
    assert "agree with the float64 reference" in result.notes
    assert "cannot matter" not in result.notes

    result = run(gpus=1, segment_length=32, deterministic=True)
    assert (result.verdicts, result.metrics["split_share"]) == ({"deterministic: true": "verified"}, 0)
    assert "cannot matter" in result.notes


def test_a_step_that_goes_wrong_is_invalid(run, monkeypatch):
    from warpsweep.workloads.embedding.gpu import Tables

    real = Tables._plan_update
    monkeypatch.setattr(Tables, "_plan_update", lambda tables: real(tables)[:1])
    assert run(gpus=1).status.startswith("invalid: The optimizer's state of table 0")


@pytest.mark.parametrize(("dim", "precision"), [(100, "fp32"), (264, "fp16")])
def test_the_gpu_doubts_just_the_tables_that_the_host_refuses(dim, precision):
    from cupy.cuda import runtime

    given = inputs.load(Params(tables=2, rows=3000, batch=2500, bag=2, dim=dim, precision=precision))
    tables, uses = stepped(given), np.bincount(given.indices.ravel(), minlength=6000)
    rows = [3000 + uses[3000:].argmax(), np.flatnonzero(uses == 1)[-1], np.flatnonzero(uses == 0)[-1], 0, 5999]

    def write(buffer, row, values):
        runtime.memcpy(
            tables._at[buffer] + row * values.nbytes, values.ctypes.data, values.nbytes, runtime.memcpyHostToDevice
        )

    def is_refused(table):
        try:
            check_steps(given, tables.weights, tables.state, [table])
        except WrongAnswerError:
            return True
        return False

    for row, buffer in itertools.product(map(int, rows), ("weights", "state")):
        right, table, verdicts = getattr(tables, buffer)(slice(row, row + 1)), row // 3000, set()
        for change in [0, *(-2.0) ** np.arange(-24, 5), np.nan]:
            changed = right.copy()
            changed.flat[-1] += change
            write(buffer, row, changed)
            verdicts.add(refused := is_refused(table))
            assert tables.doubted_tables() == [table] * refused, (row, buffer, change)
        write(buffer, row, right)
        assert verdicts == {False, True}


def test_tables_too_large_are_skipped(run):
    assert re.match(r"skipped: .* the tables take 1\.8\d* TiB, and the GPU has", run(gpus=1, rows=10**9).status)
    assert re.match(r"skipped: .*'gpu_memory' allows 1 MiB", run("--gpu-memory=1048576", gpus=1).status)


def test_the_builtin_engine_does_not_load_torch():
    code = "import runpy, sys; runpy.run_module('warpsweep.workloads.embedding'); print('torch' in sys.modules)"
    argv = [sys.executable, "-c", code, "--gpus=1", '{"tables": 1, "batch": 100}']
    done = subprocess.run(argv, capture_output=True, text=True)
    assert "backward_s" in done.stdout, done.stdout + done.stderr
    assert done.stdout.endswith("False\n")
