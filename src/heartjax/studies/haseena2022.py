"""Haseena et al. (2022): moth-flame selection, PCA and a stack of four classifiers."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.decomposition import NMF
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from heartjax.data.dataset import Dataset
from heartjax.data.datasets import complete_rows, uci_codes
from heartjax.data.loading import load
from heartjax.evaluation.classifiers import classifier_scores
from heartjax.evaluation.cross_check import CrossCheck, cross_check
from heartjax.hints import Fold, Progress
from heartjax.report.page import Page, Section, Table
from heartjax.report.sections import chart
from heartjax.studies.haseena2022_pipeline import pipeline
from heartjax.studies.study import Sources, Study, repeated_splits

__all__ = ["load_data", "pipeline", "run"]

TITLE = "Haseena et al. (2022), reproduced"
MEASURES = ("precision", "recall", "f1", "accuracy")
PUBLISHED = {
    "Preprocessing": {
        "none": (80, 80, 81, 79),
        "drop incomplete rows": (82, 80, 86, 85),
        "min-max": (86, 84, 80, 87),
        "z-score": (87, 85, 86, 86),
        "all three": (90, 89, 89, 91),
    },
    "Selection": {"GA": (82, 81, 76, 81), "PSO": (87, 86, 84, 89), "MFO": (90, 87, 87, 91)},
    "Extraction": {"LDA": (81, 79, 73, 80), "NMF": (80, 83, 84, 85), "PCA": (90, 86, 87, 90)},
    "Classifier": {
        "tree": (94, 95, 98, 98),
        "SVM": (96, 98, 98, 99),
        "network": (98, 94, 97, 98),
        "KNN": (97, 97, 98, 96),
        "stack": (98, 98, 99, 99),
    },
    "Hungarian data": {"hungarian": (93, 91, 95, 94)},
}
_WHOLE = ("all three", "MFO", "PCA", "stack")  # each of these rows is the whole pipeline
_MOST_NMF_STEPS = 100_000  # the default of 200 stops short of convergence
_GAPS = (
    "The paper gives no hyperparameters and no fitness function. We select by the 5-fold error of "
    "KNN (k = 3) with a 1% penalty on size, and fit every step on the training rows alone. Each "
    "comparison changes one stage of the whole pipeline.",
    "Where incomplete rows are kept (none, min-max, z-score and the Hungarian data, which has "
    "one complete row), missing cells take the median. Categories keep UCI's codes. We read the "
    "paper's studentized normalization as the z-score. NMF gets min-max input and two "
    "components.",
    "The rule of eigenvalues above 1 needs standardized columns, so PCA always standardizes, and "
    "the scaling before it affects the selection only. The paper tabulates 283 rows with 157 "
    "diseased; the data has 297 complete rows with 137.",
)


class _Variant(NamedTuple):
    data: Dataset
    changes: dict[str, Any]


def load_data() -> Sources:
    names = ("cleveland", "hungarian")
    return Sources.of({name: lambda name=name: uci_codes(load(name)) for name in names})  # type: ignore


def run(
    population: int = 30,
    iterations: int = 100,
    splits: int = 10,
    test_size: float = 0.3,
    seed: int = 0,
    *,
    sources: Sources | None = None,
    progress: Progress = lambda share: None,
) -> Study:
    """Run the paper's four comparisons and its Hungarian test, each over repeated splits."""
    sources = sources or load_data()
    variants, rows, check = _variants(sources.datasets, seed), [], CrossCheck()
    for number, (name, (data, changes)) in enumerate(variants.items()):
        steps = pipeline(population, iterations, seed).set_params(**changes)
        for split, fold in enumerate(repeated_splits(data, splits, test_size, seed)):
            scores, checked = _fit_and_score(clone(steps), data, fold)
            shown = {name: scores["stack"]} if name != "stack" else scores
            shown |= dict.fromkeys(_WHOLE, scores["stack"]) if name == "stack" else {}
            rows += [{"variant": key, "split": split, **each} for key, each in shown.items()]
            check += checked
            progress((number + (split + 1) / splits) / len(variants))
    runs = pd.DataFrame(rows)
    table = _comparisons(runs)
    page = _page(table, variants["stack"].data, splits, sources.missing)
    return Study(page, {"comparisons": table, "scores": runs}, {"splits": splits}, check)


def _variants(datasets: dict[str, Dataset], seed: int) -> dict[str, _Variant]:
    every = datasets["cleveland"]
    complete = complete_rows(every)
    unscaled = {"prepare__scale": None, "z_score": "passthrough"}
    factors = NMF(2, init="random", max_iter=_MOST_NMF_STEPS, random_state=seed)
    nmf = make_pipeline(MinMaxScaler(clip=True), factors)
    variants = {
        "stack": _Variant(complete, {}),
        "none": _Variant(every, unscaled),
        "drop incomplete rows": _Variant(complete, unscaled),
        "min-max": _Variant(every, {"z_score": "passthrough"}),
        "z-score": _Variant(every, {"prepare__scale": None}),
        "GA": _Variant(complete, {"select__optimizer": "ga"}),
        "PSO": _Variant(complete, {"select__optimizer": "pso"}),
        "LDA": _Variant(complete, {"extract": LinearDiscriminantAnalysis()}),
        "NMF": _Variant(complete, {"extract": nmf}),
    }
    return variants | {
        name: _Variant(datasets[name], {}) for name in datasets if name == "hungarian"
    }


def _fit_and_score(steps: Pipeline, data: Dataset, fold: Fold) -> tuple[dict[str, Any], CrossCheck]:
    """Fit the steps in turn, keeping the selector's problem for the cross-check."""
    (train, test), labels = fold, np.asarray(data.y)
    selector, stack = steps["select"], steps["classify"]
    # On matrices this small, BLAS threads only wait for each other.
    with threadpool_limits(1):
        scaled = steps[:2].fit_transform(data.X.iloc[train])
        problem = selector.fit_problem(scaled, labels[train])
        steps[3:].fit(selector.transform(scaled), labels[train])
        tests = steps["extract"].transform(
            selector.transform(steps[:2].transform(data.X.iloc[test]))
        )
    models = {**stack.named_estimators_, "stack": stack}
    scores = {
        name: classifier_scores(each, tests, labels[test], 2) for name, each in models.items()
    }
    return scores, cross_check(problem, selector.support_)


def _comparisons(runs: pd.DataFrame) -> pd.DataFrame:
    ours = dict(iter(runs.groupby("variant")))
    rows = []
    for comparison, variants in PUBLISHED.items():
        for name in filter(ours.__contains__, variants):
            row: dict[str, Any] = {"comparison": comparison, "variant": name}
            for measure, published in zip(MEASURES, variants[name], strict=True):
                values = 100 * ours[name][measure]
                row[f"{measure} published"] = published
                row |= {f"{measure} ours": values.mean(), f"{measure} sd": values.std()}
            rows.append(row)
    return pd.DataFrame(rows)


def _page(table: pd.DataFrame, data: Dataset, splits: int, missing: list[str]) -> Page:
    accuracy = table.set_index("variant").filter(like="accuracy").rename(columns=lambda n: n[9:])
    answer = [
        f"The whole pipeline's accuracy on {name}: {row['published']:.0f}% published, and "
        f"{row['ours']:.1f}% on untouched rows (sd {row['sd']:.1f} over {splits} splits)."
        for name, row in accuracy.rename({"stack": "cleveland"}).iterrows()
        if name in ("cleveland", "hungarian")
    ]
    overview = Table(
        "Accuracy in percent.",
        accuracy.set_index(table["comparison"], append=True).swaplevel(),
        1,
        True,
    )
    sections = [Section("Side by side", [overview]), Section("Gaps that we filled", _GAPS)]
    for name, own in table.groupby("comparison", sort=False):
        caption = f"{name}, in percent: published, our mean, and our sd over the splits."
        bars = chart(f"{name}: accuracy.", "bars", accuracy.loc[own["variant"]], "accuracy, %")
        sections.append(Section(name, [Table(caption, own.drop(columns="comparison"), 1), bars]))
    correlations = pd.concat([data.X, data.y], axis=1).corr()
    heat_map = chart("Correlations among Cleveland's columns.", "heat_map", correlations)
    return Page(TITLE, [*answer, *missing], [*sections, Section("Correlations", [heat_map])])
