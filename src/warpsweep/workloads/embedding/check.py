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
    """Of the gradients, for each of some rows."""

    rows: slice
    uses: NDArray[np.int64]
    values: Floats
    mean_square: Floats

    def error(self, epsilon: float) -> Floats:
        """What rounding can explain: each addition rounds a partial sum of about the result's size."""
        return np.asarray(epsilon / 2 * self.uses * (4 + np.sqrt(self.mean_square)))


def _rows_a_slice(inputs: Inputs) -> int:
    return _VALUES_A_SLICE // inputs.params.dim


def count_uses(inputs: Inputs, table: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Which gradients each row of a table gets, as sorted keys (row * PATTERN_ROWS + gradient), and how often."""
    batch = inputs.params.batch
    keys = inputs.indices[table].astype(np.int64) * PATTERN_ROWS
    keys += np.arange(table * batch, (table + 1) * batch)[:, None] % PATTERN_ROWS
    return np.unique(keys, return_counts=True)


def _for_each_slice(inputs: Inputs, tables: Iterable[int] | None, check: Callable[[_Sums], None]) -> None:
    """Of several errors, that of the first rows is raised."""
    # Fresh timed runs do not pay for this import.
    from scipy.sparse import csr_array

    params, gradients = inputs.params, inputs.gradient_pattern().astype(np.float64)
    step = _rows_a_slice(inputs)

    def check_slice(keys: NDArray[np.int64], counts: NDArray[np.int64], table_end: int, first: int) -> None:
        end = min(first + step, table_end)
        starts = np.searchsorted(keys, np.arange(first, end + 1) * PATTERN_ROWS)
        own = slice(starts[0], starts[-1])
        uses = csr_array((counts[own], keys[own] % PATTERN_ROWS, starts - starts[0]), shape=(end - first, PATTERN_ROWS))
        values = uses @ gradients
        check(_Sums(slice(first, end), uses.sum(axis=1), values, np.einsum("ij,ij->i", values, values) / params.dim))

    # Once glibc has freed so large a block, it reuses the slices' memory. Fetching that anew would double the time.
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)
    with ThreadPoolExecutor(_THREADS) as pool:
        for table in range(params.tables) if tables is None else tables:
            firsts = range(table * params.rows, (table + 1) * params.rows, step)
            list(pool.map(partial(check_slice, *count_uses(inputs, table), firsts.stop), firsts))


def _compare(what: str, found: NDArray[Any], errors: Floats, allowed: Floats, sums: _Sums, rows: int) -> None:
    """`errors` is what was found, less the reference. `allowed` is for each row, and a NaN is never within it."""
    found, errors = (values.reshape(len(allowed), -1) for values in (found, errors))
    if len(wrong := np.flatnonzero(~(np.maximum(errors.max(axis=1), -errors.min(axis=1)) <= allowed))):
        at, column = wrong[0], np.abs(errors[wrong[0]]).argmax()
        table, row = divmod(sums.rows.start + int(at), rows)
        raise WrongAnswerError(
            f"{what} of table {table}, row {row} (uses: {sums.uses[at]:,}) is {found[at, column]:.7g}. It differs "
            f"from the float64 reference by {errors[at, column]:.3g}, and rounding explains {allowed[at]:.2g}."
        )


def error_of_storing(inputs: Inputs) -> float:
    # Weights stay below 2, where this is a unit in the last place.
    return float(np.finfo(inputs.weight_pattern().dtype).eps) + 4 * _FP32_EPSILON


def check_steps(inputs: Inputs, weights: Reader, state: Reader, tables: Iterable[int] | None = None) -> None:
    """After CHECKED_STEPS steps with the same gradients. A row that is not used must be as it was.

    screen.cu has the same tolerances.
    """
    pattern, rows, stored_error = inputs.weight_pattern(), inputs.params.rows, error_of_storing(inputs)
    # Repeated, so that no slice goes past its end.
    initial = np.resize(pattern, (PATTERN_ROWS + _rows_a_slice(inputs), inputs.params.dim))

    def check(sums: _Sums) -> None:
        error = sums.error(_FP32_EPSILON)
        expected_state, rate = np.zeros_like(error), np.zeros_like(error)
        for _ in range(CHECKED_STEPS):
            expected_state += sums.mean_square
            rate += LEARNING_RATE / (np.sqrt(expected_state) + EPSILON)
        allowed = CHECKED_STEPS * error * (2 * np.sqrt(sums.mean_square) + error) + 32 * _FP32_EPSILON * expected_state
        found = state(sums.rows)
        _compare("The optimizer's state", found, found - expected_state, allowed, sums, rows)

        # In place, since passes over new arrays take most of the time.
        found, errors, first = weights(sums.rows), sums.values, sums.rows.start % PATTERN_ROWS
        errors *= rate[:, None]
        errors += found
        errors -= initial[first : first + len(errors)]
        # An error in a sum also moves the rate.
        allowed = 4 * rate * error + CHECKED_STEPS * stored_error * (sums.uses > 0)
        _compare("A weight", found, errors, allowed, sums, rows)

    _for_each_slice(inputs, tables, check)


def check_gradient(inputs: Inputs, gradient: Reader) -> None:
    """Of the tables. Its sums may have been made in the tables' precision."""

    def check(sums: _Sums) -> None:
        found = gradient(sums.rows)
        allowed = sums.error(float(np.finfo(found.dtype).eps))
        _compare("The gradient", found, found - sums.values, allowed, sums, inputs.params.rows)

    _for_each_slice(inputs, None, check)
