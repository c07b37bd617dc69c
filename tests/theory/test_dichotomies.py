import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from bayestwin import InputError, LimitError
from bayestwin.theory import count_dichotomies, growth_table, labellings

SQUARE = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


def separable(x, signs):
    rows = np.column_stack([np.ones(len(x)), x]) * np.array(signs)[:, None]
    return linprog(np.zeros(rows.shape[1]), -rows, -np.ones(len(x)), bounds=(None, None)).success


def test_lines_on_one_to_four_points():
    found = [count_dichotomies(SQUARE[:n], "lines") for n in (1, 2, 3, 4)]
    assert [d.count for d in found] == [d.growth for d in found] == [2, 4, 8, 14]
    assert [d.shattered for d in found] == [True, True, True, False]


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([[0, 0], [1, 1], [2, 2]], 6),
        ([[0.1, 0.3], [0.2, 0.6], [0.3, 0.9]], 6),
        ([[0, 0], [1 / 3, 1], [2 / 3, 2]], 6),
        ([[1e-300, 3e300], [2e-300, 6e300], [3e-300, 9e300]], 6),
        (np.random.default_rng(0).random((9, 1)) * [1, 2], 18),
        ([[0, 0], [1, 1e-300], [2, 0]], 8),
        ([[5, 5]] * 4, 2),
        (np.vstack([SQUARE, SQUARE]), 14),
        (SQUARE * 5e-324, 14),
        (SQUARE * 1.7e308, 14),
        (SQUARE + 1e15, 14),
    ],
)
def test_degenerate_and_extreme_points(points, expected):
    assert count_dichotomies(points, "lines").count == len(labellings(points, "lines")) == expected


@pytest.mark.parametrize(("name", "count"), [("cube", 104), ("tesseract", 1882)])
def test_the_number_of_threshold_functions_of_three_and_four_bits(name, count):
    corners = list(itertools.product([0, 1], repeat={"cube": 3, "tesseract": 4}[name]))
    assert count_dichotomies(corners, "hyperplanes").count == len(labellings(corners, "hyperplanes")) == count


@given(
    st.integers(1, 3).flatmap(
        lambda d: st.lists(st.tuples(*[st.integers(-1, 2)] * d), min_size=1, max_size=6)
    )
)
def test_labellings_of_grid_points_are_those_that_a_linear_program_can_separate(points):
    expected = [list(s) for s in itertools.product([-1, 1], repeat=len(points)) if separable(points, s)]
    assert labellings(points, "hyperplanes").tolist() == expected
    assert count_dichotomies(points, "hyperplanes").count == len(expected)


@pytest.mark.parametrize(
    ("family", "n", "dimension"),
    [("rays", 50, 1), ("intervals", 50, 1), ("lines", 50, 2), ("hyperplanes", 12, 4), ("hyperplanes", 9, 30)],
)
def test_random_points_reach_the_growth_function(family, n, dimension):
    found = count_dichotomies(np.random.default_rng(0).normal(size=(n, dimension)), family)
    assert found.count == found.growth


def test_equal_points_on_a_line_share_their_label():
    assert labellings([2, 1, 2], "rays").tolist() == [[-1, -1, -1], [1, -1, 1], [1, 1, 1]]
    assert count_dichotomies([3, 1, 2, 1], "intervals").count == 7
    assert [1, -1, 1] not in labellings([1, 2, 3], "intervals").tolist()


@pytest.mark.parametrize(
    ("family", "dimension", "vc"),
    [("rays", 1, 1), ("intervals", 1, 2), ("lines", 2, 3), ("hyperplanes", 7, 8)],
)
def test_break_points_and_sauers_lemma(family, dimension, vc):
    table = growth_table(family, 30, dimension)
    assert (table.vc_dimension, table.break_point) == (vc, vc + 1)
    for growth, sauer, *looser in zip(
        table.growth, table.sauer, table.polynomial, table.all_labellings, strict=True
    ):
        assert growth <= sauer <= min(looser)
    assert (table.growth == table.sauer) == (dimension == 1)  # rays and intervals make the lemma tight


@pytest.mark.parametrize(
    ("points", "family", "error"),
    [
        ([], "rays", InputError),
        ([1, np.nan], "rays", InputError),
        (SQUARE, "rays", InputError),
        (SQUARE, "circles", InputError),
        (np.zeros((100_000, 2)), "lines", LimitError),
        (np.zeros((100, 10)), "hyperplanes", LimitError),
    ],
)
def test_refusals(points, family, error):
    with pytest.raises(error):
        count_dichotomies(points, family)
