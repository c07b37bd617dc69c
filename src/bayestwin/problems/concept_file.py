"""Read concepts from a table of `name`, `members` and, if wanted, `prior`. Nothing in it is executed."""

import os
import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from bayestwin.errors import InputError
from bayestwin.problems.concepts import Concepts, check_size
from bayestwin.problems.number_lists import Span, number_range
from bayestwin.problems.tables import read_table

HEADERS = {
    "name": ("name", "names", "concept", "concepts", "hypothesis", "hypotheses"),
    "members": ("members", "numbers", "extension"),
    "prior": ("prior", "priors", "weight", "weights", "prior weight", "probability"),
}


def read_concepts(path: str | os.PathLike[str], span: Span = (1, 100), **reading: Any) -> Concepts:
    """A concept a row. Without a `prior` column they are equally likely. `reading` is for `read_table`."""
    numbers = number_range(span)
    table = read_table(os.fspath(path), text=True, **reading)
    try:
        return _concepts(table, numbers, reading.get("decimal"))
    except InputError as error:
        raise type(error)(f"in '{path}', {error}") from None


def _concepts(table: pd.DataFrame, numbers: range, decimal: str | None) -> Concepts:
    columns = _columns(list(table.columns))
    check_size(len(table), numbers)
    names, members = table[columns["name"]].tolist(), table[columns["members"]].tolist()
    if "" in names:
        raise InputError(
            f"the concept with members '{members[names.index('')][:40]}' has no name. Give it one."
        )
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InputError(f"two concepts are named '{twice}'. Rename one, or list their members in one cell.")

    concepts = Concepts.from_sets(dict(zip(names, members, strict=True)), numbers)
    if "prior" not in columns:
        # A prior under a header that is not known here must not vanish without a word.
        unused = ", ".join(f"'{header}'" for header in table if header not in columns.values())
        words = "equal weights, as the file has no 'prior' column" + f" (not used: {unused})" * bool(unused)
        return replace(concepts, prior_in_words=words)
    weights = np.array([_weight(*row, decimal) for row in zip(names, table[columns["prior"]], strict=True)])
    return replace(concepts, weights=weights, prior_in_words=f"the file's '{columns['prior']}' column")


def _columns(headers: list[str]) -> dict[str, str]:
    """The header under which the file has each of `HEADERS`."""
    columns = {}
    for role, spellings in HEADERS.items():
        found = [header for header in headers if re.sub(r"[\s_]+", " ", header).strip().lower() in spellings]
        if len(found) > 1:
            raise InputError(f"columns '{found[0]}' and '{found[1]}' both give the {role}. Rename one.")
        if found:
            columns[role] = found[0]
        elif role != "prior":
            raise InputError(
                f"there is no '{role}' column among {', '.join(map(repr, headers[:8]))}. "
                "Start the file with the header name,members or name,members,prior."
            )
    if any(re.fullmatch(r"column \d+", header) for header in headers[headers.index(columns["members"]) :]):
        raise InputError("members run on into a column with no name. Put each concept's members in one cell.")
    return columns


def _weight(name: str, cell: str, decimal: str | None) -> float:
    """0.25, 0,25, 25% or 1/4."""
    if decimal:
        cell = cell.replace("," if decimal == "." else ".", "").replace(decimal, ".")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(
            f"the prior of '{name}', {cell}, is ambiguous. "
            f"Write {cell.replace(',', '')} or {cell.replace(',', '.')}."
        )
    text = cell.replace(",", ".").replace("−", "-").removesuffix("%")
    try:
        return float(Fraction(text) if "/" in text else text) / (100 if cell.endswith("%") else 1)
    except (ValueError, ArithmeticError):
        raise InputError(f"the prior of '{name}' is '{cell[:40]}'. Give a number, 0 or more.") from None
