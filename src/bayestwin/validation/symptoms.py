"""What kind of difference there is, where no slip explains it. Each symptom has a test that confirms it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.signal import find_peaks
from scipy.special import ndtr

from bayestwin.analytic.claim import Claim
from bayestwin.analytic.from_density import Tabulated
from bayestwin.analytic.posterior import flatten
from bayestwin.errors import BayestwinError
from bayestwin.validation.chains import Chains
from bayestwin.validation.claim_slips import variants
from bayestwin.validation.draw_test import JOINT_FAMILIES, Draws, DrawTest, draw_test
from bayestwin.validation.result import Cause

if TYPE_CHECKING:
    from bayestwin.validation.audit import Audit

EXACT = "the exact side"
KOLMOGOROV = 1.95  # √n times the largest gap between two CDFs passes this once in 1,000


def from_audit(audit: "Audit") -> list[Cause]:
    if audit.bulk is None:
        return []
    bulk, stray = audit.bulk, audit.stray
    inside = np.isfinite(bulk.p)
    if inside.sum() < 8:
        return []
    noise = max(1e-8, 30 * audit.rounding)
    if bulk.residual[inside].std() > min(audit.tolerance, max(1e-3, noise)):
        return list(_scaled(bulk.residual, bulk.q, noise)) if inside.all() else []

    # The two are the same wherever both are possible.
    if not inside.all():
        return [_truncated("the model", _place(bulk.values, int(np.argmin(inside))))]
    if stray is None:
        return []
    i = int(np.argmax(np.maximum(stray.p - np.median(bulk.p), stray.q - np.median(bulk.q))))
    if np.isinf(stray.residual[i]):
        return [_truncated(EXACT if np.isinf(stray.q[i]) else "the model", _place(stray.values, i))]
    if stray.q[i] < bulk.q.min() - 10 and stray.p[i] > np.median(bulk.p) - 10:
        return [
            Cause(
                f"A missed mode: the model has another near {_place(stray.values, i)}, where {EXACT} has no mass.",
                ("mode",),
            )
        ]
    return []


def _place(values: Any, i: int) -> str:
    return ", ".join(
        f"{name} = {np.array2string(np.asarray(x[i]), precision=4, threshold=6)}"
        for name, x in list(values.items())[:4]
    )


def _truncated(side: str, where: str) -> Cause:
    return Cause(
        f"Truncated support: {side} rules out {where}, which the other side allows. Elsewhere the two have the same shape.",
        ("truncated",),
    )


def _scaled(residual: np.ndarray, q: np.ndarray, noise: float) -> Iterator[Cause]:
    """If p is a power of q, they share a centre and a shape, and one is narrower."""
    if np.ptp(q) == 0:
        return
    slope = np.polyfit(q - q.mean(), residual, 1)[0]
    if slope > -1 and (residual - slope * q).std() <= max(noise, 1e-3 * residual.std()):
        side, ratio = ("the model", 1 / (1 + slope)) if slope > 0 else (EXACT, 1 + slope)
        text = f"Same centre, but {side} is too narrow, or the other too wide: its variance is {100 * (1 - ratio):.2g}% smaller."
        yield Cause(text, ("narrow",))


def from_draws(exact: Any, test: DrawTest, subject: str, rng: np.random.Generator) -> list[Cause]:
    """`subject` is what to call the side that the draws come from."""
    own = Draws(exact.sample(test.chains.size, rng), test.draws.chains).raw
    if test.troubles:
        return []
    families = {alarm.family for alarm in test.alarms}
    if families == {"reported"}:
        text = f"The exact side's density fits the draws, but not all that it reports: {test.alarms[0].label} is wrong."
        return [Cause(text, ("reported",))]
    if not families - {"reported"} or any(x.dtype.kind != "f" for x in test.draws.values.values()):
        return []
    if families <= {*JOINT_FAMILIES, "reported"} and len(test.scores.marginal) >= len(own.labels):
        text = f"The marginals are right, but the joint is wrong: the variables vary together differently in {subject}."
        return [Cause(text, ("joint",))]
    ess = test.monte_carlo.least_ess if test.monte_carlo else 0.0
    return (
        list(_modes(test.chains, own, ess, subject))[:1]
        or list(_truncation(exact, test, own, ess, subject))[:1]
        or [*list(_claim_slips(exact, test, own, rng))[:1], *_narrow(test.chains, own, ess, subject)]
    )


def _modes(theirs: Chains, own: Chains, ess: float, subject: str) -> Iterator[Cause]:
    for j, label in enumerate(theirs.labels):
        peaks = [
            _peaks(chains.pooled[:, j], size)
            for chains, size in ((theirs, min(ess, theirs.size)), (own, own.size))
        ]
        # A mode that is faint on one side may just be under the threshold on the other.
        faint = [_peaks(chains.pooled[:, j], size, 1.8) for chains, size in ((theirs, ess), (own, own.size))]
        for k, (has, lacks) in enumerate(((subject, EXACT), (EXACT, subject))):
            if len(peaks[k]) > max(len(faint[1 - k]), 1):
                places = " and ".join(f"{x:.3g}" for x in peaks[k])
                yield Cause(
                    f"A missed mode: {label} has modes near {places} in {has}, but fewer in {lacks}.",
                    ("mode",),
                )


def _peaks(x: np.ndarray, ess: float, prominence: float = 3.5) -> np.ndarray:
    """The root of a count has sd ½, so a peak must stand five sds of a difference above its valley."""
    counts, edges = np.histogram(x, 24, range=np.quantile(x, [0.005, 0.995]))
    found = find_peaks(np.r_[0, np.sqrt(counts * ess / len(x)), 0], prominence=prominence)[0]
    return (edges[found - 1] + edges[found]) / 2


def _truncation(exact: Any, test: DrawTest, own: Chains, ess: float, subject: str) -> Iterator[Cause]:
    """One side stops short, and within its range the two have the same shape."""
    for j, label in enumerate(own.labels):
        theirs, ours = test.chains.pooled[:, j], own.pooled[:, j]
        for short, full, side in ((theirs, ours, subject), (ours, theirs, EXACT)):
            kept = np.sort(full[(full >= short.min()) & (full <= short.max())])
            cut = 1 - len(kept) / len(full)
            if cut * ess > 25 and (1 - cut) * ess > 100:
                gap = np.abs(
                    np.searchsorted(kept, np.sort(short)) / len(kept) - np.linspace(0, 1, len(short))
                ).max()
                if gap < KOLMOGOROV * np.sqrt(2 / (ess * (1 - cut))) and _has_wall(short, full):
                    low = (full < short.min()).sum() > (full > short.max()).sum()
                    yield _truncated(
                        side,
                        f"{label} {'below' if low else 'above'} {short.min() if low else short.max():.3g}",
                    )


def _has_wall(short: np.ndarray, full: np.ndarray) -> bool:
    """A thinner tail fades out; at a wall, the last draws are as dense as the other side's."""
    ends = np.sort(short)[[0, 20, -21, -1]]
    share = len(short) / ((full >= ends[0]) & (full <= ends[-1])).sum()
    low = (full < ends[0]).sum() > (full > ends[-1]).sum()
    start, stop = ends[:2] if low else ends[2:]
    return bool(share * ((full >= start) & (full <= stop)).sum() < 45)


def _narrow(theirs: Chains, own: Chains, ess: float, subject: str) -> Iterator[Cause]:
    low, middle, high = np.quantile([theirs.pooled, own.pooled], ndtr(np.array([-1.0, 0, 1])), axis=1)
    widths, noise = (high - low) / 2, 4 * np.sqrt(2 / ess)
    for k, side in enumerate((subject, EXACT)):
        log_ratios = np.log(widths[k] / widths[1 - k])
        shift, j = np.abs((middle[0] - middle[1]) / widths[1 - k]).max(), int(np.argmin(log_ratios))
        if (
            log_ratios[j] < -noise * 0.75
            and log_ratios.max() < noise
            and shift < min(-log_ratios[j], 0.3) + noise / 2
        ):
            text = f"Too narrow: in {side}, {own.labels[j]} has {np.exp(log_ratios[j]):.2f} of the other side's sd, about the same centre."
            # Mean-field inference gives each variable the sd that it has when the others are held fixed.
            held = np.diag(np.linalg.pinv(np.atleast_2d(np.corrcoef((theirs, own)[1 - k].pooled.T)))) ** -0.5
            if len(held) > 1 and np.abs(log_ratios - np.log(held)).max() < 0.15 + noise and held.min() < 0.9:
                text += (
                    " Each sd is the one with the other variables held fixed, as mean-field inference gives."
                )
            yield Cause(text, ("narrow",))


def _claim_slips(exact: Any, test: DrawTest, own: Chains, rng: np.random.Generator) -> Iterator[Cause]:
    """Draws cannot tell near misses apart, so only a gross slip is named, or one that a plain shift cannot mimic."""
    if not isinstance(exact, Claim):
        return

    def passes(claim: Claim, draws: Draws = test.draws) -> bool:
        return draw_test(claim, draws, 0.0, rng).verdict == "agree"

    theirs = test.chains
    if (
        np.abs(np.log(theirs.sd / own.sd)).max() > 0.5
        or np.abs((theirs.pooled - own.pooled).mean(axis=0) / own.sd).max() > 1
    ):
        for variant in variants(exact):
            if passes(variant.claim):
                ending = "The change was made to the exact side; the draws could be the ones at fault."
                yield Cause(f"{variant.text[0].upper()}{variant.text[1:]}. {ending}", (variant.kind,))

    [name, *others] = exact.distributions
    if (
        others
        or test.draws.values[name].ndim > 1
        or exact.logpdf({name: -np.abs(own.pooled[:1, 0])})[0] > -np.inf
    ):
        return
    centred = Draws({name: theirs.pooled[:, 0] + own.pooled.mean() - theirs.pooled.mean()}, test.draws.chains)
    if passes(exact, centred):
        return
    edges = np.unique(
        np.r_[
            0,
            np.quantile(flatten(exact.sample(99, rng)), np.linspace(0, 1, 9)),
            own.pooled.max() * np.array([2, 100]),
        ]
    )
    for scale, jacobian in (("log", lambda x: x), ("logit", lambda x: x * (1 - x)))[
        : 1 + (own.pooled.max() < 1)
    ]:
        for sign in (-1, 1):

            def tilted(x: np.ndarray, jacobian: Any = jacobian, sign: int = sign) -> np.ndarray:
                with np.errstate(all="ignore"):
                    return np.nan_to_num(
                        exact.logpdf({name: x}) + sign * np.log(jacobian(x)),
                        nan=-np.inf,
                        posinf=-np.inf,
                        neginf=-np.inf,
                    )

            try:
                if passes(Claim({name: Tabulated.of(tilted, edges)})):
                    verb = "taken away from" if sign < 0 else "added to"
                    text = f"A Jacobian is missing on one side: with that of {scale}({name}) {verb} the exact side, the two agree. The draws could be the ones at fault."
                    yield Cause(text, ("jacobian",))
            except BayestwinError:
                continue
