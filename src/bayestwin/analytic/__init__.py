"""Closed forms, one module a model. Nothing here imports PyMC."""

from typing import Any

from bayestwin.errors import InputError
from bayestwin.twins import TwinFunction


@TwinFunction
def solve(problem: Any) -> Any:
    """The exact posterior of `problem`. Raises `NoClosedForm` where there is none."""
    raise InputError(
        f"cannot solve a {type(problem).__name__}. Pass a problem, such as bt.Regression, "
        "or add a closed form with bt.solve.register."
    )
