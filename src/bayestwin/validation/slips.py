"""The slips that people make in a model, each as the change in log density that would undo it.

Nothing here decides anything: `diagnosis` names a slip only if its change makes the audit pass.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from bayestwin.analytic.posterior import Values, flatten
from bayestwin.models import variations
from bayestwin.models.density import Point, Term
from bayestwin.models.variations import LOCATIONS, SPREADS, TWO_OF_A_KIND, Adjustable, Arguments, family
from bayestwin.validation.claim_slips import matrix_power
from bayestwin.validation.digits import rounding_of
from bayestwin.validation.view import View

# If the sd x should have been x to this power, then one side took the first quantity for the second.
CONFUSIONS = {
    0.5: ("variance", "sd"),
    -0.5: ("precision", "sd"),
    2.0: ("sd", "variance"),
    -1.0: ("variance", "precision"),
    -2.0: ("sd", "precision"),
}
MOST_BROADCAST = 60  # rows, when trying a broadcast that costs their square


@dataclass(frozen=True, eq=False)
class Change:
    kind: str
    text: str
    delta: np.ndarray  # at each probe, in the log density
    touches: frozenset[str]  # changes that touch different things add


def _part(term: Term) -> str:
    return {"prior": "the prior on", "likelihood": "the noise of", "potential": "the potential"}[
        term.role
    ] + f" '{term.name}'"


@dataclass(frozen=True, eq=False)
class Slips:
    """Changes to one model. `this` names the side that it stands for, and `other` the other side."""

    view: View
    values: Values
    this: str = "the model"
    other: str = "the exact side"
    rules_out: bool = False  # some values are impossible, which a term left out would not be seen to allow

    @cached_property
    def _lifted(self) -> list[Any]:
        return self.view.lift(self.values)

    @cached_property
    def points(self) -> list[Point]:
        return [at.point for at in self._lifted]

    @cached_property
    def terms(self) -> dict[str, np.ndarray]:
        parts = np.array([self.view.density.parts(point) for point in self.points])
        return {term.name: parts[:, i] for i, term in enumerate(self.view.density.terms)}

    @cached_property
    def _adjustable(self) -> dict[Adjustable, list[Arguments]]:
        return {a: [a.arguments(point) for point in self.points] for a in Adjustable.among(self.view.density)}

    def _with(self, a: Adjustable, edit: Callable[[Arguments], dict[int, Any]]) -> np.ndarray:
        """The change in a term when `edit` replaces some of its arguments (0 is the value)."""
        results = []
        for arguments in self._adjustable[a]:
            with np.errstate(all="ignore"):
                edits = edit(arguments)
            results.append(
                a.logp([np.broadcast_to(edits.get(i, x), x.shape) for i, x in enumerate(arguments)])
            )
        return np.array(results) - self.terms[a.term.name]

    def _constant(self, a: Adjustable, index: int) -> float | None:
        """An argument's value, if it is one number at every point."""
        first, last = (self._adjustable[a][k][index] for k in (0, -1))
        return (
            float(first.flat[0])
            if first.size and (first == first.flat[0]).all() and (first == last).all()
            else None
        )

    def common(self) -> Iterator[Change]:
        yield from self._weights()
        yield from self._powers()
        yield from self._swaps()
        yield from self._jacobians()
        for term in self.view.density.terms:
            if flat := variations.without_broadcast(self.view.density, term):
                text = f"a column of shape (n, 1) is broadcast against a row (n,) in '{term.name}', so every y meets every mean. With the column flattened the two agree"
                yield Change(
                    "broadcast",
                    text,
                    np.array([flat(p) for p in self.points]) - self.terms[term.name],
                    frozenset([term.name]),
                )

    def rarer(self) -> Iterator[Change]:
        yield from self._rounded_constants()
        yield from self._centred_intercept()
        yield from self._broadcast_elsewhere()
        yield from self._potential_constants()

    def _weights(self) -> Iterator[Change]:
        terms, this, other = self.view.density.terms, self.this, self.other
        observed = any(term.role == "likelihood" for term in terms)
        is_data = {
            t.name: t.role == "likelihood"
            or (t.role == "potential" and not observed and "prior" not in t.name)
            for t in terms
        }
        groups = [[name] for name in is_data] + [
            [n for n in is_data if is_data[n] == data] for data in (True, False)
        ]
        for group in sorted({tuple(g) for g in groups if g}, key=lambda g: (not is_data[g[0]], -len(g), g)):
            total, names = sum(self.terms[name] for name in group), ", ".join(f"'{name}'" for name in group)
            kind, part = (
                ("likelihood", f"the likelihood of {names}")
                if is_data[group[0]]
                else ("prior", f"the prior on {names}")
            )
            twice = (
                f"the data are counted twice by {{}}: with {part}"
                if kind == "likelihood"
                else f"the prior is counted twice by {{}}: with {part}"
            )
            for weight, label, text in (
                (0.5, "twice", twice.format(this) + " halved the two agree"),
                (2.0, "twice", twice.format(other) + " doubled the two agree"),
                (
                    0.0,
                    "missing",
                    f"the {kind} is missing from {other}: with {part} left out of {this} too, the two agree",
                ),
            ):
                if weight or not self.rules_out:
                    yield Change(f"{kind} {label}", text, (weight - 1) * np.asarray(total), frozenset(group))

    def _powers(self) -> Iterator[Change]:
        for a in self._adjustable:
            if family(a.term) not in SPREADS:
                continue
            position, unit = SPREADS[family(a.term) or ""]
            i, name = position + 1, frozenset([a.term.name])
            value, power = self._constant(a, i), matrix_power if unit == "covariance" else np.power
            for e, (given, taken) in CONFUSIONS.items() if unit != "scale" else [(-1.0, ("rate", "scale"))]:
                fix = (
                    f"{unit} {value**e:.4g} in place of {value:.4g}"
                    if value
                    else f"that {unit} to the power {e:g}"
                )
                text = (
                    f"the {given} and the {taken} are confused in {_part(a.term)}: with {fix} the two agree"
                )
                kind = (
                    "rate"
                    if unit == "scale"
                    else "prior spread"
                    if a.term.role == "prior"
                    else "noise spread"
                )
                yield Change(
                    kind, text, self._with(a, lambda x, i=i, e=e, power=power: {i: power(x[i], e)}), name
                )

    def _swaps(self) -> Iterator[Change]:
        normals = [a for a in self._adjustable if family(a.term) == "normal" and self._constant(a, 2)]
        priors, noises = ([a for a in normals if a.term.role == role] for role in ("prior", "likelihood"))
        groups = [
            [a for a in priors if self._constant(a, 2) == sd] for sd in {self._constant(a, 2) for a in priors}
        ]
        for first, second in [
            *((g, [n]) for g in groups for n in noises),
            *(([a], [b]) for a, b in combinations(priors[:6], 2)),
        ]:
            sds = [self._constant(side[0], 2) for side in (second, first)]
            delta = sum(
                self._with(a, lambda x, sd=sd: {2: sd})
                for side, sd in zip((first, second), sds, strict=True)
                for a in side
            )
            what = (
                "the prior's and the noise's precisions (α and β)"
                if second[0] in noises
                else "two priors' sds"
            )
            text = f"{what} are swapped: with sd {sds[0]:.4g} for '{first[0].term.name}' and {sds[1]:.4g} for '{second[0].term.name}' the two agree"
            yield Change("swap", text, np.asarray(delta), frozenset(a.term.name for a in (*first, *second)))
        for a in self._adjustable:
            if family(a.term) in TWO_OF_A_KIND:
                e = (
                    -1.0 if family(a.term) == "gamma" else 1.0
                )  # PyMC's beta is a rate, and is kept as a scale
                text = f"alpha and beta are swapped in {_part(a.term)}: with them exchanged the two agree"
                yield Change(
                    "swap",
                    text,
                    self._with(a, lambda x, e=e: {1: x[2] ** e, 2: x[1] ** e}),
                    frozenset([a.term.name]),
                )

    def _jacobians(self) -> Iterator[Change]:
        found = {"the map to the exact side's variables": np.array([at.log_jacobian for at in self._lifted])}
        logarithms = variations.exponentiated(self.view.density)
        for name, variable in self.view.density.inputs.items():
            x = np.array([np.ravel(point[name]) for point in self.points])
            if name in logarithms:
                found[f"exp({name})"] = x.sum(axis=1)
            elif (
                variable.dtype.startswith("float")
                and not self.view.density.allows({**self.points[0], name: -np.abs(self.points[0][name])})
            ) or self._opaque:
                with np.errstate(all="ignore"):
                    found |= {
                        f"log({name})": np.log(x).sum(axis=1),
                        f"logit({name})": np.log(x * (1 - x)).sum(axis=1),
                    }
        for name, term in found.items():
            for sign, verb in ((1, "added"), (-1, "taken away")):
                text = f"a Jacobian is missing on one side: with that of {name} {verb} the two agree"
                yield Change("jacobian", text, sign * term, frozenset(["jacobian"]))

    @property
    def _opaque(self) -> bool:
        """Whether the model is all potentials, so that its priors say nothing of a variable's support."""
        return all(term.role == "potential" or family(term) == "flat" for term in self.view.density.terms)

    def _rounded_constants(self) -> Iterator[Change]:
        """An sd such as 0.71, where a simple variance, precision or rate (0.5, 2) would round to it."""
        for a in self._adjustable:
            position, unit = SPREADS.get(family(a.term) or "", (0, ""))
            value = self._constant(a, position + 1) if unit in ("sd", "scale") else None
            simple = (
                (float(f"{value**e:.{digits}g}") ** (1 / e) for e in (2, -2, -1) for digits in (1, 2))
                if value
                else ()
            )
            for exact in dict.fromkeys(
                s for s in simple if value and 0 < abs(s - value) <= rounding_of(value)
            ):
                text = f"a constant is rounded in {_part(a.term)}: with {unit} {exact:.7g} in place of {value:g} the two agree"
                yield Change(
                    "rounded",
                    text,
                    self._with(a, lambda x, i=position + 1, v=exact: {i: v}),
                    frozenset([a.term.name]),
                )

    def _potential_constants(self) -> Iterator[Change]:
        for term in (term for term in self.view.density.terms if term.role == "potential"):
            for value, logp in variations.constants(self.view.density, term):
                for e, (given, taken) in CONFUSIONS.items():
                    text = f"the {given} and the {taken} are confused in {_part(term)}: with {value**e:.4g} in place of {value:.4g} the two agree"
                    delta = np.array([logp(point, value**e) for point in self.points]) - self.terms[term.name]
                    yield Change("noise spread", text, delta, frozenset([term.name]))

    def _broadcast_elsewhere(self) -> Iterator[Change]:
        for a, arguments in self._adjustable.items():
            y = arguments[0][0]
            if a.term.role == "likelihood" and y.ndim == 1 and 1 < len(y) <= MOST_BROADCAST:
                each = [
                    self._with(a, lambda x, k=k: {0: np.roll(x[0], k)}) + self.terms[a.term.name]
                    for k in range(1, len(y))
                ]
                text = f"a column of shape (n, 1) is broadcast against a row (n,) by {self.other}: with every value of '{a.term.name}' meeting every mean here too, the two agree"
                yield Change("broadcast", text, np.sum(each, axis=0), frozenset([a.term.name]))

    def _centred_intercept(self) -> Iterator[Change]:
        """The intercept is the variable that moves every mean alike; centred, it is their average."""
        line = next(
            (a for a in self._adjustable if a.term.role == "likelihood" and family(a.term) in LOCATIONS), None
        )
        if line is None:
            return
        i, flat = (
            LOCATIONS[family(line.term) or ""] + 1,
            np.array([flatten({n: x[None] for n, x in p.items()})[0] for p in self.points]),
        )
        means = [arguments[i] for arguments in self._adjustable[line]]
        for j in range(min(flat.shape[1], 30)):
            unit = np.eye(1, flat.shape[1], j)[0]
            if not np.allclose(line.arguments(self.view.unflatten(flat[0] + unit))[i] - means[0], 1):
                continue
            shift = np.array([mean.mean() for mean in means]) - flat[:, j]
            where = "the prior is on the centred intercept in {} and on the intercept as written in {}: with it moved the two agree"
            yield self._moved(flat + np.outer(shift, unit), "prior", where.format(self.other, self.this))
            text = f"the intercept of {self.other} is that of centred predictors: with them centred here too, the two agree"
            yield self._moved(flat - np.outer(shift, unit), "likelihood", text)
            for column in flatten(self.values).T[: 0 if self.view.rearranges else 30]:
                yield self._moved(
                    flat + np.outer(column - flat[:, j], unit), "prior", where.format(self.this, self.other)
                )

    def _moved(self, flat: np.ndarray, role: str, text: str) -> Change:
        """The likelihood, or else all the other terms, evaluated at other points."""
        density = self.view.density
        chosen = {
            i: t.name
            for i, t in enumerate(density.terms)
            if (t.role == "likelihood") == (role == "likelihood")
        }
        moved = np.array([density.parts(self.view.unflatten(point))[list(chosen)].sum() for point in flat])
        return Change(
            "centred",
            text,
            moved - sum(self.terms[name] for name in chosen.values()),
            frozenset(chosen.values()),
        )
