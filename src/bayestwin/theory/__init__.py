"""Generalisation bounds, each beside the exact probability or a simulation of what it bounds."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `bayestwin bound` waits for neither numpy nor scipy.
_HOMES = {
    "inequality": ["Bound"],
    "bounds": ["hoeffding_bound", "vc_bound"],
    "coins": ["Coin", "Deviation", "ManyCoins", "deviation", "many_coins"],
    "growth": ["GrowthTable", "growth_function", "growth_table", "sauer_sum"],
    "dichotomies": ["Dichotomies", "count_dichotomies", "labellings"],
    "tradeoff": ["HypothesisSet", "fit_tradeoff"],
    "decomposition": ["BiasVariance", "bias_variance"],
    "tighter": [
        "Rademacher",
        "RiskBound",
        "margin_bound",
        "pac_bayes_bound",
        "rademacher_bound",
        "rademacher_complexity",
    ],
    "simulation": ["Paired"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
