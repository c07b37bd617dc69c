"""A PyMC model's log density as a function of one unconstrained vector."""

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
from bayestwin.models.tools.native import as_slope, compile_native
from bayestwin.models.tools.peak import Peak, Slope, climb
from bayestwin.models.tools.sampling import quietly
from bayestwin.models.tools.structure import Structure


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

    def peak(self) -> Peak:
        return climb(self, self.start)

    @cached_property
    def _function(self) -> Callable[[np.ndarray], Slope]:
        if self.jacobian and (compiled := compile_native(self._structure, self.start)):
            return as_slope(compiled)  # the very code that NUTS runs
        inputs = self.model.value_vars
        function = evaluator(inputs, with_gradient(self.model.logp(jacobian=self.jacobian), inputs))
        return lambda x: tuple(function(*split(x, self.start)))  # type: ignore[return-value]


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
        peak = surface.peak()
        if not peak.found:
            raise InputError(
                "no smooth mode was found: the density may be unbounded, flat in some direction, or kinked. "
                "Give a proper prior or, for a lasso, use bt.estimates."
            )
        return {name: x[0] for name, x in surface.natural(peak.x[None]).items()}
