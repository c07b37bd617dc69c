import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import optimize, stats
from sklearn import linear_model

import bayestwin as bt


def rows(seed=0, n=40, d=5):
    rng = np.random.default_rng(seed)
    Phi = rng.normal(size=(n, d)) * np.geomspace(0.5, 4, d)
    return Phi, Phi @ (rng.normal(size=d) * (np.arange(d) % 2)) + rng.normal(size=n)


@pytest.mark.parametrize("shape", [(40, 5), (200, 30), (30, 25)])
def test_maximum_evidence_matches_scikit_learn(shape):
    Phi, y = rows(1, *shape)
    exact = bt.solve(bt.Regression(Phi, y, alpha="evidence", beta="evidence"))
    no_hyperprior = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0.0)
    peer = linear_model.BayesianRidge(fit_intercept=False, tol=1e-13, max_iter=5000, **no_hyperprior).fit(
        Phi, y
    )
    assert (exact.problem.alpha, exact.problem.beta) == pytest.approx((peer.lambda_, peer.alpha_), rel=1e-7)
    assert exact.mean == pytest.approx(peer.coef_, rel=1e-6)


@pytest.mark.parametrize("fixed", [{}, {"alpha": 3.0}, {"beta": 0.4}])
@pytest.mark.parametrize("method", ["evidence", "loo"])
def test_the_chosen_precisions_beat_their_neighbours(method, fixed):
    Phi, y = rows(2)
    weights = np.linspace(0.5, 2, len(y))

    def score(**precisions):
        problem = bt.Regression(Phi, y, weights=weights, **precisions)
        return bt.loo(problem).elpd if method == "loo" else bt.solve(problem).log_evidence

    chosen = bt.solve(
        bt.Regression(Phi, y, weights=weights, **{"alpha": method, "beta": method} | fixed)
    ).problem
    best = {"alpha": chosen.alpha, "beta": chosen.beta}
    assert {name: best[name] for name in fixed} == pytest.approx(fixed)
    for name in best.keys() - fixed.keys():
        assert all(score(**best | {name: best[name] * factor}) < score(**best) for factor in (0.99, 1.01))


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 1, "beta": 2},
        {"prior": bt.Normal(0, 2), "noise_sd": bt.HalfCauchy(1)},
        {"prior": bt.NormalInverseGamma(sd=2, shape=2, scale=1)},
    ],
)
@pytest.mark.parametrize(("n", "outlier"), [(30, 0), (30, 1e4), (3, 0)])
def test_leave_one_out_equals_refitting_without_each_row(settings, n, outlier):
    Phi, y = rows(3, n)
    y[0] += outlier
    weights = np.linspace(0.5, 2, n)

    def evidence(kept):
        return bt.solve(bt.Regression(Phi[kept], y[kept], weights=weights[kept], **settings)).log_evidence

    refitted = [evidence(slice(None)) - evidence(np.arange(n) != i) for i in range(n)]
    assert bt.loo(bt.Regression(Phi, y, weights=weights, **settings)).pointwise == pytest.approx(
        refitted, rel=1e-6, abs=1e-6
    )


def test_leave_one_out_matches_psis_loo_on_the_pymc_twin():
    problem = bt.Regression(*rows(4, n=80, d=3))
    draws = bt.sample(problem, draws=2000).draws
    pm.compute_log_likelihood(draws, model=bt.build(problem), progressbar=False)
    peer = az.loo(draws, pointwise=True)
    # Each pointwise estimate is an importance-sampling mean, with this Monte Carlo error at an ESS of 4,000.
    ratios = np.exp(-draws.log_likelihood["y"].values.reshape(8000, -1))
    mcse = ratios.std(axis=0) / ratios.mean(axis=0) / np.sqrt(4000)
    assert (np.abs(bt.loo(problem).pointwise - peer.elpd_i.values) < 4 * mcse).all()


def test_evidence_finds_the_degree_and_refuses_different_data():
    x = np.linspace(-1, 1, 40)
    y = 1 - 2 * x**3 + 0.05 * np.random.default_rng(5).normal(size=40)
    problems = {
        k: bt.Regression.from_basis(x, y, bt.PolynomialBasis(k), alpha=0.1, beta=400) for k in range(7)
    }
    ranking = bt.rank_by_evidence(problems)
    assert ranking.index[0] == 3 and ranking["probability"].sum() == pytest.approx(1)
    with pytest.raises(bt.InputError, match="different data"):
        bt.rank_by_evidence({"y": problems[1], "2y": bt.Regression(problems[1].Phi, 2 * y)})


def test_ridge_is_the_map_and_matches_scikit_learn():
    Phi, y = rows(6)
    table = bt.estimates(bt.Regression(Phi, y, alpha=6, beta=2))
    peer = linear_model.Ridge(alpha=3, fit_intercept=False).fit(Phi, y).coef_
    assert table["ridge"].to_numpy() == pytest.approx(peer) and table["map"].to_numpy() == pytest.approx(peer)
    assert table["mle"].to_numpy() == pytest.approx(np.linalg.lstsq(Phi, y)[0])


@pytest.mark.parametrize("shape", [(40, 8), (15, 40)])
@pytest.mark.parametrize("precision", [0, 5.0])
def test_lasso_and_elastic_net_match_scikit_learn_zeros_included(precision, shape):
    Phi, y = rows(7, *shape)
    Phi, n, rate, beta = Phi + 30, shape[0], 20.0, 2.0
    prior = bt.ElasticNet(rate, precision) if precision else bt.Lasso(rate)
    terms = ["Intercept", *map(str, range(shape[1]))]
    ours = bt.estimates(bt.Regression(np.c_[np.ones(n), Phi], y, prior=prior, beta=beta, terms=terms))[
        "map"
    ].to_numpy()
    peer = linear_model.ElasticNet(
        (rate + precision) / (beta * n), l1_ratio=rate / (rate + precision), tol=1e-14, max_iter=10**6
    ).fit(Phi, y)
    assert ours == pytest.approx(np.r_[peer.intercept_, peer.coef_], abs=1e-7)
    assert (ours[1:] == 0).tolist() == (peer.coef_ == 0).tolist() and (ours == 0).any()


def test_the_group_lasso_meets_its_optimality_conditions():
    Phi, y = rows(8, d=6)
    y = Phi[:, 4] + y / 50
    w = bt.estimates(bt.Regression(Phi, y, prior=bt.GroupLasso(30, list("aabbcc")), beta=1))["map"].to_numpy()
    pull, groups = (Phi.T @ (y - Phi @ w)).reshape(3, 2), w.reshape(3, 2)
    assert not groups[:2].any() and (np.linalg.norm(pull[:2], axis=1) < 30).all()
    assert pull[2] == pytest.approx(30 * groups[2] / np.linalg.norm(groups[2]), rel=1e-7)


def test_the_student_t_mode_matches_a_general_optimiser():
    Phi, y = rows(9, d=3)
    y[:3] += 40

    def loss(v):
        return (
            -stats.t.logpdf(y, 3, Phi @ v[:3], v[3]).sum()
            - stats.norm.logpdf(v[:3], 0, 2).sum()
            - stats.halfnorm.logpdf(v[3], scale=5)
        )

    peer = optimize.minimize(
        loss, [0, 0, 0, 1], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12, "maxiter": 9999}
    ).x
    problem = bt.Regression(Phi, y, prior=bt.Normal(0, 2), noise_sd=bt.HalfNormal(5), noise_dof=3)
    assert bt.estimates(problem)["map"].to_numpy() == pytest.approx(peer[:3], abs=1e-5)
    with pytest.raises(bt.NoClosedForm, match="no closed form"):
        bt.solve(problem)


def test_the_lasso_by_quadrature_matches_its_two_truncated_normals():
    # One weight: on each side of 0 the posterior is a normal, shifted by the rate.
    x, y, rate = np.array([1.0, 2, 3]), np.array([0.1, 0.9, 0.2]), 3
    precision = x @ x
    halves = [((x @ y - sign * rate) / precision, sign) for sign in (1, -1)]
    masses = np.array(
        [np.exp(precision * m**2 / 2) * stats.norm.cdf(sign * m * precision**0.5) for m, sign in halves]
    )
    means = [
        sign * stats.truncnorm(-sign * m * precision**0.5, np.inf, sign * m, precision**-0.5).mean()
        for m, sign in halves
    ]
    exact = bt.solve(bt.Regression(x[:, None], y, prior=bt.Lasso(rate), beta=1))
    assert exact.mean == pytest.approx(masses @ means / masses.sum(), rel=1e-6)
    evidence = rate / 2 * stats.norm.pdf(y).prod() * np.sqrt(2 * np.pi / precision) * masses.sum()
    assert exact.log_evidence == pytest.approx(np.log(evidence), abs=1e-6)


def test_maximum_evidence_finds_the_noise_under_a_huge_signal():
    Phi, y = rows(10)
    y = y + Phi @ np.full(5, 1e7)
    residual_sd = np.sqrt(np.linalg.lstsq(Phi, y)[1][0] / 35)  # every weight is well determined, so γ = 5
    assert bt.solve(bt.Regression(Phi, y, alpha="evidence")).problem.noise == pytest.approx(
        residual_sd, rel=1e-6
    )


def test_quadrature_finds_the_mode_that_holds_the_mass_and_refuses_two():
    y = 13 + 0.3 * np.random.default_rng(0).normal(size=20)
    w, sigma = np.meshgrid(np.linspace(-3, 15, 3601), np.geomspace(0.1, 60, 400))
    logs = (
        -8 * np.abs(w)
        - np.log1p(sigma**2)
        - 19 * np.log(sigma)
        - (20 * y.var() + 20 * (y.mean() - w) ** 2) / (2 * sigma**2)
    )
    masses = np.exp(logs - logs.max())

    def lasso(rate):
        return bt.Regression(np.ones((20, 1)), y, prior=bt.Lasso(rate), noise_sd=bt.HalfCauchy(1))

    assert bt.solve(lasso(8)).mean == pytest.approx((masses * w).sum() / masses.sum(), abs=1e-4)
    assert bt.estimates(lasso(8))["map"].tolist() == [0]
    with pytest.raises(bt.NoClosedForm, match="separate modes"):
        bt.solve(lasso(6))
    with pytest.raises(bt.NoClosedForm):
        bt.solve(
            bt.Regression(
                np.ones((20, 1)), y / 10 + 20 * (np.arange(20) % 2), alpha=1e-6, noise_sd=0.1, noise_dof=4
            )
        )
