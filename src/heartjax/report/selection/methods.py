"""A paragraph for the methods section of a paper, true to the settings that were used."""

import importlib.metadata
import math
import platform
from collections.abc import Iterator, Sequence
from numbers import Integral, Real

import numpy as np
import pandas as pd

from heartjax.data.table import as_list
from heartjax.data.words import counted
from heartjax.digits import number
from heartjax.evaluation import baselines
from heartjax.prepare.frames import of_kind
from heartjax.report.sections import name_list
from heartjax.report.selection.findings import Findings

_LIBRARIES = {"scikit-learn": "scikit-learn", "jax": "JAX"}
_SCALES = {"minmax": "scaled to the range 0 to 1", "standard": "standardised"}
_METRICS = {
    "roc_auc": "the area under the ROC curve (AUC)",
    "r2": "the coefficient of determination (R2)",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
}
_BASELINES = {
    baselines.LOGISTIC: "L2-penalised logistic regression, tuned by inner cross-validation",
    baselines.RIDGE: "ridge regression, tuned by inner cross-validation",
    baselines.FOREST: f"a random forest of {baselines.TREES} trees",
}


def methods(findings: Findings) -> str:
    parts = (_rows, _preparation, _selection, _outer_folds, _measures, _software)
    return " ".join(sentence for part in parts for sentence in part(findings))


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _rows(findings: Findings) -> Iterator[str]:
    data, classes = findings.data, findings.classes
    size = counted(len(data.X), "row")
    if data.groups is not None:
        size += f" in {counted(pd.Series(data.groups).nunique(), 'group')} ({data.group})"
    if not classes:
        outcome = f"a number with mean {number(data.y.mean(), 2)} (SD {number(data.y.std(), 2)})"
    elif len(classes) == 2:
        events = findings.outer.rows.truth == 1
        outcome = (
            f"with {counted(int(events.sum()), 'event')} ({classes[1]!r}, {events.mean():.1%})"
        )
    else:
        counts = data.y.value_counts()
        outcome = f"with {len(classes)} classes of {counts.min():,} to {counts.max():,} rows"
    candidates = counted(findings.assessment.baseline_count, "candidate feature")
    yield f"The data held {size} and {candidates}. The outcome was {data.y.name}, {outcome}."


def _preparation(findings: Findings) -> Iterator[str]:
    X, scale = findings.data.X, findings.selector.scale
    missing = X.isna().to_numpy()
    indicators = ~of_kind(X)
    indicators[indicators] = X.loc[:, indicators].nunique().to_numpy() > 2
    if missing.any():
        gaps, cures = missing.any(axis=0), []
        if (gaps & ~indicators).any():
            cures.append("a missing number or two-valued category took the training rows' median")
        if (gaps & indicators).any():
            cures.append("a missing category of three or more levels set no indicator")
        cells, rows = counted(missing.sum(), "cell"), counted(missing.any(axis=1).sum(), "row")
        yield f"Values were missing in {cells} ({missing.mean():.2%}) of {rows}, which were kept."
        yield f"{', and '.join(cures).capitalize()}."
    else:
        yield "No feature had missing values."
    if indicators.any():
        yield "Categories were coded as indicators, and selected whole."
    if findings.selector.candidates_ is not None:  # auto's models scale for themselves
        yield "Features were standardised on the training rows, and two-valued ones coded -1 and 1."
    elif scale is not None:
        yield f"Features were {_SCALES[scale]} on the training rows."


def _selection(findings: Findings) -> Iterator[str]:
    selector, data = findings.selector, findings.data
    yield selector.procedure(data.y.to_numpy()).describe(findings.assessment.baseline_count)
    metric = findings.assessment.metric
    score = f"The score was {_METRICS.get(metric, metric)}"
    model = f" of {selector.family_}" * (selector.candidates_ is None)
    yield f"{score}{model}, {_inner_folds(selector.cv, data.groups)}."
    if selector.max_rows is not None and len(data.X) > selector.max_rows:
        yield f"Each search used a random sample of at most {selector.max_rows:,} rows."
    if always := as_list(selector.always):
        yield f"Every subset was made to hold {_joined([str(each) for each in always])}."
    if selector.together:
        yield "Features that belong together were selected or left out as one."
    if never := as_list(selector.never):
        yield f"The candidates left out {_joined([str(each) for each in never])}."
    if selector.max_features is not None:
        yield f"No subset could hold more than {counted(selector.max_features, 'feature')}."
    if selector.costs is not None:
        yield "A subset's size was weighted by its features' costs."
    yield (
        f"The final model, {selector.family_} with {counted(len(selector.selected_), 'feature')} "
        f"({name_list(selector.selected_)}), was fitted on all rows."
    )


def _inner_folds(cv: object, groups: np.ndarray | None) -> str:
    if isinstance(cv, Integral):
        if groups is not None:  # a few groups may not fill them
            return f"in cross-validation with up to {cv} folds of whole groups"
        return f"in {cv}-fold cross-validation"
    if isinstance(cv, Real):
        return f"on a held-out {100 * float(cv):g}% of the training rows"
    return "in leave-one-out cross-validation" if cv == "loo" else "in cross-validation"


def _outer_folds(findings: Findings) -> Iterator[str]:
    found, data = findings.assessment, findings.data
    if found.group_scores is not None:
        design = f"leaving out each of the {len(found.group_scores)} groups in turn"
    else:
        folds = round(1 + 1 / found.test_to_train)
        rounds = max(1, round(len(found.scores) / folds))
        design = f"with {folds} {'stratified ' * bool(findings.classes)}outer folds"
        design += f", repeated {rounds} times" * (rounds > 1)
        if findings.outer.rows.groups is not None:
            units = "copies of a record" if data.groups is None else "the rows of a group"
            design += f", keeping {units} together"
    yield (
        f"Performance was estimated by nested cross-validation, {design}. Preparation, selection "
        "and fitting were all repeated inside each outer fold. The mean score's 95% interval used "
        "Nadeau and Bengio's correction for overlapping training sets"
        + ", with a floor from the test rows' sampling error" * math.isfinite(np.ptp(found.bounds))
        + "."
    )
    if found.baseline_scores:
        names = ", and with ".join(_BASELINES[name] for name in found.baseline_scores)
        yield (f"In the same folds, it was compared with {names}, using {found.baseline_name}.")


def _measures(findings: Findings) -> Iterator[str]:
    rows, found = findings.outer
    if not findings.classes:
        names = ["R2", "the root mean squared and mean absolute errors", "the calibration slope"]
    else:
        names = ["the AUC"] * (rows.ranking is not None)
        if rows.probabilities is not None:
            names += ["the Brier score", "the calibration slope"]
        if found.threshold is not None:
            names += [
                "the calibration intercept (with the slope fixed at 1)",
                f"sensitivity and specificity (at a risk of {found.threshold:g})",
                "a decision curve",
            ]
        else:
            names += ["sensitivity", "specificity"]
    singly = " (each class against the rest)" * (found.by_class is not None)
    units = "rows" if rows.groups is None else "groups of rows"
    yield (
        f"One round's pooled predictions gave {_joined(names)}{singly}, with 95% intervals from a "
        f"jackknife over {units}."
    )
    if tested := findings.test_rows:
        count = counted(len(tested.rows.truth), "row")
        yield f"The final model was measured in the same way on {count} of a separate file."


def _software(findings: Findings) -> Iterator[str]:
    version = importlib.metadata.version
    others = [f"{name} {version(package)}" for package, name in _LIBRARIES.items()]
    yield (
        f"The analysis used heartjax {version('heartjax')} (seed {findings.selector.random_state}) "
        f"with {_joined([f'Python {platform.python_version()}', *others])}."
    )
