import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayestwin as bt

SCRIPT = "<script>alert(1)</script>"


def shown(html):
    return set(re.findall(r'alt="Plot: ([^"]+)"', html))


def absent(html):
    return set(re.findall(r"<li><strong>([^<]+):</strong>", html))


@pytest.fixture(scope="module")
def awkward(chains_of):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=[SCRIPT, "$a_$b"])
    exact = bt.solve(bt.Regression.from_formula(f"`$a_$b` ~ `{SCRIPT}`", frame, alpha=1, beta=1))
    return bt.check(exact, {"w": (exact.mean + chains_of(exact)["w"]) / 2}, seed=7)


def test_the_report_leads_with_the_verdict_and_keeps_text_as_text(awkward, tmp_path):
    html = awkward.to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == html
    parts = [
        awkward.headline,
        awkward.causes[0],
        "Detection limit",
        "Prior on the",
        "R-hat",
        "<img",
        "Seed 7",
    ]
    places = [unescape(html).index(part) for part in parts]
    assert places == sorted(places)
    for view in (html, awkward._repr_html_()):
        assert "<script" not in view
        assert SCRIPT in unescape(view)
    assert absent(html) == {"Energy"}


def test_a_hundred_weights_stay_readable(many):
    html, light = many.to_html(), many._repr_html_()
    assert len(html) < 1_000_000
    assert "Of 100 quantities, these are the ones that differ most or mix worst" in html
    assert all(f">w[{j}]<" in html for j in range(100))
    assert light.count(">exact<") == 15
    assert ">w[71]<" in light
    assert "<img" not in light


def test_a_number_game_shows_probabilities_and_no_continuous_plots(chains_of):
    exact = bt.solve(bt.NumberGame([2], {SCRIPT: [1, 2], "$a_$b": [1, 2, 3, 4]}))
    html = bt.check(exact, {"k": chains_of(exact)["h"]}, names={"h": "k"}).to_html()
    assert re.search("exact probability.*sampled share.*0.6667", html, re.DOTALL)
    assert shown(html) == {"The likeliest concepts", "Which numbers belong", "Trace"}
    assert {"Energy", "Pairs"} <= absent(html)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "draws",
    [
        np.full((4, 100), 0.3),
        np.full((4, 100), np.nan),
        np.array([[0.3]]),
        np.r_[np.inf, np.linspace(0, 1, 200)],
    ],
    ids=["frozen", "nan", "one draw", "one chain"],
)
def test_broken_draws_still_get_a_report(draws):
    html = bt.check({"theta": stats.beta(8, 4)}, {"theta": draws}).to_html()
    assert "INCONCLUSIVE" in html
    assert shown(html) == {"Exact and sampled", "Trace"}
    assert absent(html) == {"Posterior predictive check", "Ranks", "Energy", "Pairs"}


def test_plain_numbers_are_shown_as_stated():
    html = bt.check({"mu": "0.0 ± 1.0"}, {"mu": np.random.default_rng(0).normal(size=500)}).to_html()
    assert "Stated and sampled" in shown(html)


def test_a_result_with_nothing_to_compare_has_its_fit_and_no_limit(awkward):
    alone = replace(awkward, verdict=None, exact=None, exact_summary=None, diagnoses=[])
    html = alone.to_html()
    assert {"The posterior", "The fit", "Posterior predictive check"} <= shown(html)
    assert "Detection limit" not in html


def test_a_model_that_cannot_be_sampled_shows_the_exact_side(awkward):
    def fail():
        raise bt.InputError("no start")

    html = replace(awkward, sampled=fail).to_html()
    assert "could not be sampled" in html
    assert ">Intercept<" in html
    assert not shown(html)


def test_a_bad_path_is_refused(awkward, tmp_path):
    with pytest.raises(bt.InputError, match="no folder"):
        awkward.to_html(tmp_path / "missing" / "report.html")


@pytest.mark.browser
def test_a_report_from_the_command_line_opens_offline(cli, page, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=[SCRIPT, "$a_$b"])
    frame.to_csv(tmp_path / "data.csv", index=False)
    path = tmp_path / "report.html"
    assert cli("regress", tmp_path / "data.csv", f"`$a_$b` ~ `{SCRIPT}`", "--report", path).status == 0
    page.goto(path.as_uri())
    assert page.locator(".headline").inner_text().startswith("AGREE")
    assert page.get_by_role("rowheader", name=SCRIPT).is_visible()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
