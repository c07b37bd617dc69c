"""Gamma-exponential, as a PyMC model.

λ ~ Gamma(shape a, rate b)
yᵢ ~ Exponential(rate λ)
"""

import pymc as pm

from bayestwin.models import build
from bayestwin.problems.gamma_exponential import GammaExponential


@build.register
def build_gamma_exponential(problem: GammaExponential) -> pm.Model:
    with pm.Model() as model:
        rate = pm.Gamma(
            "rate", alpha=pm.Data("a", problem.prior_shape), beta=pm.Data("b", problem.prior_rate)
        )
        pm.Exponential("y", lam=rate, observed=pm.Data("y_data", problem.y))
    return model
