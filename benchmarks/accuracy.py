"""Correct digits on NIST's certified regressions, and distance from Stan's draws in posteriordb.

python benchmarks/accuracy.py PATH/TO/reference
"""

import json
import sys
from pathlib import Path

import numpy as np
import statsmodels.api as sm

import bayestwin as bt

SIGMA_PRIORS = {"flat": bt.Flat, "half_cauchy": bt.HalfCauchy, "half_normal": bt.HalfNormal}


def nist(folder):
    """Each set's name, its problem under a flat prior, and the certified coefficients."""
    for name, entry in json.loads((folder / "certified.json").read_text()).items():
        terms = [f"I(x**{term[2:]})" if "^" in term else term for term in entry["terms"]]
        table = bt.read_table(folder / entry["csv"])
        problem = bt.Regression.from_formula("y ~ 0 + " + " + ".join(terms), table, prior=bt.Flat())
        yield name, problem, np.array(entry["estimates"], float)


def posteriordb(folder):
    """Each posterior's name, its problem, and Stan's summary of each term."""
    for name, entry in json.loads((folder / "reference.json").read_text()).items():
        given, noise = entry["coefficient_prior"], dict(entry["sigma_prior"])
        prior = bt.Flat() if given["kind"] == "flat" else bt.Normal(given["mean"], given["sd"])
        noise_sd = SIGMA_PRIORS[noise.pop("kind")](**noise)
        problem = bt.Regression.from_formula(
            entry["formula"], bt.read_table(folder / entry["csv"]), prior=prior, noise_sd=noise_sd
        )
        yield name, problem, list(entry["parameters"].values())


def digits(found, certified):
    """Of the worst coefficient. NIST gives 15."""
    return np.clip(-np.log10(np.abs(found / certified - 1).max() + 1e-15), 0, 15)


if __name__ == "__main__":
    reference = Path(sys.argv[1])
    print("| set | bayestwin | statsmodels |\n| --- | --- | --- |")
    for name, problem, certified in nist(reference / "nist"):
        ours, theirs = bt.solve(problem).mean, sm.OLS(problem.y, problem.Phi).fit().params
        print(f"| {name} | {digits(ours, certified):.1f} | {digits(theirs, certified):.1f} |")
    gaps = [
        abs(bt.solve(problem).marginal(stan["term"]).mean() - stan["mean"]) / stan["mcse_mean"]
        for _, problem, summaries in posteriordb(reference / "posteriordb")
        for stan in summaries
    ]
    print(f"\n{len(gaps)} means; the furthest is {max(gaps):.1f} MCSE from Stan's.")
