"""Why two sides differ. A cause is named only when a test confirms it."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

EXACT = "the exact side"


@dataclass(frozen=True)
class Cause:
    text: str
    kinds: tuple[str, ...]  # more than one where slips tie exactly


@dataclass(frozen=True, eq=False)
class Change:
    """A slip, and what undoing it does to the log density at each probe."""

    kind: str
    slip: str
    remedy: str  # completes "with ... the two agree"
    delta: np.ndarray | float = 0.0
    touches: frozenset[str] = frozenset()  # changes that touch different things add
    side: str = "the model"  # to which the remedy is applied


def one_cause(tied: list[Change], subject: str = "the model") -> list[Cause]:
    """Slips that have the same effect cannot be told apart, and are one cause."""
    firsts = {change.kind: change for change in reversed(tied)}.values()
    distinct = sorted(firsts, key=lambda change: (change.kind == "prior twice", tied.index(change)))[:3]
    if not distinct:
        return []
    text = "; or, to the same effect, ".join(f"{c.slip}: with {c.remedy} the two agree" for c in distinct)
    changed, other = (EXACT, subject) if distinct[0].side == EXACT else (subject, EXACT)
    ending = f"The change was made to {changed}; {other} could be the one at fault."
    return [Cause(f"{text[0].upper()}{text[1:]}. {ending}", tuple(change.kind for change in distinct))]


def paired(changes: list[Change]) -> list[Change]:
    """Every two changes that touch different things, as one."""
    return [
        Change(
            f"{a.kind} + {b.kind}",
            f"two slips together: {a.slip}, and {b.slip}",
            f"{a.remedy.rstrip(',')} and {b.remedy}",
            a.delta + b.delta,
            side=a.side,
        )
        for a, b in combinations(changes, 2)
        if not a.touches & b.touches
    ]
