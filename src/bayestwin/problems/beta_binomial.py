"""A coin's bias θ, from its successes in a number of trials."""

from dataclasses import dataclass
from typing import ClassVar

from bayestwin.problems.checks import positive, settle, whole


@dataclass(frozen=True)
class BetaBinomial:
    has_twins: ClassVar[bool] = True

    successes: int
    trials: int
    prior_a: float = 1.0
    prior_b: float = 1.0

    def __post_init__(self) -> None:
        settle(self, successes=whole("successes", self.successes))
        settle(self, trials=whole("trials", self.trials, least=self.successes))
        settle(self, prior_a=positive("prior_a", self.prior_a), prior_b=positive("prior_b", self.prior_b))

    def describe(self) -> list[str]:
        return [
            f"Model: {self.successes:,} successes in {self.trials:,} trials, each with probability theta.",
            f"Prior: theta ~ Beta({self.prior_a:g}, {self.prior_b:g}).",
        ]
