"""Read a table from a file."""

import sys
from pathlib import Path

import pandas as pd

from bayestwin.errors import InputError


def read_table(path: str | Path, *, text: bool = False, sheet: str | None = None) -> pd.DataFrame:
    cells = {"dtype": str, "keep_default_na": False} if text else {}
    suffix = Path(path).suffix.lower()
    try:
        if suffix == ".xlsx":
            return pd.read_excel(path, sheet or 0, engine="calamine", **cells)
        if suffix == ".parquet":
            return pd.read_parquet(path)
        source = sys.stdin.buffer if path == "-" else path
        return pd.read_csv(
            source, sep="\t" if suffix == ".tsv" else ",", float_precision="round_trip", **cells
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
