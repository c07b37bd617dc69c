import operator
import subprocess
import sys

import dask.bag
import numpy as np
import pytest
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st

import bayestwin as bt


def chunk(seed, n=50):
    rng = np.random.default_rng(seed)
    Phi = np.c_[np.ones(n), rng.normal(100, 3, (n, 3))]
    return Phi, Phi @ [1, 2, 0, -1] + rng.normal(size=n), rng.uniform(0.5, 2, n)


def in_one_piece(chunks, **settings):
    Phi, y, weights = (np.concatenate(part) for part in zip(*chunks, strict=True))
    return bt.solve(bt.Regression(Phi, y, weights=weights, **settings))


@given(
    sizes=st.lists(st.integers(0, 30), min_size=1, max_size=5),
    settings=st.sampled_from([{}, {"alpha": "evidence"}, {"prior": bt.Flat()}]),
)
def test_merged_shards_give_the_answer_of_all_rows_at_once(sizes, settings):
    chunks = [chunk(seed, n) for seed, n in enumerate([20, *sizes])]
    merged = bt.solve_summary(bt.summarise(chunks[1:]) + bt.summarise(iter(chunks[:1])), **settings)
    whole = in_one_piece(chunks, **settings)
    assert merged.summary().to_numpy() == pytest.approx(whole.summary().to_numpy(), rel=1e-7)
    assert merged.log_evidence == pytest.approx(whole.log_evidence)


def test_the_merge_is_a_dask_reduction():
    chunks = [chunk(seed) for seed in range(6)]
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        rows = (
            dask.bag.from_sequence(chunks, npartitions=3)
            .map(lambda part: bt.summarise([part]))
            .fold(operator.add)
            .compute()
        )
    assert bt.solve_summary(rows).mean == pytest.approx(in_one_piece(chunks).mean, rel=1e-9)


def test_streamed_rows_have_no_pymc_twin():
    with pytest.raises(bt.InputError, match="not kept"):
        bt.build(bt.solve_summary(bt.summarise([chunk(0)])).problem)


STREAM = """
import re, numpy as np, bayestwin as bt
rng = np.random.default_rng(0)
def chunks():
    for _ in range(100):
        Phi = rng.random((100_000, 20))
        yield Phi, Phi.sum(axis=1) + rng.standard_normal(100_000)
summary = bt.solve_summary(bt.summarise(chunks())).summary()
print((abs(summary["mean"] - 1) / summary["sd"]).max())
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_ten_million_rows_stream_in_under_500_megabytes():
    error_in_sds, kilobytes = subprocess.check_output([sys.executable, "-c", STREAM]).split()
    assert float(error_in_sds) < 4.5 and int(kilobytes) < 500_000
