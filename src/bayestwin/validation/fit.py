"""Sample a problem that has no exact twin, and report the diagnostics."""

from typing import Any

import numpy as np
import pandas as pd

from bayestwin import models
from bayestwin.analytic import solve
from bayestwin.analytic.distributions import INTERVAL
from bayestwin.analytic.regression_posterior import PREDICTED
from bayestwin.validation.draw_test import Draws
from bayestwin.validation.result import Result, Sampled
from bayestwin.validation.runs import first_run, next_run


def sample(problem: Any, *, seed: int = 0, draws: int = 1000) -> Result:
    """The PyMC twin alone. The verdict is None, since nothing is compared, or "inconclusive" for poor draws."""
    problem = solve(problem).problem if getattr(problem, "to_choose", None) else problem
    model, first = models.build(problem), first_run(seed, draws)
    for run in (first, next_run(first, first, careful=True)):
        tree = models.sample(problem, model, run)
        values = {
            str(name): x.values.reshape(-1, *x.shape[2:]) for name, x in tree["posterior"].data_vars.items()
        }
        chains = Draws(values, run.chains).raw
        if terms := getattr(problem, "terms", None):
            chains.labels[: len(terms)] = terms
        divergences = int(tree["sample_stats"]["diverging"].sum()) if "sample_stats" in tree.children else 0
        if not (troubles := chains.troubles(divergences)):
            break
    healthy = f"Nothing was compared. The chains mixed well: R-hat at most {chains.r_hat.max():.3f}, ESS at least {chains.ess_bulk.min():.0f}."
    sampled = Sampled(tree, chains)
    return Result(
        "inconclusive" if troubles else None,
        None,
        None,
        lambda: sampled,
        problem=problem,
        findings=troubles or [healthy],
        seed=seed,
    )


def predict(result: Result, new: Any) -> pd.DataFrame:
    """A sampled regression's predictions at new inputs, with the columns of the exact twin's table."""
    from bayestwin.models.regression import predictive_draws

    problem, posterior = result.problem, result.draws["posterior"]
    model, rows = models.build(problem), problem.design_for(new)
    values = {str(name): x.values.reshape(-1, *x.shape[2:]) for name, x in posterior.data_vars.items()}
    parts = []
    for block in np.array_split(rows, len(rows) // 1000 + 1):  # bounds the memory
        both = predictive_draws(model, values, block, result.seed), values["w"] @ block.T
        columns = [
            (y.mean(axis=0), y.std(axis=0), *np.quantile(y, [(1 - INTERVAL) / 2, (1 + INTERVAL) / 2], axis=0))
            for y in both
        ]
        parts.append(np.column_stack([columns[1][0], *columns[0][1:], *columns[1][1:]]))
    return pd.DataFrame(np.vstack(parts), columns=PREDICTED)
