"""Tell which of two classes is the disease or the event, by the words that name them."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W_]+|(?<![\w])[-+](?!\w)|(?<=\w)[-+]$")
_NEGATIONS = re.compile(r"no|non|not|none|never|without|free|absent|absence|neg|negative|-|nicht")
_NEGATING_PREFIXES = ("non", "not", "no", "un", "ab", "in", "a")
# From the surest sign to the faintest. Beside "normal", "low" is the disease; beside "high", not.
_HEALTH = {
    3: "normal norm nml healthy well control controls ctrl ctl hc cn benign alive live "
    "lived living survive survived survives survivor survivors survival censored recovered "
    "cured discharged remission false nein nee nei nej nie nao não tidak sano sana sain "
    "saudável sehat gesund",
    1: "n low lower mild minor good favorable favourable stable ok safe clean clear intact sinus "
    "wild wildtype wt stayed retained success other others",
    -1: "high higher severe major bad poor elevated risk",
    -3: "disease diseased ill sick case cases patient patients malignant cancer tumor tumour "
    "carcinoma pathologic pathological dead death die died deceased expired fatal event relapse "
    "relapsed recurrence recurred progression failure failed affected infected present presence "
    "pos positive + yes true",
}
_SCORES = {word: score for score, words in _HEALTH.items() for word in words.split()}
_NEGATED = 4


def positive_place(classes: Iterable[object]) -> int:
    """Return the position of the positive one among sorted classes.

    That is the last, unless there are two and their words say otherwise: `Cad` before `Normal`.
    """
    labels = list(classes)
    if len(labels) != 2 or not all(isinstance(label, str) for label in labels):
        return len(labels) - 1
    first, second = (_words(str(label)) for label in labels)
    return 0 if _health(first, second) < _health(second, first) else 1


def _words(label: str) -> list[str]:
    return _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label.strip()).casefold())


def _health(words: list[str], other: list[str]) -> int:
    """Score how healthy a class sounds beside the other. Words that both have say little."""
    own = [word for word in words if word not in other]
    negated = any(map(_NEGATIONS.fullmatch, own))
    stems = [
        stem
        for word in own
        for prefix in _NEGATING_PREFIXES
        if word not in _SCORES and word.startswith(prefix)
        if (stem := word.removeprefix(prefix)) in (*other, "".join(other)) or stem in _SCORES
        if len(stem) > 1
    ]
    if negated or stems:  # "no disease" and "notckd", but also "not healthy" and "abnormal"
        healthy = sum(_SCORES.get(word, 0) for word in [*words, *stems]) > 0
        return -_NEGATED if healthy else _NEGATED
    return sum(_SCORES.get(word, 0) for word in own)
