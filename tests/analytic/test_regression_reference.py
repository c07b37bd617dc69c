"""Against NIST's certified values, Stan's reference draws, and the Palmer penguins."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

import bayestwin as bt

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{k}" for k in range(1, 6))]


def nist(reference: Path, name, **settings):
    entry = json.loads((reference / "nist" / "certified.json").read_text())[name]
    terms = [f"I(x**{term[2:]})" if "^" in term else term for term in entry["terms"]]
    table = bt.read_table(reference / "nist" / entry["csv"])
    return bt.Regression.from_formula("y ~ 0 + " + " + ".join(terms), table, **settings), entry


@pytest.mark.parametrize("name", NIST)
def test_a_flat_prior_gives_the_certified_digits(reference, name):
    problem, entry = nist(reference, name, prior=bt.Flat())
    assert bt.solve(problem).mean == pytest.approx(
        np.array(entry["estimates"], float), rel=1e-7 if name == "Filip" else 1e-10, abs=0
    )


@pytest.mark.parametrize("name", ["Longley", "Filip", "Wampler5"])
def test_the_twins_agree_on_ill_conditioned_data(reference, name):
    result = bt.verify(nist(reference, name)[0])
    assert (result.verdict, result.audit.outcome) == ("agree", "passed")
    assert result.table["r_hat"].max() < 1.01 and not result.draws.sample_stats.diverging.any()


def test_every_posteriordb_posterior_matches_stan_and_our_own_twin(reference):
    entries = json.loads((reference / "posteriordb" / "reference.json").read_text())
    assert len(entries) == 30
    for name, entry in entries.items():
        given, noise = entry["coefficient_prior"], entry["sigma_prior"]
        prior = bt.Flat() if given["kind"] == "flat" else bt.Normal(given["mean"], given["sd"])
        noise_sd = (
            bt.Flat()
            if noise["kind"] == "flat"
            else {"half_cauchy": bt.HalfCauchy, "half_normal": bt.HalfNormal}[noise["kind"]](noise["scale"])
        )
        table = bt.read_table(reference / "posteriordb" / entry["csv"])
        result = bt.verify(
            bt.Regression.from_formula(entry["formula"], table, prior=prior, noise_sd=noise_sd)
        )
        assert result.verdict == "agree", name
        for stan in entry["parameters"].values():
            assert abs(result.table.loc[stan["term"], "exact_mean"] - stan["mean"]) < 4 * stan["mcse_mean"], (
                name
            )


@pytest.mark.parametrize(
    "right",
    [
        "flipper_length_mm + species",
        "flipper_length_mm * species",
        "flipper_length_mm + I(flipper_length_mm**2)",
    ],
)
def test_the_default_prior_stays_by_least_squares_in_any_units(reference, right):
    table = bt.read_table(reference / "tables" / "penguins.csv")
    moved = table.assign(flipper_length_mm=table["flipper_length_mm"] / 25.4 + 1000)
    fits = []
    for frame in (table, moved):
        problem = bt.Regression.from_formula(f"body_mass_g ~ {right}", frame)
        exact, peer = bt.solve(problem), sm.OLS(problem.y, problem.Phi).fit(method="qr")
        assert (np.abs(exact.mean - peer.params) < 0.1 * peer.bse).all()
        fits.append(exact.predict(problem.Phi).table().to_numpy())
    assert fits[0] == pytest.approx(fits[1], rel=1e-7)
