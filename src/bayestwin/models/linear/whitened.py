"""The regression model restated so that NUTS finds it easy, and checked against the literal one.

Two shortcuts. A Gaussian likelihood sees the rows only through a d-row factor, so a step costs the
same for any number of rows. And w = origin + B·v, where B makes the model's own curvature diagonal;
scaling each v by its curvature at the current σ leaves NUTS a round ball with no funnel.
"""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import graph_replace
from scipy.linalg import solve_triangular
from xarray import DataTree

from bayestwin.models import Run
from bayestwin.models.linear.prior import Factored, priors_in_force
from bayestwin.models.regression import hyperprior, likelihood, noise_sd, penalty
from bayestwin.models.tools.density import Density, points_of
from bayestwin.models.tools.sampling import sample_model
from bayestwin.models.tools.trees import as_tree
from bayestwin.problems import priors
from bayestwin.problems.regression import Regression

CHECKED_DRAWS = 6


@dataclass(frozen=True, eq=False)
class Curvature:
    """Along each axis v, the data ask for data·v = data_target and the prior for prior·v = prior_target."""

    origin: np.ndarray
    basis: np.ndarray
    data: np.ndarray
    data_target: np.ndarray
    prior: np.ndarray
    prior_target: np.ndarray
    rss: float  # what no w can fit
    noise_sd: float  # a rough σ, at which the axes were found
    has_residuals: bool


def curvature(problem: Regression, prior: Any, noise: Any) -> Curvature:
    Phi, y, weights = problem.all_rows()
    n, d = Phi.shape
    mean, L = _gaussian_part(prior, problem)
    rows = np.vstack([np.sqrt(weights)[:, None] * np.column_stack([Phi, y]), np.zeros((d + 1, d + 1))])
    T = np.linalg.qr(rows, mode="r")
    R, z, rss = T[:d, :d], T[:d, d], T[d, d] ** 2
    has_residuals = bool(n > d and rss > 1e-28 * (z @ z))
    misfit = rss / (n - d) if has_residuals else ((z - R @ mean) ** 2).sum() / max(n, 1)
    rough_sd = noise if isinstance(noise, float) else np.sqrt(misfit) or 1.0
    scale = 1.0 if problem.conjugate else rough_sd

    Q, F = np.linalg.qr(np.vstack([R / scale, L]))
    origin = mean + solve_triangular(F, (z - R @ mean) / scale @ Q[:d])
    V = np.linalg.svd(Q[:d])[2].T
    data, prior_part = Q[:d] @ V * scale, Q[d:] @ V
    c, p = np.linalg.norm(data, axis=0), np.linalg.norm(prior_part, axis=0)
    gap = z - R @ origin
    data_target = np.divide(gap @ data, c, out=np.zeros(d), where=c > 1e-12 * scale)
    prior_target = np.divide(L @ (mean - origin) @ prior_part, p, out=np.zeros(d), where=p > 1e-12)
    rss += ((gap - data @ np.divide(data_target, c, out=np.zeros(d), where=c > 0)) ** 2).sum()
    return Curvature(
        origin, solve_triangular(F, V), c, data_target, p, prior_target, float(rss), rough_sd, has_residuals
    )


def _gaussian_part(prior: Any, problem: Regression) -> tuple[np.ndarray, np.ndarray]:
    """The prior's mean and precision factor; for a penalty, those of a Gaussian about as wide."""
    zeros = np.zeros(len(problem.terms))
    match prior:
        case Factored(mean, factor):
            return mean, factor
        case priors.Normal(mean, None, cov):
            return mean, solve_triangular(np.linalg.cholesky(cov), np.eye(len(mean)), lower=True)
        case priors.Normal(mean, sd):
            return mean, np.diag(1 / sd)
        case priors.Penalty(rate, precision):
            return zeros, np.diag(
                prior.membership(problem.terms).any(axis=0) * np.sqrt(rate**2 / 2 + precision)
            )
    return zeros, np.eye(len(zeros))  # N(0, 1/α), before its α


def _unknown_sigma(noise: priors.SigmaPrior, axes: Curvature) -> tuple[Any, Any]:
    """σ from a free u, and log dσ/du. u is log σ, straightened where that has cliffs for NUTS to fall off.

    Below the residuals' sd the density is Gaussian in 1/σ; past a light-tailed prior's scale, in σ.
    """
    u = pm.Flat("u")
    sigma = pm.Data("floor", axes.noise_sd) / (pt.softplus(-u) if axes.has_residuals else pt.exp(-u))
    if isinstance(noise, priors.Exponential | priors.HalfNormal):
        ceiling = pm.Data("ceiling", max(*astuple(noise), axes.noise_sd))
        sigma = ceiling * pt.log1p(sigma / ceiling)
    with pm.Model(model=None) as alone:
        noise_sd(noise)
    prior = Density(alone)
    pm.Potential(
        "sigma_prior", graph_replace(sum(t.logp for t in prior.terms), {prior.inputs["sigma"]: sigma})
    )
    return pm.Deterministic("sigma", sigma), pt.log(pt.grad(sigma, u))


def restate(problem: Regression) -> tuple[pm.Model, list[np.ndarray]]:
    """The restated model, and a starting value for each of its unconstrained variables."""
    prior, noise = priors_in_force(problem)
    axes = curvature(problem, prior, noise)
    d, dof = len(axes.origin), problem.noise_dof
    with pm.Model() as model:
        names = ("origin", "basis", "data", "data_target", "prior", "prior_target", "rss")
        origin, basis, c, t, p, g, rss = (pm.Data(name, getattr(axes, name)) for name in names)
        sigma, log_jacobian = (
            (noise_sd(noise), 0) if isinstance(noise, float) else _unknown_sigma(noise, axes)
        )
        strength = (
            hyperprior(prior) if isinstance(prior, priors.Gamma) else sigma**-2 if problem.conjugate else 1.0
        )
        z = pm.Flat("z", shape=origin.shape)

        beta = pm.Data("rough_sd", axes.noise_sd) ** -2 if dof else sigma**-2
        precision = beta * c**2 + strength * p**2
        v = (beta * c * t + strength * p * g) / precision + z / pt.sqrt(precision)
        w = pm.Deterministic("w", origin + basis @ v)
        log_jacobian -= 0.5 * pt.log(precision).sum()
        pm.Potential("volume", log_jacobian)
        pm.Deterministic("log_jacobian", log_jacobian + (pt.log(strength) if "alpha" in model else 0))

        if isinstance(prior, priors.Penalty):
            penalty(w, prior, problem)
        else:
            pm.Potential("w_prior", 0.5 * (pt.log(strength) - strength * (p * v - g) ** 2).sum())
        if dof:
            Phi, y, weights = problem.all_rows()
            likelihood(pm.Data("Phi", Phi) @ w, sigma, y, weights, dof)
        else:
            misfit = ((c * v - t) ** 2).sum() + rss
            pm.Potential("y", -pm.Data("n", float(problem.n_rows)) * pt.log(sigma) - 0.5 * misfit / sigma**2)

    log_alpha = -np.log(np.mean(axes.origin**2) or 1.0)
    start = {"u": np.array(0.0), "alpha": np.array(log_alpha), "z": np.zeros(d)}
    return model, [start[rv.name] for rv in model.free_RVs]


def sample_whitened(problem: Regression, literal: pm.Model, run: Run) -> DataTree:
    """Draws from the restatement if it proves to be the literal model; otherwise from the literal model."""
    restated, start = restate(problem)
    tree = sample_model(restated, run, keep=("w", "sigma", "log_jacobian"), start=start)
    names = sorted((rv.name for rv in literal.free_RVs), reverse=True)
    if not set(names) <= set(tree.posterior):
        return sample_model(literal, run)
    draws = {name: tree.posterior[name].values for name in names}
    stats = {name: values.values for name, values in tree.sample_stats.items()}

    # The sampler's own log density, less the change of variables, must be the literal one plus a constant.
    some = np.s_[0, :: max(run.draws // CHECKED_DRAWS, 1)]
    points, density = points_of({name: x[some] for name, x in draws.items()}), Density(literal)
    sampled = stats["logp"][some] - tree.posterior["log_jacobian"].values[some]
    error = np.ptp(sampled - np.array([density(point) for point in points]))
    if not (error <= 1e-3 or error <= 30 * density.rounding(points[:3])):
        return sample_model(literal, run)
    return as_tree(draws, stats, literal)
