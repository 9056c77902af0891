"""The float64 reference, and the comparison of an engine's answer with it, a slice of rows at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpsweep.sdk import WrongAnswerError
from warpsweep.workloads.embedding import EPSILON, LEARNING_RATE
from warpsweep.workloads.embedding.inputs import PATTERN_ROWS, Inputs

# The second step finds a state to add to, and whatever the first has left in the workspace.
CHECKED_STEPS = 2
_VALUES_A_SLICE = 2**19
_THREADS = 8
_LARGEST_REUSED_BYTES = 30 * 2**20
_FP32_EPSILON = 2.0**-23
Floats = NDArray[np.float64]
# Gives these rows of an engine's array. Several threads call it at once.
Reader = Callable[[slice], NDArray[Any]]


@dataclass(frozen=True)
class _Sums:
    """Of the gradients, for each of some rows of a slice."""

    first_row: int
    places: NDArray[np.intp]
    uses: NDArray[np.int64]
    values: Floats
    mean_square: Floats

    def error(self, epsilon: float) -> Floats:
        """What rounding can explain: each addition rounds a partial sum of about the result's size."""
        return np.asarray(epsilon / 2 * self.uses * (4 + np.sqrt(self.mean_square)))


@dataclass(frozen=True)
class _Slice:
    rows: slice
    # Where each row's uses start in `gradient_of`, and where the last one's end.
    starts: NDArray[np.int64]
    gradient_of: NDArray[np.int64]
    gradients: Floats

    def sums(self, has_changed: NDArray[Any]) -> _Sums:
        """A row that is neither used nor changed is right, and is left out. With skewed indices, most are."""
        # Fresh timed runs do not pay for this import.
        from scipy.sparse import csr_array

        places = np.flatnonzero((np.diff(self.starts) > 0) | has_changed)
        starts = np.append(self.starts[places], self.starts[-1]) - self.starts[0]
        columns = self.gradient_of[self.starts[0] : self.starts[-1]]
        values = csr_array((np.ones(len(columns)), columns, starts), shape=(len(places), PATTERN_ROWS)) @ self.gradients
        mean_square = np.einsum("ij,ij->i", values, values) / values.shape[1]
        return _Sums(self.rows.start, places, np.diff(starts), values, mean_square)


def _rows_a_slice(inputs: Inputs) -> int:
    return _VALUES_A_SLICE // inputs.params.dim


def _for_each_slice(inputs: Inputs, tables: Iterable[int] | None, check: Callable[[_Slice], None]) -> None:
    """Of several errors, that of the first rows is raised."""
    params, gradients = inputs.params, inputs.gradient_pattern().astype(np.float64)
    step = _rows_a_slice(inputs)

    def check_slice(used: NDArray[np.int32], gradient_of: NDArray[np.int64], table_end: int, first: int) -> None:
        end = min(first + step, table_end)
        starts = np.searchsorted(used, np.arange(first, end + 1, dtype=used.dtype))
        check(_Slice(slice(first, end), starts, gradient_of, gradients))

    # Once glibc has freed so large a block, it reuses the slices' memory. Fetching that anew would double the time.
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)
    with ThreadPoolExecutor(_THREADS) as pool:
        for table in range(params.tables) if tables is None else tables:
            order = np.argsort(inputs.indices[table], axis=None)
            used = inputs.indices[table].ravel()[order]
            gradient_of = (table * params.batch + order // params.bag) % PATTERN_ROWS
            firsts = range(table * params.rows, (table + 1) * params.rows, step)
            list(pool.map(partial(check_slice, used, gradient_of, firsts.stop), firsts))


def _compare(what: str, found: NDArray[Any], errors: Floats, allowed: Floats, sums: _Sums, rows: int) -> None:
    """`errors` is what was found, less the reference. `allowed` is for each row, and a NaN is never within it."""
    if len(wrong := np.flatnonzero(~(np.maximum(errors.max(axis=1), -errors.min(axis=1)) <= allowed))):
        at, column = wrong[0], np.abs(errors[wrong[0]]).argmax()
        table, row = divmod(sums.first_row + int(sums.places[at]), rows)
        raise WrongAnswerError(
            f"{what} of table {table}, row {row} (uses: {sums.uses[at]:,}) is {found[at, column]:.7g}. It differs "
            f"from the float64 reference by {errors[at, column]:.3g}, and rounding explains {allowed[at]:.2g}."
        )


def check_steps(inputs: Inputs, weights: Reader, state: Reader, tables: Iterable[int] | None = None) -> None:
    """After CHECKED_STEPS steps with the same gradients. A row that is not used must be as it was."""
    pattern, rows = inputs.weight_pattern(), inputs.params.rows
    # Weights stay below 2, where this is a unit in the last place.
    stored_error = float(np.finfo(pattern.dtype).eps) + 4 * _FP32_EPSILON
    # Repeated, so that no slice goes past its end.
    initial = np.resize(pattern, (PATTERN_ROWS + _rows_a_slice(inputs), inputs.params.dim))

    def check(part: _Slice) -> None:
        all_state, all_weights = state(part.rows), weights(part.rows)
        before = initial[part.rows.start % PATTERN_ROWS :][: len(all_weights)]
        sums = part.sums((all_state != 0) | (all_weights != before).any(axis=1))
        error = sums.error(_FP32_EPSILON)
        expected_state, rate = np.zeros_like(error), np.zeros_like(error)
        for _ in range(CHECKED_STEPS):
            expected_state += sums.mean_square
            rate += LEARNING_RATE / (np.sqrt(expected_state) + EPSILON)
        allowed = CHECKED_STEPS * error * (2 * np.sqrt(sums.mean_square) + error) + 32 * _FP32_EPSILON * expected_state
        found = all_state[sums.places, None]
        _compare("The optimizer's state", found, found - expected_state[:, None], allowed, sums, rows)

        # In place, since passes over new arrays take most of the time.
        found, errors = all_weights[sums.places], sums.values
        errors *= rate[:, None]
        errors += found
        errors -= before[sums.places]
        # An error in a sum also moves the rate.
        allowed = 4 * rate * error + CHECKED_STEPS * stored_error * (sums.uses > 0)
        _compare("A weight", found, errors, allowed, sums, rows)

    _for_each_slice(inputs, tables, check)


def check_gradient(inputs: Inputs, gradient: Reader) -> None:
    """Of the tables. Its sums may have been made in the tables' precision."""

    def check(part: _Slice) -> None:
        whole = gradient(part.rows)
        sums = part.sums((whole != 0).any(axis=1))
        found = whole[sums.places]
        allowed = sums.error(float(np.finfo(found.dtype).eps))
        _compare("The gradient", found, found - sums.values, allowed, sums, inputs.params.rows)

    _for_each_slice(inputs, None, check)
