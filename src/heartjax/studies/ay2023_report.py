"""The study's tables: published, ours under the paper's protocol, and ours on untouched rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heartjax.engine.sweep import Sweep
from heartjax.evaluation.statistics import corrected_mean
from heartjax.report.page import Item, Page, Section, Table
from heartjax.report.sections import chart
from heartjax.studies import ay2023_claims as claims
from heartjax.studies import ay2023_paper as paper

PAPER, UNTOUCHED = "paper's protocol", "untouched rows"
OPTIMUM = "certified optimum"


class Findings(NamedTuple):
    grid: Sweep
    scores: pd.DataFrame  # a row per dataset, protocol, split, subset and classifier
    elbow: pd.DataFrame
    test_size: float
    facts: Mapping[str, object]


def report(title: str, found: Findings, missing: list[str]) -> tuple[Page, dict[str, pd.DataFrame]]:
    """Return the page, and its main tables by name."""
    scores, facts, ratio = found.scores, found.facts, found.test_size / (1 - found.test_size)
    verdicts = claims.verdicts(scores[scores["protocol"] == UNTOUCHED], ratio)
    headline, fitness = _headline(scores, ratio), _fitness_table(found.grid)
    protocols = (
        "Under the paper's protocol the search sees the test rows of one split, so those scores "
        "are optimistic by design. On untouched rows, scaling and one run of each search use an "
        f"inner holdout of the training rows alone, and scores are means over {facts['splits']} "
        "splits."
    )
    time = (
        "In the heart failure data, time is the length of follow-up, which death cuts short. It is "
        "unknown when a prediction is needed."
    )
    overview = Table("KNN with all features, and with the certified optimum.", headline, 3, True)
    sections = [
        Section("Side by side", [protocols, overview, time]),
        Section("The paper's claims", [claims.METHOD, Table("Verdicts.", verdicts, 3, True)]),
        Section("What is stated and what is inferred", [paper.STATED, paper.INFERRED]),
        Section(
            "Choosing k", [chart("KNN's error on all features.", "lines", found.elbow, "error")]
        ),
    ]
    for name, own in scores.groupby("dataset", sort=False):
        items = _search_items(name, found.grid, fitness, own) if name in paper.SIZES else []
        sections.append(
            Section(name, [*items, *(_score_table(name, own, m) for m in ("f1", "auc"))])
        )
    counts = verdicts["verdict"].value_counts()
    answer = [
        *(_sentence(row) for row in headline[headline["score"] == "F1"].to_dict("records")[1::2]),
        "Of the paper's claims, counted per dataset: "
        + ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        + ".",
        *missing,
    ]
    footer = (
        f"The grid submitted {facts['submitted']:,} subsets, looked up among "
        f"{facts['grid_fits']:,} distinct fits; the whole study made {facts['distinct_fits']:,}."
    )
    tables = {"headline": headline, "claims": verdicts, "fitness": fitness}
    tables |= {"runs": found.grid.to_frame(), "scores": scores}
    return Page(title, answer, sections, [footer]), tables


def _sentence(row: dict[str, Any]) -> str:
    published = "" if np.isnan(row["published"]) else f"{row['published']:.3f} published, "
    return (
        f"KNN's best F1 on {row['dataset']}: {published}{row[PAPER]:.3f} under the paper's "
        f"protocol, and {row[UNTOUCHED]:.3f} on untouched rows."
    )


def _headline(scores: pd.DataFrame, ratio: float) -> pd.DataFrame:
    rows = []
    for dataset, own in scores[scores["classifier"] == "KNN"].groupby("dataset", sort=False):
        for measure in ("f1", "auc"):
            published = paper.KNN_SCORES.get(dataset, {}).get(measure, (np.nan, np.nan))
            for subset, figure in zip((paper.ALL_FEATURES, OPTIMUM), published, strict=True):
                values = own[own["optimizer"] == subset].groupby("protocol")[measure]
                honest = corrected_mean(values.get_group(UNTOUCHED), ratio)
                row = {"dataset": dataset, "score": measure.upper()}
                row["subset"] = "best" if subset == OPTIMUM else "all"
                row |= {"published": figure, PAPER: values.mean()[PAPER], UNTOUCHED: honest.mean}
                rows.append(
                    row | {"95% interval": f"{max(honest.low, 0):.3f} to {min(honest.high, 1):.3f}"}
                )
    return pd.DataFrame(rows)


def _fitness_table(grid: Sweep) -> pd.DataFrame:
    summary = grid.summary().rename(columns=lambda name: name.removeprefix("fitness_"))
    table = summary[["dataset", "optimizer", "population", "min", "max", "mean", "std", "hit_rate"]]
    sizes = [
        dict(zip(paper.POPULATIONS, paper.SIZES[r.dataset][r.optimizer], strict=True)).get(
            r.population
        )
        for r in grid.results
    ]
    return table.assign(
        features=[len(result.selected) for result in grid.results],
        published_features=pd.array(sizes, "Float64").to_numpy(float, na_value=np.nan),
        best_run=summary["best_subset"],
    )


def _search_items(
    name: str, grid: Sweep, fitness: pd.DataFrame, scores: pd.DataFrame
) -> list[Item]:
    own, table = grid.only(dataset=name), fitness[fitness["dataset"] == name]
    exact = scores[(scores["protocol"] == PAPER) & (scores["optimizer"] == OPTIMUM)].iloc[0]
    best = table.groupby("optimizer", sort=False)["min"].min().to_frame(PAPER)
    best.insert(0, "published", pd.Series(paper.BEST_FITNESS[name]))
    best[OPTIMUM] = exact["fitness"]
    table = table.drop(columns="dataset").rename(columns=lambda each: each.replace("_", " "))
    largest = own.only(population=table["population"].max())
    return [
        f"Published best subset: {paper.BEST_SUBSET[name]}. The certified optimum on our split: "
        f"{exact['selected']}. The paper's split is not known, so its rows differ from ours.",
        Table(f"Best fitness on {name}.", best),
        Table(f"Fitness on {name} under the paper's protocol, over the repeats.", table),
        chart(f"Convergence on {name} at the largest population.", "convergence", largest),
        chart(f"Final fitness on {name}.", "box_plot", own),
    ]


def _score_table(name: str, scores: pd.DataFrame, measure: str) -> Table:
    populations = (" " + scores["population"].astype(str)).where(scores["population"] > 0, "")
    means = scores.assign(subset=scores["optimizer"] + populations).pivot_table(
        measure, "subset", ["classifier", "protocol"], sort=False
    )
    order = [(each, kind) for each in scores["classifier"].unique() for kind in (PAPER, UNTOUCHED)]
    table = pd.DataFrame({f"{each}, {kind}": means[each, kind] for each, kind in order})
    if name in paper.KNN_SCORES:
        subsets = [paper.ALL_FEATURES, paper.BEST_RUN[name]]
        # The paper names the run behind its best F1, but not the one behind its best AUC.
        published = pd.Series(paper.KNN_SCORES[name][measure], subsets)
        table.insert(0, "KNN, published", published if measure == "f1" else published[:1])
    return Table(f"{measure.upper()} on {name}, for each best subset.", table, 3)
