"""Point estimates of a regression's weights: maximum likelihood, the posterior's mode, and ridge."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize_scalar

from bayestwin.analytic import solve
from bayestwin.analytic.linear.density import log_joint
from bayestwin.analytic.linear.gaussian import Gaussian, update
from bayestwin.analytic.linear.prior import priors_in_force, refuse_collinear
from bayestwin.analytic.linear.refinement import refine
from bayestwin.analytic.linear.rows import RowSummary, compress
from bayestwin.errors import ImproperPosterior, NoClosedForm
from bayestwin.problems.priors import Flat, Gamma, Penalty
from bayestwin.problems.regression import Regression

if TYPE_CHECKING:
    import pandas as pd

MOST_STEPS = 200_000


def penalised_least_squares(R: np.ndarray, z: np.ndarray, prior: Penalty, member: np.ndarray) -> np.ndarray:
    """Minimise ½‖z − Rw‖² + rate·Σ‖w_group‖ + ½·precision·‖w‖², by accelerated proximal gradient.

    Each step shrinks every group's length by a fixed amount, and stops at zero: so zeros are exact.
    The lasso is the case of one weight a group, and the elastic net adds the precision.
    """
    free = ~member.any(axis=0)
    member = member[:, ~free]
    # Unpenalised weights are solved for, which is what centring does for an intercept.
    basis = np.linalg.qr(R[:, free])[0]
    A = R[:, ~free] - basis @ (basis.T @ R[:, ~free])
    # One step length a group, in inverse proportion to its columns' size, so that units do not slow it.
    size = (member * (A**2).sum(axis=0)).max(axis=1) + prior.precision
    size = np.where(size > 0, size, 1) @ member
    steps = 1 / (size * (np.linalg.norm(A / np.sqrt(size), 2) ** 2 + prior.precision / size.min()) + 1e-300)
    group = member.argmax(axis=0)
    w = ahead = np.zeros(A.shape[1])
    momentum, enough = 1.0, (1e-14 * np.linalg.norm(z)) ** 2
    for _ in range(MOST_STEPS):
        moved = ahead - steps * (A.T @ (A @ ahead - z) + prior.precision * ahead)
        lengths = np.sqrt(np.bincount(group, moved**2))[group]
        new = moved * np.maximum(lengths - steps * prior.rate, 0) / np.where(lengths > 0, lengths, 1) + 0.0
        if (new - ahead) ** 2 @ (1 / steps) <= enough:
            break
        momentum = 1.0 if ((ahead - new) / steps) @ (new - w) > 0 else momentum + 1  # restart if overshooting
        w, ahead = new, new + (momentum - 1) / (momentum + 2) * (new - w)
    else:
        raise NoClosedForm(
            "the search for the mode did not converge. Centre the predictors, or drop near-copies."
        )
    best = np.zeros(len(free))
    best[~free] = new
    best[free] = np.linalg.solve(basis.T @ R[:, free], basis.T @ (z - R[:, ~free] @ new))
    return best


def mode(problem: Regression, rows: RowSummary, prior: Any, noise: Any) -> tuple[np.ndarray, float]:
    """The joint mode of w and σ on their natural scale, by maximising over each in turn."""
    penalty = isinstance(prior, Penalty)
    member = prior.membership(problem.terms) if penalty else np.empty(0)
    refuse_collinear(problem, rows, ~member.any(axis=0) if penalty else prior.flat)
    known, dof = isinstance(noise, float), problem.noise_dof
    w = rows.least_squares()[0]
    if not known and not isinstance(noise, Gamma) and rows.fits_exactly(w):
        raise ImproperPosterior("the model can fit every row, so the mode is at σ = 0. Give the noise's sd.")
    sigma = noise if known else float(np.sqrt(rows.misfit(w) / max(rows.count, 1))) or 1.0

    def scaled(sigma: Any) -> Any:
        return replace(prior, factor=prior.factor / sigma) if problem.conjugate else prior

    def height(sigma: float) -> float:
        return float(log_joint(problem, rows, scaled(sigma), noise, w[None], np.array([sigma]))[0])

    for _ in range(2000):
        weighted = rows
        if dof:  # Student-t noise is Gaussian noise that trusts far rows less
            Phi, y, weights = problem.all_rows()
            weighted = compress(Phi, y, weights * (dof + 1) / (dof + weights * ((y - Phi @ w) / sigma) ** 2))
        before, sigma_before = w, sigma
        if penalty:
            w = penalised_least_squares(weighted.R / sigma, weighted.z / sigma, prior, member)
        else:
            w = update(scaled(sigma), weighted, sigma)[0].mean
        if not known:
            shift = minimize_scalar(lambda x, s=sigma: -height(s * np.exp(x)), (0, 0.1), tol=1e-12).x
            sigma *= float(np.exp(shift))
        settled = np.linalg.norm(weighted.R @ (w - before)) < 1e-8 * sigma and np.isclose(
            sigma, sigma_before, 1e-6, 0
        )
        if settled or (known and not dof):
            break
    return w, sigma


def estimates(problem: Regression) -> "pd.DataFrame":
    """A row a weight. Columns: "mle", "map" and, under the prior N(0, α⁻¹I), "ridge" with λ = α/β.

    Where many weights fit equally well, "mle" is the shortest of them.
    """
    import pandas as pd

    if isinstance(problem.weight_prior, Gamma):
        raise NoClosedForm("with a hyperprior on alpha there is no single penalty. Give alpha a number.")
    problem = solve(problem).problem if problem.to_choose else problem
    first = problem.batches[0]
    prior, noise = priors_in_force(first, compress(*first.all_rows()))
    rows = compress(*problem.all_rows())
    w, sigma = mode(problem, rows, prior, noise)
    table = pd.DataFrame({"mle": _most_likely(problem, rows), "map": w}, problem.terms)
    if first.alpha is not None and not problem.noise_dof:
        # Minimise ‖y − Φw‖² + λ‖w‖², with no mention of a prior.
        stacked = np.vstack([rows.R, np.sqrt(first.alpha) * sigma * np.eye(rows.size)])
        Q, T = np.linalg.qr(stacked)
        table["ridge"] = np.linalg.solve(T, rows.z @ Q[: rows.size])
    return table


def _most_likely(problem: Regression, rows: RowSummary) -> np.ndarray:
    w, rank = rows.least_squares()
    if rank < rows.size:
        null = np.linalg.svd(rows.R)[2][rank:]
        return w - null.T @ (null @ w)
    if problem.noise_dof and not rows.fits_exactly(w):
        flat = Gaussian(w, np.zeros((rows.size, rows.size)))
        return mode(problem, rows, flat, problem.noise if isinstance(problem.noise, float) else Flat())[0]
    return refine(w, rows, *problem.all_rows())
