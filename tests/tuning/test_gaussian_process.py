import numpy as np
import pytest
from scipy.optimize import approx_fprime

from warpsweep.tuning.gaussian_process import AxisKernel, GaussianProcess, Likelihood, Posterior
from warpsweep.tuning.model_constants import Constants

AXES = [range(1, 13), ["a", "b", "c"], [8, 16, 24, 32]]
SETTINGS = np.random.default_rng(0).permutation(np.indices(list(map(len, AXES))).reshape(len(AXES), -1).T)


def kernels(constants):
    return [AxisKernel(values, constants) for values in AXES]


def test_the_likelihoods_gradient_is_its_slope():
    constants, random = Constants(odd_size_weight=1, shared_freedom=1.5, axis_freedom=0.7), np.random.default_rng(1)
    likelihood = Likelihood(kernels(constants), SETTINGS[:30], random.normal(size=30), constants)
    parameters = random.normal(size=likelihood.size)
    slope = approx_fprime(parameters, lambda at: likelihood.loss(at)[0], 1e-6)
    assert likelihood.loss(parameters)[1] == pytest.approx(slope, abs=1e-3)


@pytest.mark.parametrize("height", [1, 0], ids=["one axis matters", "all results are equal"])
def test_it_predicts_untried_settings(height):
    truth = 3 + height * np.sin(SETTINGS[:, 0] / 2)
    posterior = Posterior(GaussianProcess(kernels(Constants()), SETTINGS[:50], truth[:50], Constants()), SETTINGS[50:])
    assert np.abs(posterior.mean - truth[50:]).mean() < 0.05
    assert (np.abs(posterior.mean - truth[50:]) < 3 * posterior.spread).all()
