from dataclasses import replace

import numpy as np
import pytest

from warpsweep.sdk import WrongAnswerError
from warpsweep.workloads.embedding import Params, inputs, layout
from warpsweep.workloads.embedding.check import CHECKED_STEPS, check_steps
from warpsweep.workloads.embedding.inputs import Runs

SMALL = Params(tables=3, rows=1500, dim=8, batch=1400, bag=5)


def test_indices_depend_on_neither_the_engine_nor_its_settings(tmp_path, monkeypatch):
    first = inputs.load(SMALL)
    monkeypatch.setenv("WARPSWEEP_CACHE_DIR", str(tmp_path))
    other = replace(SMALL, engine="torch", dim=64, precision="fp16", segment_length=32, deterministic=True)
    assert (inputs.load(other).indices == first.indices).all()
    assert inputs.folder_of(other) == inputs.folder_of(SMALL) != inputs.folder_of(replace(SMALL, alpha=1.2))
    assert first.runs == Runs.of(first.indices)


@pytest.mark.parametrize("alpha", [0, 1.01, 10])
@pytest.mark.parametrize("rows", [1, 2, 1000, 10**9])
def test_each_table_uses_only_its_own_rows(rows, alpha):
    indices = inputs.load(Params(tables=2, rows=rows, batch=50, alpha=alpha)).indices
    assert (indices // rows == np.arange(2).reshape(2, 1, 1)).all()


def test_the_defaults_are_skewed_enough_for_every_length_of_the_study():
    given = inputs.load(Params(tables=1))
    assert given.runs.share_longer_than(1024) == pytest.approx(0.44, abs=0.01)
    assert given.runs.share_longer_than(8192) > 0.2
    assert given.why_segment_length_is_idle() is None


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"alpha": 1}, "cannot matter here: no run is longer than"),
        ({"deterministic": True, "segment_length": 32}, "cannot matter here: deterministic"),
        ({"rows": 1, "segment_length": 7000}, "cannot matter from 7,000 up"),
    ],
)
def test_a_note_says_where_segment_length_cannot_matter(change, note):
    assert note in inputs.load(replace(SMALL, **change)).why_segment_length_is_idle()


def test_runs_are_counted():
    runs = Runs.of(np.repeat(np.arange(6), [1, 1, 31, 32, 64, 71]))
    assert (runs.count, runs.longest, runs.share_longer_than(64)) == (6, 71, 71 / 200)
    assert [runs.segments(limit) for limit in (32, 64, 71)] == [6, 4, 3]


def test_a_row_counts_once_in_the_bytes_however_often_it_is_used():
    given = inputs.load(Params(tables=1, rows=1, dim=8, batch=10, bag=3, precision="fp16"))
    assert given.moved_bytes == 30 * 4 + 10 * 16 + 2 * (16 + 4)


def test_workspace_grows_with_the_indices_and_not_with_the_tables():
    def workspace(**change):
        return sum(layout.workspace_bytes(Params(**change)).values())

    assert workspace(rows=10) == workspace(rows=10**8) < 20 * Params().all_indices
    assert workspace(batch=10 * 16_384) == pytest.approx(10 * workspace(), rel=0.01)


@pytest.mark.parametrize("limit", [32, 33, 1024])
def test_the_workspace_holds_the_worst_runs(limit):
    params = Params(tables=1, batch=10_000, bag=1, segment_length=limit)
    sizes = layout.workspace_bytes(params)
    for length in (32, limit, limit + 1, 2 * limit + 1, 10_000):
        runs = Runs({length: 10_000 // length})
        assert 16 * runs.segments(limit) <= sizes["segments"]
        assert length <= limit or 4 * runs.count <= sizes["arrivals"]


def plain_steps(given, lost=None):
    """One index after another, in the kernels' precisions."""
    params = given.params
    weights = np.resize(given.weight_pattern(), (params.all_rows, params.dim))
    gradients = np.resize(given.gradient_pattern(), (params.all_bags, params.dim)).astype(np.float32)
    sums, state = np.zeros(weights.shape, np.float32), np.zeros(params.all_rows, np.float32)
    places = np.delete(np.arange(params.all_indices), [] if lost is None else [lost])
    np.add.at(sums, given.indices.ravel()[places], gradients[places // params.bag])
    for _ in range(CHECKED_STEPS):
        state += (sums**2).mean(axis=1)
        weights[:] = weights - 0.1 * sums / (np.sqrt(state) + 0.1)[:, None]
    return weights, state


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(
    "change", [{}, {"dim": 256, "alpha": 1}, {"rows": 1, "batch": 1, "bag": 5000}, {"rows": 2, "batch": 30_000}]
)
def test_the_check_accepts_rounding(precision, change):
    given = inputs.load(replace(SMALL, precision=precision, **change))
    weights, state = plain_steps(given)
    check_steps(given, weights.__getitem__, state.__getitem__)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_check_finds_small_mistakes(precision):
    given = inputs.load(replace(SMALL, precision=precision))
    uses = np.bincount(given.indices.ravel(), minlength=SMALL.all_rows)
    popular, once, unused = uses.argmax(), np.flatnonzero(uses == 1)[-1], np.flatnonzero(uses == 0)[-1]

    def refused(weights, state, what, row):
        with pytest.raises(WrongAnswerError, match=f"{what} of table {row // SMALL.rows}, row {row % SMALL.rows} "):
            check_steps(given, weights.__getitem__, state.__getitem__)

    assert uses[popular] > 900
    refused(*plain_steps(given, lost=np.flatnonzero(given.indices.ravel() == popular)[0]), "", popular)
    for row, change in [(once, 0.004), (once, np.nan), (unused, 0.001), (unused, np.nan)]:
        weights, state = plain_steps(given)
        weights[row, -1] += change
        refused(weights, state, "A weight", row)
    for row, factor, added in [(once, 1.0001, 0), (unused, 1, 1e-30)]:
        weights, state = plain_steps(given)
        state[row] = state[row] * factor + added
        refused(weights, state, "state", row)


def test_the_check_covers_every_slice_and_names_the_first_mistake():
    given = inputs.load(replace(SMALL, tables=2, rows=2500, dim=1024, batch=20))
    weights, state = plain_steps(given)
    check_steps(given, weights.__getitem__, state.__getitem__)
    for row, change in [(4999, 0.01), (inputs.PATTERN_ROWS, -0.01), (2500, 0.01), (512, -0.01), (511, 0.01)]:
        weights[row, 0] += change
        with pytest.raises(WrongAnswerError, match=f"table {row // 2500}, row {row % 2500} .* by {change}, "):
            check_steps(given, weights.__getitem__, state.__getitem__)
