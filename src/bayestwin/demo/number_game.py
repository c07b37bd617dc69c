"""The number game's tab: examples, concepts, a prior and a likelihood."""

from typing import Any

import numpy as np
from htmltools import Tag, TagList, tags

from bayestwin.analytic.number_game import ConceptPosterior, solve_number_game
from bayestwin.demo import typed
from bayestwin.demo.chart import Axis, Chart
from bayestwin.demo.controls import Choice, Controls, Slider, Text, blame
from bayestwin.demo.parts import headline, panel, remarks
from bayestwin.demo.tab import Tab
from bayestwin.problems.concept_spaces import classic, tenenbaum
from bayestwin.problems.concepts import Concepts
from bayestwin.problems.number_game import NumberGame
from bayestwin.report.draws import pooled

TWENTIETHS = [k / 20 for k in range(21)]
ORDINARY = "squares"  # a rule of both built-in spaces, whose weight a typed concept starts with
EXAMPLE = "small: 1..20"

CONTROLS: Controls = [
    Text("examples", "Examples", "16", example="16 8 2 64", rows=1, longest=2000, clicked=True),
    Choice("likelihood", "Likelihood", {"strong": "Strong", "weak": "Weak", "noisy": "Noisy"}),
    Slider("outlier_rate", "Outlier rate", [0.01, *TWENTIETHS[1:-1]], 0.1, when={"likelihood": ["noisy"]}),
    Choice("space", "Concepts", {"classic": "Classic", "tenenbaum": "Tenenbaum", "own": "Only mine"}),
    Slider("rule_share", "Rules’ share of the prior", TWENTIETHS, 0.5, when={"space": ["tenenbaum"]}),
    Text("own", "My concepts, one a line", example=f"{EXAMPLE}\nlucky: 3 7 13 21"),
    Choice("prior", "Prior", {"default": "Default", "uniform": "Uniform"}),
    Text("weights", "Change prior weights, one a line", example="even: 2\npowers of 4: 0.01"),
]


def solve(
    examples: str,
    likelihood: str,
    outlier_rate: float,
    space: str,
    rule_share: float,
    own: str,
    prior: str,
    weights: str,
) -> ConceptPosterior:
    with blame("own"):
        concepts = _concepts(space, rule_share, typed.named_lines(own, EXAMPLE))
    with blame("weights"):
        concepts = concepts.with_prior(prior).with_prior(typed.weights(weights))
    with blame("examples"):
        rate = outlier_rate if likelihood == "noisy" else None
        return solve_number_game(NumberGame(examples, concepts, likelihood=likelihood, outlier_rate=rate))


def _concepts(space: str, rule_share: float, own: dict[str, str]) -> Concepts:
    if space == "own":
        return Concepts.from_sets(own)
    known = classic() if space == "classic" else tenenbaum(rule_share=rule_share)
    if not own:
        return known
    mine = Concepts.from_sets(own)
    return Concepts(
        (*known.names, *mine.names),
        known.numbers,
        np.vstack([known.members, mine.members]),
        np.append(known.weights, np.full(len(mine), known.weights[known.index(ORDINARY)])),
        f"{known.prior_in_words}; each of yours weighs as much as '{ORDINARY}'",
    )


def draw(exact: ConceptPosterior, draws: Any = None) -> TagList:
    best, *tied = exact.map
    detail = f"is the likeliest concept, with probability {exact.probability(best):.3f}"
    h = None if draws is None else pooled(draws, "h")
    return TagList(
        headline(best, detail + f", tied with {len(tied):,} more" * bool(tied)),
        tags.div(
            panel("Which concept is it?", _ranking(exact, h)),
            panel("Click to add an example", _board(exact)),
            class_="pair wide",
        ),
        _membership(exact, h),
        remarks([" ".join(exact.problem.describe()[1:])]),
    )


def _ranking(exact: ConceptPosterior, h: np.ndarray | None) -> Tag:
    top = exact.likeliest()
    prior, log_likelihood = exact.problem.concepts.prior[top], exact.log_likelihood[top]
    posterior = exact.probabilities[top]
    # Likelihoods are shown beside the largest, because with many examples they underflow.
    columns = [_bars("prior", prior), _bars("prior", np.exp(log_likelihood - log_likelihood.max()))]
    columns.append(_bars("exact", posterior, None if h is None else exact.tabulate({"h": h}).mean(axis=0)))
    header = ["concept", "prior", "relative likelihood", "posterior", *["PyMC"] * (h is not None)]
    names = [tags.th(exact.names[k], scope="row", title=exact.names[k]) for k in top]
    return tags.table(
        tags.thead(tags.tr([tags.th(title) for title in header])),
        tags.tbody([tags.tr(*row) for row in zip(names, *columns, strict=True)]),
    )


def _bars(kind: str, values: np.ndarray, sampled: np.ndarray | None = None) -> list[list[Tag]]:
    """For each value a cell with a bar; with draws, a dot on the bar and a cell for their share."""
    cells, longest = [], max(values.max(), 0 if sampled is None else sampled.max())
    for i, value in enumerate(values):
        marks, more = [tags.i(class_=f"area {kind}", style=f"width: {value / longest:.1%}")], []
        if sampled is not None:
            marks.append(tags.i(class_="dots sampled", style=f"left: {sampled[i] / longest:.1%}"))
            more.append(tags.td(_probability(sampled[i]), class_="sampled"))
        cells.append(
            [tags.td(tags.div(tags.span(_probability(value)), tags.div(marks), class_="bar")), *more]
        )
    return cells


def _probability(p: float) -> str:
    return f"{p:.0e}".replace("e-0", "e-") if 0 < p < 0.001 else f"{p:.3f}"


def _membership(exact: ConceptPosterior, h: np.ndarray | None) -> Tag:
    belongs, by_map = exact.predict(), exact.predict(plug_in=True).mean
    x = np.array(belongs.numbers)
    chart = Chart(Axis("number", 0, x[-1] + 1, steps=11), Axis("probability", 0, 1.12, steps=3))
    marks = [
        chart.bars("exact", x, belongs.mean),
        chart.dots("bound large", x[by_map > 0], by_map[by_map > 0]),
    ]
    key = {"area exact": "exact, averaged over concepts", "dots bound": "by the likeliest concept alone"}
    if h is not None:
        shares = exact.problem.concepts.members[h].mean(axis=0)
        marks.append(chart.dots("sampled", x[shares > 0], shares[shares > 0]))
        key["dots sampled"] = "PyMC"
    return chart.figure("Which numbers belong?", marks, key).add_class("low")


def _board(exact: ConceptPosterior) -> Tag:
    """A button for each number, shaded by the probability that it belongs."""
    belongs, seen = exact.predict(), set(exact.problem.examples)
    buttons = [
        tags.button(
            number,
            {"class": "seen" if number in seen else None},
            {"class": "dark" if p > 0.7 else None},
            data_number=number,
            title=f"{number} belongs with probability {p:.3f}",
            style=f"--shade: {p:.0%}",
        )
        for number, p in zip(belongs.numbers, belongs.mean, strict=True)
    ]
    return tags.div(buttons, class_="board")


TAB = Tab("numbers", "Number game", CONTROLS, solve, draw)
