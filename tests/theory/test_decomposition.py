import numpy as np
import pytest

from bayestwin import InputError, LimitError
from bayestwin.theory import bias_variance, decomposition

X, X_TEST = np.linspace(-1, 1, 8), np.linspace(-0.9, 1.1, 15)


def sine(weights, **settings):
    test = {"Phi_test": np.vander(X_TEST, weights), "truth_test": np.sin(3 * X_TEST)}
    return bias_variance(np.vander(X, weights), np.sin(3 * X), **test, **settings)


def test_one_weight_shrinks_by_a_known_factor():
    # The prediction is the sum of 4 values over 4 + α/β = 4.5, each with mean 3 and variance 1/4.
    found = bias_variance(np.ones((4, 1)), [3] * 4, alpha=2, beta=4, trials=2)
    assert found.bias_squared.exact == pytest.approx((12 / 4.5 - 3) ** 2)
    assert found.variance.exact == pytest.approx(1 / 4.5**2)
    assert found.error.exact == pytest.approx(1 / 9 + 1 / 4.5**2 + 0.25)


@pytest.mark.parametrize("weights", [2, 4, 12])
def test_every_part_matches_repeated_fits(weights, agrees):
    found = sine(weights, alpha=0.5, beta=9)
    assert all(agrees(part) for part in (found.bias_squared, found.variance, found.noise, found.error))


def test_fits_with_a_precision_squared_do_not_match(monkeypatch, agrees):
    regression = decomposition.Regression
    monkeypatch.setattr(
        decomposition, "Regression", lambda Phi, y, alpha, beta: regression(Phi, y, alpha=alpha**2, beta=beta)
    )
    found = sine(4, alpha=0.5, beta=9)
    assert not agrees(found.bias_squared)


def test_a_stronger_prior_trades_variance_for_bias():
    path = [sine(6, alpha=alpha, beta=9, trials=2) for alpha in (0.1, 1, 10, 100)]
    assert (np.diff([found.variance.exact for found in path]) < 0).all()
    assert (np.diff([found.bias_squared.exact for found in path]) > 0).all()


def test_refusals():
    with pytest.raises(InputError, match="truth"):
        bias_variance(np.ones((3, 1)), [1, 2], alpha=1, beta=1)
    with pytest.raises(InputError, match="together"):
        bias_variance([[1]], [1], alpha=1, beta=1, Phi_test=[[1]])
    with pytest.raises(LimitError):
        bias_variance([[1]], [1], alpha=1, beta=1, trials=10**9)
