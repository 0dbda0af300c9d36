"""The pages of the search and exhaustive tasks, and the parts that all pages share."""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from heartjax.data.dataset import Dataset
from heartjax.data.words import counted
from heartjax.digits import number, percent
from heartjax.engine.exhaustive import Optimum
from heartjax.engine.front import Front
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.evaluation.assessment import Untouched
from heartjax.evaluation.contest import named_runs
from heartjax.evaluation.statistics import ALPHA, Comparison
from heartjax.report import lineup
from heartjax.report.page import Chart, Item, Page, Section, Table

_PLOTS = "heartjax.report.plots"
_MOST_NAMES = 40
_MOST_FRONT_ROWS = 30
_MOST_PAIRS = 60
_HEADINGS = {
    "fitness_min": "best",
    "fitness_mean": "mean",
    "fitness_max": "worst",
    "fitness_std": "std",
    "hit_rate": "hit rate",
    "test_score": "mean held-out score",
}


def chart(caption: str, plot: str, *arguments: object) -> Chart:
    """A figure from `heartjax.plots`, which imports matplotlib only when one is drawn."""
    return Chart(caption, partial(_draw, plot, *arguments))


def _draw(plot: str, *arguments: object) -> Any:
    return getattr(importlib.import_module(_PLOTS), plot)(*arguments)


def grid_charts(
    name: str, caption: str, plot: str, results: Sequence[SearchResult], *arguments: object
) -> list[Chart]:
    """The figures that give each dataset of `results` a panel: none, one, or several if many."""
    parts, charts = lineup.in_parts(results), []
    for at, part in enumerate(parts, start=1):
        ending, told = (f"_{at}", f" Part {at} of {len(parts)}.") if len(parts) > 1 else ("", "")
        charts.append(replace(chart(caption + told, plot, part, *arguments), name=name + ending))
    return charts


def name_list(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def data_section(data: Dataset, notes: Sequence[str]) -> Section:
    rows, features = counted(len(data.X), "row"), counted(data.X.shape[1], "candidate feature")
    shape = f"{data.name}: {rows} and {features}."
    return Section("Data", [shape, *data.notes, *notes])


def search_page(results: Sweep, answer: list[str], data: Section, untouched: Untouched) -> Page:
    sections = [Section("Optimizers", sweep_tables(results)), data, *sweep_sections(results)]
    title = f"Feature search on {results.results[0].dataset}"
    return Page(title, answer, [*sections, _untouched_section(untouched)])


def exhaustive_page(
    name: str, exact: Optimum, answer: list[str], data: Section, untouched: Untouched
) -> Page:
    sizes: list[Item] = [
        front_table(exact.front, "The best subset of each size", in_terminal=True),
        chart("The certified best fitness of each size.", "score_by_size", exact),
    ]
    sections = [Section("Subset size", sizes), data, _untouched_section(untouched)]
    return Page(f"The best subset of {name}", answer, sections)


def leaders(results: Sweep) -> list[str]:
    """Name each dataset's best subset, and the search with the best mean fitness."""
    sentences = []
    for name in dict.fromkeys(each.dataset for each in results.results):
        own = results.only(dataset=name).results
        best = min(own, key=lambda each: each.fitness.min())
        means = [each.fitness.mean(dtype=float) for each in own]
        steady = [
            f"{each.optimizer} at population {each.population}"
            for each, mean in zip(own, means, strict=True)
            if mean == min(means)
        ]
        remark = ", the certified optimum" if best.fitness.min() == best.optimum else ""
        remark += " on its own split, which may be an easy one" * (best.splits is not None)
        sentences.append(
            f"{name}: the best subset found is {name_list(best.selected)} (fitness "
            f"{number(best.fitness.min())}{remark}). Best on average: {name_list(steady)}."
        )
    return sentences


def sweep_tables(results: Sweep) -> list[Table]:
    summary = results.summary()
    labels = [name for name in ("dataset", "population") if summary[name].nunique() > 1]
    labels.insert("dataset" in labels, "optimizer")
    main = summary[[*labels, *(name for name in _HEADINGS if name in summary)]]
    main = main.rename(columns=_HEADINGS)
    if "hit rate" in main:
        main["hit rate"] = main["hit rate"].map(percent, na_action="ignore")
    main["best subset"] = [name_list(each.selected) for each in results.results]
    rest = summary.drop(columns=[*_HEADINGS, "best_subset"], errors="ignore")
    rest = rest.rename(
        columns={
            "evaluations_to_optimum": "median evaluations to optimum",
            "n_selected": "features",
        }
    )
    return [
        Table("Fitness over the repeats (lower wins), and the best subset.", main, 4, True),
        Table(
            "Means over the repeats, and the stability of their subsets.",
            rest.rename(columns=lambda name: name.replace("_", " ")),
        ),
    ]


def sweep_sections(results: Sweep) -> list[Section]:
    """Figures for each dataset, those of swept settings, then the tests between optimizers."""
    sections = []
    for name in dict.fromkeys(each.dataset for each in results.results):
        own = results.only(dataset=name)
        where = ", on any split" * any(each.splits is not None for each in own.results)
        visited = f"The best subset visited at each size{where}. Better ones may exist."
        charts = [
            chart(visited, "score_by_size", own),
            chart("How often the repeats chose each feature.", "selection_frequency", own),
            chart("Convergence of the median repeat.", "convergence", own),
            chart("Final fitness over the repeats.", "box_plot", own),
        ]
        sections.append(Section(f"The searches on {name}", charts))
    sections += sensitivity_sections(results)
    if tests := lineup.compared(named_runs(results), "fitness"):
        sections.append(_comparison_section(tests))
    return sections


def sensitivity_sections(results: Sweep, control: str | None = None) -> list[Section]:
    """A section with figures for each swept setting, if there is one."""
    order, charts = lineup.ordered(lineup.by_dataset(results)), []
    for setting in lineup.swept_settings(results):
        swept = [
            lineup.without_subsets(each)
            for named in lineup.series_over(results, setting).values()
            for series in named.values()
            for each in series.values()
        ]
        held_out = [each for each in swept if each.test_scores is not None]
        for measure, words, own in (
            ("fitness", "Fitness", swept),
            ("test_score", "Held-out score", held_out),
        ):
            caption = f"{words} against {setting}: the mean of the repeats and its standard error."
            arguments = (setting, measure, None, control, order)
            name = f"sensitivity_{setting}_{measure}"
            charts += grid_charts(name, caption, "sensitivity", own, *arguments)
    return [Section("Sensitivity to settings", charts)] if charts else []


def _comparison_section(tests: Comparison) -> Section:
    first = tests.ranks.index[tests.ranks == tests.ranks.min()].tolist()
    clear = (tests.pairs["outcome"] != "tie").sum()
    found = (
        f"{name_list(first)} {'ranks' if len(first) == 1 else 'rank joint'} first. "
        f"Pairs that differ at {ALPHA:.0%}: {clear} of {len(tests.pairs)}."
    )
    pairs = tests.pairs.sort_values("p_holm", kind="stable").head(_MOST_PAIRS)
    pairs = pairs.rename(columns={"p_value": "p", "p_holm": "p after Holm"})
    caption = f"Pairs: a negative difference favours the first.{_cut(tests.pairs, _MOST_PAIRS)}"
    ranks = Table("Mean rank by fitness.", tests.ranks.to_frame("mean rank"), 2)
    return Section("Do the optimizers differ?", [found, tests.method, ranks, Table(caption, pairs)])


def front_table(front: Front, title: str, in_terminal: bool = False) -> Table:
    table = front.to_frame().rename(columns={"n_selected": "features"})
    caption = f"{title} (lower fitness wins).{_cut(table, _MOST_FRONT_ROWS)}"
    return Table(caption, table.head(_MOST_FRONT_ROWS), in_terminal=in_terminal)


def _cut(table: pd.DataFrame, most: int) -> str:
    return f" The first {most} of {len(table):,} rows." if len(table) > most else ""


def prediction_charts(rows: Untouched, how_called: str = "") -> list[Chart]:
    """The figures of how predictions rank and match the truth, as far as the rows allow."""
    if not len(rows.classes):
        return [chart("Predicted against true values.", "predicted_values", rows)]
    charts = []
    if rows.ranking is not None and np.ptp(rows.truth):
        charts.append(chart("ROC curve.", "roc", rows))
    if rows.probabilities is not None and np.ptp(rows.truth):
        caption = (
            "Calibration, in bins of like risk, with 95% intervals. Below the diagonal, the "
            "predicted risks are too high."
        )
        charts.append(chart(caption, "calibration", rows))
    return [*charts, chart(f"Confusion matrix{how_called}.", "confusion", rows)]


def _untouched_section(rows: Untouched) -> Section:
    count = counted(len(rows.truth), "row")
    intro = f"Predictions for {count} that neither the search nor the model saw."
    return Section("On untouched rows", [intro, *prediction_charts(rows)])
