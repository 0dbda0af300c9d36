"""Which way each feature moves a fitted model's predictions, by partial dependence.

A feature is set to each of a few of its values in turn, in a sample of rows whose other features
stay as they are. So any model will do, and a linear one gives the signs of its coefficients.
"""

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from heartjax.data.words import listed
from heartjax.fitness.predictor import Predictor
from heartjax.prepare.frames import spell
from heartjax.prepare.positive import positive_place

NO_EFFECT, MIXED = "no effect", "no single direction"
_QUANTILES = np.linspace(0.05, 0.95, 9)
_MOST_LEVELS = 12
_FEWEST_ROWS, _MOST_ROWS, _ROWS_FOR_ALL_FEATURES = 30, 200, 3000
_MOST_REVERSAL = 0.3  # of a curve's main movement; a forest's curves always wiggle a little
_LEAST_AGREEMENT = 0.5  # the mean change, as a share of the rows' mean absolute change
_ROUNDING = 1e-10


def directions(model: Predictor, X: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each of the model's features.

    Columns:
        direction: In words. Of two classes, "risk" is that of the positive one.
        from_value, to_value: A low and a high value, or the levels with the lowest and the
            highest prediction.
        from_prediction, to_prediction: The mean risk or value predicted at each. NaN for
            several classes, or without probabilities.
    """
    frame = X[model.columns_].reset_index(drop=True)
    count = np.clip(_ROWS_FOR_ALL_FEATURES // frame.shape[1], _FEWEST_ROWS, _MOST_ROWS)
    sample = frame.sample(min(count, len(frame)), random_state=0)
    rows = [_direction(model, sample, frame[name].dropna()) for name in frame]
    names = ["direction", "from_value", "to_value", "from_prediction", "to_prediction"]
    return pd.DataFrame(rows, pd.Index(model.columns_, name="feature"), names)


def _direction(
    model: Predictor, sample: pd.DataFrame, column: pd.Series
) -> tuple[str, str, str, float, float]:
    ordered = column.dtype.kind in "iufmM"
    grid = _spread(column) if ordered else _commonest(column)
    if len(grid) < 2:
        return NO_EFFECT, "", "", np.nan, np.nan
    table = sample.iloc[np.tile(np.arange(len(sample)), len(grid))].reset_index(drop=True)
    table[column.name] = grid.repeat(len(sample)).array
    outputs = _outputs(model, table).reshape(len(grid), len(sample), -1)
    means, values = outputs.mean(axis=1), [_value(each) for each in grid]
    if np.ptp(outputs, axis=0).max() <= _ROUNDING * np.abs(outputs).max():
        words = NO_EFFECT
    elif ordered:
        words = _trend_in_words(model, [_trend(each) for each in outputs.transpose(2, 0, 1)])
    else:
        weights = np.array([(column == each).sum() for each in grid])
        words = _levels_in_words(model, values, outputs, weights)
    if means.shape[1] > 1 or (is_classifier(model) and not hasattr(model, "predict_proba")):
        return words, "", "", np.nan, np.nan
    first, last = (0, -1) if ordered else np.argsort(means[:, 0], kind="stable")[[0, -1]]
    return words, values[first], values[last], means[first, 0], means[last, 0]


def _spread(column: pd.Series) -> pd.Series:
    """Values that occur, in rising order. Outliers are left out, unless they are all that vary."""
    ordered = column.sort_values()
    distinct = ordered.drop_duplicates()
    if len(distinct) <= len(_QUANTILES):
        return distinct
    for values in (ordered, distinct):
        grid = values.iloc[(_QUANTILES * (len(values) - 1)).round().astype(int)].drop_duplicates()
        if len(grid) > 1:
            break
    return grid


def _commonest(column: pd.Series) -> pd.Series:
    return column[column.isin(column.value_counts().index[:_MOST_LEVELS])].drop_duplicates()


def _value(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else spell(value)


def _outputs(model: Predictor, table: pd.DataFrame) -> np.ndarray:
    """(rows,) for a value or the positive one of two classes; otherwise (rows, classes)."""
    if not is_classifier(model):
        return model.predict(table).astype(float)
    if hasattr(model, "predict_proba"):
        scores = model.predict_proba(table)
    elif hasattr(model, "decision_function") and len(model.classes_) == 2:
        scores = np.outer(model.decision_function(table), [-1, 1])
    else:
        scores = (model.predict(table)[:, None] == model.classes_).astype(float)
    return scores[:, positive_place(model.classes_)] if len(model.classes_) == 2 else scores


def _trend(curves: np.ndarray) -> int:
    """1 if the curves, (values, rows), rise together, -1 if they fall, and otherwise 0."""
    changes = curves[-1] - curves[0]
    sign = int(np.sign(changes.mean()))
    rising = sign * curves.mean(axis=1)
    reversal = (np.maximum.accumulate(rising) - rising).max()
    steady = reversal <= _MOST_REVERSAL * np.ptp(rising)
    return sign if steady and _rows_agree(changes) else 0


def _rows_agree(changes: np.ndarray) -> bool:
    """They do not where the effect depends on other features."""
    return bool(abs(changes.mean()) > _LEAST_AGREEMENT * np.abs(changes).mean())


def _more_and_less(model: Predictor) -> tuple[str, str]:
    if is_classifier(model):
        return "more risk", "less risk"
    return "raises the prediction", "lowers the prediction"


def _trend_in_words(model: Predictor, trends: list[int]) -> str:
    if not any(trends):
        return MIXED
    if len(trends) == 1:
        return f"higher: {_more_and_less(model)[trends[0] < 0]}"
    sides = {"more": np.greater(trends, 0), "less": np.less(trends, 0)}
    parts = [f"{side} {listed(model.classes_[own])}" for side, own in sides.items() if own.any()]
    return f"higher: {'; '.join(parts)}"


def _levels_in_words(
    model: Predictor, levels: list[str], outputs: np.ndarray, weights: np.ndarray
) -> str:
    """Compare each level with the mean over the levels, weighted by how common they are."""
    changes = outputs - np.average(outputs, axis=0, weights=weights)
    gaps = changes.mean(axis=1)
    if gaps.shape[1] > 1:
        pairs = sorted(zip(levels, model.classes_[gaps.argmax(axis=1)], strict=True))
        return "; ".join(f"{listed([level])}: more {listed([label])}" for level, label in pairs)
    gap = gaps[:, 0]
    if not _rows_agree(outputs[gap.argmax()] - outputs[gap.argmin()]):
        return MIXED
    raising = [levels[at] for at in np.argsort(-gap, kind="stable") if gap[at] > 0]
    return f"{listed(raising)}: {_more_and_less(model)[0]}"
