import math
from fractions import Fraction

import mpmath as mp
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bayestwin import LimitError
from bayestwin.theory import deviation, many_coins

twentieths = st.integers(0, 20).map(lambda k: Fraction(k, 20))


def test_a_fair_coin_flipped_100_times(agrees):
    found = deviation(100, 0.1)
    assert (found.bound, found.probability.exact) == pytest.approx((0.2707, 0.0352), abs=5e-5)
    assert agrees(found.probability)
    assert not agrees(found.probability, exact=0.0569)  # counting a gap of exactly 0.1


@given(st.integers(1, 60), twentieths.filter(bool), twentieths, st.integers(1, 5), st.booleans())
@example(10, Fraction(3, 10), Fraction(1, 2), 1, False)
@example(6, Fraction(1, 3), Fraction(1, 3), 1, False)
def test_the_exact_probability_equals_a_sum_of_fractions_and_obeys_the_bound(n, epsilon, bias, m, one_sided):
    gap = (lambda x: x) if one_sided else abs
    far = [k for k in range(n + 1) if gap(bias - Fraction(k, n)) > epsilon]
    p = sum(math.comb(n, k) * bias**k * (1 - bias) ** (n - k) for k in far)
    found = deviation(n, float(epsilon), bias=float(bias), hypotheses=m, one_sided=one_sided, trials=0)
    assert found.probability.exact == pytest.approx(float(1 - (1 - p) ** m), rel=1e-11, abs=0)
    assert found.probability.exact <= found.bound


def test_many_biased_coins_on_one_side(agrees):
    assert agrees(deviation(50, 0.12, bias=0.3, hypotheses=20, one_sided=True).probability)


def test_a_probability_too_small_for_a_float_still_counts_among_enough_coins():
    found = deviation(2000, 0.4999, hypotheses="2^2000").probability  # all heads or all tails
    assert found.exact == pytest.approx(-math.expm1(-2), rel=1e-10)
    assert found.simulated is None


def test_a_billion_flips_give_the_normal_tail():
    n, heads = 10**9, 30_000
    expected = mp.erfc((heads + 0.5) / mp.sqrt(n / 2))
    # Each log probability is a difference of numbers near n ln n = 2e10, rounded at 4e-6.
    assert deviation(n, heads / n, trials=0).probability.exact == pytest.approx(float(expected), rel=2e-5)


def test_the_bound_for_one_coin_fails_for_the_chosen_coin(agrees):
    found = many_coins(trials=2000)
    assert found.some_all_heads.exact == pytest.approx(1 - (1023 / 1024) ** 1000, rel=1e-12)
    assert found.some_all_heads.exact == pytest.approx(0.623576, abs=5e-7)

    def holds(coin, bound):
        return all(p.exact <= b for p, b in zip(coin.beyond, bound, strict=True))

    assert holds(found.first, found.single_bound)
    assert not holds(found.chosen, found.single_bound)
    assert holds(found.chosen, found.union_bound)
    for coin in (found.first, found.random, found.chosen):
        assert sum(p.exact for p in coin.heads) == pytest.approx(1)
        assert all(agrees(p) for p in coin.heads + coin.beyond if 0.02 < p.exact < 0.98)


@pytest.mark.parametrize(
    "call",
    [
        lambda: deviation(10**12, 0.1),
        lambda: deviation(10, 0.1, hypotheses="2^1000", trials=10),
        lambda: many_coins(10**6, trials=10**6),
        lambda: many_coins(flips=10**9),
    ],
)
def test_limits(call):
    with pytest.raises(LimitError):
        call()
