"""An exact posterior written as scipy distributions: a user's claim, or one of our conjugate models."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayestwin.analytic.distributions import INTERVAL, central_interval
from bayestwin.analytic.factors import Factor, Univariate, as_factor, is_distribution
from bayestwin.analytic.posterior import Discrete, Scores, Seed, Values, component_labels, flatten
from bayestwin.errors import InputError
from bayestwin.problems.checks import number


@dataclass(frozen=True, eq=False)
class Predictive:
    """The next observation."""

    distribution: Any

    @property
    def mean(self) -> Any:
        return self.distribution.mean()

    @property
    def sd(self) -> Any:
        return self.distribution.std()

    def interval(self, probability: float = INTERVAL) -> tuple[Any, Any]:
        return central_interval(self.distribution, probability)


@dataclass(frozen=True, eq=False, repr=False)
class Claim:
    """Each variable's distribution, or a function from other variables, by name, to its distribution.

    Distributions that are not conditioned on each other are marginals: they say nothing of the joint.
    """

    distributions: Mapping[str, Any]
    log_evidence: float | None = None
    predictive: Any = None  # the distribution of the next observation
    marginals: Mapping[str, Any] = field(default_factory=dict)  # of conditional variables, if known
    problem: Any = None

    def __post_init__(self) -> None:
        if not self.distributions:
            raise InputError('the claim is empty. Give, for example, {"theta": scipy.stats.beta(8, 4)}.')
        if self.log_evidence is not None:
            number("log_evidence", self.log_evidence)
        _ = self._examples

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        """What each variable is conditioned on, with parents before their children."""
        parents: dict[str, list[str]] = {}
        for name, given in self.distributions.items():
            conditional = callable(given) and not is_distribution(given)
            arguments = inspect.signature(given).parameters.values() if conditional else []
            parents[name] = [
                a.name for a in arguments if a.default is a.empty or a.name in self.distributions
            ]
            if unknown := set(parents[name]) - set(self.distributions):
                raise InputError(f"'{name}' is given {sorted(unknown)}, which the claim must also state.")
        try:
            return {name: parents[name] for name in TopologicalSorter(parents).static_order()}
        except CycleError:
            raise InputError(
                "the claim's variables are each given the other. State one as a marginal."
            ) from None

    def _factor(self, name: str, point: Values) -> Factor:
        given = self.distributions[name]
        return as_factor(
            name, given(**{p: point[p] for p in self.parents[name]}) if self.parents[name] else given
        )

    @cached_property
    def _examples(self) -> dict[str, Factor]:
        """Each variable's factor, at some values of its parents."""
        rng, point, factors = np.random.default_rng(0), {}, {}
        for name in self.parents:
            factor = factors[name] = self._factor(name, point)
            if np.isnan(factor.marginals.cdf(0.0)).any():
                raise InputError(
                    f"the distribution of '{name}' has invalid parameters, such as a scale below 0."
                )
            point[name] = factor.draw((1, *factor.shape), rng)[0]
        return factors

    def _groups(self, name: str, values: Values, size: int) -> Iterator[tuple[slice, Factor]]:
        """The variable's factor for all points at once if its function broadcasts, or else point by point."""
        if not self.parents[name]:
            yield slice(0, size), self._examples[name]
            return
        points = ({p: values[p][i] for p in self.parents[name]} for i in range(size))
        if size > 2 and isinstance(self._examples[name], Univariate):
            shape = self._examples[name].shape
            columns = {
                p: values[p].reshape(size, *(values[p].shape[1:] or (1,) * len(shape)))
                for p in self.parents[name]
            }
            try:
                together, alone = (
                    self._factor(name, columns),
                    self._factor(name, {p: values[p][-1] for p in columns}),
                )
                probe = alone.marginals.ppf(0.3)
                if together.shape == (size, *shape) and np.allclose(
                    together.marginals.cdf(probe)[-1], alone.marginals.cdf(probe), 1e-12, 0
                ):
                    yield slice(0, size), together
                    return
            except (TypeError, ValueError, IndexError):
                pass
        for i, point in enumerate(points):
            yield slice(i, i + 1), self._factor(name, point)

    def _each(self, name: str, values: Values, act: Callable[[Factor, np.ndarray], Any]) -> np.ndarray:
        x = values[name]
        return np.concatenate([act(factor, x[part]) for part, factor in self._groups(name, values, len(x))])

    @property
    def joint(self) -> bool:
        """Whether the claim fixes the whole joint distribution: each variable given all before it."""
        return all(len(p) == i and self._examples[n].whole for i, (n, p) in enumerate(self.parents.items()))

    def crossover(self, a: Values, b: Values, rng: np.random.Generator) -> tuple[Values, Values] | None:
        """Two sets of points with some of their separately claimed components exchanged."""
        if any(self.parents.values()):
            return None
        masks = {
            name: rng.random((len(a[name]), *((1,) * len(f.shape) if f.whole else f.shape))) < 0.5
            for name, f in self._examples.items()
        }
        return {n: np.where(m, a[n], b[n]) for n, m in masks.items()}, {
            n: np.where(m, b[n], a[n]) for n, m in masks.items()
        }

    def sample(self, size: int, seed: Seed = None) -> dict[str, np.ndarray]:
        rng, values = np.random.default_rng(seed), dict[str, np.ndarray]()
        for name, example in self._examples.items():
            groups = self._groups(name, values, size)
            values[name] = np.concatenate(
                [f.draw((p.stop - p.start, *example.shape), rng) for p, f in groups]
            )
        return {name: values[name] for name in self.distributions}

    def logpdf(self, values: Values) -> np.ndarray:
        total = np.zeros(len(next(iter(values.values()))))
        with np.errstate(all="ignore"):
            for name in self.parents:
                # A function is only ever called on possible values of its parents.
                possible = np.flatnonzero(total > -np.inf)
                if len(possible):
                    total[possible] += self._each(
                        name, {n: x[possible] for n, x in values.items()}, lambda f, x: f.logpdf(x)
                    )
        return np.where(np.isnan(total), -np.inf, total)

    def scores(self, values: Values, rng: np.random.Generator) -> Scores:
        scores, chain = Scores(), dict[str, np.ndarray]()
        if any(self.parents.values()) and (self.logpdf(values) == -np.inf).any():
            return scores  # a conditional's function may not be called on impossible parents
        for name, example in self._examples.items():
            x, given = values[name], " given " + ", ".join(self.parents[name]) if self.parents[name] else ""
            labels = [label + given for label in component_labels(name, example.shape)]
            if given and example.whole and len(labels) > 1:
                block = self._each(name, values, lambda f, x: f.conditional_scores(x, x))
            else:
                own = self._each(name, values, lambda f, x: f.scores(x, rng))
                block = example.conditional_scores(x, own)
                if not (given and self.joint):
                    scores.marginal.update(zip(labels, own.reshape(len(x), -1).T, strict=True))
            if block is not None:
                columns = block.reshape(len(x), -1).T
                named = labels if len(labels) == 1 else [f"{label} given those before it" for label in labels]
                if not self.joint:
                    scores.blocks.append(dict(zip(named, columns, strict=False)))
                chain.update(zip(named, columns, strict=False))
            if example.discrete and not given and not example.shape:
                likely = np.unique(example.marginals.ppf((np.arange(2000) + 0.5) / 2000))
                texts = [f"{name} = {value:g}" for value in likely]
                scores.discrete.append(Discrete(x, likely, example.marginals.pmf(likely), texts))
        if self.joint:
            scores.blocks.append(chain)
        return scores

    def marginal(self, name: str) -> Any:
        """A variable's marginal distribution, component by component."""
        if name not in self.distributions:
            raise InputError(f"there is no variable '{name}'; there are {list(self.distributions)}.")
        if name in self.marginals or not self.parents[name]:
            return self.marginals.get(name, self._examples[name].marginals)
        [first, *others] = self.parents[name]
        if others or self.parents[first] or self._examples[first].shape or self._examples[first].discrete:
            parents, masses = self.sample(1000, 0), np.full(1000, 1e-3)
        else:
            z = np.linspace(-7, 7, 141)
            parents, masses = {first: self._examples[first].marginals.ppf(ndtr(z))}, np.exp(-(z**2) / 2)
        groups = [factor.marginals for _, factor in self._groups(name, parents, len(masses))]
        return _Averaged(groups, masses / masses.sum())

    def summary(self, probability: float = INTERVAL) -> pd.DataFrame:
        tables = []
        for name in self.distributions:
            marginal, shape = self.marginal(name), self._examples[name].shape
            with np.errstate(all="ignore"):
                columns = [marginal.mean(), marginal.std(), *central_interval(marginal, probability)]
            table = np.column_stack([np.broadcast_to(column, shape).ravel() for column in columns])
            tables.append(
                pd.DataFrame(table, component_labels(name, shape), ["mean", "sd", "lower", "upper"])
            )
        return pd.concat(tables)

    def tabulate(self, values: Values) -> np.ndarray:
        return flatten({name: values[name] for name in self.distributions})

    def predict(self) -> Predictive | None:
        return None if self.predictive is None else Predictive(self.predictive)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()


@dataclass(frozen=True, eq=False)
class _Averaged:
    """A conditional distribution averaged over its parents. `parts` is one batch, or one for each mass."""

    parts: list[Any]
    masses: np.ndarray

    def _all(self, method: str, *arguments: Any) -> np.ndarray:
        results = [getattr(part, method)(*arguments) for part in self.parts]
        return np.asarray(results[0] if len(results) == 1 else results)

    def _average(self, values: np.ndarray) -> Any:
        return np.tensordot(self.masses, values, 1)[()]

    def mean(self) -> Any:
        return self._average(self._all("mean"))

    def std(self) -> Any:
        return np.sqrt(self._average(self._all("std") ** 2 + (self._all("mean") - self.mean()) ** 2))

    def cdf(self, x: Any) -> Any:
        return self._average(self._all("cdf", x))

    def ppf(self, q: float) -> Any:
        each = self._all("ppf", q)[self.masses > 1e-6]
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(50 if len(self.parts) == 1 else 20):
            below = self.cdf((low + high) / 2) < q
            low, high = np.where(below, (low + high) / 2, low), np.where(below, high, (low + high) / 2)
        return high[()]
