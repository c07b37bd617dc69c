import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bayestwin.errors import InputError
from bayestwin.problems.files.draws import read_draws

A = np.random.default_rng(0).normal(size=(2, 5, 2, 3))  # chain, draw, then a 2 x 3 matrix


@pytest.fixture
def write(tmp_path):
    def call(*contents):
        for i, content in enumerate(contents):
            (tmp_path / f"{i}.csv").write_text(content)
        return [tmp_path / f"{i}.csv" for i in range(len(contents))]

    return call


def cmdstan(chain, save_warmup):
    """Three warm-up rows (five iterations, thinned by two), then the matrix in Stan's column-major order."""
    names = [f"a.{i + 1}.{j + 1}" for j in range(3) for i in range(2)]
    rows = [f"-7,{int(d == 1)},{d}.5," + ",".join(map(str, A[chain, d].T.ravel())) for d in range(5)]
    lines = [
        "# method = sample (Default)",
        "#   sample",
        "#     num_warmup = 5",
        f"#     save_warmup = {save_warmup}",
        "#     thin = 2",
        "# stancflags = --O1, --name=m",
        "lp__,divergent__,energy__," + ",".join(names),
        *["9,1,9,9,9,9,9,9,9"] * (3 if save_warmup in ("1", "true") else 0),
        "# Adaptation terminated",
        "# 1, 1, 1, 1, 1, 1",
        *rows,
        "# ",
        "#  Elapsed Time: 0.01 seconds (Warm-up)",
    ]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("save_warmup", ["0 (Default)", "false", "1", "true"])
def test_cmdstan_files_give_the_draws_after_warmup(write, save_warmup):
    tree = read_draws(write(cmdstan(0, save_warmup), cmdstan(1, save_warmup)))
    assert list(tree.posterior.data_vars) == ["a"]
    assert_array_equal(tree.posterior["a"], A)
    assert tree.sample_stats["diverging"].values.tolist() == [[False, True, False, False, False]] * 2
    assert tree.sample_stats["energy"].values[1, 4] == 4.5


@given(st.permutations(range(10)), st.permutations(range(8)))
def test_rows_and_columns_may_come_in_any_order(tmp_path_factory, rows, columns):
    frame = pd.DataFrame({"chain": np.repeat([1, 2], 5), "draw": np.tile([8, 9, 10, 11, 12], 2)})
    frame = frame.assign(**{f"a[{i},{j}]": A[..., i, j].ravel() for i in range(2) for j in range(3)})
    path = tmp_path_factory.mktemp("draws") / "d.csv"
    frame.iloc[list(rows), list(columns)].to_csv(path)
    tree = read_draws([path])
    assert list(tree.children) == ["posterior"]
    assert list(tree.posterior.data_vars) == ["a"]
    assert_array_equal(tree.posterior["a"], A)


def test_the_columns_of_rs_posterior_package_are_not_parameters(write):
    tree = read_draws(write("k,.chain,.iteration,.draw,run\n3,1,1,1,a\n4,1,2,2,a\n5,2,1,3,b\n6,2,2,4,b\n"))
    assert list(tree.posterior.data_vars) == ["k"]
    assert_array_equal(tree.posterior["k"].values, np.array([[3, 4], [5, 6]]), strict=True)


def test_labels_become_coordinates_and_are_matched_across_files(write):
    paths = write("w[x];w[poly(z, 2)[1]]\n1,5;2\nNaN;3\n", "w[poly(z, 2)[1]];w[x]\n5;4\n7;6\n")
    w = read_draws(paths).posterior["w"]
    assert w.w_dim_0.values.tolist() == ["x", "poly(z, 2)[1]"]
    assert_array_equal(w, [[[1.5, 2], [np.nan, 3]], [[4, 5], [6, 7]]])


def test_netcdf_keeps_its_coordinates_and_is_closed_after_reading(tmp_path):
    posterior = xr.Dataset({"a": (("chain", "draw", "term", "j"), A)}, {"term": ["x", "b"]})
    stats = xr.Dataset(dict.fromkeys(("diverging", "other"), (("chain", "draw"), A[..., 0, 0] > 0)))
    saved = xr.DataTree.from_dict({"posterior": posterior.transpose("draw", ...), "sample_stats": stats})
    saved.to_netcdf(tmp_path / "d.nc", engine="h5netcdf")
    tree = read_draws([tmp_path / "d.nc"])
    saved.to_netcdf(tmp_path / "d.nc", engine="h5netcdf")
    assert_array_equal(tree.posterior["a"], A)
    assert tree.posterior["term"].values.tolist() == ["x", "b"]
    assert_array_equal(tree.sample_stats["diverging"], stats.diverging)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (["chain,draw,x\n0,0,1\n0,1,2\n1,0,5\n"], "Chain 0 has 2 draws and chain 1 has 1"),
        (["chain,draw,x\n0,0,1\n0,0,2\n"], "Row 3 repeats chain 0, draw 0"),
        (["chain,x\n0,1\n,2\n"], "'chain' is empty in row 3"),
        (["x\n1\n2\n", "x\n1\n"], "has 2 draws a chain and .* has 1"),
        (["w[0]\n1\n", "w[1]\n1\n"], "different variables"),
        (["x,diverging\n1,False\n", "x\n1\n"], "Only some of the files"),
        (["x\n1\nexit()\n3\n"], r"except for 'exit\(\)' in row 3"),
        (["a.1.1,a.2.2\n1,2\n"], r"no column for a\[1,2\]"),
        (["w,w[0]\n1,2\n"], "different numbers of indices"),
        (["x,x\n1,2\n"], "Two columns are called 'x'"),
        (["chain,draw,lp__\n0,0,1\n"], "No column holds a parameter"),
        (["chain,draw,x\n"], "no draws"),
        ([], "at least one file"),
    ],
)
def test_draws_that_do_not_form_chains_are_refused(write, contents, message):
    with pytest.raises(InputError, match=message):
        read_draws(write(*contents))


def test_one_file_cannot_pass_for_two_chains(write):
    with pytest.raises(InputError, match="given twice"):
        read_draws(write("x\n1\n") * 2)


def test_a_netcdf_file_without_draws_is_refused(tmp_path):
    (tmp_path / "text.nc").write_text("x\n1\n")
    xr.Dataset({"x": ("i", [1, 2])}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    for name, message in [("text", "as netCDF"), ("other", "no posterior draws"), ("absent", "No such file")]:
        with pytest.raises(InputError, match=message):
            read_draws([tmp_path / f"{name}.nc"])
