"""A Gaussian process over settings, each of which is a row of positions in its axes' values."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from warpsweep.units import Value, numeric

Floats = NDArray[np.floating]
Positions = NDArray[np.integer]

# An axis's kernel is a weighted mean of four: always 1, same value, near in rank, and both or neither a power of two.
# The last stands for the warps, cache lines and tiles that make a GPU's speed jump between neighbouring sizes.
_PRIOR_WEIGHTS = np.array([3.0, 1.0, 1.0, 1.0]) / 6
# Values this share of an axis apart are no longer near.
_REACH = 0.3
# Of the scores' variance. It stands for a single run's noise, and for what the kernel cannot express.
_NOISE = 0.02
_FIT_STEPS = 12
_FIT_RATE = 0.25


class AxisKernel:
    def __init__(self, values: Sequence[Value]) -> None:
        numbers = [value if type(value) is int and abs(value) < 1e18 else numeric(value) for value in values]
        self.size = len(values)
        self.is_ordered = None not in numbers
        known = np.array([number or 0.0 for number in numbers])
        self.ranks = np.argsort(np.argsort(known, kind="stable")) if self.is_ordered else np.arange(self.size)
        self._is_power_of_two = np.frexp(known)[0] == 0.5

    def parts(self, rows: Positions, columns: Positions) -> Floats:
        """The four kernels, each with a row for each of `rows`."""
        same = rows[:, None] == columns
        apart = np.abs(self.ranks[rows][:, None] - self.ranks[columns]) / max(1, self.size - 1)
        near = np.exp(-apart / _REACH) if self.is_ordered else same
        alike = self._is_power_of_two[rows][:, None] == self._is_power_of_two[columns]
        return np.stack([np.ones_like(apart), same, near, alike])


class GaussianProcess:
    """The weights of each axis's kernels are fitted to `scores`, so an axis that does not matter drops out."""

    def __init__(self, kernels: Sequence[AxisKernel], settings: Positions, scores: Floats) -> None:
        self._kernels = kernels
        self._settings = settings
        self._weights = self._fitted_weights((scores - scores.mean()) / (scores.std() or 1))
        noisy = self._covariance(settings, settings) + _NOISE * np.eye(len(settings))
        self._whiten = np.linalg.inv(np.linalg.cholesky(noisy)).astype(np.float32)

    def _covariance(self, rows: Positions, columns: Positions) -> Floats:
        product = np.ones((len(columns), len(rows)), np.float32)
        for axis, (kernel, weights) in enumerate(zip(self._kernels, self._weights, strict=True)):
            # A table over the axis's values is far smaller than one over the settings.
            is_small = kernel.size <= len(columns)
            parts = kernel.parts(np.arange(kernel.size) if is_small else columns[:, axis], rows[:, axis])
            table = np.tensordot(weights, parts, 1).astype(np.float32)
            product *= table.take(columns[:, axis], axis=0) if is_small else table
        return product.T

    def _fitted_weights(self, scores: Floats) -> Floats:
        """Climbs the marginal likelihood, under a standard normal prior on the weights' logarithms."""
        count, tables = len(scores), []
        for kernel, column in zip(self._kernels, self._settings.T, strict=True):
            present, places = np.unique(column, return_inverse=True)
            tables.append((kernel.parts(present, present), places, np.eye(len(present))[places]))
        shifts = np.zeros((len(tables), len(_PRIOR_WEIGHTS)))
        for _ in range(_FIT_STEPS):
            weights, covariance = _weights(shifts), np.ones((count, count))
            mixed = [np.tensordot(own, parts, 1) for own, (parts, _, _) in zip(weights, tables, strict=True)]
            for table, (_, places, _) in zip(mixed, tables, strict=True):
                covariance *= table[places].take(places, axis=1)
            inverse = np.linalg.inv(covariance + _NOISE * np.eye(count))
            solved = inverse @ scores
            variance = scores @ solved / count or 1
            pull = (np.outer(solved, solved) / variance - inverse) * covariance / 2
            for axis, (parts, _, members) in enumerate(tables):
                slopes = np.tensordot(parts, members.T @ pull @ members / mixed[axis], 2)
                gradient = weights[axis] * (slopes - weights[axis] @ slopes) - shifts[axis]
                shifts[axis] += _FIT_RATE * np.tanh(gradient)
        return _weights(shifts)

    def at(self, settings: Positions) -> "Posterior":
        return Posterior(self, settings)


def _weights(shifts: Floats) -> Floats:
    weights = _PRIOR_WEIGHTS * np.exp(shifts)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class Posterior:
    """What the process expects of some untried settings."""

    def __init__(self, process: GaussianProcess, settings: Positions) -> None:
        self._process = process
        self._settings = settings
        self._explained = process._whiten @ process._covariance(process._settings, settings)
        self._expected: list[Floats] = []
        self._variance = 1 - np.einsum("ij,ij->j", self._explained, self._explained)

    def predict(self, observed: Floats) -> tuple[Floats, float]:
        """The mean of a quantity that was observed at the process's settings, and the scale of `spread` for it."""
        whiten = self._process._whiten
        ones = whiten.sum(axis=1)
        # Not the plain mean: tried settings crowd around the best, which would flatter all that is far from them.
        level = ones @ (whiten @ observed) / (ones @ ones)
        whitened = (whiten @ (observed - level)).astype(np.float32)
        return level + whitened @ self._explained, float(np.sqrt(np.mean(whitened**2))) or 1.0

    @property
    def spread(self) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self._variance, 1e-6)))

    def expect_result(self, index: int) -> None:
        """Takes out the doubt that measuring this setting will remove, so that a batch does not crowd."""
        prior = self._process._covariance(self._settings[index : index + 1], self._settings)[0]
        left = prior - self._explained[:, index] @ self._explained - sum(row[index] * row for row in self._expected)
        self._expected.append(left / np.sqrt(max(self._variance[index], 0) + _NOISE))
        self._variance = self._variance - self._expected[-1] ** 2
