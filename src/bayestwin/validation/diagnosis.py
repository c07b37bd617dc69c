"""Name the mistake behind a failed audit. A slip is named only if undoing it makes the audit pass."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from bayestwin import models
from bayestwin.analytic.posterior import flatten
from bayestwin.models.variations import family
from bayestwin.validation.audit import FINEST, Audit, Probes
from bayestwin.validation.claim_slips import Rounded, variants
from bayestwin.validation.result import Cause
from bayestwin.validation.slips import Change, Slips
from bayestwin.validation.view import View

PROBES = 20
# Among dozens of slips, one may shrink a small error below the tolerance by luck. A real one removes it.
LEFT_BY_ONE, LEFT_BY_TWO = 0.02, 0.001


@dataclass(frozen=True, eq=False)
class Search:
    """Look for changes that, added to `residual`, leave it constant."""

    residual: np.ndarray
    noise: float  # rounding in the arithmetic
    tolerance: float

    def error(self, delta: Any = 0.0) -> float:
        with np.errstate(all="ignore"):
            return float(np.nan_to_num((self.residual + delta).std(), nan=np.inf))

    def passing(self, changes: list[Change], left: float = LEFT_BY_ONE) -> list[Change]:
        allowed = min(self.tolerance, max(left * self.error(), self.noise))
        errors = [self.error(change.delta) for change in changes]
        best = min(errors, default=np.inf)
        return [
            c
            for c, error in zip(changes, errors, strict=True)
            if error <= min(allowed, max(2 * best, self.noise))
        ]

    def pairs(self, changes: list[Change]) -> list[Change]:
        useful = [
            change
            for change in changes
            if np.isfinite(change.delta).all() and np.ptp(change.delta) > self.noise
        ][:120]
        both = [
            Change(
                f"{a.kind} + {b.kind}",
                f"two slips together. First, {_fault(a)}. Second, {b.text}",
                a.delta + b.delta,
                frozenset(),
            )
            for a, b in combinations(useful, 2)
            if not a.touches & b.touches
        ]
        return self.passing(both, LEFT_BY_TWO)


def _fault(change: Change) -> str:
    return (
        change.text.removesuffix(" the two agree")
        .rstrip(",")
        .replace(": with ", ": try ")
        .replace(". With ", ": try ")
    )


def one_cause(tied: list[Change], this: str = "the model", other: str = "the exact side") -> list[Cause]:
    """Slips that have the same effect cannot be told apart, and are one cause."""
    if not tied:
        return []
    distinct = list({change.kind: change for change in reversed(tied)}.values())[::-1]
    distinct = sorted(distinct, key=lambda change: (change.kind == "prior twice", tied.index(change)))[:3]
    if "claim" in distinct[0].touches:
        this, other = other, this
    text = "; or, to the same effect, ".join(change.text for change in distinct)
    ending = f"The change was made to {this}; {other} could be the one at fault."
    return [Cause(f"{text[0].upper()}{text[1:]}. {ending}", tuple(change.kind for change in distinct))]


def diagnose(exact: Any, view: View, audit: Audit) -> list[Cause]:
    if audit.bulk is None or not audit.tolerance < audit.error:
        return []
    probes = audit.bulk.take(slice(PROBES))
    if np.isinf(audit.error):
        return []
    search = Search(probes.residual, max(30 * audit.rounding, 1e-8), max(FINEST, 30 * audit.rounding))
    if search.error() <= search.noise:
        return []
    if rounded := Rounded.of(exact):
        explained, slack = _rounding(rounded, probes, search)
        if explained:
            return [
                Cause(
                    "The claim's constants are rounded: it is equal to the model to the digits given.",
                    ("rounded",),
                )
            ]
        search = replace(search, tolerance=search.tolerance + slack)

    slips = Slips(view, probes.values, rules_out=_rules_out(exact))
    changes = [*slips.common(), *_claim_changes(exact, probes)]
    if found := search.passing(changes):
        return one_cause(found)
    changes += slips.rarer()
    if found := search.passing(changes):
        return one_cause(found)
    if getattr(exact, "problem", None) is not None and (causes := _on_the_twin(exact, probes, search)):
        return causes
    return list(_omissions(view, probes, search)) or one_cause(search.pairs(changes))


def _rules_out(exact: Any) -> bool:
    return hasattr(exact, "support") and bool(np.isinf(exact.logpdf(exact.support())).any())


def _claim_changes(exact: Any, probes: Probes) -> Iterator[Change]:
    for variant in variants(exact):
        yield Change(
            variant.kind, variant.text, probes.q - variant.claim.logpdf(probes.values), frozenset(["claim"])
        )


def _rounding(rounded: Rounded, probes: Probes, search: Search) -> tuple[bool, float]:
    """Whether numbers that round to the claim's pass the audit; and how much error rounding could hide."""

    def residual(shares: np.ndarray) -> np.ndarray:
        try:
            r = np.nan_to_num(probes.p - rounded.nudged(shares).logpdf(probes.values), posinf=1e9)
        except ValueError:  # a covariance that no longer factors
            return np.full(len(probes.p), 1e9)
        return r - r.mean()

    size = len(rounded.places)
    slack = float(sum((residual(unit) - residual(0 * unit)).std() for unit in np.eye(size)))
    if search.error() > slack or size > len(probes.p) - 5:
        return False, slack
    best = least_squares(residual, np.zeros(size), bounds=(-1, 1), diff_step=1e-4, max_nfev=20)
    return bool(best.fun.std() <= min(FINEST, LEFT_BY_ONE * search.error())), slack


def _on_the_twin(exact: Any, probes: Probes, search: Search) -> list[Cause]:
    """What the user's model lacks cannot be put back into it, but can be taken out of the problem's own twin."""
    shapes = {name: x.shape[1:] for name, x in probes.values.items()}
    slips = Slips(
        View.of(models.build(exact.problem), shapes, None),
        probes.values,
        "the exact side",
        "the model",
        _rules_out(exact),
    )
    changes = [replace(change, delta=-change.delta) for change in (*slips.common(), *slips.rarer())]
    return one_cause(search.passing(changes), slips.this, slips.other)


def _omissions(view: View, probes: Probes, search: Search) -> Iterator[Cause]:
    density = view.density
    flat = [term.name for term in density.terms if family(term) == "flat"]
    if all(term.role == "prior" for term in density.terms):
        hint = f" Was observed= forgotten on '{min(density.without)}'?" if density.without else ""
        yield Cause(
            f"The likelihood is missing: no data enter the model, so its posterior is its prior.{hint}",
            ("likelihood missing",),
        )
    elif flat and any(term.role == "likelihood" for term in density.terms):
        squares = np.array(
            [
                (flatten({n: np.asarray((at.point or {})[n])[None] for n in flat}) ** 2).sum()
                for at in probes.lifted
            ]
        )
        precision = 2 * np.polyfit(squares - squares.mean(), probes.residual, 1)[0]
        if precision > 0:
            text = f"the prior is missing from the model: with N(0, sd {precision**-0.5:.4g}) on '{flat[0]}' in place of a flat one the two agree"
            change = Change("prior missing", text, -precision / 2 * squares, frozenset())
            yield from one_cause(search.passing([change], LEFT_BY_TWO))
