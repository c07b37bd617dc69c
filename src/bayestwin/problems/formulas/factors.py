"""Evaluate the factors of a formula (x, log(x), C(g), ...) on a table's columns."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic.parser.types import Factor
from formulaic.utils.layered_mapping import LayeredMapping
from formulaic.utils.stateful_transforms import stateful_eval

from bayestwin.errors import InputError
from bayestwin.problems.files.columns import kind, plain
from bayestwin.problems.formulas.syntax import Use
from bayestwin.problems.formulas.transforms import Coded, functions, remake


def evaluate(
    factor: Factor, uses: list[Use], table: pd.DataFrame, state: dict, keep: np.ndarray, trial: bool = False
) -> tuple[Any, np.ndarray]:
    """The factor on every row, as numbers or as a `Coded`, and which rows have no value.

    `state` is what the transforms have learnt. If they have learnt nothing, they learn it from `keep`.
    """
    gaps = np.zeros(len(table), bool)
    values: Any
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        values = table[factor.expr]
    else:
        values = _run(factor.expr, uses, table, functions(keep, gaps, trial), state)

    if isinstance(values, Coded):
        values = replace(values, labels=_column(factor, values.labels, len(table)))
    elif not isinstance(values, dict) and np.ndim(values) != 2:
        values = _column(factor, values, len(table))
        if kind(values) == "labels":
            values = Coded(values)
        elif kind(values) != "numbers":
            raise InputError(
                f"{factor.expr} holds {kind(values)}, not real numbers. Use a column of numbers, "
                f"such as days or years. For categories, write C({factor.expr})."
            )
    if isinstance(values, Coded):
        return values, gaps | values.labels.isna().to_numpy()
    if np.iscomplexobj(values) or any(len(block) != len(table) for block in blocks(values)):
        raise InputError(f"{factor.expr} must give real numbers, one for each row.")
    values = remake(values, lambda block: np.asarray(block, dtype=float))
    return values, gaps | rows_where(np.isnan, values)


def _run(expr: str, uses: list[Use], table: pd.DataFrame, callables: dict[str, Any], state: dict) -> Any:
    columns = {use.name: table[use.name].copy(deep=False) for use in uses}
    for use in uses:
        if use.in_arithmetic and columns[use.name].dtype == bool:
            columns[use.name] = columns[use.name].astype(float)  # in numpy True + True is True
        if use.name in callables and f"{use.name}(" in expr:
            raise InputError(f"In {expr}, {use.name} is both a column and a function. Rename the column.")
    try:
        # What numpy would warn of shows as NaN or infinity, which is reported by row.
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return stateful_eval(
                expr, LayeredMapping(columns, {"Q": columns.get}, callables), None, state, None
            )
    except InputError:
        raise
    except Exception as error:  # a formula is Python, and can raise anything
        text = [name for name, column in columns.items() if kind(column) == "labels"]
        reason = " ".join(str(error).split()).rstrip(".")
        hint = f"Column {text[0]!r} holds text." if text else "Check its arguments."
        if "extend beyond" in reason:
            hint = "To go past the fitted range, fit with extrapolation='extend'."
        raise InputError(f"Cannot compute {expr}: {reason}. {hint}") from None


def _column(factor: Factor, values: Any, rows: int) -> pd.Series:
    if np.shape(values) != (rows,):
        raise InputError(f"{factor.expr} must give one value for each row.")
    return plain(pd.Series(values).reset_index(drop=True))


def blocks(numbers: Any) -> list[np.ndarray]:
    """A numeric factor's arrays, each of one or two dimensions."""
    inner = getattr(numbers, "__wrapped__", numbers)
    return list(inner.values()) if isinstance(inner, dict) else [inner]


def width(numbers: Any) -> int:
    return sum(math.prod(block.shape[1:]) for block in blocks(numbers))


def rows_where(test: np.ufunc, numbers: Any) -> np.ndarray:
    # A trial basis repeats one column, with a stride of 0.
    distinct = (b[:, :1] if b.ndim == 2 and not b.strides[1] else b for b in blocks(numbers))
    return np.logical_or.reduce([test(b) if b.ndim == 1 else test(b).any(axis=1) for b in distinct])
