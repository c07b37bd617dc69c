"""Generalisation bounds, each beside the exact probability or a simulation of what it bounds."""

from bayestwin.lazy import lazy_names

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
__getattr__, __dir__, __all__ = lazy_names(__name__, _HOMES)
