import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestwin.demo.chart import SIDE, Axis, Chart
from bayestwin.demo.controls import Choice, Fault, Slider
from bayestwin.demo.tabs import TABS


def sent(tab, **changes):
    """What the browser would send, with sliders given by value."""
    values = {}
    for control in TABS[tab].controls:
        default = next(iter(control.options)) if isinstance(control, Choice) else control.default
        value = changes.get(control.name, default)
        values[control.name] = control.stops.index(value) if isinstance(control, Slider) else value
    return values


def answer(tab, **changes):
    return TABS[tab].answer(sent(tab, **changes))


def drawn(tab, draws=None, **changes):
    return str(TABS[tab].draw(answer(tab, **changes), draws))


def marks(html, kind):
    """The points of the first such mark, as shares of the chart from its lower left corner."""
    outline = re.search(f'<path class="{kind}" d="([^"]*)"', html)[1]
    points = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", outline), float) / SIDE
    return points[:, 0], 1 - points[:, 1]


PIXEL = 0.1 / SIDE  # coordinates are written to one decimal


def test_a_chart_places_points_on_linear_and_log_axes():
    chart = Chart(Axis("x", -1, 3), Axis("y", 0.1, 1000, log=True))
    x, y = marks(str(chart.dots("data", [0, 3], [100, 0.1])), "dots data")
    assert [*x, *y] == pytest.approx([0.25, 1, 0.75, 0], abs=PIXEL)


def test_typed_concepts_and_weights_enter_bayes_rule():
    own, weights = "pair: 4 8\nrun: 1..8", "run: 4"
    settings = {"space": "own", "own": own, "weights": weights, "examples": "4 8"}
    # 1·(1/2)² against 4·(1/8)²; weak sampling leaves the prior; noisy gives (1 − ε)/|h| + ε/100 an example
    assert answer("numbers", **settings).probability("pair") == pytest.approx(0.8)
    assert answer("numbers", **settings, likelihood="weak").probability("pair") == pytest.approx(0.2)
    noisy = answer("numbers", **settings, likelihood="noisy", outlier_rate=0.2)
    assert noisy.probability("pair") == pytest.approx(0.402**2 / (0.402**2 + 4 * 0.102**2))


@pytest.mark.parametrize("space", ["classic", "tenenbaum"])
def test_a_typed_concept_joins_a_space_as_an_ordinary_rule(space):
    exact = answer("numbers", space=space, own="time: 4:00: 4 16 64")
    assert exact.probability("time: 4:00") == pytest.approx(exact.probability("powers of 4"))


def test_the_table_shows_the_share_of_draws():
    names = answer("numbers").names
    html = drawn("numbers", {"h": [[names.index("powers of 4")] * 3 + [names.index("even")]]})
    assert re.findall(r'<td class="sampled">(.*?)<', html)[:3] == ["0.750", "0.000", "0.250"]


def test_the_regression_draws_its_closed_form():
    # Precision [[6, 4], [4, 6]], so mean (0.4, 0.4) and covariance [[3, −2], [−2, 3]] / 10.
    html = drawn("regression", points="1, 1", alpha=2, beta=4)
    x, y = marks(html, "line exact")
    assert 4 * y - 2 == pytest.approx(0.4 + 0.4 * (2 * x - 1), abs=4 * PIXEL)
    x, y = marks(html, "area outer")
    x = 2 * x - 1
    sd = np.sqrt(0.3 - 0.4 * x + 0.3 * x**2 + 1 / 4)
    assert abs(4 * y - 2 - 0.4 - 0.4 * x) == pytest.approx(1.959964 * sd, abs=4 * PIXEL)
    offsets = 4 * np.array(marks(html.partition("posterior of the weights")[2], "line exact")) - 2 - 0.4
    sds_away = np.sqrt((offsets * ([[6, 4], [4, 6]] @ offsets)).sum(axis=0))
    assert sds_away == pytest.approx(np.repeat([1, 2], len(sds_away) // 2), abs=10 * PIXEL)


def test_the_bounds_solve_for_each_of_the_three():
    assert "N = 415" in drawn("bounds", epsilon=0.1, delta=0.05, size=100)
    assert "ε = 0.115090" in drawn("bounds", unknown="epsilon", n=400, size=1000)
    vacuous = drawn("bounds", unknown="delta", n=200, epsilon=0.03, size=1)
    assert "δ = 1.39535" in vacuous and "With probability" not in vacuous
    assert "N = 452957" in drawn("bounds", kind="vc", dimension=10, epsilon=0.05)


@pytest.mark.parametrize(
    ("tab", "control", "text", "words"),
    [
        ("numbers", "examples", "16 abc", "cannot read 'abc'"),
        ("numbers", "examples", "101", "outside the range 1..100. Remove it."),
        ("numbers", "examples", "16 " * 700, "limit of 2,000 characters"),
        ("numbers", "own", "a: 1\n\nb", "line 3"),
        ("numbers", "own", "a: range(10)", "cannot read 'range'"),
        ("numbers", "own", "a: 1..99999999999999", "past the limit"),
        ("numbers", "own", "a: 1\na: 2", "again"),
        ("numbers", "own", "even: 2", "named 'even'"),
        ("numbers", "weights", "x" * 61 + ": 1", "over 60 characters"),
        ("numbers", "weights", "evn: 1", "Did you mean 'even'"),
        ("numbers", "weights", "even: 1+1", "cannot read '1+1'"),
        ("numbers", "weights", "even: nan", "finite"),
        ("numbers", "weights", "even: -1", "negative"),
        ("numbers", "space", "concepts.csv", "Choose one of"),
        ("regression", "points", "0 0\n1", "Line 2 needs two numbers"),
        ("regression", "points", "0 nan", "off the chart"),
        ("regression", "points", "1.5 0", "off the chart"),
        ("regression", "degree", "1000000", "off its scale"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_is_blamed_on_its_control(tab, control, text, words):
    with pytest.raises(Fault, match=re.escape(words)) as raised:
        TABS[tab].answer(sent(tab) | {control: text})
    assert raised.value.control == control


def any_value(control):
    if isinstance(control, Choice):
        return st.sampled_from(list(control.options))
    if isinstance(control, Slider):
        return st.sampled_from([0, len(control.stops) - 1]) | st.integers(0, len(control.stops) - 1)
    plausible = {
        "examples": ["", "7 7 7", "1..100"],
        "own": ["", "all: 1..100"],
        "weights": ["", "odd: 1e308", "odd: 0"],
        "points": ["", "1 2\n1 -2", "0 0"],
    }
    return st.sampled_from(plausible[control.name]) | st.text("0123456789 .,:-\ne", max_size=8)


@pytest.mark.parametrize("tab", TABS.values(), ids=TABS)
@pytest.mark.filterwarnings("error")
@given(data=st.data())
def test_any_input_is_drawn_or_refused(tab, data):
    values = data.draw(st.fixed_dictionaries({c.name: any_value(c) for c in tab.controls}))
    with suppress(Fault):
        assert not re.search(r"\b(nan|inf)\b", str(tab.draw(tab.answer(values))))
