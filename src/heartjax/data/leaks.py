"""Find what would make scores look better than they are."""

import numpy as np
import pandas as pd

from heartjax.data.follow_up import FOLLOW_UP, follow_up_times
from heartjax.data.labels import is_continuous
from heartjax.data.words import counted, listed, name_words
from heartjax.prepare.copies import copy_groups
from heartjax.prepare.frames import numbers_of, of_kind

LABEL_COPY = "a copy of the label"

_LABEL_WORDS = ("label", "target", "class", "outcome", "diagnosis", "status", "event", "result")
_FEWEST_COPIED = 20  # rows, below which a match may be chance
_SAMPLED_ROWS, _SAMPLED_CELLS, _FEWEST_SAMPLED = 20_000, 500_000, 200
# Neighbours' disagreement, relative to chance. On two equal classes 0.1 is about 97.5% accuracy,
# and on measurements 0.02 is a rank correlation of about 0.99.
_CLASS_DISAGREEMENT, _RANK_DISAGREEMENT = 0.1, 0.02
_FEWEST_DISAGREEMENTS = 10  # expected by chance; with fewer, some column is perfect by luck


def leaking_columns(X: pd.DataFrame, y: pd.Series, written: pd.Series) -> dict[str, str]:
    """Return the columns that are recognisably part of the outcome, each with the reason.

    Args:
        X: The rows that have a label.
        y: Their labels.
        written: The label column before any class was coded as 0 or 1.
    """
    times = follow_up_times(X, y, written.dropna().unique())
    # The name must tell too: in a small table, a real finding can match the label in every row.
    words = {*name_words(y.name), *_LABEL_WORDS}
    copies = [
        name
        for name in X.columns
        if words.intersection(name_words(name))
        and (_restates(X[name], y) or _restates(X[name], written[y.index]))
    ]
    return dict.fromkeys(times, FOLLOW_UP) | dict.fromkeys(copies, LABEL_COPY)


def leak_notes(X: pd.DataFrame, y: pd.Series) -> list[str]:
    """Describe the table's copied records and near-perfect predictors."""
    notes = []
    if (records := copy_groups(X, y.to_numpy())) is not None:
        distinct = int(records.max()) + 1
        notes.append(
            f"Found {counted(len(X) - distinct, 'repeated row')} ({distinct:,} distinct records). "
            "Copies stay on one side of every split."
        )
    # Values cannot tell a leak from the best measurement in the table, so these columns stay.
    if names := near_perfect_predictors(X, y):
        notes.append(
            f"{'Each of ' if len(names) > 1 else ''}{listed(names)} alone predicts the label "
            "almost perfectly. Add to drop any column that is known only after the outcome."
        )
    return notes


def near_perfect_predictors(X: pd.DataFrame, y: pd.Series) -> list[str]:
    """Return the columns in whose order neighbouring rows nearly always share their label.

    One measure so covers thresholds, bands, categories and telltale missing cells.
    """
    count = min(len(X), _SAMPLED_ROWS, max(_SAMPLED_CELLS // X.shape[1], _FEWEST_SAMPLED))
    # Shuffled, so that tied rows of a file that is sorted by label do not agree for that reason.
    rows = np.random.default_rng(0).choice(len(X), count, replace=False)
    continuous = is_continuous(y)
    X, y = X.iloc[rows], y.iloc[rows]
    numeric = of_kind(X)
    values = np.empty(X.shape[::-1])
    values[numeric] = numbers_of(X, numeric).T
    for place in np.flatnonzero(~numeric):
        values[place] = pd.factorize(X.iloc[:, place], sort=True)[0]
    order = np.argsort(values, axis=1, kind="stable")

    if continuous:
        ranks = y.rank().to_numpy()
        spread = (np.diff(ranks[order], axis=1) ** 2).mean(axis=1)
        return X.columns[spread < _RANK_DISAGREEMENT * 2 * ranks.var()].tolist()
    classes = pd.factorize(y)[0]
    by_chance = count - (np.bincount(classes) ** 2).sum() / count - classes.max()
    if by_chance < _FEWEST_DISAGREEMENTS:
        return []
    changes = np.count_nonzero(np.diff(classes[order], axis=1), axis=1) - classes.max()
    return X.columns[changes <= _CLASS_DISAGREEMENT * by_chance].tolist()


def _restates(column: pd.Series, y: pd.Series) -> bool:
    """Tell whether a column, where it is filled in, is the label with its classes renamed."""
    known = column.notna()
    column, y = column[known], y[known]
    if len(y) < _FEWEST_COPIED or y.nunique() < 2:
        return False
    if is_continuous(y):
        return column.tolist() == y.tolist()
    return np.array_equal(pd.factorize(column)[0], pd.factorize(y)[0])
