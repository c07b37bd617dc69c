"""Every posterior solved twice, exactly and by PyMC, with a verdict on whether the two agree."""

from bayestwin.lazy import lazy_names

# Names load on first use, so that `import bayestwin` costs nothing and exact work never loads PyMC.
_HOMES = {
    "errors": ["BayestwinError", "ImproperPosterior", "InputError", "LimitError", "NoClosedForm"],
    "problems.number_game": ["NumberGame"],
    "problems.concepts": ["Concepts"],
    "problems.concept_file": ["read_concepts"],
    "problems.concept_spaces": ["classic", "tenenbaum"],
    "problems.regression": ["Regression"],
    "problems.priors": [
        *("Flat", "Normal", "NormalInverseGamma", "Lasso", "ElasticNet", "GroupLasso"),
        *("Jeffreys", "HalfNormal", "HalfCauchy", "Exponential", "Gamma"),
    ],
    "problems.bases": ["PolynomialBasis", "GaussianBasis", "SigmoidBasis"],
    "analytic.linear.rows": ["summarise"],
    "analytic.regression": ["solve_summary"],
    "analytic.linear.estimates": ["estimates"],
    "analytic.linear.model_choice": ["loo", "rank_by_evidence"],
    "problems.beta_binomial": ["BetaBinomial"],
    "problems.dirichlet_categorical": ["DirichletCategorical"],
    "problems.gamma_poisson": ["GammaPoisson"],
    "problems.gamma_exponential": ["GammaExponential"],
    "problems.normal": ["NormalMean", "NormalVariance", "NormalConjugate", "NormalIndependent"],
    "problems.files.draws": ["read_draws"],
    "analytic.tools.claim": ["Claim"],
    "validation.fit": ["sample"],
    "problems.files.tables": ["read_table"],
    "analytic": ["solve"],
    "models": ["build"],
    "validation.check": ["check", "verify"],
    "validation.compare": ["compare"],
    "models.tools.surface": ["find_map"],
}
__getattr__, __dir__, __all__ = lazy_names(__name__, _HOMES, ["report", "testing", "theory"])
