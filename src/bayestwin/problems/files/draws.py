"""Read posterior draws that were made elsewhere: ArviZ netCDF, CmdStan CSV, or a plain table."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayestwin.errors import InputError
from bayestwin.problems.files.cells import NUMBER, TEXT, spell
from bayestwin.problems.files.columns import kind, plain, refuse_disguised
from bayestwin.problems.files.tables import read_table
from bayestwin.problems.files.variables import reassemble

NETCDF = {".nc", ".nc4", ".netcdf", ".cdf", ".h5"}
# In order of preference: R's .iteration counts within a chain, and its .draw across them.
CHAIN = ("chain", ".chain", "chain__")
DRAW = (".iteration", "iter__", "draw", ".draw", "draw__", "iteration")
STATS = {"divergent__": "diverging", "diverging": "diverging", "energy__": "energy"}


def read_draws(paths: Sequence[str | Path], **reading: Any) -> xr.DataTree:
    """The groups "posterior" and, if the files have any, "sample_stats". Each file adds its chains."""
    paths = [paths] if isinstance(paths, str | Path) else list(paths)
    if not paths:
        raise InputError("There are no draws. Give at least one file.")
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("A draws file is given twice, which would pass for two chains. Give each once.")
    trees = [_netcdf(p) if Path(p).suffix.lower() in NETCDF else _table(p, reading) for p in paths]
    first = trees[0]["posterior"]
    for path, tree in zip(paths, trees, strict=True):
        draws = tree["posterior"]
        if draws.sizes["draw"] != first.sizes["draw"]:
            raise InputError(
                f"{paths[0]} has {first.sizes['draw']:,} draws a chain and {path} has "
                f"{draws.sizes['draw']:,}. Cut the chains to one length."
            )
        if _layout(draws) != _layout(first):
            raise InputError(f"{paths[0]} and {path} hold different variables. Give files from one model.")
    groups = {"posterior": _join([tree["posterior"] for tree in trees])}
    stats = [tree["sample_stats"] for tree in trees]
    if shared := [name for name in ("diverging", "energy") if any(name in group for group in stats)]:
        if not all(name in group for name in shared for group in stats):
            raise InputError("Only some of the files record divergences or energy. Give files from one run.")
        groups["sample_stats"] = _join([group[shared] for group in stats])
    return xr.DataTree.from_dict(groups)


def _layout(draws: xr.Dataset) -> dict:
    return {name: {dim: set(v[dim].values.tolist()) for dim in v.dims[2:]} for name, v in draws.items()}


def _join(parts: list[xr.Dataset]) -> xr.Dataset:
    parts = [part.assign_coords(draw=np.arange(part.sizes["draw"])) for part in parts]
    order = {dim: index for dim, index in parts[0].indexes.items() if dim not in ("chain", "draw")}
    aligned = [parts[0], *(part.reindex(order) for part in parts[1:])]
    joined = xr.concat([p.drop_vars("chain", errors="ignore") for p in aligned], "chain", data_vars="all")
    return joined.assign_coords(chain=np.arange(joined.sizes["chain"]))


def _netcdf(path: str | Path) -> dict[str, xr.Dataset]:
    try:
        # Opening it ourselves keeps a path from being taken for a URL. Only two groups are loaded.
        with Path(path).expanduser().open("rb") as file, xr.open_datatree(file, engine="h5netcdf") as tree:
            posterior = (tree.children.get("posterior") or tree).to_dataset().load()
            stats = tree["sample_stats"].to_dataset().load() if "sample_stats" in tree else xr.Dataset()
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as netCDF ({error}). Save it again with to_netcdf.") from None
    names = [n for n, v in posterior.items() if {"chain", "draw"} <= set(v.dims) and v.dtype.kind in "biuf"]
    if not names or not posterior.sizes["draw"] * posterior.sizes["chain"]:
        raise InputError(f"{path} has no posterior draws. It needs variables with chain and draw dimensions.")
    return {"posterior": posterior[names].transpose("chain", "draw", ...), "sample_stats": stats}


def _table(path: str | Path, reading: dict[str, Any]) -> dict[str, xr.Dataset]:
    frame = read_table(path, **reading)
    try:
        return draws_in(frame.iloc[_warmup_rows(frame.attrs["preamble"]) :])
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None


def draws_in(frame: pd.DataFrame) -> dict[str, xr.Dataset]:
    """The groups "posterior" and "sample_stats" of a table with a row a draw."""
    if frame.columns.has_duplicates:
        raise InputError(
            f"Two columns are called {frame.columns[frame.columns.duplicated()][0]!r}. Rename one."
        )
    if frame.empty:
        raise InputError("There are no draws below the header, warm-up aside.")
    lower = {name.lower(): name for name in frame.columns}
    chain, draw = (next((lower[name] for name in names if name in lower), None) for names in (CHAIN, DRAW))
    order = _order(frame, chain, draw)
    stats = {STATS[name]: lower[name] for name in STATS if name in lower}
    # "column 1" is read_table's name for the row labels that pandas and R write.
    known = {*CHAIN, *DRAW, *STATS, "column 1"}
    names = [name for name in frame if name.lower() not in known and not name.endswith("__")]
    names = [name for name in names if not _is_remark(frame[name])]
    if not names:
        raise InputError("No column holds a parameter. Add one for each.")
    posterior = reassemble({name: _numbers(frame[name])[order] for name in names})
    sample_stats = {stat: _numbers(frame[name])[order] for stat, name in stats.items()}
    if "diverging" in sample_stats:
        sample_stats["diverging"] = sample_stats["diverging"] != 0
    stats_group = xr.Dataset({name: (("chain", "draw"), values) for name, values in sample_stats.items()})
    return {"posterior": posterior, "sample_stats": stats_group}


def _warmup_rows(preamble: str) -> int:
    """How many rows precede the draws, by the settings that CmdStan writes above its header."""
    settings = dict(re.findall(r"^#\s*(\w+)\s*=\s*(\w+)", preamble, re.MULTILINE))
    if settings.get("method") == "variational":
        return 1  # the approximation's mean
    if settings.get("save_warmup") not in ("1", "true") or settings.get("algorithm") == "fixed_param":
        return 0
    warmup, thin = settings.get("num_warmup", settings.get("warmup", "")), settings.get("thin", "1")
    if not (warmup.isdecimal() and thin.isdecimal() and int(thin)):
        raise InputError(
            "Warm-up draws were saved, but num_warmup or thin is lost. Restore the file's comments."
        )
    return math.ceil(int(warmup) / int(thin))


def _order(frame: pd.DataFrame, chain: str | None, draw: str | None) -> np.ndarray:
    """The position of each (chain, draw) among the rows."""
    for name in filter(None, (chain, draw)):
        if frame[name].isna().any():
            raise InputError(
                f"Column {name!r} is empty in row {frame[name].isna().idxmax()}. Fill in the cell."
            )
    if chain and frame[chain].dtype == TEXT:
        refuse_disguised(chain, frame[chain], may_be_labels=False)
    position = np.arange(len(frame))
    keys = pd.DataFrame(
        {
            "chain": frame[chain].to_numpy() if chain else 0,
            "draw": _numbers(frame[draw]) if draw else position,
        }
    )
    if (repeated := keys.duplicated()).any():
        at = int(repeated.argmax())
        which = f"chain {spell(keys.chain[at])}, " * bool(chain) + f"draw {spell(keys.draw[at])}"
        remedy = "Keep one row for each draw" + ", or add a chain column" * (not chain)
        raise InputError(f"Row {frame.index[at]} repeats {which}. {remedy}.")
    lengths = keys.groupby("chain").size()
    if lengths.nunique() > 1:
        raise InputError(
            f"Chain {spell(lengths.idxmax())} has {lengths.max():,} draws and "
            f"chain {spell(lengths.idxmin())} has {lengths.min():,}. Cut the chains to one length."
        )
    return keys.sort_values(["chain", "draw"]).index.to_numpy().reshape(len(lengths), -1)


def _is_remark(column: pd.Series) -> bool:
    """Text with no number and no truth value in it, such as the name of a run."""
    return column.dtype == TEXT and not column.str.fullmatch(rf"(?:(?i:true|false)|{NUMBER})", na=False).any()


def _numbers(column: pd.Series) -> np.ndarray:
    """Whole numbers stay whole, since they may be the draws of a discrete variable."""
    if column.dtype.kind in "iu" and not column.hasnans:
        return column.to_numpy(np.int64)
    column = plain(column)
    if column.dtype == TEXT:
        truth = column.str.lower().map({"true": 1, "false": 0})
        if truth.notna().all():
            return truth.to_numpy(np.int64)
        refuse_disguised(str(column.name), column, may_be_labels=False)
    if kind(column) != "numbers":
        raise InputError(f"Column {column.name!r} holds {kind(column)}, not draws. Remove it.")
    return column.to_numpy(float)
