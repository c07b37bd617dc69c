"""From a formula and a table to a design matrix. Nothing is dropped or reinterpreted without a word."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayestwin.errors import InputError
from bayestwin.problems.checks import floats

if TYPE_CHECKING:
    from bayestwin.problems.formulas.encoder import Encoder


@dataclass(frozen=True, eq=False)
class Design:
    Phi: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    terms: tuple[str, ...]
    response: str
    formula: str
    rows_dropped: int
    notes: tuple[str, ...]
    data: pd.DataFrame  # the kept rows of the columns used, named as in the formula
    weight_column: str | None
    _encoder: Encoder = field(repr=False)

    def matrix(self, new_frame: pd.DataFrame) -> np.ndarray:
        """The rows of Φ for new data, with the fitted categories, means and knots."""
        new_frame = _frame(new_frame)
        if not len(new_frame):
            return np.empty((0, len(self.terms)))
        matrix = self._encoder.matrix(new_frame)
        self._refuse_forgetful_terms()
        return matrix

    def complete(self, new_frame: Any, observed: bool = False) -> tuple[pd.DataFrame, int]:
        """The new rows with every input (if `observed`, the response too), and how many lack one."""
        from bayestwin.problems.formulas.encoder import select

        frame = _frame(new_frame)
        names = list(self.data if observed else self._encoder.types)
        kept = select(frame, names).notna().all(axis=1).to_numpy()
        return frame[kept], int((~kept).sum())

    def weights_in(self, new_frame: Any) -> np.ndarray | None:
        """The new rows' weights, if the fit took its own from a column and they have it too."""
        from bayestwin.problems.formulas.encoder import select

        try:
            column = self.weight_column and select(_frame(new_frame), [self.weight_column])
        except InputError:
            return None
        return floats("the weights", column).ravel() if self.weight_column else None

    def observed(self, new_frame: pd.DataFrame) -> np.ndarray:
        """The response in new data."""
        alone = f"`{self.response}` ~ 1" if self.response in self.data else f"{self.response} ~ 1"
        if len(self.y) > 1 and not np.array_equal(design(alone, self.data.iloc[1:]).y, self.y[1:]):
            raise InputError(f"{self.response} depends on other rows. Compute it in the table, then update.")
        return design(alone, new_frame).y

    def _refuse_forgetful_terms(self) -> None:
        """I(x - x.mean()) would use the new rows' mean. A fitted row alone then differs from its own in Φ."""
        for row in {0, len(self.y) - 1} if len(self.y) and self._encoder.computes else ():
            alone = self._encoder.matrix(self.data.iloc[[row]])[0]
            same = np.isclose(alone, self.Phi[row], rtol=1e-9, atol=1e-12 * abs(self.Phi[:100]).max(axis=0))
            if not same.all():
                raise InputError(
                    f"{self.terms[np.argmin(same)]} depends on other rows, so it cannot be computed for new "
                    "data. Use center() or scale(), or write the fitted value into the formula."
                )


def design(formula: str, frame: pd.DataFrame, weights: Any = None) -> Design:
    """`weights` is a column's name, or an array with one entry for each row of `frame`."""
    # These import formulaic, which takes a while.
    from bayestwin.problems.formulas import fitting
    from bayestwin.problems.formulas.encoder import finite_rows, select
    from bayestwin.problems.formulas.syntax import parse

    frame = _frame(frame)
    reserved = [weights] if isinstance(weights, str) else []
    parsed = parse(formula, list(map(str, frame.columns)), reserved)
    names = list(dict.fromkeys([use.name for uses in parsed.uses.values() for use in uses] + reserved))
    table = select(frame, names)
    fitting.refuse_disguised_columns(parsed, table, frame.index)
    weights = fitting.row_weights(weights, table, frame.index)

    trial, keep, notes = fitting.choose_rows(parsed, table, weights, frame.index)
    encoder, values = fitting.learn(parsed, table, trial, keep)
    fitting.refuse_lookalikes(encoder)
    response = parsed.response.expr
    y = finite_rows(response, values[parsed.response], keep, frame.index)
    Phi, terms = encoder.encode(values, keep, frame.index)
    if len(set(terms)) < Phi.shape[1]:
        raise InputError(
            "Two terms would have one name, as with a column called Intercept. Rename the column."
        )
    return Design(
        Phi=floats("Phi", Phi, copy=None),
        y=floats("y", y).ravel(),
        weights=None if weights is None else floats("weights", weights[keep]),
        terms=tuple(terms),
        response=response,
        formula=formula,
        rows_dropped=int((~keep).sum()),
        notes=tuple(notes),
        data=table.set_axis(frame.index)[keep],
        weight_column=reserved[0] if reserved else None,
        _encoder=encoder,
    )


def _frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        data = data.to_dict()
    if isinstance(data, dict) and not any(np.ndim(value) for value in data.values()):
        data = [data]  # one row
    if not isinstance(data, dict) and not (
        isinstance(data, list) and all(isinstance(row, dict) for row in data)
    ):
        raise InputError(f"The data must be a DataFrame or a dict of columns, not {type(data).__name__}.")
    try:
        return pd.DataFrame(data)
    except ValueError:
        raise InputError("The data's columns must be lists or arrays of one length.") from None
