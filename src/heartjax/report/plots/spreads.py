"""How a measure spreads over the repeats: by optimizer, or by the value of a setting."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.errors import InputError, unknown
from heartjax.evaluation.verdict import measure_words
from heartjax.report.canvas import COLOURS, POINTS_WITH_BARS, literal, literals
from heartjax.report.lineup import (
    Series,
    by_dataset,
    listed,
    ordered,
    series_over,
    shared_optimum,
    swept_settings,
)
from heartjax.report.plots.panels import OPTIMUM, Panels, fit_magnitudes
from heartjax.report.plots.styles import Style, line_styles

_SHORT_NAME = 10  # letters that may stand under every panel
_LETTER = 0.065  # inches
_MOST_TICKS = 7
_RULE: dict[str, Any] = {"color": "#dddddd", "linewidth": 0.6, "zorder": 0}


def box_plot(
    results: Sweep | SearchResult,
    measure: str = "fitness",
    ax: Axes | None = None,
    control: str | None = None,
    order: Sequence[str] = (),
) -> Figure:
    """The spread over repeats, in a panel for each dataset. Only finite values count.

    Args:
        measure: A column of numbers in `to_frame`, such as "test_score" or "seconds".
        control: The optimizer whose box is shaded.
        order: The optimizers from left to right.
    """
    values = _measured(listed(results), measure)
    table = {
        dataset: named
        for dataset, named in by_dataset(results).items()
        if any(each in values for each in named.values())
    }
    names = list(line_styles(ordered(table, order), control))
    optima = {dataset: shared_optimum(named) for dataset, named in table.items()}
    optima = {
        key: each for key, each in optima.items() if each is not None and measure == "fitness"
    }
    longest = max(map(len, literals(names)))
    margin = _LETTER * longest if longest > _SHORT_NAME else 0
    label = _label(listed(results), measure)
    panels = Panels(list(table), ax, ("", label), [OPTIMUM] * bool(optima), margin)
    for at, (dataset, panel) in enumerate(panels.axes.items()):
        own = {name: values[each] for name, each in table[dataset].items() if each in values}
        _fit_scale(panel, table[dataset].values(), measure, own.values())
        _draw_boxes(panel, own, names, control)
        if measure == "test_score" and len({each.metric for each in values}) > 1:
            metric = literal(next(iter(table[dataset].values())).metric)
            panel.title.set_text(f"{literal(dataset, 48 // panels.columns)} ({metric})")
        if dataset in optima:
            panel.axhline(optima[dataset], **OPTIMUM)
        _name_places(panel, names, panels.columns)
        if control is not None:
            panel.get_xticklabels()[names.index(control)].set_fontweight("bold")
        if margin:
            in_last_row = at // panels.columns == (len(table) - 1) // panels.columns
            panel.tick_params(labelbottom=in_last_row)
            panel.grid(axis="x", **_RULE)
            panel.set_axisbelow(True)
    return panels.figure


def sensitivity(
    results: Sweep,
    setting: str | None = None,
    measure: str = "fitness",
    ax: Axes | None = None,
    control: str | None = None,
    order: Sequence[str] = (),
) -> Figure:
    """A measure's mean and standard error against a setting, in a panel for each dataset.

    A line joins the searches that differ in that setting alone.

    Args:
        setting: One of an optimizer's own, "transfer" or "population". By default, the first that
            was swept.
        measure: As in `box_plot`.
        control: As in `convergence`, and so is `order`.
    """
    if not (swept := swept_settings(results)):
        raise InputError(
            "No setting was swept. Run an optimizer with several values of one setting, or "
            "several populations, and all else equal."
        )
    if (setting := setting or swept[0]) not in swept:
        raise unknown("swept setting", setting, swept)
    table, values = series_over(results, setting), _measured(results.results, measure)
    tried = list(
        dict.fromkeys(key for own in table.values() for one in own.values() for key in one)
    )
    numeric = all(isinstance(each, Real) and not isinstance(each, bool) for each in tried)
    every = line_styles(ordered(table, order), control)
    styles = {name: every[name] for name in ordered(table)}
    if not numeric:  # nothing lies between two names
        styles = {name: style | {"linestyle": ""} for name, style in styles.items()}
    labels = (setting, _label(results.results, measure))
    panels = Panels(list(table), ax, labels, styles.values())
    for dataset, panel in panels.axes.items():
        if numeric:
            _number_places(panel, np.sort(tried))
        else:
            _name_places(panel, tried, panels.columns)
            for at in range(1, len(tried)):
                panel.axvline(at - 0.5, **_RULE)
        means = []
        for name, series in table[dataset].items():
            aside = 0.6 * ((list(styles).index(name) + 0.5) / len(styles) - 0.5)
            places = {each: each if numeric else at + aside for at, each in enumerate(tried)}
            means.append(_draw_series(panel, series, places, values, styles[name]))
        _fit_scale(panel, results.only(dataset=dataset).results, measure, means)
    return panels.figure


def _measured(results: list[SearchResult], measure: str) -> dict[SearchResult, np.ndarray]:
    """The finite values of each result that has the measure."""
    frames = {each: each.to_frame(timed=True).select_dtypes("number") for each in results}
    values = {
        each: runs[measure].to_numpy(float) for each, runs in frames.items() if measure in runs
    }
    if not values:
        raise unknown("measure", measure, frames[results[0]].columns.drop(["population", "repeat"]))
    return {each: own[np.isfinite(own)] for each, own in values.items()}


def _label(results: list[SearchResult], measure: str) -> str:
    metrics = {each.metric for each in results}
    if measure == "test_score" and len(metrics) == 1:
        return f"held-out {metrics.pop()}"
    return "features" if measure == "n_selected" else measure_words(measure)


def _fit_scale(
    ax: Axes, results: Iterable[SearchResult], measure: str, values: Iterable[np.ndarray]
) -> None:
    if measure in ("fitness", "regret") and any(each.positions is not None for each in results):
        fit_magnitudes(ax, np.concatenate(list(values)))
    elif measure == "n_selected":
        ax.locator_params("y", integer=True, min_n_ticks=1)


def _draw_boxes(
    ax: Axes, values: dict[str, np.ndarray], names: list[str], control: str | None
) -> None:
    thin = {"linewidth": 0.7}
    drawn = ax.boxplot(
        list(values.values()),
        positions=[names.index(name) for name in values],
        widths=0.6,
        patch_artist=True,
        manage_ticks=False,
        showcaps=False,
        boxprops=thin,
        whiskerprops=thin,
        medianprops={"color": COLOURS[1], "linewidth": 1.8, "solid_capstyle": "butt"},
        flierprops={"markersize": 2.5, "markeredgewidth": 0.6},
    )
    for name, box in zip(values, drawn["boxes"], strict=True):
        box.set_facecolor("#cccccc" if name == control else "white")


def _name_places(ax: Axes, names: Sequence[object], columns: int) -> None:
    labels, width = literals(names), (4.8, 3.0, 1.8)[columns - 1]
    letter = _LETTER * (1.3 if columns == 1 else 1)
    crowded = letter * (max(map(len, labels)) + 1) * len(labels) > width
    size = min(10 if columns == 1 else 7.5, 68 * width / len(labels))
    ax.set_xticks(range(len(labels)), labels, rotation=90 * crowded, size=size)
    ax.set_xlim(-0.6, len(labels) - 0.4)


def _number_places(ax: Axes, values: np.ndarray) -> None:
    """Use the scale, linear or logarithmic, on which the values stand more evenly."""
    positive = values[values > 0]
    if values[0] >= 0 and len(positive) > 2 and _evenness(np.log(positive)) > _evenness(positive):
        if values[0] > 0:
            ax.set_xscale("log")
        else:
            step = np.log10(positive[1] / positive[0])
            ax.set_xscale("symlog", linthresh=positive[0], linscale=step)
        ax.xaxis.set_minor_locator(NullLocator())
    places = ax.xaxis.get_transform().transform(values)
    shown = [0]
    for at, place in enumerate(places):
        if place - places[shown[-1]] > np.ptp(places) / (_MOST_TICKS + 1):
            shown.append(at)
    ax.set_xticks(values[shown], [literal(f"{each:g}") for each in values[shown]])


def _evenness(values: np.ndarray) -> float:
    return float(np.diff(values).min() / np.ptp(values))


def _draw_series(
    ax: Axes,
    series: Series,
    places: dict[Any, float],
    values: dict[SearchResult, np.ndarray],
    style: Style,
) -> np.ndarray:
    """Draw the means with their errors, and return them."""
    repeats = {
        places[key]: pd.Series(values.get(each), dtype=float) for key, each in series.items()
    }
    points = pd.DataFrame(repeats).sort_index(axis=1)
    ax.plot(points.columns, points.mean(), **style)
    bars = {"fmt": "none", "color": style["color"], "alpha": 0.6, "zorder": 1, **POINTS_WITH_BARS}
    ax.errorbar(points.columns, points.mean(), points.sem().fillna(0), **bars)
    return points.mean().to_numpy()
