"""Hold what a solved problem prints (means, sds, covariances, predictions, evidence) against PyMC.

A right density with a wrong `.cov` or `.predict` must not pass.
"""

from typing import Any

import numpy as np
from scipy.stats import skew

from bayestwin import models
from bayestwin.validation.draw_test import DrawTest
from bayestwin.validation.moments import Alarm, MonteCarlo

type Features = tuple[
    list[str], np.ndarray, np.ndarray
]  # labels; at the subject's draws; at the exact side's own
MOST_PAIRS = 300
HEAVY = 0.55


def check_reported(
    exact: Any, twin: Any, test: DrawTest, summary: Any, rng: np.random.Generator
) -> list[Alarm]:
    """`twin` is the PyMC model of the problem that `exact` solves."""
    assert test.monte_carlo
    if hasattr(exact, "support"):
        return _enumerated(exact, twin, summary)
    both = [test.draws.values, exact.sample(2000, rng)]
    tables = [exact.tabulate(values) for values in both]
    found = [_moments(list(summary.index), tables, summary["mean"], summary["sd"], "the summary's")]
    if hasattr(exact, "cov"):
        size, sd = len(exact.mean), np.sqrt(np.diag(exact.cov))
        labels, tables = list(summary.index[:size]), [table[:, :size] for table in tables]
        if not (
            np.array_equal(exact.mean, summary["mean"][:size]) and np.array_equal(sd, summary["sd"][:size])
        ):
            found.append(_moments(labels, tables, exact.mean, sd, "the posterior's"))
        found.append(_correlations(labels, tables, exact.mean, exact.cov))

    joined = {name: np.concatenate([values[name] for values in both]) for name in both[0]}
    replicates = models.replicate(exact.problem, twin, joined, int(rng.integers(2**31)))
    if replicates and (prediction := getattr(exact, "predict", lambda *_: None)(*replicates.arguments)):
        tables = np.split(replicates.values, [test.chains.size])
        found.append(_moments(replicates.labels, tables, prediction.mean, prediction.sd, "the predicted"))
    return _test(found, test.monte_carlo)


def _standard(tables: list[np.ndarray], mean: Any, sd: Any) -> tuple[np.ndarray, list[np.ndarray]]:
    """Moments that are infinite, as in a heavy tail, cannot be tested. NaN or a false 0 must fail."""
    mean, sd = np.ravel(mean), np.ravel(sd)
    kept = np.flatnonzero(~np.isinf(sd) & ((sd != 0) | (tables[0].std(axis=0) > 0)))
    with np.errstate(all="ignore"):
        return kept, [
            np.nan_to_num((t[:, kept] - mean[kept]) / sd[kept], nan=1e6).clip(-1e6, 1e6) for t in tables
        ]


def _moments(labels: list[str], tables: list[np.ndarray], mean: Any, sd: Any, whose: str) -> Features:
    kept, standard = _standard(tables, mean, sd)
    theirs, own = (np.hstack([z, z**2 - 1]) for z in standard)
    return [f"{whose} {moment} of {labels[j]}" for moment in ("mean", "sd") for j in kept], theirs, own


def _correlations(labels: list[str], tables: list[np.ndarray], mean: np.ndarray, cov: np.ndarray) -> Features:
    sd = np.sqrt(np.diag(cov))
    kept, standard = _standard(tables, mean, sd)
    with np.errstate(all="ignore"):
        stated = np.nan_to_num((cov / np.outer(sd, sd))[np.ix_(kept, kept)], nan=2)
    i, j = np.triu_indices(len(kept), 1)
    # With many weights, the pairs whose stated correlation is furthest from that of the exact side's draws.
    chosen = np.argsort(-np.abs(stated - standard[1].T @ standard[1] / len(standard[1]))[i, j])[:MOST_PAIRS]
    i, j = i[chosen], j[chosen]
    # E[z₁z₂] = ρ, less the part that only repeats the sds: this stays sharp as ρ nears ±1.
    theirs, own = (z[:, i] * z[:, j] - stated[i, j] * (z[:, i] ** 2 + z[:, j] ** 2) / 2 for z in standard)
    return (
        [f"the covariance of {labels[kept[a]]} and {labels[kept[b]]}" for a, b in zip(i, j, strict=True)],
        theirs,
        own,
    )


def _test(found: list[Features], monte_carlo: MonteCarlo) -> list[Alarm]:
    labels = [label for features in found for label in features[0]]
    theirs, own = (np.hstack([features[k] for features in found]) for k in (1, 2))
    if not labels:
        return []
    # The exact side's own draws say how variable and how skewed each feature is. Only a covariance's
    # may count as steadier than 1: elsewhere that would mean a rare event that has not yet shown.
    floor = np.array([1e-6 if label.startswith("the covariance") else 1.0 for label in labels])
    scale, moving = np.maximum(own.std(axis=0), floor), own.std(axis=0) > 1e-6
    skews = np.zeros(len(labels))
    skews[moving] = skew(own[:, moving])
    # Where a feature has no variance, its average falls short in most runs. Only an excess then counts.
    excess = np.array([" sd of " in label for label in labels]) & (theirs.mean(axis=0) > 0)
    tested = (np.maximum(_tail_index(own), _tail_index(theirs)) < HEAVY) | excess
    return monte_carlo.test(
        "reported", labels, theirs * tested / scale, skew=skews, allowance=monte_carlo.wider
    )


def _tail_index(features: np.ndarray) -> np.ndarray:
    """Hill's estimate of k, where the tail falls as x^(−1/k). From ½ on there is no variance."""
    top = np.partition(np.abs(features), -40, axis=0)[-40:]
    return np.log(np.maximum(top, 1e-300) / np.maximum(top[0], 1e-300)).mean(axis=0)


def _enumerated(exact: Any, twin: Any, summary: Any) -> list[Alarm]:
    """Over a finite support there is no Monte Carlo error: the sums must match to rounding."""
    support = exact.support()
    masses = np.exp(exact.logpdf(support))  # which the audit holds against PyMC's
    checks = [(list(summary.index), exact.tabulate(support), summary["mean"], "probability")]
    replicates = models.replicate(exact.problem, twin, support, 0)
    if replicates and not replicates.random:
        checks.append(
            (replicates.labels, replicates.values, exact.predict(*replicates.arguments).mean, "prediction")
        )
    return [
        Alarm("reported", f"the {kind} for '{labels[j]}'", np.inf)
        for labels, values, stated, kind in checks
        for j in np.flatnonzero(~(np.abs(np.einsum("h,hx->x", masses, values) - np.asarray(stated)) < 1e-9))[
            :1
        ]
    ]
