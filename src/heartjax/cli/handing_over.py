"""What `task=select` hands over: the saved model, its equation, and a test file's predictions."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from heartjax.cli.configured import arguments
from heartjax.cli.schemas import FormatSettings, SelectTaskSettings
from heartjax.data.dataset import Dataset
from heartjax.data.words import counted
from heartjax.evaluation.assessment import Untouched
from heartjax.evaluation.external import rows_seen_in_training, score_rows
from heartjax.files import write_whole
from heartjax.fitness.metrics import METRICS, named_metric
from heartjax.fitness.predictor import Predictor
from heartjax.handover.equation import Equation, equation
from heartjax.handover.form import Form, NewRows
from heartjax.handover.model_file import MODEL_FILE, model_bytes
from heartjax.handover.patient_rows import disclosure
from heartjax.handover.saved import SavedModel

PREDICTIONS, EQUATION = "predictions.csv", "equation.txt"
FILES = (MODEL_FILE, EQUATION)  # which `hand_over` writes itself


class External(NamedTuple):
    """What came of a second file. Of two classes, the second in `untouched` is the positive."""

    sentences: list[str]  # the cautions among them
    cautions: list[str]  # on columns that are unlike the training file's
    scores: dict[str, float] | None  # None if no row could be scored
    untouched: Untouched | None
    predictions: pd.DataFrame


class HandOver(NamedTuple):
    sentences: list[str]  # on the saved model
    tables: dict[str, pd.DataFrame]  # by file name
    equation: Equation | None
    external: External | None


def check(data: Dataset, settings: SelectTaskSettings) -> str:
    """Refuse a bad test file before any search. Return what the file adds to the data's hash."""
    if settings.data.test_path is None:
        return ""
    return f"+{digest(_test_file(_form(data, [], settings), data, settings))}"


def digest(new: NewRows) -> str:
    """Hash all that the predictions and their table depend on."""
    none = pd.Series([0])
    rows = Dataset(new.X, none if new.y is None else new.y).digest
    return f"{rows}+{Dataset(new.names, none).digest}" if len(new.names.columns) else rows


def hand_over(
    model: Predictor,
    data: Dataset,
    settings: SelectTaskSettings,
    folder: Path,
    metric: str | None = None,
) -> HandOver:
    """Write those of `FILES` that the folder lacks, and predict the test file.

    `metric` names the one that the selector used, where the settings say "auto".
    """
    form = _form(data, model.columns_, settings)
    chosen = named_metric(metric or settings.metric)
    usual = "accuracy" if is_classifier(model) else "r2"
    saved = SavedModel(model, form, settings.threshold, chosen.name if chosen else usual)
    sentences, tables, external = _save(saved, data, folder), {}, None
    if written := equation(model, form, data.y):
        tables["equation.csv"] = written.table
        _write_if_absent(folder / EQUATION, f"{written.text}\n")
        sentences.append(f"The model's equation is in {EQUATION}, and its terms in equation.csv.")
    if settings.data.test_path is not None:
        new = _test_file(form, data, settings)
        seen = {} if new.y is None else rows_seen_in_training(data, new.X, new.y)
        external = predicted(saved, new, "the test file", seen)
        if external.scores and not new.X[data.X.columns].notna().any().all():
            external.sentences.append(
                "Not every column can be compared, so copies of training rows may go unnoticed."
            )
        tables[PREDICTIONS] = external.predictions
    return HandOver(sentences, tables, written, external)


def predicted(
    model: SavedModel,
    new: NewRows,
    file: str,
    seen: Mapping[str, np.ndarray],
    threshold: float | None = None,
) -> External:
    """Predict new rows, and score the labelled ones that `seen` does not mark."""
    answers = model.answers(new, threshold)
    table = model.table(new, answers)
    sentences = [f"Predicted {counted(len(table), 'row')} of {file}, in {PREDICTIONS}."]
    if model.has_risks:
        least = model.threshold if threshold is None else threshold
        sentences.append(
            f"{answers.predicted.sum():,} of them have a risk of {least:g} or more, and are "
            f"predicted as {answers.classes[1]}, the positive class."
        )
    if new.y is None or not new.y.count():
        return External([*sentences, *new.cautions], new.cautions, None, None, table)
    metric = named_metric(model.metric) or METRICS["accuracy"]
    said, scores, untouched = score_rows(answers, metric, seen, new.patients)
    return External([*sentences, *said, *new.cautions], new.cautions, scores, untouched, table)


def _form(data: Dataset, needed: list[str], settings: SelectTaskSettings) -> Form:
    return Form.of(data, needed, **arguments(settings.data, FormatSettings))


def _test_file(form: Form, data: Dataset, settings: SelectTaskSettings) -> NewRows:
    """All its columns are read, to tell copies of training rows."""
    return form.read(str(settings.data.test_path), data.with_group_column())


def _save(model: SavedModel, data: Dataset, folder: Path) -> list[str]:
    try:
        content, own_types = model_bytes(model)
    except Exception as error:  # a user's estimator may hold anything, and the results still stand
        cause = " ".join(str(error).split()).rstrip(".")
        return [
            f"The model could not be saved ({type(error).__name__}: {cause}). To predict new rows "
            "with it, set data.test_path."
        ]
    _write_if_absent(folder / MODEL_FILE, content)
    trust = f" 'trust=[{','.join(own_types)}]'" if own_types else ""
    return [
        f"The model is saved in {MODEL_FILE}. To apply it: heartjax task=predict "
        f"model_path=FOLDER data.path=FILE{trust}",
        disclosure(model.predictor, data.X, MODEL_FILE),
    ]


def _write_if_absent(path: Path, content: str | bytes) -> None:
    """A rerun leaves a finished job's files, and the user's edits to them, as they are."""
    if not path.exists():
        write_whole(path, content)
