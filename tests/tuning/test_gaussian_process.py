import numpy as np
import pytest
from scipy.optimize import approx_fprime

from warpsweep.tuning.features import Axis, features_of
from warpsweep.tuning.gaussian_process import GaussianProcess, Likelihood

AXES = [range(1, 13), ["a", "b", "c"], [1, 2, 3, 4, 6, 8, 12, 16]]
SETTINGS = np.random.default_rng(0).permutation(np.indices(list(map(len, AXES))).reshape(len(AXES), -1).T)
FEATURES = features_of(list(map(Axis, AXES)), SETTINGS)
X, Y = SETTINGS[:, 0] + 1, np.array(AXES[2])[SETTINGS[:, 2]]


def test_the_likelihoods_gradient_is_its_slope():
    random = np.random.default_rng(1)
    likelihood = Likelihood(FEATURES, random.normal(size=30))
    parameters = random.normal(size=likelihood.size)
    slope = approx_fprime(parameters, lambda at: likelihood.loss(at)[0], 1e-6)
    assert likelihood.loss(parameters)[1] == pytest.approx(slope, abs=1e-3)


@pytest.mark.parametrize(
    "truth",
    [np.sin(X / 2), np.sin(2 * np.log(X * Y)), np.ones(len(X))],
    ids=["one axis matters", "a product matters", "all results are equal"],
)
def test_it_predicts_untried_settings(truth):
    process = GaussianProcess(FEATURES, truth[:50])
    assert np.abs(process.mean - truth[50:]).mean() < 0.05
    assert (np.abs(process.mean - truth[50:]) < 3 * process.spread).all()


def test_an_expected_result_takes_out_the_doubt_about_its_setting():
    process = GaussianProcess(FEATURES, np.sin(X / 2)[:8])
    index, before = process.spread.argmax(), process.spread
    process.expect_result(index)
    assert process.spread[index] < before[index] / 4
    assert (process.spread <= before).all()


def test_only_positive_numbers_form_products():
    axes = [["1KiB", "2KiB", "1MiB"], [0.5, 1, 10**30], [0, 1, 2], [1, 2, "auto"], [False, True], [1, 2], [7]]
    settings = np.indices(list(map(len, axes))).reshape(len(axes), -1).T
    kinds = [feature.kind for feature in features_of(list(map(Axis, axes)), settings)]
    assert [kinds.count(kind) for kind in ("product", "rank", "choice")] == [1, 3, 4]
