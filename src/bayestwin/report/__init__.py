"""Figures and the HTML report. They show results and compute none."""

from importlib import import_module
from typing import Any

# Plots load on first use, so that printing a table never waits for matplotlib.
_HOMES = {
    "plot_comparison": "comparison_plots",
    "plot_fit": "regression",
    "plot_sampled_fit": "regression",
    "plot_weights": "regression",
    "plot_concepts": "number_game",
    "plot_membership": "number_game",
    "plot_marginals": "marginals",
    "plot_differences": "marginals",
    "plot_predictive_check": "predictive",
    "plot_trace": "diagnostics",
    "plot_rank": "diagnostics",
    "plot_energy": "diagnostics",
    "plot_pairs": "diagnostics",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
