import numpy as np
import pytest

from bayestwin import InputError, LimitError
from bayestwin.theory import fit_tradeoff


@pytest.mark.parametrize("settings", [{}, {"n": 7, "bins": [1, 3, 10], "noise": 0.3}])
def test_exact_errors_match_fitted_ones(settings, agrees):
    for found in fit_tradeoff(**settings, trials=2000):
        assert agrees(found.training_error)
        assert agrees(found.test_error)
        assert found.violations <= 0.05


def test_the_fit_keeps_improving_but_the_test_error_and_its_bound_turn_round(agrees):
    sets = fit_tradeoff()
    assert (np.diff([s.training_error.exact for s in sets]) < 0).all()
    for curve in ([s.test_error.exact for s in sets], [s.bound for s in sets]):
        assert 0 < np.argmin(curve) < len(sets) - 1
    assert not agrees(sets[-1].test_error, exact=sets[-1].training_error.exact)


def test_one_example_in_one_bin():
    (found,) = fit_tradeoff(1, [1], noise=0)
    assert (found.training_error.exact, found.test_error.exact) == pytest.approx((0, 2 * 0.45 * 0.55))
    assert found.vacuous


def test_refusals():
    with pytest.raises(InputError, match="bins"):
        fit_tradeoff(bins=8)
    with pytest.raises(LimitError):
        fit_tradeoff(100_000, trials=100_000)
