import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestwin import InputError, LimitError, theory
from bayestwin.theory import hoeffding_bound, sauer_sum, vc_bound

epsilons, deltas = st.floats(1e-10, 1), st.floats(1e-200, 0.999)


@pytest.mark.parametrize(
    ("epsilon", "delta", "hypotheses", "one_sided", "n"),
    [
        (0.1, 0.05, 100, False, 415),
        (0.1, 0.05, 100, True, 381),
        (0.05, 0.03, 1, False, 840),
        (0.05, 0.03, 10, False, 1301),
        (0.05, 0.03, 100, False, 1761),
    ],
)
def test_sample_sizes_of_the_textbook(epsilon, delta, hypotheses, one_sided, n):
    assert hoeffding_bound(epsilon=epsilon, delta=delta, hypotheses=hypotheses, one_sided=one_sided).n == n


def test_epsilon_for_a_thousand_hypotheses():
    assert hoeffding_bound(n=400, delta=0.05, hypotheses=1000).epsilon == pytest.approx(0.115090, abs=5e-7)


def test_a_vacuous_bound_says_so_and_says_when_it_stops_being():
    bound = hoeffding_bound(n=200, epsilon=0.03)
    assert bound.delta == pytest.approx(1.39535, abs=5e-6)
    assert (bound.vacuous, bound.useful_from) == (True, 386)
    assert [hoeffding_bound(n=n, epsilon=0.03).vacuous for n in (385, 386)] == [True, False]


def test_the_test_error_is_the_training_error_plus_epsilon_until_that_reaches_one():
    assert hoeffding_bound(epsilon=0.1, delta=0.05, training_error=0.25).test_error == pytest.approx(0.35)
    bound = hoeffding_bound(n=10, delta=0.05, training_error=0.75)
    assert (bound.vacuous, bound.test_error) == (True, 1)
    assert bound.useful_from == math.ceil(math.log(40) / (2 * 0.25**2))


@given(epsilons, deltas, st.integers(1, 2**2000))
def test_n_is_the_smallest_that_suffices(epsilon, delta, hypotheses):
    with mp.workdps(80):
        expected = int(mp.ceil(mp.log(2 * hypotheses / mp.mpf(delta)) / (2 * mp.mpf(epsilon) ** 2)))
    assert hoeffding_bound(epsilon=epsilon, delta=delta, hypotheses=hypotheses).n == expected


@given(st.integers(1000, 10**12), st.floats(1e-9, 0.9), st.integers(1, 10**9))
def test_a_computed_epsilon_or_delta_leads_back_to_the_same_n(n, delta, hypotheses):
    epsilon = hoeffding_bound(n=n, delta=delta, hypotheses=hypotheses).epsilon
    assert hoeffding_bound(epsilon=epsilon, delta=delta, hypotheses=hypotheses).n == n
    again = hoeffding_bound(n=n, epsilon=epsilon, hypotheses=hypotheses).delta
    assert hoeffding_bound(epsilon=epsilon, delta=again, hypotheses=hypotheses).n == n


@pytest.mark.parametrize(
    "hypotheses", [2**1000, "2^1000", "2**1000", "4 ^ 500", 2.0**1000, np.float64(2**1000)]
)
def test_a_huge_set_in_any_spelling(hypotheses):
    bound = hoeffding_bound(epsilon=0.1, delta=0.05, hypotheses=hypotheses)
    assert bound.n == math.ceil(50 * (1000 * math.log(2) + math.log(40)))


def test_delta_beyond_the_floats_keeps_its_logarithm():
    large = hoeffding_bound(n=50, epsilon=0.1, hypotheses=2**1_000_000)
    assert large.delta == math.inf
    assert large.log10_delta == pytest.approx(1_000_001 * math.log10(2) - math.log10(math.e), rel=1e-13)
    assert hoeffding_bound(n=10**9, epsilon=0.1).delta > 0


def test_the_vc_sample_size_and_the_tighter_one():
    plain, tighter = (vc_bound(10, epsilon=0.05, delta=0.05, sauer=sauer) for sauer in (False, True))
    assert plain.n == 452957
    assert tighter.n < plain.n
    assert str(tighter.n) in plain.notes[-1]


@given(st.integers(1, 60), st.floats(1e-3, 1), deltas, st.booleans())
def test_the_vc_sample_size_is_the_smallest_that_suffices(d, epsilon, delta, sauer):
    def epsilon_at(n):
        growth = sauer_sum(2 * n, d) if sauer else (2 * n) ** d + 1
        return mp.sqrt(8 * mp.log(4 * growth / mp.mpf(delta)) / n)

    n = vc_bound(d, epsilon=epsilon, delta=delta, sauer=sauer).n
    with mp.workdps(40):
        assert epsilon_at(n) <= epsilon < epsilon_at(n - 1)


@pytest.mark.parametrize(
    ("name", "value"),
    [("epsilon", v) for v in (0, -0.1, 5, math.nan, "0.1", True)]
    + [("delta", v) for v in (0, 1, -1, math.inf)]
    + [("hypotheses", v) for v in (0, 2.5, "", "-2^2", "2^-1", "2^", "9^9^9", "1+1", "nan", math.inf, True)],
)
def test_bad_values_are_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        hoeffding_bound(**{"epsilon": 0.1, "delta": 0.05, name: value})


@pytest.mark.parametrize(
    "call",
    [
        lambda: hoeffding_bound(n=10, delta=0.1, hypotheses="9^1e30"),
        lambda: hoeffding_bound(n="1e999999999", delta=0.1),
        lambda: hoeffding_bound(epsilon=1e-300, delta=0.1),
        lambda: vc_bound(10**6, n=10, delta=0.1, sauer=True),
    ],
)
def test_limits(call):
    with pytest.raises(LimitError):
        call()


def test_every_public_name_loads():
    assert [getattr(theory, name).__name__ for name in theory.__all__] == theory.__all__
