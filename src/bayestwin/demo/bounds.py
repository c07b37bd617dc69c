"""The bounds tab: sliders for two of N, ε and δ, and the third."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from htmltools import Tag, TagList, tags

from bayestwin.demo.chart import Axis, Chart
from bayestwin.demo.controls import Choice, Controls, Slider, decades
from bayestwin.demo.parts import headline, remarks
from bayestwin.demo.tab import Tab
from bayestwin.theory.bounds import hoeffding_bound, vc_bound
from bayestwin.theory.coins import deviation
from bayestwin.theory.inequality import Bound, answer

RAREST = 1e-4  # the smallest δ on the slider
USUAL_DELTA = 0.05
EXAMPLES = "training examples N"
KEY = {"line bound": "the bound", "area vacuous": "vacuous"}
PROMISE = "With probability at least 1 − δ, every hypothesis has a test error within ε of its training error."
FINE = (1, 1.5, 2, 3, 4, 5, 6, 8)

CONTROLS: Controls = [
    Choice("unknown", "Solve for", {"n": "N", "epsilon": "ε", "delta": "δ"}),
    Slider("n", "Training examples N", decades(1, 6, FINE), 1000, when={"unknown": ["epsilon", "delta"]}),
    Slider(
        "epsilon", "Tolerated gap ε", [k / 100 for k in range(1, 51)], 0.1, when={"unknown": ["n", "delta"]}
    ),
    Slider(
        "delta",
        "Tolerated risk δ",
        decades(-4, 0, (1, 2, 3, 5))[:-1],
        USUAL_DELTA,
        when={"unknown": ["n", "epsilon"]},
    ),
    Choice("kind", "Hypothesis set", {"finite": "Finite", "vc": "VC", "sauer": "VC, Sauer"}),
    Slider("size", "Hypotheses M", decades(0, 6) + decades(7, 12, [1]), 100, when={"kind": ["finite"]}),
    Slider("dimension", "VC dimension d", range(1, 51), 3, when={"kind": ["vc", "sauer"]}),
]


@dataclass(frozen=True)
class Answer:
    bound: Bound
    inequality: Callable[..., Bound]  # the same hypothesis set, for other N, ε and δ


def solve(unknown: str, kind: str, size: float, dimension: int, **given: float) -> Answer:
    inequality: Callable[..., Bound]
    if kind == "finite":
        inequality = partial(hoeffding_bound, hypotheses=size)
    else:
        inequality = partial(vc_bound, dimension, sauer=kind == "sauer")
    del given[unknown]
    return Answer(inequality(**given), inequality)


def draw(found: Answer, draws: None = None) -> TagList:
    bound = found.bound
    return TagList(
        headline(answer(bound), f"by {bound.bound}: {bound.formula}"),
        tags.div(_gap(found), _risk(found), class_="pair even"),
        remarks([*[PROMISE] * (not bound.vacuous), *bound.notes]),
    )


def _gap(found: Answer) -> Tag:
    bound, most = found.bound, 1e9 if found.bound.vc_dimension else 1e6
    # A computed δ can be anything, even 10^100, and only a probability has a curve.
    delta = bound.delta if 0 < bound.delta < 1 and bound.log10_delta > -12 else USUAL_DELTA
    n = np.unique(np.geomspace(1, most, 24).round())
    chart = Chart(Axis(EXAMPLES, 1, most, log=True, steps=3), Axis("gap ε", 5e-4, 10, log=True, steps=5))
    marks = [
        chart.band("vacuous", [1, most], [1, 1], [10, 10]),
        chart.line("reference", n, [hoeffding_bound(n=k, delta=delta).epsilon for k in n]),
        chart.line("bound", n, [found.inequality(n=k, delta=delta).epsilon for k in n]),
    ]
    key = KEY | {"line reference": "for one hypothesis"}
    if delta == bound.delta:
        _mark(chart, marks, key, bound.n, bound.epsilon)
    return chart.figure(f"The gap, at δ = {delta:.3g}", marks, key)


def _risk(found: Answer) -> Tag:
    bound, epsilon = found.bound, min(found.bound.epsilon, 1)
    most = max(1.1 * found.inequality(epsilon=epsilon, delta=RAREST).n, 10)
    n = np.unique(np.linspace(1, most, 30).round())
    chart = Chart(Axis(EXAMPLES, 0, most), Axis("probability δ", RAREST / 10, 100, log=True, steps=7))
    marks = [
        chart.band("vacuous", [0, most], [1, 1], [100, 100]),
        chart.line("bound", n, [found.inequality(n=k, epsilon=epsilon).delta for k in n]),
    ]
    key = dict(KEY)
    if bound.hypotheses:
        coins = [deviation(k, epsilon, hypotheses=bound.hypotheses, trials=0).probability.exact for k in n]
        marks.insert(1, chart.dots("exact", n, coins))
        key["dots exact"] = "exact, for M independent fair coins"
    if epsilon == bound.epsilon:
        _mark(chart, marks, key, bound.n, bound.delta)
    return chart.figure(f"The risk of a gap above ε = {epsilon:.3g}", marks, key)


def _mark(chart: Chart, marks: list[Tag], key: dict[str, str], n: int, value: float) -> None:
    if chart.x.holds(n) and chart.y.holds(value):
        marks.append(chart.dots("data large", [n], [value]))
        key["dots data"] = "your setting"


TAB = Tab("bounds", "Bounds", CONTROLS, solve, draw, has_twin=False)
