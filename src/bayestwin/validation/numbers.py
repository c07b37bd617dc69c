"""Check plain numbers, such as a mean and an sd from homework, to the digits that they are given."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bayestwin.analytic.posterior import component_labels
from bayestwin.errors import InputError
from bayestwin.models import Run
from bayestwin.validation.digits import half_unit
from bayestwin.validation.moments import MonteCarlo, threshold
from bayestwin.validation.result import Result, Sampled
from bayestwin.validation.runs import next_run
from bayestwin.validation.subjects import Names, Subject, as_subject

STATISTICS = {"mean": "mean", "sd": "sd", "std": "sd", "variance": "variance", "var": "variance"}
FINEST = 1e-3  # in sds: more digits than this are not held against a number


@dataclass(frozen=True)
class Stated:
    column: int  # among the claimed components
    label: str
    statistic: str
    text: str

    def margin(self, sd: float, accepted: float) -> float:
        """How far the true value may lie: half the last digit, or the accepted error."""
        return max(half_unit(self.text), max(FINEST, accepted) * self.unit(sd))

    def unit(self, sd: float) -> float:
        return 2 * sd**2 if self.statistic == "variance" else sd

    def of(self, mean: Any, sd: Any) -> Any:
        return {"mean": mean, "sd": sd, "variance": sd**2}[self.statistic][self.column]

    def fits(self, mean: Any, sd: Any, accepted: float = 0.0, noise: float = 0.0) -> bool:
        return bool(
            abs(float(self.text) - self.of(mean, sd))
            <= self.margin(sd[self.column], accepted) * (1 + 1e-9) + noise
        )

    def __str__(self) -> str:
        return f"the {self.statistic} of {self.label}"


def is_numbers(given: Any) -> bool:
    if not isinstance(given, Mapping) or hasattr(given, "data_vars"):
        return False
    plain = [
        isinstance(part, Mapping | str | tuple | float | int | np.number)
        for name, part in given.items()
        if name != "log_evidence"
    ]
    if any(plain) and not all(plain):
        raise InputError(
            "a claim is either all distributions or all plain numbers. Check them one after the other."
        )
    return any(plain)


def _parse(given: Mapping[str, Any]) -> tuple[dict[str, np.ndarray], list[Stated]]:
    example, stated, offset = {}, [], 0
    for name, part in given.items():
        if name == "log_evidence":
            raise InputError(
                "a log evidence is checked with a full distribution. Claim one, or leave it out."
            )
        part = tuple(re.split(r"±|\+/?-", part)) if isinstance(part, str) else part
        part = (
            part
            if isinstance(part, Mapping)
            else dict(zip(("mean", "sd", "?"), part if isinstance(part, tuple) else (part,), strict=False))
        )
        arrays = {STATISTICS.get(key): np.array(value, dtype=object) for key, value in part.items()}
        texts = {
            key: [str(x).strip().replace("−", "-") for x in array.ravel()] for key, array in arrays.items()
        }
        numeric = all(
            re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text)
            for row in texts.values()
            for text in row
        )
        if None in arrays or len({array.shape for array in arrays.values()}) != 1 or not numeric:
            raise InputError(
                f"cannot read the numbers for '{name}'. "
                f'Write {{"mean": 1.17, "sd": 0.13}} or "1.17 ± 0.13".'
            )
        shape = next(iter(arrays.values())).shape
        labels = component_labels(name, shape)
        stated += [
            Stated(offset + j, labels[j], str(key), text)
            for key, row in texts.items()
            for j, text in enumerate(row)
        ]
        example[name], offset = np.full((1, *shape), 0.5), offset + len(labels)
    return example, stated


def check_numbers(
    given: Mapping[str, Any], subject_given: Any, names: Names, accepted: float, run: Run
) -> Result:
    example, stated = _parse(given)
    subject = as_subject(subject_given, example, names, typed=False)
    labels = list(dict.fromkeys(s.label for s in sorted(stated, key=lambda s: s.column)))
    summary = pd.DataFrame(np.nan, labels, ["mean", "sd"])
    for s in stated:
        variance = s.statistic == "variance"
        summary.loc[s.label, "sd" if variance else s.statistic] = (
            abs(float(s.text)) ** 0.5 if variance else float(s.text)
        )

    @cache
    def sampled(run: Run = run) -> Sampled:
        tree = subject.sample(run)
        draws = subject.draws(tree)
        return Sampled(tree, draws.raw, draws.values)

    result = Result(
        "agree", None, summary, sampled, subject.label, subject.problem, seed=run.seed, model=subject.model
    )
    if subject.view is not None:
        from bayestwin.validation.model_moments import diagnose_numbers, model_moments

        if moments := model_moments(subject.view):
            result = _judge(result, stated, moments.mean, moments.sd, accepted, np.zeros(len(stated)))
            result = replace(
                result, findings=[*result.findings, "The model's own moments were found without sampling."]
            )
            wrong = result.verdict == "disagree"
            return (
                replace(result, diagnoses=diagnose_numbers(subject.view, moments, stated))
                if wrong
                else result
            )
    judged = _by_draws(result, subject, stated, sampled(), accepted)
    if judged.verdict != "agree" and subject.view is not None:
        again = next_run(run, run, careful=True)
        judged = _by_draws(
            replace(result, sampled=lambda: sampled(again)), subject, stated, sampled(again), accepted
        )
    return judged


def _by_draws(
    result: Result, subject: Subject, stated: list[Stated], sampled: Sampled, accepted: float
) -> Result:
    chains = sampled.chains
    if troubles := chains.troubles(subject.draws(sampled.tree).divergences):
        return replace(result, verdict="inconclusive", findings=troubles, detection_limit=np.inf)
    mean, monte_carlo = chains.pooled.mean(axis=0), MonteCarlo(len(chains.values), chains.ess_bulk.min())
    z = (chains.pooled - mean) / chains.sd
    # Each statistic is, to first order, the mean of a feature, in its own unit.
    features = np.column_stack(
        [z[:, s.column] if s.statistic == "mean" else (z[:, s.column] ** 2 - 1) / 2 for s in stated]
    )
    ess, limit = monte_carlo.ess(features), threshold(len(stated))
    skew = np.abs(((features / features.std(axis=0)) ** 3).mean(axis=0))
    errors = features.std(axis=0) / np.sqrt(ess) * (limit + skew * (2 * limit**2 + 1) / (6 * np.sqrt(ess)))
    result = _judge(result, stated, mean, chains.sd, accepted, errors)
    findings = [*result.findings, "The audit did not apply: the numbers were held against draws."]
    return replace(result, findings=findings, draws_limit=result.detection_limit)


def _judge(
    result: Result, stated: list[Stated], mean: Any, sd: Any, accepted: float, noise: np.ndarray
) -> Result:
    """`noise` is the Monte Carlo error to allow on each number, in sds."""
    units = np.array([s.unit(sd[s.column]) for s in stated])
    limit = float(
        max(
            s.margin(sd[s.column], accepted) / unit + 1.5 * n
            for s, unit, n in zip(stated, units, noise, strict=True)
        )
    )
    wrong = [
        s for s, allowed in zip(stated, noise * units, strict=True) if not s.fits(mean, sd, accepted, allowed)
    ]
    findings = [
        f"{str(s)[0].upper()}{str(s)[1:]} is {s.of(mean, sd):.6g} in {result.subject}, not {s.text}."
        for s in wrong[:5]
    ]
    equal = "The numbers are equal to the digits given" + (
        ", within Monte Carlo error." if noise.any() else "."
    )
    return replace(
        result, verdict="disagree" if wrong else "agree", findings=findings or [equal], detection_limit=limit
    )
