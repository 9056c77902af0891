"""A Gaussian process in which two settings correlate by exp(-d), where d is the weighted sum of their differences."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import ndtr

from warpsweep.tuning.features import WEIGHTS, Feature, Floats, Positions

# As shares of the variance. The least keeps the covariance well enough conditioned for single precision.
_LEAST_NOISE, _USUAL_NOISE = 1e-3, 5e-3
# The prior's standard deviation of the noise's logarithm.
_NOISE_FREEDOM = 1.5
# These bound the time of a fit. No parameter goes further from its prior than so many standard deviations.
_FIT_OPTIONS = {"maxfun": 25, "ftol": 1e-3}
_FURTHEST = 4


class Likelihood:
    """How well the weights and the noise explain the first settings' results, with the variance at its best value.

    The parameters have standard normal priors: one for the noise, one for each kind, and one for each feature.
    """

    def __init__(self, features: Sequence[Feature], observed: Floats) -> None:
        self._observed, rows = observed, np.arange(len(observed))
        self._differences = np.array([own.differences(rows)[own.levels[rows]].ravel() for own in features], float)
        self._usual = np.array([feature.weight for feature in features])
        is_of_kind = [[feature.kind == kind for kind in WEIGHTS] for feature in features]
        self._to_logs = np.hstack([is_of_kind, np.eye(len(features))])
        self.size = 1 + self._to_logs.shape[1]

    def weights_and_noise(self, parameters: Floats) -> tuple[Floats, float]:
        noise = _LEAST_NOISE + _USUAL_NOISE * float(np.exp(_NOISE_FREEDOM * parameters[0]))
        return self._usual * np.exp(self._to_logs @ parameters[1:]), noise

    def correlation(self, weights: Floats) -> Floats:
        return np.asarray(np.exp(-weights @ self._differences).reshape(len(self._observed), -1))

    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        """The negative logarithm of the marginal likelihood times the prior, and its gradient."""
        weights, noise = self.weights_and_noise(parameters)
        count, correlation = len(self._observed), self.correlation(weights)
        whiten = _whitening(correlation, noise)
        inverse = whiten.T @ whiten
        solved = inverse @ self._observed
        variance = solved @ self._observed / count
        loss = count * np.log(variance) / 2 - np.log(whiten.diagonal()).sum() + parameters @ parameters / 2
        by_covariance = (inverse - np.outer(solved, solved / variance)) / 2
        by_log = -weights * (self._differences @ (by_covariance * correlation).ravel())
        by_noise = by_covariance.trace() * (noise - _LEAST_NOISE) * _NOISE_FREEDOM
        return loss, parameters + np.append(by_noise, by_log @ self._to_logs)


def _whitening(correlation: Floats, noise: float) -> Floats:
    """The inverse of the noisy covariance's Cholesky factor."""
    noisy = correlation + noise * np.eye(len(correlation))
    return np.asarray(lapack.dtrtri(np.linalg.cholesky(noisy), lower=True)[0])


class GaussianProcess:
    """It is fitted to the results of the features' first settings, and has a `mean` and a `spread` for each other."""

    def __init__(self, features: Sequence[Feature], observed: Floats) -> None:
        self._features, self._count = features, len(observed)
        self._scale = float(observed.std()) or 1.0
        likelihood = Likelihood(features, (observed - observed.mean()) / self._scale)
        parameters = np.zeros(likelihood.size)
        if np.ptp(observed) > 0:
            bounds = [(-_FURTHEST, _FURTHEST)] * likelihood.size
            parameters = minimize(likelihood.loss, parameters, jac=True, bounds=bounds, options=_FIT_OPTIONS).x
        weights, self._noise = likelihood.weights_and_noise(parameters)
        self._weights = weights.astype(np.float32)
        self._whiten = _whitening(likelihood.correlation(weights), self._noise).astype(np.float32)
        self._explained = self._whiten @ self._correlation(np.arange(self._count))
        self._expected: list[Floats] = []
        self._variance = 1 - np.einsum("ij,ij->j", self._explained, self._explained)
        self.mean = self._predicted(observed)

    def _predicted(self, observed: Floats) -> Floats:
        """Any quantity of the first settings, for each untried one."""
        whitened = (self._whiten @ (observed - observed.mean())).astype(np.float32)
        return np.asarray(observed.mean() + whitened @ self._explained)

    def _correlation(self, rows: Positions) -> Floats:
        """Of these settings with each untried one."""
        distance = np.zeros((len(self._features[0].levels) - self._count, len(rows)), np.float32)
        for feature, weight in zip(self._features, self._weights, strict=True):
            distance += (weight * feature.differences(rows)).take(feature.levels[self._count :], axis=0)
        return np.asarray(np.exp(-distance).T)

    def chance(self, is_so: Floats) -> Floats:
        """That something which is 1 or 0 for the first settings is 1 for each untried one."""
        spread = self.spread / self._scale * max(is_so.std(), 1e-6)
        return np.asarray(ndtr((self._predicted(is_so) - 0.5) / spread))

    @property
    def spread(self) -> Floats:
        return np.asarray(self._scale * np.sqrt(np.maximum(self._variance, 1e-6)))

    def expect_result(self, index: int) -> None:
        """Takes out the doubt that measuring this untried setting will remove, so that a batch does not crowd."""
        prior = self._correlation(np.array([self._count + index]))[0]
        left = prior - self._explained[:, index] @ self._explained - sum(row[index] * row for row in self._expected)
        self._expected.append(left / np.sqrt(max(self._variance[index], 0) + self._noise))
        self._variance = self._variance - self._expected[-1] ** 2
