"""A Gaussian process over settings, each of which is a row of positions in its axes' values."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from warpsweep.units import Value, numeric

Floats = NDArray[np.floating]
Positions = NDArray[np.integer]

# An axis's kernel is a weighted mean of four: always 1, same value, near in rank, and both or neither a power of two.
# The last stands for the warps, cache lines and tiles that make a GPU's speed jump between neighbouring sizes.
# The first is large, so that most of a result is put down to single axes, and little to how they combine.
_WEIGHTS = np.array([8, 1, 1.5, 0.7]) / 11.2
# Values this share of an axis apart are no longer near.
_REACH = 0.3
# Of the scores' variance. It stands for a single run's noise, and for what the kernel cannot express.
_NOISE = 0.02


class AxisKernel:
    def __init__(self, values: Sequence[Value]) -> None:
        numbers = [value if type(value) is int and abs(value) < 1e18 else numeric(value) for value in values]
        self.size = len(values)
        self.is_ordered = None not in numbers
        known = np.array([number or 0.0 for number in numbers])
        self.ranks = np.argsort(np.argsort(known, kind="stable")) if self.is_ordered else np.arange(self.size)
        self.is_power_of_two = np.frexp(known)[0] == 0.5

    def between(self, rows: Positions, columns: Positions) -> Floats:
        same = rows[:, None] == columns
        apart = np.abs(self.ranks[rows][:, None] - self.ranks[columns]) / max(1, self.size - 1)
        near = np.exp(-apart / _REACH) if self.is_ordered else same
        alike = self.is_power_of_two[rows][:, None] == self.is_power_of_two[columns]
        return np.tensordot(_WEIGHTS, np.stack([np.ones_like(apart), same, near, alike]), 1).astype(np.float32)


class GaussianProcess:
    """Its kernel is the product of the axes' kernels. Nothing is fitted: a few dozen results would mislead a fit."""

    def __init__(self, kernels: Sequence[AxisKernel], settings: Positions) -> None:
        self._kernels = kernels
        self._settings = settings
        noisy = self._covariance(settings, settings) + _NOISE * np.eye(len(settings))
        self._whiten = np.linalg.inv(np.linalg.cholesky(noisy)).astype(np.float32)

    def _covariance(self, rows: Positions, columns: Positions) -> Floats:
        product = np.ones((len(columns), len(rows)), np.float32)
        for axis, kernel in enumerate(self._kernels):
            # A table over the axis's values is far smaller than one over the settings.
            if kernel.size <= len(columns):
                product *= kernel.between(np.arange(kernel.size), rows[:, axis]).take(columns[:, axis], axis=0)
            else:
                product *= kernel.between(columns[:, axis], rows[:, axis])
        return product.T

    def at(self, settings: Positions) -> "Posterior":
        return Posterior(self, settings)


class Posterior:
    """What the process expects of some untried settings."""

    def __init__(self, process: GaussianProcess, settings: Positions) -> None:
        self._process = process
        self._settings = settings
        self._explained = process._whiten @ process._covariance(process._settings, settings)
        self._expected: list[Floats] = []
        self._variance = 1 - np.einsum("ij,ij->j", self._explained, self._explained)

    def mean(self, observed: Floats) -> Floats:
        """Of a quantity that was observed at the process's settings, and that is 0 far from them all."""
        return np.asarray((self._process._whiten @ observed).astype(np.float32) @ self._explained)

    @property
    def spread(self) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self._variance, 1e-6)))

    def expect_result(self, index: int) -> None:
        """Takes out the doubt that measuring this setting will remove, so that a batch does not crowd."""
        prior = self._process._covariance(self._settings[index : index + 1], self._settings)[0]
        left = prior - self._explained[:, index] @ self._explained - sum(row[index] * row for row in self._expected)
        self._expected.append(left / np.sqrt(max(self._variance[index], 0) + _NOISE))
        self._variance = self._variance - self._expected[-1] ** 2
