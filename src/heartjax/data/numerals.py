"""Numbers as people write them: either decimal mark, thousands separators and units."""

import functools
import re
import unicodedata
from dataclasses import dataclass

import numpy as np


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    in_threes = rf"[1-9]\d{{0,2}}(?:[{thousands} '\u2019]\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole = rf"(?:\d+|{in_threes}|{in_lakhs})"
    number = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+]?(?:{number}|(?i:inf|infinity))", re.ASCII)


_FORMS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}
_WITH_UNIT = re.compile(
    r"([$€£¥₹]) ?([-+]?\d[\d.,' ]*)|([-+]?\d[\d.,' ]*?) ?([%°$€£¥₹]\D{0,3}|[^\W\d][\w/.²^ ]{0,11})"
)


@dataclass
class Numerals:
    """The distinct texts of a column, and which are numbers under each decimal mark."""

    texts: list[str]
    fits: dict[str, np.ndarray]

    @classmethod
    def of(cls, texts: list[str]) -> "Numerals":
        plain = [_plain_digits(text) for text in texts]
        fits = {
            mark: np.array([form.fullmatch(text) is not None for text in plain], dtype=bool)
            for mark, form in _FORMS.items()
        }
        return cls(plain, fits)

    @property
    def numeric(self) -> np.ndarray:
        """Mark the texts that are numbers under either mark."""
        return self.fits["."] | self.fits[","]

    @property
    def ambiguous(self) -> np.ndarray:
        """Mark the texts whose value depends on the mark, such as 1,234."""
        marked = np.array(["." in text or "," in text for text in self.texts], dtype=bool)
        return self.fits["."] & self.fits[","] & marked

    def proof(self, mark: str) -> int:
        """Count the texts that are numbers only if `mark` is the decimal mark."""
        return int((self.fits[mark] & ~self.fits["," if mark == "." else "."]).sum())

    def values(self, mark: str) -> np.ndarray:
        """Return the float64 value of each text, and NaN where it is no number."""
        plain = [
            text.translate(_TO_PLAIN[mark]) if fits else "nan"
            for text, fits in zip(self.texts, self.fits[mark], strict=True)
        ]
        return np.array(plain, dtype=np.float64)


@functools.lru_cache(maxsize=4096)
def is_number(text: str, marks: str = ".,") -> bool:
    """Tell whether `text` is a number under one of these decimal marks."""
    plain = _plain_digits(text)
    return any(_FORMS[mark].fullmatch(plain) for mark in marks)


def split_unit(text: str) -> tuple[str, str]:
    """Split `140 mmHg` or `$5` into its number and its unit. Other text has the unit ''."""
    match = None if is_number(text) else _WITH_UNIT.fullmatch(text)
    if match and is_number(number := match[2] or match[3]):
        return number, match[1] or match[4]
    return text, ""


def _plain_digits(text: str) -> str:
    if text.isascii() or any(power in text for power in "¹²³⁴⁵⁶⁷⁸⁹"):  # 10³ is not 103
        return text
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")
