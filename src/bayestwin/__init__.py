"""Every posterior solved twice, exactly and by PyMC, with a verdict on whether the two agree."""

from importlib import import_module
from typing import Any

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
    "analytic.rows": ["summarise"],
    "analytic.regression": ["solve_summary"],
    "analytic.estimates": ["estimates"],
    "analytic.model_choice": ["loo", "rank_by_evidence"],
    "problems.beta_binomial": ["BetaBinomial"],
    "problems.dirichlet_categorical": ["DirichletCategorical"],
    "problems.gamma_poisson": ["GammaPoisson"],
    "problems.gamma_exponential": ["GammaExponential"],
    "problems.normal": ["NormalMean", "NormalVariance", "NormalConjugate", "NormalIndependent"],
    "problems.draws": ["read_draws"],
    "analytic.claim": ["Claim"],
    "validation.fit": ["sample"],
    "problems.tables": ["read_table"],
    "analytic": ["solve"],
    "models": ["build"],
    "validation.check": ["check", "verify"],
    "validation.compare": ["compare"],
    "models.surface": ["find_map"],
}
_SUBMODULES = ["report", "testing", "theory"]
__all__ = sorted([*(name for names in _HOMES.values() for name in names), *_SUBMODULES])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
