"""Recognise how long each patient was followed. The event ends that time, so it tells the label.

The vaguer a column's name, the plainer the label must be an event:

| Column                        | Label                                                 |
|-------------------------------|-------------------------------------------------------|
| `futime`, `days_to_death`     | any two classes, or an event                          |
| `time`, `duration`, `months`  | an event, such as `died` or `status`                  |
| `years`, `t`                  | an event whose rows have clearly shorter times        |
| `time`, `duration`, `months`  | `outcome`, `stroke`, ..., with clearly shorter times  |
| `time`                        | `target` or `label`, with clearly shorter times       |
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from heartjax.data.labels import is_continuous
from heartjax.data.words import name_words
from heartjax.prepare.frames import of_kind

FOLLOW_UP = "follow-up time leaks the outcome"

# Names are matched in lower case and without separators, since `futime` and `fu_time` both occur.
_UNIT = r"(?:days?|weeks?|wks?|months?|mths?|years?|yrs?|hours)"
_TIME = rf"(?:time|duration|length|len|period|interval|{_UNIT})"
_FILLER = rf"(?:{_TIME}|total|overall|number|num|n|in|of|at)"
_EVENT = (
    r"(?:death|dth|died?|dead|deceased|mortality|relapsed?|recur(?:rence|red)?|progress(?:ion|ed)"
    r"|mace|churn(?:ed)?|attrition|cens(?:or(?:ed|ing)?)?)"
)
_ENDPOINT = r"(?:os|pfs|dfs|rfs|efs|dss|dmfs|dfi|pfi|ttp|tte)"
_FOLLOWED = r"(?:(?:last)?follow(?:ed)?up|(?:[a-z]+(?:free|specific))?survival)"
_END = rf"(?:{_FOLLOWED}|{_EVENT}|{_ENDPOINT}|surv|fup?|fol(?:low)?|last(?:contact|seen|fu)|atrisk)"

_CALLED_TIME = re.compile(rf"(?:total|event|obs|observed|observation)?time(?:in)?{_UNIT}?")
_ANY_SPAN = re.compile(
    rf"{_CALLED_TIME.pattern}|(?:duration|tenure|lifetime|study(?:time|duration)|observation)"
    rf"(?:period)?(?:in)?{_UNIT}?|(?:n|num|total)?(?:days|months)|person{_TIME}|{_TIME}(?:in|on)study"
    rf"|{_TIME}observed|{_ENDPOINT}|fup?|[st]time|t(?:ime)?stop"
)
_VAGUE_SPAN = re.compile(r"t|stop|weeks?|years|yrs")

_EVENT_WORD = re.compile(
    rf"{_EVENT}|{_ENDPOINT}|deaths|events?|surviv(?:al|ed|or)|alive|living|expired|exited|endpoint"
)
_EVENT_LABEL = re.compile(
    rf"(?:vital|patient|final|fu|followup|surv|{_ENDPOINT})?f?stat(?:us)?|delta|fail(?:ure|ed)"
    r"|.*(?:death|mortality).*"
)
_OUTCOME_WORD = re.compile(
    r"outcome|target|label|class|y|e|stroke|mi|chd|cvd|arrest|failure|fracture|infect(?:ion|ed)"
    r"|readmi(?:ssion|tted)|rejection|metastasis|default"
)
_ANY_LABEL = frozenset({"target", "label", "class", "y"})
_SHORT_UNITS = frozenset({"d", "w", "m", "mo", "mos", "mon", "y", "t"})
_SHORTEST_STEM = 5
_MOST_STATES = 4  # of an event label, such as censored, transplanted and dead
_MOST_VISITS = 5  # a `time` with so few values numbers the visits
_CHANCE, _SHORTER_SHARE = 0.01, 0.65


def follow_up_times(X: pd.DataFrame, y: pd.Series, classes: Iterable[object]) -> list[str]:
    """Return the columns of `X` that are recognisably the follow-up time of the label `y`.

    `classes` are the label's values as the table spells them.
    """
    states = y.nunique()
    if states > _MOST_STATES or is_continuous(y):
        return []
    label = name_words(y.name)
    spelled = [*label, *(word for each in classes for word in name_words(each))]
    event = any(map(_EVENT_WORD.fullmatch, spelled)) or bool(_EVENT_LABEL.fullmatch("".join(label)))
    outcome = any(map(_OUTCOME_WORD.fullmatch, label))
    if states > 2 and not (event or outcome):
        return []

    telling = _telling_names("".join(label), event or outcome)
    # Beside a label that could be anything, a `duration` may well be that of a symptom.
    spans = _CALLED_TIME if "".join(label) in _ANY_LABEL else _ANY_SPAN
    found = []
    for column in X.columns[of_kind(X, "iufm")]:
        name = _squashed(column)
        if telling.fullmatch(name):
            follows = X[column].nunique() > 2  # a yes or a no is no time
        elif event and _ANY_SPAN.fullmatch(name):
            follows = X[column].nunique() > _MOST_VISITS
        elif (event and _VAGUE_SPAN.fullmatch(name)) or (outcome and spans.fullmatch(name)):
            follows = X[column].nunique() > _MOST_VISITS and _ends_early(X[column], y)
        else:
            follows = False
        if follows:
            found.append(column)
    return found


def _squashed(name: str) -> str:
    words = name_words(name)
    if len(words) > 1:  # a letter is a unit only as a word of its own: `os_mo`, but not `osmo`
        words = ["days" if word in _SHORT_UNITS else word for word in words]
    return "".join(words)


def _telling_names(label: str, label_is_outcome: bool) -> re.Pattern[str]:
    """Match the names that say what ends the time: the study, an event, or the label itself."""
    stem = re.sub(r"(?:tted|ssion|ion|ed|ence|e)$", "", label)  # `readmitted`, `readmission`
    own = rf"{stem}[a-z]{{0,5}}" if len(stem) >= _SHORTEST_STEM else label
    ends = rf"{_END}(?:or[a-z]+)?|event|endpoint|outcome|failure|{own or _END}"
    names = [
        rf"{_FILLER}*{_FOLLOWED}{_FILLER}*",
        rf"(?=.*{_TIME}){_FILLER}*{_END}{_FILLER}*",
        rf".*{_TIME}.*(?:to|until|till|2)(?:first|any|the)?(?:{ends})(?:in)?{_UNIT}?",
    ]
    if label_is_outcome and len(label) > 1:  # `stroke_time`, but not `bleeding_time`
        names.append(rf"time{label}|{label}(?:time|{_UNIT})")
    return re.compile("|".join(names))


def _ends_early(times: pd.Series, y: pd.Series) -> bool:
    """Tell whether rows of the last class, such as 1 or `yes`, have clearly shorter times."""
    known = times.notna().to_numpy()
    ranks = times.rank().to_numpy(dtype=np.float64, na_value=np.nan)[known]
    last = (pd.factorize(y, sort=True)[0] == y.nunique() - 1)[known]
    if last.all() or not last.any():
        return False
    test = mannwhitneyu(ranks[~last], ranks[last], alternative="greater", method="asymptotic")
    shorter = test.statistic / (last.sum() * (~last).sum())
    return bool(test.pvalue < _CHANCE and shorter > _SHORTER_SHARE)
