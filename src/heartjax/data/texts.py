"""What the distinct values of a text column say: numbers, units, limits, dates or prose."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heartjax.data.numerals import Numerals, is_number, split_unit
from heartjax.data.roles import DATES, TEXT
from heartjax.data.words import MISSING_NUMBER, tidy
from heartjax.prepare.frames import of_kind

MOST_CODES = 5  # up to this many whole numbers among words are levels, as in 0, 1, 2, 3+
_MOST_STRAY_WORDS, _STRAY_SHARE = 20, 0.03
_LIMIT = re.compile(r"^(?:[<>]=?|[≤≥]) ?(?=[-.,]?\d)")
_MANY_VALUES, _SAMPLED_VALUES = 5_000, 200
_ODD_SIGN = re.compile(r"\([\d.,]+\)|[\d.,]+-")  # negative in accounts, but not everywhere
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|(?:19|20)\d\d-[01]\d"
    rf"|(?:\d\d?[- ]?)?{_MONTH}[-, ]*(?:\d\d?,? )?\d{{2,4}})(?:[ t]{_TIME})?|{_TIME}",
    re.IGNORECASE,
)


@dataclass
class Text:
    """A text column as its distinct values. Missing cells have the code -1."""

    name: str
    codes: np.ndarray
    values: list[str]
    most_levels: int  # so few values with a unit are levels, as in 1st, 2nd, 3rd

    def __post_init__(self) -> None:
        self.counts = np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]
        self.numerals = Numerals.of(self.values)
        self.units = [""] * len(self.values)
        self.void = np.array([value.casefold() in MISSING_NUMBER for value in self.values], bool)
        self.limits: list[str] = []
        if not (self.numerals.numeric | self.void).all():
            self._split_units(self._without_limits())

    def _without_limits(self) -> list[str]:
        """Read <0.01 as 0.01 among measurements, but not among levels such as 1, 2 and >2."""
        limits = list(filter(_LIMIT.match, self.values))
        if not limits:
            return self.values
        plain = [number for value in self.values if is_number(number := split_unit(value)[0])]
        fractions = any(not number.isdecimal() for number in plain)
        if self.most_levels and len(plain) <= self.most_levels and not fractions:
            return self.values
        bare = [_LIMIT.sub("", value) for value in self.values]
        self.numerals, self.limits = Numerals.of(bare), limits
        return bare

    def _split_units(self, values: list[str]) -> None:
        pairs = [split_unit(value) for value in values]
        with_unit = sum(bool(unit) for _, unit in pairs)
        if with_unit > self.most_levels and 2 * with_unit > len(pairs):
            self.numerals = Numerals.of([number for number, _ in pairs])
            self.units = [unit for _, unit in pairs]

    def spread(self, values: np.ndarray, missing: object) -> np.ndarray:
        """Give each cell the entry of its value."""
        return np.append(values, np.asarray(missing))[self.codes]


def are_dates(values: list[str]) -> bool:
    return 10 * sum(bool(_DATE.fullmatch(value)) for value in values) > 8 * len(values)


def long_texts(frame: pd.DataFrame) -> dict[str, str]:
    """Find plain free text and timestamps by a sample, since typing every value would be slow."""
    found = {}
    for name in frame.columns[~of_kind(frame, "biufmM")] if len(frame) > _MANY_VALUES else ():
        sample = frame[name].iloc[:: len(frame) // _SAMPLED_VALUES].dropna().astype(str)
        if 2 * sample.nunique() < _SAMPLED_VALUES:
            continue
        values = list(map(tidy, sample))
        if are_dates(values):
            found[name] = DATES
        elif not any(is_number(split_unit(_LIMIT.sub("", value))[0]) for value in values):
            distinct = frame[name].nunique()
            found |= {name: TEXT} if 3 * distinct > 2 * frame[name].count() else {}
    return found


def has_stray_words(text: Text, numeric: np.ndarray, words: np.ndarray) -> bool:
    """Tell a numeric column with a few bad cells from codes that mix digits and letters."""
    numbers = int(numeric.sum())
    if numbers > 1 and text.counts[words].sum() <= _STRAY_SHARE * text.counts.sum():
        return True
    fractions = any(
        "." in text.values[at] or "," in text.values[at] for at in np.flatnonzero(numeric)
    )
    if numbers <= (1 if fractions else MOST_CODES):
        return False
    if all(_ODD_SIGN.fullmatch(text.values[at]) for at in np.flatnonzero(words)):
        return True
    most_rows = text.counts[numeric].sum() >= text.counts[words].sum()
    few_words = words.sum() <= max(_MOST_STRAY_WORDS, numbers // 10)
    return bool(few_words and (most_rows or numbers > 2 * words.sum()))
