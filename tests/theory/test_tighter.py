"""Coverage: where the test error is known, it may pass a bound in at most a share δ of training sets.

Each setting overfits on purpose, so that the same bound without its complexity term fails.
"""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr, softmax
from scipy.stats import binom, norm

from bayestwin import InputError, LimitError
from bayestwin.theory import (
    labellings,
    margin_bound,
    pac_bayes_bound,
    rademacher_bound,
    rademacher_complexity,
)

DELTA, TRIALS = 0.05, 100


def covers(bounds, test_errors):
    return np.sum(np.array(test_errors) > bounds) <= binom.isf(1e-4, TRIALS, DELTA)


def test_rademacher_complexity_of_sets_with_a_known_answer():
    assert rademacher_complexity([[1, -1, 1]]).complexity.exact == pytest.approx(0)
    assert rademacher_complexity(list(itertools.product([-1, 1], repeat=5))).complexity.exact == 1
    # The two constants: E |σ₁ + … + σ₄| / 4 = (4·2 + 2·8) / 16 / 4
    assert rademacher_complexity([[1] * 4, [-1] * 4] * 3).complexity.exact == 0.375


def test_rademacher_complexity_of_lines_is_simulated_and_below_massarts_bound(agrees):
    found = rademacher_complexity(labellings(np.random.default_rng(0).random((12, 2)), "lines"))
    assert agrees(found.complexity)
    assert found.complexity.exact < found.massart == pytest.approx(math.sqrt(2 * math.log(134) / 12))


def test_the_rademacher_bound_covers_the_best_of_many_guessers():
    rng, n = np.random.default_rng(0), 200
    bounds, for_one = [], []
    for seed in range(TRIALS):
        predictions, y = rng.choice([-1, 1], (500, n)), rng.choice([-1, 1], n)
        training = (predictions != y).mean(axis=1).min()
        bounds.append(rademacher_bound(predictions, training, trials=50, seed=seed).test_error)
        for_one.append(training + math.sqrt(math.log(1 / DELTA) / (2 * n)))
    assert covers(bounds, 0.5)
    assert max(bounds) < 1
    assert not covers(for_one, 0.5)


def test_the_rademacher_bound_is_its_formula():
    h = np.random.default_rng(0).choice([-1, 1], (30, 800))
    complexity = rademacher_complexity(h, trials=25).complexity.simulated
    expected = 0.1 + complexity + 3 * math.sqrt(math.log(60) / 1600) + math.sqrt(math.log(60) / 10_000)
    assert rademacher_bound(h, 0.1, trials=25).test_error == pytest.approx(expected)


@pytest.mark.parametrize(("n", "dimension", "separation"), [(1000, 5, 2), (80, 500, 0)])
def test_the_margin_bound_covers_a_fitted_classifier(n, dimension, separation):
    rng = np.random.default_rng(0)
    bounds, tests, without_complexity = [], [], []
    for _ in range(TRIALS):
        y, x = rng.choice([-1, 1], n), rng.normal(size=(n, dimension))
        x[:, 0] += separation * y
        w = y @ x
        found = margin_bound(x, y, w, [0.25, 0.5, 1])
        bounds.append(found.test_error)
        tests.append(norm.sf(separation * w[0] / np.linalg.norm(w)))
        without_complexity.append(
            margin_bound(x, y, w, 0.25).training_loss + 3 * math.sqrt(math.log(40) / 2 / n)
        )
    assert covers(bounds, tests)
    if separation:
        assert max(bounds) < 0.5
    else:
        assert not covers(without_complexity, tests)


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_the_margin_bound_is_its_formula_in_any_unit(unit):
    x = np.tile([[3, 4], [-1, 0]], (5000, 1)) * float(unit)
    found = margin_bound(x, [1, -1] * 5000, [7, 0], [2 * unit, 50 * unit])
    expected = 0.25 + math.sqrt(26 * 5000) / 10_000 + 3 * math.sqrt(math.log(80) / 20_000)
    assert (found.test_error, found.margin) == pytest.approx((expected, 2 * unit), abs=0, rel=1e-10)


def test_the_pac_bayes_bound_covers_a_posterior_that_favours_lucky_hypotheses():
    rng, n, errors = np.random.default_rng(0), 100, np.linspace(0.4, 0.5, 20_000)
    bounds, tests, without_kl = [], [], []
    for _ in range(TRIALS):
        training = rng.binomial(n, errors) / n
        q = softmax(-2 * n * training)
        bounds.append(pac_bayes_bound(q @ training, rel_entr(q, 1 / len(q)).sum(), n).test_error)
        without_kl.append(pac_bayes_bound(q @ training, 0, n).test_error)
        tests.append(q @ errors)
    assert covers(bounds, tests)
    assert max(bounds) < 0.6
    assert not covers(without_kl, tests)


@given(st.floats(0, 1), st.floats(0, 1e4), st.integers(1, 10**9))
def test_the_pac_bayes_bound_is_within_pinskers_and_exact_without_training_errors(training, kl, n):
    budget = (kl + math.log(2 * math.sqrt(n) / DELTA)) / n
    assert training <= pac_bayes_bound(training, kl, n).test_error <= training + math.sqrt(budget / 2) + 1e-11
    assert pac_bayes_bound(0, kl, n).test_error == pytest.approx(-math.expm1(-budget), abs=1e-14)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: rademacher_complexity([[0, 1]]), InputError),
        (lambda: rademacher_complexity(np.ones((1, 10_000)), trials=10**6), LimitError),
        (lambda: margin_bound([[1.0]], [1], [0], 1), InputError),
        (lambda: margin_bound([[1.0]], [1], [1], 0), InputError),
        (lambda: margin_bound([[1.0]], [1, 1], [1], 1), InputError),
        (lambda: pac_bayes_bound(0.1, -1, 100), InputError),
    ],
)
def test_refusals(call, error):
    with pytest.raises(error):
        call()
