"""Normal observations with an unknown mean `mu`, an unknown `precision` (1/variance), or both."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

from bayestwin.problems.checks import finite, number, positive, settle


@dataclass(frozen=True, eq=False)
class _Observations:
    has_twins: ClassVar[bool] = True
    story: ClassVar[str]

    y: Any

    def __post_init__(self) -> None:
        settle(self, y=finite("y", self.y, ndim=1))
        for name in (field.name for field in fields(self)[1:]):
            settle(self, **{name: (number if name.endswith("mean") else positive)(name, getattr(self, name))})

    def describe(self) -> list[str]:
        return [f"Model: {len(self.y):,} normal observations.", self.story.format_map(vars(self))]


@dataclass(frozen=True, eq=False)
class NormalMean(_Observations):
    story = "The noise has sd {noise_sd:g}. Prior: mu ~ N({prior_mean:g}, sd {prior_sd:g})."

    _: KW_ONLY
    noise_sd: float
    prior_mean: float = 0.0
    prior_sd: float


@dataclass(frozen=True, eq=False)
class NormalVariance(_Observations):
    """A Gamma(shape, rate) prior on the precision is an InverseGamma(shape, scale=rate) on the variance."""

    story = "The mean is {mean:g}. Prior: precision ~ Gamma(shape {prior_shape:g}, rate {prior_rate:g})."

    _: KW_ONLY
    mean: float
    prior_shape: float
    prior_rate: float


@dataclass(frozen=True, eq=False)
class NormalConjugate(_Observations):
    """The prior on the mean is worth `prior_count` observations."""

    story = (
        "Prior: precision ~ Gamma(shape {prior_shape:g}, rate {prior_rate:g}), and given it, "
        "mu ~ N({prior_mean:g}, variance 1/({prior_count:g}·precision))."
    )

    _: KW_ONLY
    prior_mean: float = 0.0
    prior_count: float
    prior_shape: float
    prior_rate: float


@dataclass(frozen=True, eq=False)
class NormalIndependent(_Observations):
    """Independent priors on the mean and the precision, as Gibbs samplers use."""

    story = (
        "Prior: precision ~ Gamma(shape {prior_shape:g}, rate {prior_rate:g}), and independently, "
        "mu ~ N({prior_mean:g}, sd {prior_sd:g})."
    )

    _: KW_ONLY
    prior_mean: float = 0.0
    prior_sd: float
    prior_shape: float
    prior_rate: float
