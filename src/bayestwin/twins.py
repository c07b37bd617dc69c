"""One model, one file name: `problems/x.py` is solved in `analytic/x.py` and built in `models/x.py`."""

from collections.abc import Callable
from functools import singledispatch, update_wrapper
from importlib import import_module
from typing import Any


class TwinFunction[T]:
    """A `functools.singledispatch` function that imports a problem's twin when it first meets it.

    Importing every model up front would make the number game wait for scipy and pandas.
    """

    def __init__(self, fallback: Callable[..., T]) -> None:
        self._package = ".".join(fallback.__module__.split(".")[:2])
        self._dispatcher = singledispatch(fallback)
        self.register = self._dispatcher.register
        update_wrapper(self, fallback)

    def __call__(self, problem: Any, *args: Any, **kwargs: Any) -> T:
        for kind in type(problem).__mro__:
            package, _, name = kind.__module__.rpartition(".")
            if package == "bayestwin.problems" and getattr(kind, "has_twins", False):
                import_module(f"{self._package}.{name}")
        return self._dispatcher(problem, *args, **kwargs)

    def knows(self, problem: Any) -> bool:
        """Whether `problem` is a built-in problem or one that a user has registered."""
        dispatch = self._dispatcher.dispatch
        return getattr(problem, "has_twins", False) or dispatch(type(problem)) is not dispatch(object)
