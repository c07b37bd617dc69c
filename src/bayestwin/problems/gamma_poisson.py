"""A rate, from counts of events in equal intervals."""

from dataclasses import dataclass
from typing import Any, ClassVar

from bayestwin.problems.checks import counts, positive, settle


@dataclass(frozen=True, eq=False)
class GammaPoisson:
    has_twins: ClassVar[bool] = True

    y: Any
    prior_shape: float
    prior_rate: float

    def __post_init__(self) -> None:
        settle(self, y=counts("y", self.y))
        settle(self, prior_shape=positive("prior_shape", self.prior_shape))
        settle(self, prior_rate=positive("prior_rate", self.prior_rate))

    def describe(self) -> list[str]:
        return [
            f"Model: {len(self.y):,} counts, each Poisson(rate).",
            f"Prior: rate ~ Gamma(shape {self.prior_shape:g}, rate {self.prior_rate:g}).",
        ]
