"""Put columns such as w[0], w[a], w[1,2] or Stan's w.1.2 back together as arrays."""

import itertools
import math
import re
from typing import Any

import numpy as np
import xarray as xr

from bayestwin.errors import InputError


def reassemble(columns: dict[str, np.ndarray]) -> xr.Dataset:
    """Each column is (chain, draw). Indices become coordinates: numbers sorted, labels as they come."""
    elements: dict[str, dict[tuple, np.ndarray]] = {}
    for column, draws in columns.items():
        name, index = _split(column)
        if index in elements.setdefault(name, {}):
            raise InputError(f"Column {column!r} repeats an element of {name}. Remove one of them.")
        elements[name][index] = draws
    return xr.Dataset({name: _array(name, parts) for name, parts in elements.items()})


def _split(column: str) -> tuple[str, tuple]:
    if match := re.fullmatch(r"([^\[]+?)\s*\[(.+)\]", column):
        # A comma inside brackets belongs to a label, as in w[poly(x, 2)[1]].
        name, parts = match[1], re.split(r",(?![^(\[]*[)\]])", match[2])
    elif match := re.fullmatch(r"(.+?)\.([0-9]+(?:\.[0-9]+)*)", column):
        name, parts = match[1], match[2].split(".")
    else:
        name, parts = column, []
    if "/" in name:
        raise InputError(f"A variable's name cannot hold a slash, as {column!r} does. Rename the column.")
    return name, tuple(int(part) if re.fullmatch(r"\s*-?[0-9]+\s*", part) else part.strip() for part in parts)


def _array(name: str, parts: dict[tuple, np.ndarray]) -> xr.DataArray:
    if len(set(map(len, parts))) > 1:
        raise InputError(f"The columns of {name} have different numbers of indices. Rename the odd one.")
    axes: list[list[Any]] = [list(dict.fromkeys(axis)) for axis in zip(*parts, strict=True)]
    axes = [sorted(axis) if all(isinstance(i, int) for i in axis) else axis for axis in axes]
    if math.prod(map(len, axes)) > len(parts):
        absent = next(index for index in itertools.product(*axes) if index not in parts)
        raise InputError(f"There is no column for {name}[{','.join(map(str, absent))}]. Give every element.")
    draws = np.stack([parts[index] for index in itertools.product(*axes)], axis=-1)
    coords = {f"{name}_dim_{k}": axis for k, axis in enumerate(axes)}
    return xr.DataArray(draws.reshape(*draws.shape[:2], *map(len, axes)), coords, ("chain", "draw", *coords))
