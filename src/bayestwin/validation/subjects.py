"""The subject of a check, whatever its form: a model that can be sampled, or draws already made."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from bayestwin import models
from bayestwin.analytic.posterior import Values
from bayestwin.analytic.tools.from_density import argument_names, value_or_impossible
from bayestwin.errors import InputError
from bayestwin.models.tools.trees import as_tree, pooled
from bayestwin.problems.checks import floats
from bayestwin.validation.draw_test import Draws
from bayestwin.validation.matching import Matching, Source

if TYPE_CHECKING:
    from bayestwin.validation.view import View

type Names = Mapping[str, Source] | None


@dataclass(frozen=True, eq=False)
class Subject:
    label: str
    matching: Matching
    example: Values  # of the exact side's variables, for their types
    view: "View | None" = None
    problem: Any = None
    tree: xr.DataTree | None = None

    def sample(self, run: models.Run) -> xr.DataTree:
        if self.view is None:
            assert self.tree is not None
            return self.tree
        model = self.view.density.model
        if self.problem is not None:
            return models.sample(self.problem, model, run)
        from bayestwin.models.tools.sampling import sample_model

        return sample_model(model, run, keep=self.matching.used)

    @property
    def model(self) -> Any:
        return self.view and self.view.density.model

    def draws(self, tree: xr.DataTree) -> Draws:
        arrays = pooled(tree, self.matching.used)
        values = self.matching.apply(
            {n: floats(f"the draws of '{n}'", x, copy=None) for n, x in arrays.items()}
        )
        for name, x in values.items():
            whole = self.example[name].dtype.kind != "f" and (x == np.round(x)).all() and np.isfinite(x).all()
            values[name] = x.astype(np.int64 if whole else float)
        return Draws.of(tree, values)


def as_subject(given: Any, example: Values, names: Names, typed: bool = True) -> Subject:
    """`example` holds some points of the exact side. Unless `typed`, it does not say which are discrete."""
    wanted = {name: x.shape[1:] for name, x in example.items()}
    if isinstance(given, Mapping):  # as DataTree and Dataset are
        tree = _as_tree(given)
        offered = {
            str(name): tuple(n for dim, n in x.sizes.items() if dim not in ("chain", "draw"))
            for name, x in tree["posterior"].data_vars.items()
        }
        return Subject("the draws", Matching.of(wanted, offered, names), example, tree=tree)

    problem = None
    if models.build.knows(given):
        problem, model = given, models.build(given)
    elif "pymc" in sys.modules and isinstance(given, sys.modules["pymc"].Model):
        model = given
    elif callable(given):
        model = _wrapped(given, example, names)
    else:
        raise InputError(
            f"cannot check a {type(given).__name__}. "
            "The subject is a problem, a pm.Model, a log-density function, "
            'a DataTree, or {"name": array of shape (chain, draw, ...)}.'
        )
    from bayestwin.validation.view import View

    view = View.of(model, wanted, names)
    for name, source in view.matching.sources.items():
        variable = view.density.inputs.get(source) if isinstance(source, str) and typed else None
        if variable is not None and variable.dtype.startswith("float") != (example[name].dtype.kind == "f"):
            raise InputError(
                f"'{name}' is discrete on one side and continuous on the other. Check the claim's family."
            )
    return Subject(
        "the function" if model is not given and problem is None else "the model",
        view.matching,
        example,
        view,
        problem,
    )


def _as_tree(given: Mapping[Any, Any]) -> xr.DataTree:
    if isinstance(given, xr.DataTree | xr.Dataset):
        has_groups = isinstance(given, xr.DataTree) and "posterior" in given.children
        tree = (
            given if has_groups else xr.DataTree.from_dict({"posterior": xr.Dataset(dict(given.data_vars))})
        )
        assert isinstance(tree, xr.DataTree)
        if not all(tree["posterior"].sizes.get(dim) for dim in ("chain", "draw")):
            raise InputError(
                "there are no posterior draws here, with dimensions 'chain' and 'draw'. "
                "Pass what pm.sample returns."
            )
        return tree
    arrays = {str(name): floats(f"the draws of '{name}'", x) for name, x in given.items()}
    arrays = {name: x[None] if x.ndim == 1 else x for name, x in arrays.items()}  # one chain
    lengths = {x.shape[:2] for x in arrays.values()}
    if len(lengths) != 1 or len(shape := lengths.pop()) < 2 or 0 in shape:
        shapes = {name: x.shape for name, x in arrays.items()}
        raise InputError(
            f"draws must all be shaped (chain, draw, ...), with the same chains and draws, not {shapes}."
        )
    return as_tree(arrays, {})


def _wrapped(function: Any, example: Values, names: Names) -> Any:
    from bayestwin.models.tools.black_box import black_box

    arguments = argument_names(function)
    renamed = {
        source if isinstance(source := (names or {}).get(name, name), str) else name: x
        for name, x in example.items()
    }
    if missing := [name for name in renamed if name not in arguments]:
        raise InputError(
            f"the function takes {arguments}, but the exact side has {list(example)}. "
            f"Name an argument '{missing[0]}'."
        )
    # Start from the exact side only if no plain value is possible: the sampler should not lean on it.
    like = {name: renamed.get(name, np.ones(1))[0] for name in arguments}
    plain = [{name: np.full_like(x, value) for name, x in like.items()} for value in (0.5, 1.0, 0.0)]
    borrowed = [
        like | {name: x[i] for name, x in renamed.items()} for i in range(len(next(iter(renamed.values()))))
    ]
    start = next(
        (
            p
            for p in plain + borrowed
            if np.isfinite(value_or_impossible(function, *(x[()] for x in p.values())))
        ),
        None,
    )
    if start is None:
        raise InputError("the function is −inf or fails wherever it was tried. It must return a log density.")
    return black_box(
        lambda *point: value_or_impossible(function, *point), {n: np.asarray(x) for n, x in start.items()}
    )
