"""Find a table's columns by name, and refuse those that are not what they seem."""

import difflib
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from bayestwin.errors import InputError
from bayestwin.problems.files.cells import NUMBER, TEXT, spell

DATE = (
    r"(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}"
    r"|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2,4}|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4})(?:[ T][0-9].*)?"
)
NUMBER_WITH_UNIT = rf"-?[$€£¥]? ?{NUMBER} ?[^0-9]{{0,5}}"
MOST_DOSES = 10  # "5 mg", "10 mg" and a few more are categories; many more are measurements


def quoted(name: str) -> str:
    """The name as a formula spells it."""
    return name if name.isidentifier() else f"`{name}`"


def _key(name: Any) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def matches(name: str, names: list[str]) -> list[int]:
    """The positions of the columns so named, or else of those that differ only by case and spaces."""
    exact = [i for i, known in enumerate(names) if known == name]
    return exact or [i for i, known in enumerate(names) if _key(known) == _key(name)]


def locate(name: str, names: list[str]) -> int:
    found = matches(name, names)
    if len(found) > 1:
        both = " and ".join(repr(names[i]) for i in found[:2])
        raise InputError(f"{name!r} could be either of the columns {both}. Rename one of them.")
    if not found:
        keys = {_key(known): known for known in names}
        near = difflib.get_close_matches(_key(name), keys, n=1) or [k for k in keys if _key(name) in k]
        listed = ", ".join(map(quoted, names[:20])) + ", ..." * (len(names) > 20)
        hint = f"Did you mean {quoted(keys[near[0]])}?" if near else f"The columns are: {listed}."
        if not name.isascii():
            hint += " If the file's letters come out wrong, give --encoding."
        raise InputError(f"There is no column {name!r}. {hint}")
    return found[0]


def plain(column: pd.Series) -> pd.Series:
    """Numbers as doubles, which cannot overflow silently as integers do, and labels as one text type."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype in (bool, float):
        return column
    held = pd.api.types.infer_dtype(column)
    if held in ("integer", "floating", "mixed-integer-float", "decimal", "boolean") or column.isna().all():
        return pd.Series(column.to_numpy(float, na_value=np.nan), column.index, name=column.name)
    return column.astype(TEXT) if held in ("string", "mixed", "mixed-integer") else column


def kind(column: pd.Series) -> str:
    """What a plain column holds."""
    if column.dtype in (bool, float):
        return "numbers"
    if column.dtype == TEXT or isinstance(column.dtype, pd.CategoricalDtype):
        return "labels"
    return "complex numbers" if column.dtype.kind == "c" else "dates or times"


def refuse_disguised(name: str, column: pd.Series, may_be_labels: bool = True) -> None:
    """Text that was meant as numbers or dates would get one weight for each distinct value."""
    if not column.drop_duplicates().str.contains("[0-9]").any():
        return
    cells = column.dropna().str.strip()
    otherwise = f" For categories, write C({quoted(name)})." * may_be_labels
    numeric = cells.str.fullmatch(NUMBER)
    if numeric.all():
        commas = cells[cells.str.contains(",")]
        row, cell = next(iter((commas if len(commas) else cells).items()))
        raise InputError(
            f"Column {name!r} holds numbers as text, such as {cell!r} in row {row}. "
            f"Store them as numbers, all with one decimal mark.{otherwise}"
        )
    # Counting distinct values too catches a column of measurements where one word fills most rows.
    if numeric.mean() >= 0.5 or cells[numeric].nunique() > 2 * cells[~numeric].nunique():
        row, cell = next(iter(cells[~numeric].items()))
        more = f" and {(~numeric).sum() - 1:,} more" * int((~numeric).sum() > 1)
        raise InputError(
            f"Column {name!r} is numeric except for {cell!r} in row {row}{more}. "
            f"Fix the cell, or leave it empty to drop the row.{otherwise}"
        )
    example = f"such as {cells.iloc[0]!r} in row {cells.index[0]}"
    if cells.str.fullmatch(DATE).mean() >= 0.5:
        raise InputError(f"Column {name!r} holds dates, {example}. Use a column of days or years.{otherwise}")
    if cells.str.fullmatch(NUMBER_WITH_UNIT).mean() >= 0.5 and (
        cells.nunique() > MOST_DOSES or cells.str.contains("[$€£¥%]").any()
    ):
        raise InputError(f"Column {name!r} holds numbers with units, {example}. Remove the units.{otherwise}")


def levels_of(labels: pd.Series) -> list[Any]:
    """The categories that occur, sorted unless a Categorical orders them. With no rows, those declared."""
    categorical = labels.astype("category").cat
    levels = categorical.remove_unused_categories().cat.categories if len(labels) else categorical.categories
    # A code is "2" whether or not a missing cell made its column floating-point.
    return [int(level) if isinstance(level, float) and level.is_integer() else level for level in levels]


def lookalikes(levels: list[Any]) -> tuple[str, str] | None:
    """Two categories that differ only by case, spaces or a full stop."""
    seen: dict[str, str] = {}
    for level in map(spell, levels):
        if (first := seen.setdefault(_key(level).rstrip("."), level)) != level:
            return first, level
    return None
