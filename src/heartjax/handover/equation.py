"""Write a linear model out in its columns' own units, so that it can be applied by hand."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import is_classifier

from heartjax.fitness.predictor import Predictor
from heartjax.handover.columns import Column, invented_values, numbers, table_of
from heartjax.handover.form import Form
from heartjax.prepare.frames import spell
from heartjax.prepare.positive import positive_place
from heartjax.prepare.preparation import MOST_LEVELS

INTERCEPT, OTHER = "(intercept)", "(missing or other)"
_UNITS = {"M": "day since 1970-01-01", "m": "day"}
_CHECKED_ROWS, _TOLERANCE = 64, 1e-6
_CAVEAT = (
    "The columns were selected on these rows, and a penalty may have shrunk the coefficients. So "
    "there are no p-values or intervals, and a coefficient is no estimate of a causal effect."
)


class Equation(NamedTuple):
    """`table` has a row for each term, and with more than two classes for each class."""

    text: str
    table: pd.DataFrame


@dataclass(frozen=True)
class _Term:
    """A coefficient for each output, per unit of a number or for one level."""

    column: Column
    coefficients: np.ndarray
    level: Any = None  # of a category; None stands for a missing or other one
    limits: tuple[float, float] = (-np.inf, np.inf)  # of a number

    def values(self, X: pd.DataFrame, levels: list[Any]) -> np.ndarray:
        cells = X[self.column.name]
        if self.column.levels is None:
            return np.nan_to_num(numbers(cells), nan=self.column.quartiles[2]).clip(*self.limits)
        marked = ~cells.isin(levels) if self.level is None else cells.isin([self.level])
        return marked.to_numpy(float)


def equation(model: Predictor, form: Form, y: pd.Series) -> Equation | None:
    """Return None unless the model is linear, and gives values or logistic probabilities.

    With more than two classes, odds are against the commonest in the training labels `y`.
    """
    classifies = is_classifier(model)
    linear = all(hasattr(model.estimator_, name) for name in ("coef_", "intercept_"))
    if not linear or (classifies and not hasattr(model, "predict_proba")):
        return None
    classes = model.classes_ if classifies else np.empty(0)
    weights = np.atleast_2d(model.estimator_.coef_)
    offsets = np.broadcast_to(np.ravel(model.estimator_.intercept_), len(weights))
    if len(classes) == 2 and len(weights) == 1:
        weights, offsets = np.vstack([0 * weights, weights]), np.append(0, offsets)
    if len(weights) != max(len(classes), 1):
        return None

    against = None
    if classifies:
        commonest = int(np.argmax([(y == label).sum() for label in classes]))
        against = 1 - positive_place(classes) if len(classes) == 2 else commonest
        weights, offsets = weights - weights[against], offsets - offsets[against]
    intercepts, terms = _terms(model, form.columns, weights, offsets)
    if not _reproduces(model, form.columns, intercepts, terms):
        return None  # such as a model with another link
    names = form.reference.class_names(classes).tolist() or [form.label.name]
    outputs = {at: spell(name) for at, name in enumerate(names) if at != against}
    reference = None if against is None else spell(names[against])
    return Equation(
        _text(intercepts, terms, outputs, reference), _table(intercepts, terms, outputs, reference)
    )


def _terms(
    model: Predictor, columns: list[Column], weights: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, list[_Term]]:
    """Change one column at a time in a typical row, and see what the preparation makes of it."""
    typical = [c.quartiles[2] if c.levels is None else [*c.levels, None][0] for c in columns]
    tried: list[list[Any]] = [
        c.quartiles[::4] if c.levels is None else [*c.levels[: 2 * MOST_LEVELS], None]
        for c in columns
    ]
    starts = np.cumsum([1, *map(len, tried)])
    values = [[usual] * starts[-1] for usual in typical]
    for cells, own, start in zip(values, tried, starts, strict=False):
        cells[start : start + len(own)] = own
    matrix = np.asarray(model.prepared(table_of(columns, values)))

    intercepts, terms = weights @ matrix[0] + offsets, []
    for column, own, start in zip(columns, tried, starts, strict=False):
        rows = matrix[start : start + len(own)]
        if column.levels is None:
            slopes = weights @ (rows[1] - rows[0]) / ((own[1] - own[0]) or 1)
            intercepts = intercepts - slopes * column.quartiles[2]
            terms.append(_Term(column, slopes, limits=_limits(model, own, rows)))
            continue
        for at, (level, row) in enumerate(zip(own, rows, strict=True)):
            too_rare = level is not None and at > 1 and (row == rows[-1]).all()
            if not too_rare:
                terms.append(_Term(column, weights @ (row - rows[0]), level))
    return intercepts, terms


def _limits(model: Predictor, values: list[float], rows: np.ndarray) -> tuple[float, float]:
    """Put a model's bounds on one number into its units. `rows` are prepared from two `values`."""
    at = np.abs(rows[1] - rows[0]).argmax()
    if not hasattr(model.estimator_, "limits_") or rows[0, at] == rows[1, at]:
        return -np.inf, np.inf
    shares = (model.estimator_.limits_[:, at] - rows[0, at]) / (rows[1, at] - rows[0, at])
    low, high = values[0] + shares * (values[1] - values[0])
    return low, high


def _reproduces(
    model: Predictor, columns: list[Column], intercepts: np.ndarray, terms: list[_Term]
) -> bool:
    X = table_of(columns, invented_values(columns, _CHECKED_ROWS))
    levels: dict[str, list[Any]] = {column.name: [] for column in columns}
    for term in terms:
        levels[term.column.name] += [] if term.level is None else [term.level]
    scores = intercepts + sum(
        np.outer(term.values(X, levels[term.column.name]), term.coefficients) for term in terms
    )
    if is_classifier(model):
        return np.allclose(softmax(scores, axis=1), model.predict_proba(X), 0, _TOLERANCE)
    predicted = model.predict(X)
    return np.allclose(scores[:, 0], predicted, 0, _TOLERANCE * np.abs(predicted).max())


def _table(
    intercepts: np.ndarray, terms: list[_Term], outputs: dict[int, str], reference: str | None
) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for at, name in outputs.items():
        own = {} if reference is None else {"class": name, "against": reference}
        rows.append(own | {"feature": INTERCEPT, "coefficient": intercepts[at]})
        for term in terms:
            column, row = term.column, {"coefficient": term.coefficients[at]}
            if column.levels is None:
                row |= {"per": _UNITS.get(column.kind, "unit"), "if_missing": column.quartiles[2]}
                bounds = zip(("at_least", "at_most"), term.limits, strict=True)
                row |= {side: bound for side, bound in bounds if np.isfinite(bound)}
            else:
                row["level"] = OTHER if term.level is None else spell(term.level)
                row["reference_level"] = spell([*column.levels, OTHER][0])
            rows.append(own | {"feature": column.name} | row)
    table = pd.DataFrame(rows)
    if reference is not None:
        with np.errstate(over="ignore"):  # a column in tiny units
            table["odds_ratio"] = np.exp(table["coefficient"]).where(table["feature"] != INTERCEPT)
    order = "class against feature per level reference_level coefficient odds_ratio if_missing"
    return table[[name for name in [*order.split(), "at_least", "at_most"] if name in table]]


def _text(
    intercepts: np.ndarray, terms: list[_Term], outputs: dict[int, str], reference: str | None
) -> str:
    lines = []
    for at, name in outputs.items():
        left = name if reference is None else f"score({name})"
        lines.append(f"{left} = {intercepts[at]:.10g}")
        for term in terms:
            if coefficient := term.coefficients[at]:
                sign = "-" if coefficient < 0 else "+"
                lines.append(f"    {sign} {abs(coefficient):.10g} * {_factor(term)}")
        lines.append("")
    if reference is not None:
        total = " + ".join(["1", *(f"exp(score({name}))" for name in outputs.values())])
        lines += [f"P({name}) = exp(score({name})) / ({total})" for name in outputs.values()]
        lines += [f"P({reference}) = 1 / ({total})", ""]
        lines.append(f"A score is the log odds against {reference}.")
    columns = {term.column.name: term.column for term in terms}.values()
    if coded := [f"{c.name} is {spell(c.levels[0])}" for c in columns if c.levels]:
        lines.append("A bracket counts 1 if it is true, and otherwise 0.")
        lines.append(f"The reference levels add nothing: {'; '.join(coded)}.")
    if fills := [f"{c.name} = {c.quartiles[2]:.10g}" for c in columns if c.levels is None]:
        lines.append(f"A missing number takes the training median: {'; '.join(fills)}.")
    return "\n".join([*lines, _CAVEAT])


def _factor(term: _Term) -> str:
    column = term.column
    if column.levels is not None:
        level = "missing or other" if term.level is None else spell(term.level)
        return f"[{column.name} is {level}]"
    units = {"M": " (in days since 1970-01-01)", "m": " (in days)"}
    factor, (low, high) = column.name + units.get(column.kind, ""), term.limits
    factor = f"max({factor}, {low:.10g})" if np.isfinite(low) else factor
    return f"min({factor}, {high:.10g})" if np.isfinite(high) else factor
