"""The report's figures, in order, each with a line on how to read it."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from bayestwin.analytic.number_game import ConceptPosterior
from bayestwin.errors import InputError
from bayestwin.problems.regression import Regression
from bayestwin.report import diagnostics, marginals
from bayestwin.report.number_game import plot_membership
from bayestwin.report.predictive import plot_predictive_check
from bayestwin.report.regression import plot_fit, plot_sampled_fit
from bayestwin.report.style import DPI
from bayestwin.validation.result import Result

SHARPNESS = 1.5  # pixels of the image to one of the page

READINGS = {
    "Exact and sampled": "The blue curve should follow the top of the orange histogram. "
    "A shift is an error in the mean; a different width is an error in the sd.",
    "Stated and sampled": "The blue bar is the stated mean ± sd. It should sit on the middle of the "
    "histogram, and span about two thirds of a bell-shaped one.",
    "The posterior": "A histogram of each quantity's draws. There is no exact density to lay over it.",
    "The likeliest concepts": "Prior times likelihood gives the posterior. An orange diamond, the share of "
    "draws that chose the concept, should sit at the end of its blue bar.",
    "Which numbers belong": "Bars average over all concepts; rings follow the single likeliest one. "
    "Where they differ, the examples have not settled the concept. Diamonds should top the bars.",
    "Every quantity at once": "Each dot is one quantity. Where the two sides agree, all but about 3 in 1,000 "
    "lie inside the band. The largest difference is named.",
    "The fit": "The dark band is where the line may be; the pale one should hold about 95% of the points. "
    "Any other inputs are held at typical values, and the points are moved along the fit to match.",
    "Posterior predictive check": "Orange is data that the model simulates from the draws; black is the real "
    "data. If black stands apart, the model describes the data poorly, even where the two sides agree.",
    "Trace": "The chains should overlap in one even band. A drift, a flat stretch or a chain on its own "
    "means that the draws cannot be trusted yet.",
    "Ranks": "If all chains explore the same distribution, their lines stay inside the grey envelope, "
    "but for about one panel in a hundred.",
    "Energy": "The two curves should be about as wide as each other, and each chain's BFMI above 0.3. "
    "Otherwise the sampler is slow to reach the tails.",
    "Pairs": "A tilted cloud is a correlation. Exact draws, where the exact side states a joint "
    "distribution, should cover the same ground as the sampled ones. Any crosses are divergences.",
}


@dataclass(frozen=True)
class Section:
    title: str
    text: str  # how to read the figure, or why there is none
    image: str = ""  # a data: address
    width: int = 0  # on the page, in pixels


def sections(result: Result) -> Iterator[Section]:
    for title, plot, most in _plots(result):
        try:
            figure = plot(result)
        except InputError as reason:
            yield Section(title, str(reason))
            continue
        text, count = READINGS[title], len(result.table)
        if most and count > most:
            rule = "mix worst" if result.exact_summary is None else "differ most or mix worst"
            rule += ", or have the most telling correlation" * (title == "Pairs")
            text += f" Of {count:,} quantities, these are the ones that {rule}."
        yield Section(title, text, _address(figure), round(figure.get_figwidth() * DPI))


def _plots(result: Result) -> Iterator[tuple[str, Callable[[Result], Figure], int | None]]:
    """Each figure's title, its function, and how many quantities it has room for."""
    exact, game = result.exact, isinstance(result.exact, ConceptPosterior)
    if game:
        yield "The likeliest concepts", marginals.plot_marginals, None
        yield "Which numbers belong", lambda r: plot_membership(exact, r), None
    else:
        compared = result.exact_summary is not None
        title = "The posterior" if not compared else f"{'Stated' if exact is None else 'Exact'} and sampled"
        yield title, marginals.plot_marginals, marginals.MOST_PANELS
        if compared and len(result.table) > marginals.MOST_PANELS:
            yield "Every quantity at once", marginals.plot_differences, None
        if isinstance(result.problem, Regression):
            yield "The fit", _fit, None
    yield "Posterior predictive check", plot_predictive_check, None
    yield "Trace", diagnostics.plot_trace, None if game else diagnostics.MOST_PANELS
    yield "Ranks", diagnostics.plot_rank, diagnostics.MOST_PANELS
    yield "Energy", diagnostics.plot_energy, None
    yield "Pairs", diagnostics.plot_pairs, diagnostics.MOST_PAIRED


def _fit(result: Result) -> Figure:
    if getattr(result.exact, "problem", None) is result.problem:
        return plot_fit(result.exact, result, seed=result.seed)
    return plot_sampled_fit(result)


def _address(figure: Figure) -> str:
    """As WebP, which holds a trace in a quarter of a PNG's bytes."""
    buffer = BytesIO()
    figure.set_dpi(SHARPNESS * DPI)
    FigureCanvasAgg(figure).print_webp(buffer, pil_kwargs={"quality": 80, "method": 2})
    return f"data:image/webp;base64,{b64encode(buffer.getvalue()).decode()}"
