import pickle

import numpy as np
import pytest
from scipy.stats import skew

from estlab.engine.numerics.tally import Tally


def tally_of(values, block=50):
    tally = Tally.empty(*values.shape[:2])
    for start in range(0, values.shape[-1], block):
        tally = tally.add(values[..., start : start + block])
    return tally


def test_mean_and_stderr_survive_a_large_offset():
    values = 1e9 + np.random.default_rng(0).normal(size=(2, 3, 777))
    tally = tally_of(values)
    np.testing.assert_allclose(tally.mean, values.mean(-1), rtol=1e-14)
    np.testing.assert_allclose(tally.stderr(), values.std(-1, ddof=1) / 777**0.5, rtol=1e-6)


@pytest.mark.parametrize("count", [1, 200, 300, 20_000])
def test_quartiles_hold_for_any_scale_and_tail(count):
    normal = np.random.default_rng(1).normal(size=count)
    values = np.array([[1 / normal**2, 1 + 1e-9 * normal]])
    ranks = (values[0] <= tally_of(values).quartiles()[:, 0, :, None]).mean(-1)
    sampling_error = 0.43 / count**0.5
    assert np.abs(ranks - [[0.25], [0.5], [0.75]]).max() <= sampling_error / 2 + 1 / count


def test_co_scatter_is_the_covariance_with_the_reference():
    values = np.random.default_rng(2).gamma(2, size=(3, 300)).cumsum(axis=0)
    np.testing.assert_allclose(tally_of(values[None]).co_scatter[0], 299 * np.cov(values)[0])


@pytest.mark.parametrize("count", [50, 300, 5000])
def test_skewness_is_near_that_of_the_values(count):
    rng = np.random.default_rng(3)
    normal = rng.normal(size=count)
    values = np.array([[normal, 1e6 + normal**2, np.exp(normal), 1 / normal**2, np.r_[normal[1:], 500]]])
    found, exact = tally_of(values).skewness(), skew(values, axis=-1)
    assert ((found > 0.95 * exact - 0.05) & (found < 1.4 * exact + 0.2)).all()  # too high is the safe side


def test_size_does_not_grow():
    values = np.random.default_rng(4).random((2, 2, 20_000))
    assert len(pickle.dumps(tally_of(values))) == len(pickle.dumps(tally_of(values[..., :400])))
