"""Compiled code is reused by fingerprint, so two different models must never share one."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayestwin.models.density import Density
from bayestwin.models.graphs import fingerprint


def key(make):
    with pm.Model() as model:
        make(pm.Normal("x", shape=(2, 2)))
    return fingerprint(model.value_vars, [model.logp()])


def test_models_that_differ_in_any_detail_have_different_fingerprints():
    ramp = np.arange(2000.0)
    potentials = [
        lambda x: x.sum(),
        lambda x: 2 * x.sum(),
        lambda x: (2 + 1e-15) * x.sum(),
        lambda x: x.sum(axis=0)[0],
        lambda x: x.sum(axis=1)[0],
        lambda x: x[0, 1],
        lambda x: x[1, 0],
        lambda x: x.T[0, 1],
        lambda x: pm.math.sin(x).sum(),
        lambda x: pm.math.cos(x).sum(),
        lambda x: (x[0, 0] * ramp).sum(),
        lambda x: (x[0, 0] * np.where(ramp == 1000, 0, ramp)).sum(),  # numpy's repr hides the middle
    ]
    keys = [key(lambda x, f=f: pm.Potential("p", f(x))) for f in potentials * 2]
    assert keys[: len(potentials)] == keys[len(potentials) :] and len(set(keys)) == len(potentials)


def test_a_reused_function_sees_the_new_models_data():
    for y in ([1.0], [2.0, 3.0]):
        with pm.Model() as model:
            pm.Normal("y", pm.Flat("mu"), 1, observed=pm.Data("data", y))
        assert Density(model)({"mu": np.array(0.5)}) == pytest.approx(stats.norm.logpdf(y, 0.5).sum())


def test_a_constraint_that_lives_in_a_transform_is_kept():
    with pm.Model() as model:
        pm.Normal("x", shape=2, transform=pm.distributions.transforms.ordered, initval=[-1.0, 1.0])
    density = Density(model)
    assert (
        np.isfinite(density({"x": np.array([0.0, 1.0])})) and density({"x": np.array([1.0, 0.0])}) == -np.inf
    )
