"""Against NIST's certified values, Stan's reference draws, and the Palmer penguins."""

import numpy as np
import pytest
import statsmodels.api as sm
from accuracy import digits, nist, posteriordb

import bayestwin as bt


def test_a_flat_prior_gives_the_certified_digits(reference):
    found = {
        name: digits(bt.solve(problem).mean, certified)
        for name, problem, certified in nist(reference / "nist")
    }
    assert len(found) == 11 and found.pop("Filip") >= 7 and min(found.values()) >= 10


@pytest.mark.parametrize("name", ["Longley", "Filip", "Wampler5"])
def test_the_twins_agree_on_ill_conditioned_data(reference, name):
    [flat] = [problem for known, problem, _ in nist(reference / "nist") if known == name]
    result = bt.verify(bt.Regression(flat.Phi, flat.y))
    assert (result.verdict, result.audit.outcome) == ("agree", "passed")
    assert result.table["r_hat"].max() < 1.01 and not result.draws.sample_stats.diverging.any()


def test_every_posteriordb_posterior_matches_stan_and_our_own_twin(reference):
    entries = list(posteriordb(reference / "posteriordb"))
    assert len(entries) == 30
    for name, problem, summaries in entries:
        result = bt.verify(problem)
        assert result.verdict == "agree", name
        for stan in summaries:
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
