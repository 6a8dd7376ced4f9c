import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from praxist_pipeline.peers.search.gaussian_process import LEAST_VARIANCE, GaussianProcess, Sample, fit_settings

POINTS = np.random.default_rng(0).random((40, 2))
WAVE = np.sin(8 * POINTS[:, 0])


def sample(values, full=True):
    return Sample(POINTS, np.arange(2), np.broadcast_to(full, 40), values, np.ones(40))


def test_one_stage_agrees_with_scikit_learn():
    lengths = np.array([0.3, 0.7])
    ours = GaussianProcess(sample(WAVE), np.log([1.5, 0.2, 1, 0.01, 1, *lengths]))
    kernel = 1.5 * Matern(lengths, nu=2.5) + 0.2 * Matern(2 * lengths, nu=2.5) + ConstantKernel(2) + WhiteKernel(0.01)
    theirs = GaussianProcessRegressor(kernel, alpha=LEAST_VARIANCE, optimizer=None).fit(POINTS, WAVE)

    mean, deviation = theirs.predict(1 - POINTS, return_std=True)
    assert np.allclose(ours.predict(1 - POINTS), [mean, np.sqrt(deviation**2 - 0.01)])

    slopes = theirs.log_marginal_likelihood(theirs.kernel_.theta, eval_gradient=True)[1]
    expected = [slopes[0], slopes[3], 0, slopes[7], 0, *(slopes[1:3] + slopes[4:6])]
    assert ours.likelihood_gradient() == pytest.approx(expected, abs=1e-6)


def test_fitting_finds_the_parameter_that_does_not_matter():
    matters, idle = np.exp(fit_settings(sample(WAVE))[5:])

    assert idle > 5 * matters


def test_scouts_with_an_offset_predict_the_full_stage_where_it_never_ran():
    full = np.arange(40) < 4
    mixed = sample(WAVE - 1.5 * ~full, full)

    assert abs(GaussianProcess(mixed, fit_settings(mixed)).means(POINTS) - WAVE).max() < 0.15


def test_a_scout_is_worth_as_much_as_it_shares_with_the_full_stage():
    full, between = np.arange(40) % 2 == 0, np.array([[1.1, 0.5]])
    alike, unrelated = sample(WAVE, full), sample(np.where(full, WAVE, np.cos(7 * POINTS[:, 1])), full)
    worths = [GaussianProcess(one, fit_settings(one)).scout_worth(between) for one in (alike, unrelated)]

    assert worths[0] > 0.8 and worths[1] < 0.2
