"""The sections on how good the predictions are: in the outer folds, by group and in a test file."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heartjax.data.words import counted
from heartjax.evaluation.measures import Measures
from heartjax.report.page import Chart, Item, Section, Table
from heartjax.report.sections import chart, prediction_charts
from heartjax.report.selection.findings import Findings, Measured

_PLACES = 3
_LIMITS = {"low": "95% low", "high": "95% high"}
_NAMES = {
    "auc": "AUC",
    "brier": "Brier score (lower is better)",
    "calibration_slope": "Calibration slope (ideally 1)",
    "calibration_intercept": "Calibration intercept (ideally 0)",
    "mean_predicted": "Mean predicted risk",
    "observed": "Observed rate",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "r2": "R2",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
}
_NAMES_FOR_VALUES = _NAMES | {"mean_predicted": "Mean predicted", "observed": "Mean observed"}
_AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv")
_OF_EACH_CLASS = ("auc", "calibration_slope", "mean_predicted", "observed", *_AT_THRESHOLD[:2])
_CLEAR_POOLING_LOSS = 0.03
_LEAST_CAUGHT = 0.3  # a lower sensitivity or specificity suggests another threshold


def performance_section(findings: Findings) -> Section:
    found, outer = findings.assessment, findings.outer
    intro = (
        f"Each of {counted(len(outer.rows.truth), 'row')} was predicted by a model that was "
        "selected and fitted without it. These measures pool one round of outer folds. The "
        f"estimate at the top averages over all {len(found.scores)} folds, so it can differ, and "
        "its interval also allows for the training rows."
    )
    pooled = outer.measures.table["estimate"].get("auc", found.estimate)
    if found.metric.startswith("roc_auc") and pooled < found.estimate - _CLEAR_POOLING_LOSS:
        intro += (
            " The pooled AUC is clearly lower, since it also compares rows of different folds, "
            "whose models learned different rates of each class."
        )
    if outer.measures.threshold is not None:
        intro += " The threshold plays no part in that estimate, nor in the selection."
    if found.group_scores is not None:
        intro += " The intervals allow for differences between the few groups, so they are wide."
    caption = f"Performance in the outer folds{_scope(outer.rows.classes)}"
    table = _table(caption, _named(outer), in_terminal=findings.test_rows is None)
    items: list[Item] = [intro, table, *_details(outer, "the outer folds")]
    return Section("Performance on untouched rows", [*items, *_comparisons(findings)])


def group_section(findings: Findings) -> Section | None:
    found, group = findings.assessment, findings.data.group or "group"
    if found.group_scores is None:
        return None
    frame = found.group_scores.rename(columns={"score": found.metric, **_LIMITS})
    intro = (
        f"Each outer fold left out one {group!r}, and selected and fitted a model on the others. "
        "The estimate at the top is the mean of these scores."
    )
    items: list[Item] = [
        intro,
        _table("Each group's score when it was left out", frame.rename_axis(group)),
        chart("Each group's score, with its 95% interval.", "group_scores", found),
    ]
    return Section("Each group, left out in turn", items)


def second_file_section(findings: Findings) -> Section | None:
    if findings.test_file is None:
        return None
    items: list[Item] = [*findings.test_file.sentences]
    if measured := findings.test_rows:
        items += file_items(measured, "the test file", findings.outer)
    return Section("The test file", items)


def file_items(measured: Measured, file: str, outer: Measured | None = None) -> list[Item]:
    """The measures and figures of a file's scored rows, beside the outer folds' if known."""
    frame = _named(measured)
    if outer is not None:
        frame["outer folds"] = _named(outer)["estimate"]
    table = _table(f"Performance in {file}{_scope(measured.rows.classes)}", frame, in_terminal=True)
    return [table, *_details(measured, file)]


def _scope(classes: np.ndarray) -> str:
    return f", for class {str(classes[1])!r}" if len(classes) == 2 else ""


def _table(title: str, frame: pd.DataFrame, in_terminal: bool = False) -> Table:
    blanks = " A blank is undefined on these rows." * bool(frame.isna().any(axis=None))
    return Table(f"{title}.{blanks}", frame, _PLACES, in_terminal)


def _named(measured: Measured) -> pd.DataFrame:
    table, threshold = measured.measures.table, measured.measures.threshold
    if not len(measured.rows.classes):
        return table.rename(index=_NAMES_FOR_VALUES, columns=_LIMITS)
    names = _NAMES.copy()
    if threshold is not None:
        names |= {key: f"{names[key]} at a risk of {threshold:g}" for key in _AT_THRESHOLD}
    if len(measured.rows.classes) > 2:
        names["auc"] = "AUC (mean over the classes)"
    return table.round(_PLACES).rename(index=names, columns=_LIMITS)


def _details(measured: Measured, where: str) -> Iterator[Item]:
    found = measured.measures
    yield from (*found.warnings, *found.notes, *_threshold_advice(found))
    if found.by_class is not None:
        yield _class_table(found.by_class, where)
    yield from _charts(measured)


def _threshold_advice(found: Measures) -> Iterator[str]:
    if found.threshold is None:
        return
    for measure, cure in (("sensitivity", "lower"), ("specificity", "higher")):
        if found.table.loc[measure, "estimate"] < _LEAST_CAUGHT:
            yield f"The {measure} is low at this threshold. A {cure} threshold raises it."


def _class_table(by_class: pd.DataFrame, where: str) -> Table:
    def cell(row: pd.Series) -> str:
        estimate, low, high = (f"{each:z.2f}" for each in row)
        interval = "" if np.isnan(row["low"]) else f" ({low} to {high})"
        return "" if np.isnan(row["estimate"]) else estimate + interval

    cells = by_class.apply(cell, axis=1).unstack(sort=False)
    cells = cells[[name for name in _OF_EACH_CLASS if name in cells]]
    caption = f"Each class in {where}, against the rest, with 95% intervals."
    return Table(caption, cells.rename(columns=_NAMES))


def _charts(measured: Measured) -> list[Chart]:
    rows, threshold = measured.rows, measured.measures.threshold
    if rows.probabilities is None or threshold is None:
        return prediction_charts(rows)
    called = rows._replace(predicted=(rows.probabilities[:, 1] >= threshold).astype(int))
    *curves, confusion = prediction_charts(called, f" at a risk of {threshold:g}")
    caption = (
        "Decision curve, with a 95% band. The model helps at the thresholds where it lies above "
        "both other lines."
    )
    return [*curves, chart(caption, "decision_curve", rows, threshold), confusion]


def _comparisons(findings: Findings) -> Iterator[Table]:
    found = findings.assessment
    if (baselines := found.baselines) is not None:
        own = pd.DataFrame([[found.estimate, *found.interval]], ["this selection"])
        frame = pd.concat([own.set_axis(baselines.columns[:3], axis=1), baselines])
        frame = frame.round(_PLACES) if findings.classes else frame
        names = {"estimate": found.metric, "difference": "the selection's lead"}
        names |= {f"difference_{side}": f"lead, {name}" for side, name in _LIMITS.items()}
        caption = f"Beside standard models with {found.baseline_name}, in the same folds."
        yield Table(caption, frame.rename(columns=names | _LIMITS).rename_axis("model"), _PLACES)
    if found.classifiers is not None:
        scope = _scope(findings.data.class_names(found.untouched.classes))
        scope = scope or ", averaged over the classes"
        caption = f"Common classifiers, untuned, on each outer fold's selected features{scope}."
        yield Table(caption, found.classifiers, _PLACES)
