"""A multivariate normal given by a triangular factor of its precision, for PyMC.

`pm.MvNormal` factors a covariance, which for an ill-conditioned design has no factor in double precision.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.random.op import RandomVariable


class FactoredNormalRV(RandomVariable):
    name = "factored_normal"
    signature = "(d),(d,d)->(d)"
    dtype = "floatX"
    _print_name = ("FactoredNormal", "\\operatorname{FactoredNormal}")

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, mean: np.ndarray, factor: np.ndarray, size: Any) -> np.ndarray:
        standard = rng.standard_normal((*(size or mean.shape[:-1]), mean.shape[-1], 1))
        return mean + np.linalg.solve(factor, standard)[..., 0]


class FactoredNormal(pm.Continuous):
    """factor·(value − mean) is standard normal."""

    rv_op = FactoredNormalRV()

    @classmethod
    def dist(cls, mean: Any, factor: Any, **options: Any) -> Any:
        return super().dist([mean, factor], **options)

    # PyMC calls these two as plain functions, with a variable first.

    def support_point(rv: Any, size: Any, mean: Any, factor: Any) -> Any:
        return mean

    def logp(value: Any, mean: Any, factor: Any) -> Any:
        standard = pt.matvec(factor, value - mean)
        log_determinant = pt.log(abs(pt.diagonal(factor, axis1=-2, axis2=-1))).sum(axis=-1)
        return log_determinant - 0.5 * (standard**2 + np.log(2 * np.pi)).sum(axis=-1)
