"""From a formula and a table to a design matrix."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayestwin.errors import InputError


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
    data: pd.DataFrame
    _spec: Any = field(repr=False)

    def matrix(self, new_frame: pd.DataFrame) -> np.ndarray:
        return self._spec.get_model_matrix(new_frame, na_action="raise").to_numpy(float)


def design(formula: str, frame: pd.DataFrame, weights: Any = None) -> Design:
    import formulaic

    frame = frame.reset_index(drop=True)
    try:
        y, X = formulaic.model_matrix(formula, frame, context={})
    except formulaic.errors.FormulaicError as error:
        raise InputError(str(error)) from None
    if weights is not None:
        weights = np.asarray(frame[weights] if isinstance(weights, str) else weights, float)[X.index]
    used = X.model_spec.required_variables | y.model_spec.required_variables
    data = frame.loc[X.index, [name for name in frame if name in used]]
    Phi, dropped = X.to_numpy(float), len(frame) - len(X)
    response = y.to_numpy(float)[:, 0]
    return Design(Phi, response, weights, tuple(X), y.columns[0], formula, dropped, (), data, X.model_spec)
