"""Find the columns that number rows or patients, by their names and their values."""

import re

import numpy as np
import pandas as pd
from scipy.stats import chi2

from heartjax.data.roles import IDENTIFIER, MOST_LEVELS_OF_A_CODE, ROW_NUMBERS
from heartjax.data.table import RawTable

REPEATED_IDENTIFIER = "an identifier that repeats"
METADATA = "metadata of the feature extraction"  # as PyRadiomics writes it

_RADIOMICS = re.compile(r"diagnostics_(versions|configuration|image|mask)", re.IGNORECASE)
_NUMBER = r"[\W_]*(id|no\.?|nr|nbr|num|number|code)"
_WHO = r"patient|subject|subj|participant"
_NUMBERED_PERSON = re.compile(
    rf"({_WHO}|pat|pt|person|individual|respondent|donor){_NUMBER}|usubjid|randid", re.IGNORECASE
)
_PERSON = re.compile(rf"{_WHO}|{_NUMBERED_PERSON.pattern}", re.IGNORECASE)
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|mrn)|id[\W_].*|index|level_0|unnamed: ?\d+(\.\d+)?|no\.?|nr\.?|#"
    # Without a separator, only these: lipid, thyroid and uric acid end in "id" too.
    r"|(p|s|e|u|sub|study|part|resp|hh|member|client|cust|customer|user)id"
    rf"|((full|{_WHO})[\W_]*)?name|{_NUMBERED_PERSON.pattern}"
    r"|((tele|cell|mobile|home|work)[\W_]*)?phone|tel|mobile|fax|ssn|e-?mail"
    rf"|((tele)?phone|tel|mobile|contact){_NUMBER}"
    r"|sn|(s|sl|sr)[\W_]*no\.?"
    rf"|(patient|pat|pt|subject|subj|participant|record|case|sample|row|serial)({_NUMBER})?)"
    r"|.*[a-z](ID|Id)"
)
# Measurements have these names too: prothrombin time, nitric oxide, inner diameter, and so on.
_OFTEN_MEASURED = frozenset({"pt", "pat", "no", "nr", "sn", "sno", "sid"})
_SELDOM_MEASURED = frozenset({"id", "index", "case", "sample", "record"})
_READING = r"^[<>]? ?(-?\d+(?:[.,]\d+)?)\D*$"  # with any limit sign and unit

_FEWEST_PEOPLE, _FEWEST_NUMBERED = 6, 3  # `patient` with fewer values may be a yes or a no
_LEAST_BLANK_SHARE = 1 / 3
_LEAST_SERIAL_NUMBER = 1000  # beyond what those measurements reach
_CHANCE = 0.001
_CROWDED_SHARE = 0.38  # of the distinct values hold the middle half of the rows; 0.5 if even
_COMPARED_COLUMNS, _STANDARD_ERRORS, _LEAST_RANK_GAP = 50, 4, 0.05


def identifiers(table: RawTable, names: list[str], group: str | None) -> dict[str, str]:
    """Return the columns among `names` that identify rows, each with the reason.

    The likeliest to identify a patient comes first. `group` is the column that the user groups by.
    """
    named = [name for name in names if is_named_as_identifier(table, name)]
    found = {name: METADATA for name in names if _RADIOMICS.match(name)}
    for name in sorted(named, key=lambda name: (not _PERSON.fullmatch(name), _is_doubtful(name))):
        reason = _reason(filled_down(table.frame[name]).dropna(), unnamed=name in table.unnamed)
        if reason and not (_is_doubtful(name) and _is_measured(table.frame, name, group)):
            found[name] = reason
            if group is None and reason == REPEATED_IDENTIFIER:
                group = name
    return found


def is_named_as_identifier(table: RawTable, name: str) -> bool:
    return name in table.unnamed or _IDENTIFIER.fullmatch(name) is not None


def filled_down(column: pd.Series) -> pd.Series:
    """Repeat a patient's number where it stands on the first of their rows alone."""
    if not _PERSON.fullmatch(str(column.name)):
        return column
    given = column.notna() & (column.astype(str).str.strip() != "")
    once = given.iloc[0] and 1 - given.mean() >= _LEAST_BLANK_SHARE and column[given].is_unique
    return column.where(given).ffill() if once else column


def _is_doubtful(name: str) -> bool:
    return name.casefold() in _OFTEN_MEASURED | _SELDOM_MEASURED


def _reason(column: pd.Series, *, unnamed: bool) -> str | None:
    """Say what kind of identifier the column is, if it has enough distinct values to be one."""
    if column.dtype.kind == "f" and (column % 1 > 0).any():
        return None
    distinct = column.nunique()
    if distinct == len(column) > 2:
        return ROW_NUMBERS if unnamed else IDENTIFIER
    many = distinct > min(MOST_LEVELS_OF_A_CODE, max(2, len(column) / 4))
    fewest = _FEWEST_NUMBERED if _NUMBERED_PERSON.fullmatch(str(column.name)) else _FEWEST_PEOPLE
    if not many and distinct >= fewest and _PERSON.fullmatch(str(column.name)):
        many = all(re.search(r"\d", str(value)) for value in column.unique())  # not school subjects
    return REPEATED_IDENTIFIER if many and not unnamed else None


def _is_measured(frame: pd.DataFrame, name: str, group: str | None) -> bool:
    """Tell by its values whether a column with an identifier's name is a measurement."""
    # A copied record, or a patient's value repeated at each visit, is one reading.
    others = [each for each in frame.columns[:_COMPARED_COLUMNS] if each != name]
    frame = frame[[name, *others, *([] if group in (None, *others) else [group])]]
    if group is not None and frame.groupby(group, observed=True)[name].nunique().max() == 1:
        frame = frame.drop_duplicates(group)
    frame = frame.drop_duplicates()

    numbers = _numbers(frame[name].dropna())
    if 2 * numbers.nunique() < frame[name].nunique():
        return False
    values = numbers.to_numpy()
    if (values % 1 > 0).any():
        return True
    if name.casefold() in _SELDOM_MEASURED and _could_be_numbering(values):
        return False
    return not (
        values.min() >= _LEAST_SERIAL_NUMBER
        or _are_dealt_evenly(values)
        or (_come_in_order(values) and not _crowd_together(values))
        or _mark_like_rows(values, frame.loc[numbers.index, others])
    )


def _numbers(column: pd.Series) -> pd.Series:
    """Return the cells that are numbers. The table's text is not typed yet."""
    if column.dtype.kind not in "iuf":
        column = column.astype(str).str.strip().str.extract(_READING)[0].str.replace(",", ".")
    numbers = column.dropna().astype("float64")
    return numbers[np.isfinite(numbers)]


def _crowd_together(values: np.ndarray) -> bool:
    """Tell whether typical values are commoner than extreme ones, as a measurement's are."""
    distinct, places = np.unique(values, return_inverse=True)
    low, high = np.percentile(places, [25, 75])
    return bool(high - low < _CROWDED_SHARE * (len(distinct) - 1))


def _could_be_numbering(values: np.ndarray) -> bool:
    """Tell whether values never repeat, or spread evenly from a start such as 1 or 101."""
    if len(np.unique(values)) == len(values):
        return True
    return bool(values.min() % 100 <= max(1, np.ptp(values) / 20)) and not _crowd_together(values)


def _are_dealt_evenly(values: np.ndarray) -> bool:
    """Tell whether the values share the rows more evenly than any independent readings would."""
    counts = np.unique(values, return_counts=True)[1]
    possible = len(counts) if counts.min() > 1 else np.ptp(values) + 1
    unevenness = possible * (counts @ counts) / len(values) - len(values)
    return bool(chi2.cdf(unevenness, possible - 1) < _CHANCE)


def _come_in_order(values: np.ndarray) -> bool:
    """Tell whether values that never repeat rise, or those that do repeat stand together."""
    steps, distinct = np.diff(values), len(np.unique(values))
    if distinct == len(values):
        return bool((steps > 0).all())
    return distinct > 2 and np.count_nonzero(steps) == distinct - 1 and 2 * distinct <= len(values)


def _mark_like_rows(values: np.ndarray, others: pd.DataFrame) -> bool:
    """Tell whether rows with one value are more alike than rows with neighbouring values.

    A patient's visits are. A column that merely follows a measurement changes little either way.
    """
    # Ties are shuffled, so that the file's own order makes no rows alike.
    order = np.lexsort([np.random.default_rng(0).random(len(values)), values])
    same = np.diff(values[order]) == 0
    if min(same.sum(), (~same).sum()) < 2:
        return False
    for _, column in others.items():
        ranks = _numbers(column).reindex(column.index).rank(pct=True)
        if 2 * ranks.count() < column.count():
            ranks = pd.Series(pd.factorize(column)[0]).rank(pct=True)
        steps = np.abs(np.diff(ranks.fillna(0).to_numpy()[order]))
        gap = steps[~same].mean() - steps[same].mean()
        error = steps.std() * np.sqrt(1 / same.sum() + 1 / (~same).sum())
        if gap > max(_STANDARD_ERRORS * error, _LEAST_RANK_GAP):
            return True
    return False
