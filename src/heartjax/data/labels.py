"""Check the label column, and code it as 0 and 1 if a class is named."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from heartjax.data.cells import whole_if_possible
from heartjax.data.identifiers import is_named_as_identifier
from heartjax.data.numerals import Numerals, is_number
from heartjax.data.roles import DATES, MOST_LEVELS_OF_A_CODE, TEXT, is_free_text
from heartjax.data.table import RawTable, as_list
from heartjax.data.words import counted, listed, name_words, value_key
from heartjax.errors import InputError, unknown
from heartjax.hints import Values
from heartjax.prepare.frames import spell
from heartjax.prepare.positive import positive_place

_MOST_CLASSES, _MOST_SHOWN = 50, 6
_LABEL_WORDS = frozenset({"class", "label", "target", "outcome", "diagnosis", "status"})


@dataclass
class Labels:
    """The label of each row that has one, with its coding and the notes on it."""

    y: pd.Series
    notes: list[str]
    codes: dict[str, int] = field(default_factory=dict)
    other_code: int | None = None


def read_labels(
    column: pd.Series, positive: Values | None, negative: Values | None, *, dates: bool
) -> Labels:
    """Drop the rows without a label, and code the classes that are named.

    Raises:
        InputError: If the column cannot be a label, or a named class is not in it.
    """
    name = column.name
    labels = Labels(_plain(column.dropna()), [])
    if absent := len(column) - len(labels.y):
        labels.notes.append(f"Dropped {counted(absent, 'row')} with no label.")
    if held := _no_label(labels.y, dates):
        raise InputError(f"The label {name!r} holds {held}. Set target to the column to predict.")
    if len(labels.y) and (as_list(positive) or as_list(negative)):
        _code(labels, positive, negative)
    if not len(labels.y) or (labels.y == labels.y.iloc[0]).all():
        held = f"only one class, {listed(labels.y[:1])}" if len(labels.y) else "no values"
        cure = "Name fewer classes" if labels.codes else "Set target to the column to predict"
        raise InputError(f"The label {name!r} has {held}. {cure}, or give rows of other classes.")
    if labels.y.dtype.kind == "O" and labels.y.nunique() == 2:
        classes = sorted(labels.y.unique())
        labels.notes.append(
            f"A selector takes {listed([classes[positive_place(classes)]])} as the positive "
            "class. Set positive to choose the other."
        )
    return labels


def doubt_the_last_column(typed: pd.DataFrame, table: RawTable) -> list[str]:
    """Raise if the last column cannot be the label, or return a note if another is as likely."""
    name = typed.columns[-1]
    y = _plain(typed[name].dropna())
    held, count = _no_label(y, name in table.dates), y.nunique()
    flaw = f"holds {held}" if held else "holds one value" if count == 1 else None
    flaw = "numbers the rows" if count == len(y) and is_named_as_identifier(table, name) else flaw
    flaw = "is missing in most rows" if 2 * len(y) < len(typed) else flaw
    few = count <= min(MOST_LEVELS_OF_A_CODE, max(3, len(y) / 2))
    if not flaw and few and not is_continuous(y):
        return []
    others = typed.columns[:-1].tolist()
    named = [n for n in others if _LABEL_WORDS & {*name_words(n)} and typed[n].nunique() > 1]
    likely = named or [n for n in others[:2] + others[:-3:-1] if typed[n].nunique() == 2]
    cure = "Set target to the column to predict"
    if likely:
        cure += f", perhaps {likely[0]!r}, which has {typed[likely[0]].nunique():,} values"
    if not flaw and table.headerless and likely == others[:1] + likely[1:]:
        flaw = f"has {count:,} values"
    if flaw:
        raise InputError(f"The last column, {name!r}, {flaw}, so it may not be the label. {cure}.")
    doubtful = likely and not _LABEL_WORDS & {*name_words(name)}
    return [f"The last column has {count:,} values. {cure}."] if doubtful else []


def _no_label(y: pd.Series, dates: bool) -> str | None:
    return DATES if dates or y.dtype.kind in "mM" else TEXT if is_free_text(y) else None


def is_continuous(y: pd.Series) -> bool:
    """Tell whether labels are measurements rather than classes."""
    return y.dtype.kind in "iuf" and (y.nunique() > _MOST_CLASSES or bool((y % 1 > 0).any()))


def describe(y: pd.Series) -> str:
    """Sum up the labels in a few words."""
    if is_continuous(y):
        return f"numbers from {y.min():g} to {y.max():g}"
    counts = y.value_counts().sort_index()
    if len(counts) > _MOST_SHOWN:
        return f"{len(counts)} classes of {counts.min():,} to {counts.max():,} rows"
    return ", ".join(f"{listed([value])} in {counted(n, 'row')}" for value, n in counts.items())


def level_key(value: object) -> str:
    """Return what the spellings of one class share, so that 1, 1.0 and '1.0' match."""
    text = spell(value)
    return spell(Numerals.of([text]).values(".")[0]) if is_number(text, ".") else value_key(text)


def _plain(y: pd.Series) -> pd.Series:
    """Give complete labels a NumPy dtype, or categories if they are text."""
    if isinstance(y.dtype, pd.CategoricalDtype):
        if y.cat.categories.dtype.kind not in "biuf":
            return y.cat.remove_unused_categories()
        y = y.astype(y.cat.categories.dtype)
    return whole_if_possible(y.astype(getattr(y.dtype, "numpy_dtype", y.dtype)))


def _code(labels: Labels, positive: Values | None, negative: Values | None) -> None:
    places, uniques = pd.factorize(labels.y, sort=True)
    classes = [spell(value) for value in uniques.tolist()]
    ones, zeros = _named("positive", positive, classes), _named("negative", negative, classes)
    if both := ones & zeros:
        raise InputError(f"Class {listed(both)} is both positive and negative. Name it once.")
    labels.other_code = None if ones and zeros else int(not ones)
    codes = [1 if each in ones else 0 if each in zeros else labels.other_code for each in classes]
    labels.codes = {each: n for each, n in zip(classes, codes, strict=True) if n is not None}
    coded = pd.Series(np.array(codes, dtype=float)[places], labels.y.index, name=labels.y.name)
    if coded.hasnans:
        labels.notes.append(f"Dropped {counted(coded.isna().sum(), 'row')} of other classes.")
    labels.y = coded.dropna().astype("int64")
    zero, one = (listed(each for each in classes if labels.codes.get(each) == n) for n in (0, 1))
    labels.notes.append(f"Coded {one} as 1, and {zero} as 0.")


def _named(setting: str, values: Values | None, classes: list[str]) -> set[str]:
    found = set()
    for value in as_list(values):
        exact = [each for each in classes if each == spell(value)]
        matches = exact or [each for each in classes if level_key(each) == level_key(value)]
        if not matches:
            raise unknown(f"{setting} class", value, classes)
        found.update(matches)
    return found
