"""A PyMC model's log density as a function of one unconstrained vector, and the climb to its peak."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm

from bayestwin.errors import InputError
from bayestwin.models import build
from bayestwin.models.tools.density import initial_point
from bayestwin.models.tools.flat import natural, split, with_gradient
from bayestwin.models.tools.graphs import evaluator
from bayestwin.models.tools.native import compile_native
from bayestwin.models.tools.sampling import quietly
from bayestwin.models.tools.structure import Structure

type Slope = tuple[float, np.ndarray]  # a log density and its gradient
MOST_STEPS = 200
NUDGE = 1e-3  # for differences of the gradient, in sds
SETTLED = 1e-4  # a Newton step this short, in sds, is the last: it leaves an error of about its square


@dataclass(frozen=True, eq=False)
class Surface:
    """With `jacobian`, the density of the unconstrained vector; without, that of the natural values."""

    model: pm.Model
    jacobian: bool = True

    @cached_property
    def _structure(self) -> Structure:
        return Structure(self.model)

    @cached_property
    def start(self) -> list[np.ndarray]:
        return list(initial_point(self._structure, transformed=True).values())

    def natural(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The model's free variables, for each row of `x`."""
        return natural(self._structure, split(x, self.start), [rv.name for rv in self.model.free_RVs])

    def __call__(self, x: np.ndarray) -> Slope:
        logp, gradient = self._function(x)
        return (logp, gradient) if np.isfinite(logp + gradient.sum()) else (-np.inf, np.zeros(len(x)))

    @cached_property
    def _function(self) -> Callable[[np.ndarray], Slope]:
        if self.jacobian and (compiled := compile_native(self._structure, self.start)):
            return _callable(compiled)  # the very code that NUTS runs
        inputs = self.model.value_vars
        function = evaluator(inputs, with_gradient(self.model.logp(jacobian=self.jacobian), inputs))
        return lambda x: tuple(function(*split(x, self.start)))  # type: ignore[return-value]


def _callable(compiled: Any) -> Callable[[np.ndarray], Slope]:
    size, function = compiled.n_dim, compiled.compiled_logp_func.ctypes
    point, gradient, logp = np.empty(size), np.empty(size), np.empty(1)
    pointers = [a.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for a in (point, gradient, logp)]
    data = compiled.user_data.ctypes.data_as(ctypes.c_void_p)

    def slope(x: np.ndarray) -> Slope:
        point[:] = x
        return -np.inf if function(size, *pointers, data) else logp[0], gradient.copy()

    return slope


@dataclass(frozen=True, eq=False)
class Peak:
    x: np.ndarray
    root: np.ndarray  # root·rootᵀ is the inverse of the curvature, −∇² log p
    found: bool  # if not, these are the model's initial point and the identity


def climb(surface: Surface) -> Peak:
    """Newton's method. Each step works in the sds that the last one found, so units do not matter."""
    start = np.concatenate([part.ravel() for part in surface.start]) + NUDGE  # off any kink or symmetry
    x, root = start, np.eye(len(start))
    for _ in range(MOST_STEPS):
        height, gradient = surface(x)
        bend = np.array([surface(x - h)[1] - surface(x + h)[1] for h in NUDGE * root.T]) @ root / (2 * NUDGE)
        if not np.isfinite(height + bend.sum()):
            break
        curvatures, axes = np.linalg.eigh((bend + bend.T) / 2)
        # The absolute value keeps the step uphill. A curvature lost in rounding is measured again next time.
        root = root @ axes / np.sqrt(np.abs(curvatures).clip(min=1e-6))
        step = root.T @ gradient
        if np.linalg.norm(step) < SETTLED and (np.abs(curvatures - 1) < 0.9).all():
            return Peak(x + root @ step, root, True)
        trials = (x + share * (root @ step) for share in 0.5 ** np.arange(60))
        x = next((trial for trial in trials if surface(trial)[0] > height), x)
    return Peak(start, np.eye(len(start)), False)


def find_map(subject: Any) -> dict[str, np.ndarray]:
    """The mode of PyMC's posterior density, for a problem or a `pm.Model`, on the variables' natural scale.

    The search moves in unconstrained space but leaves the Jacobian out, so no transform shifts the answer.
    It is local: of several modes it finds the one uphill from the model's initial point.
    """
    model = subject if isinstance(subject, pm.Model) else build(subject)
    if model.discrete_value_vars or not model.free_RVs:
        raise InputError(
            "find_map needs free variables, all continuous. For a number game, use bt.solve(game).map."
        )
    with quietly():
        surface = Surface(model, jacobian=False)
        peak = climb(surface)
        if not peak.found:
            raise InputError(
                "no smooth mode was found: the density may be unbounded, flat in some direction, or kinked. "
                "Give a proper prior or, for a lasso, use bt.estimates."
            )
        return {name: x[0] for name, x in surface.natural(peak.x[None]).items()}
