"""Figures and the HTML report. They show results and compute none."""

from bayestwin.lazy import lazy_names

# Plots load on first use, so that printing a table never waits for matplotlib.
_HOMES = {
    "comparison_plots": ["plot_comparison"],
    "regression": ["plot_fit", "plot_sampled_fit", "plot_weights"],
    "number_game": ["plot_concepts", "plot_membership"],
    "marginals": ["plot_marginals", "plot_differences"],
    "predictive": ["plot_predictive_check"],
    "diagnostics": ["plot_trace", "plot_rank", "plot_energy", "plot_pairs"],
}
__getattr__, __dir__, __all__ = lazy_names(__name__, _HOMES)
