"""Gamma-Poisson, as a PyMC model.

λ ~ Gamma(shape a, rate b)
yᵢ ~ Poisson(rate λ)
"""

import pymc as pm

from bayestwin.models import build
from bayestwin.problems.gamma_poisson import GammaPoisson


@build.register
def build_gamma_poisson(problem: GammaPoisson) -> pm.Model:
    with pm.Model() as model:
        rate = pm.Gamma(
            "rate", alpha=pm.Data("a", problem.prior_shape), beta=pm.Data("b", problem.prior_rate)
        )
        pm.Poisson("y", mu=rate, observed=pm.Data("y_data", problem.y))
    return model
