"""A Gaussian process over settings, each of which is a row of positions in its axes' values."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, lapack
from scipy.optimize import minimize

from warpsweep.tuning.model_constants import Constants
from warpsweep.units import Value, numeric

Floats = NDArray[np.floating]
Positions = NDArray[np.integer]

# Keeps the covariance well enough conditioned for predictions in single precision.
_LEAST_NOISE = 1e-3
# These bound the time of a fit. No parameter goes further from its prior than so many standard deviations.
_FIT_OPTIONS = {"maxfun": 25, "ftol": 1e-3}
_FURTHEST = 4


class AxisKernel:
    """A weighted mean of four parts: always 1, same value, near in rank, and both or neither an odd size.

    An odd size is a whole number above 2 that is no power of two. It fits warps, cache lines and tiles badly.
    """

    def __init__(self, values: Sequence[Value], constants: Constants) -> None:
        numbers = [value if type(value) is int and abs(value) < 1e18 else numeric(value) for value in values]
        self.size = len(values)
        self._is_ordered = None not in numbers
        self._constants = constants
        known = np.array([number or 0.0 for number in numbers])
        self.ranks = np.argsort(np.argsort(known, kind="stable")) if self._is_ordered else np.arange(self.size)
        self.is_odd = (known > 2) & (known == np.floor(known)) & (np.frexp(known)[0] != 0.5)

    def parts(self, rows: Positions, columns: Positions) -> Floats:
        parts = np.ones((len(rows), len(columns), 4), np.float32)
        parts[..., 1] = parts[..., 2] = rows[:, None] == columns
        if self._is_ordered:
            apart = np.abs(self.ranks[rows][:, None] - self.ranks[columns]) / max(1, self.size - 1)
            parts[..., 2] = np.exp(-((apart / self._constants.reach) ** self._constants.smoothness))
        parts[..., 3] = self.is_odd[rows][:, None] == self.is_odd[columns]
        return parts


class Likelihood:
    """How well the kernels' weights and the noise explain some results, with the variance at its best value.

    The parameters have standard normal priors: one for the noise, four for all axes, and four for each axis.
    """

    def __init__(
        self, kernels: Sequence[AxisKernel], settings: Positions, observed: Floats, constants: Constants
    ) -> None:
        self._observed, self._constants = observed, constants
        self.size = 1 + 4 + 4 * len(kernels)
        seen = [np.unique(column) for column in settings.T]
        # With a column for each value seen, the product over the axes is one matrix product of logarithms.
        self._has_value = np.hstack([settings[:, [axis]] == values for axis, values in enumerate(seen)]).astype(float)
        self._is_pair = block_diag(*(np.ones((len(values),) * 2, bool) for values in seen))
        parts = [kernel.parts(values, values).reshape(-1, 4) for kernel, values in zip(kernels, seen, strict=True)]
        self._parts = np.concatenate(parts).astype(float)
        self._axes = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        self._starts = np.searchsorted(self._axes, np.arange(len(parts)))

    def weights_and_noise(self, parameters: Floats) -> tuple[Floats, float]:
        given = self._constants
        logs = given.shared_freedom * parameters[1:5] + given.axis_freedom * parameters[5:].reshape(-1, 4)
        weights = np.exp(logs) * [given.constant_weight, 1, 1, given.odd_size_weight]
        noise = _LEAST_NOISE + given.noise * np.exp(given.shared_freedom * parameters[0])
        return weights / weights.sum(axis=1, keepdims=True), noise

    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        """The negative logarithm of the marginal likelihood times the prior, and its gradient."""
        weights, noise = self.weights_and_noise(parameters)
        count, has_value, given = len(self._observed), self._has_value, self._constants
        terms = self._parts * weights[self._axes]
        pairs, logs = terms.sum(axis=1), np.zeros(self._is_pair.shape)
        logs[self._is_pair] = np.log(pairs)
        covariance = np.exp(has_value @ logs @ has_value.T)
        whiten = _whitening(covariance, noise)
        inverse = whiten.T @ whiten
        solved = inverse @ self._observed
        variance = solved @ self._observed / count
        loss = count * np.log(variance) / 2 - np.log(whiten.diagonal()).sum() + parameters @ parameters / 2
        by_covariance = (inverse - np.outer(solved, solved / variance)) / 2
        by_pair = (has_value.T @ (by_covariance * covariance) @ has_value)[self._is_pair]
        by_weight = np.add.reduceat(by_pair[:, None] * (terms / pairs[:, None] - weights[self._axes]), self._starts)
        shared = np.append(by_covariance.trace() * (noise - _LEAST_NOISE), by_weight.sum(axis=0))
        return loss, parameters + np.append(given.shared_freedom * shared, given.axis_freedom * by_weight)


def _whitening(covariance: Floats, noise: float) -> Floats:
    """The inverse of the noisy covariance's Cholesky factor."""
    return np.asarray(lapack.dtrtri(np.linalg.cholesky(covariance + noise * np.eye(len(covariance))), lower=True)[0])


class GaussianProcess:
    """Its kernel is the product of the axes' kernels. Their weights, the noise and the variance are fitted."""

    def __init__(
        self, kernels: Sequence[AxisKernel], settings: Positions, observed: Floats, constants: Constants
    ) -> None:
        self._kernels, self.settings, self.observed = kernels, settings, observed
        centred, varies = observed - observed.mean(), np.ptp(observed) > 0
        likelihood = Likelihood(kernels, settings, centred / (centred.std() or 1), constants)
        parameters = np.zeros(likelihood.size)
        if varies:
            bounds = [(-_FURTHEST, _FURTHEST)] * likelihood.size
            parameters = minimize(likelihood.loss, parameters, jac=True, bounds=bounds, options=_FIT_OPTIONS).x
        weights, self.noise = likelihood.weights_and_noise(parameters)
        self._weights = weights.astype(np.float32)
        self.whiten = _whitening(self.covariance(settings, settings), self.noise).astype(np.float32)
        self.scale = float(np.sqrt(np.mean((self.whiten @ centred) ** 2))) if varies else 1.0

    def covariance(self, rows: Positions, columns: Positions) -> Floats:
        """As a share of the variance."""
        product = np.ones((len(columns), len(rows)), np.float32)
        for axis, (kernel, weights) in enumerate(zip(self._kernels, self._weights, strict=True)):
            # A table over the axis's values is far smaller than one over the settings.
            if kernel.size <= len(columns):
                product *= (kernel.parts(np.arange(kernel.size), rows[:, axis]) @ weights).take(columns[:, axis], 0)
            else:
                product *= kernel.parts(columns[:, axis], rows[:, axis]) @ weights
        return product.T


class Posterior:
    """What the process expects of some untried settings."""

    def __init__(self, process: GaussianProcess, settings: Positions) -> None:
        self._process = process
        self._settings = settings
        self._explained = process.whiten @ process.covariance(process.settings, settings)
        self._expected: list[Floats] = []
        self._variance = 1 - np.einsum("ij,ij->j", self._explained, self._explained)
        self.scale = process.scale
        self.mean = process.observed.mean() + self.interpolated(process.observed - process.observed.mean())

    def interpolated(self, observed: Floats) -> Floats:
        """A quantity that was observed at the process's settings, and that is 0 far from them all."""
        return np.asarray((self._process.whiten @ observed).astype(np.float32) @ self._explained)

    @property
    def spread(self) -> Floats:
        return np.asarray(self.scale * np.sqrt(np.maximum(self._variance, 1e-6)))

    def expect_result(self, index: int) -> None:
        """Takes out the doubt that measuring this setting will remove, so that a batch does not crowd."""
        prior = self._process.covariance(self._settings[index : index + 1], self._settings)[0]
        left = prior - self._explained[:, index] @ self._explained - sum(row[index] * row for row in self._expected)
        self._expected.append(left / np.sqrt(max(self._variance[index], 0) + self._process.noise))
        self._variance = self._variance - self._expected[-1] ** 2
