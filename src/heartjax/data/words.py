"""Compare and list the words in cells, names and notes."""

import re
import unicodedata
from collections.abc import Iterable

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u200b\u200e\u200f\u2060\ufeff]")
_MOST_LISTED, _LONGEST_SHOWN = 6, 50

MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "<na>", "\\n", "missing"}
    | {"<null>", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Among words these can be real levels, as in none/mild/severe or +/-.
MISSING_NUMBER = frozenset(
    {"-", "--", "\u2013", "\u2014", ".", "..", "none", "unknown", "nd", "n/d", "not available"}
)
# Value labels that mark a survey's code as no answer.
NO_ANSWER = frozenset({"unknown", "refused", "don't know", "no answer"}) | {
    f"not {word}" for word in ("available", "applicable", "measured", "done", "recorded")
}


def tidy(text: str) -> str:
    """Remove padding and invisible characters, and compose accents."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def value_key(text: str) -> str:
    """Return what the spellings of one value share: `Yes`, `yes `, `YES.`."""
    key = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return key.removesuffix(".") or key


def name_key(name: str) -> str:
    """Return what the spellings of one column name share: `max_hr`, `Max HR`."""
    return value_key(name).replace("_", "")


def name_words(name: object) -> list[str]:
    """Split a name into its words, in lower case: `maxHR (bpm)` has max, hr and bpm."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def listed(values: Iterable[object]) -> str:
    """Quote the first few values for a message."""
    texts = [str(value) for value in values]
    shown = [
        repr(text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "...")
        for text in texts[:_MOST_LISTED]
    ]
    more = len(texts) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def counted(count: int, noun: str) -> str:
    """Write `1 row` or `1,025 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
