"""Make LaTeX print text as it is written, with no package loaded."""

import re
import unicodedata

from heartjax.data.words import tidy

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_GREEK = {chr(0x3B1 + at): name for at, name in enumerate(_GREEK_NAMES.split()) if name != "-"}
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_MATHS = {
    **{letter: f"\\{name}" for letter, name in _GREEK.items()},
    **{letter: f"\\{name}" for letter, name in zip("ΓΔΘΛΞΠΣΥΦΨΩ", _CAPITALS.split(), strict=True)},
    **{chr(0x2080 + digit): f"_{digit}" for digit in range(10)},
    **{raised: f"^{unicodedata.normalize('NFKC', raised)}" for raised in "⁰⁴⁵⁶⁷⁸⁹⁺"},
    "±": r"\pm",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "∞": r"\infty",
    "\N{MINUS SIGN}": "-",
    "⁻": "^-",
    "\N{INCREMENT}": r"\Delta",
    "\N{PRIME}": "'",
}
_ESCAPES = {
    **{special: f"\\{special}" for special in "&%$#_{}"},
    **{symbol: f"${command}$" for symbol, command in _MATHS.items()},
    "\\": r"\textbackslash ",
    "~": r"\textasciitilde ",
    "^": r"\textasciicircum ",
    "<": r"\textless ",
    ">": r"\textgreater ",
    "|": r"\textbar ",
    "`": r"\textasciigrave ",
    "'": r"\textquotesingle ",
    '"': r"\texttt{\char34}",  # the default encoding has no \textquotedbl
}
# An apostrophe inside a word is set rightly as it is.
_SPECIAL = re.compile(rf"(?!(?<=[A-Za-z])'[A-Za-z])[{re.escape(''.join(_ESCAPES))}]")
# Where TeX would join two characters, swallow a space, or take a row's start for an argument.
_JOINTS = re.compile(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=[!?])(?=\u2018)|(?<= )(?= )|^(?=[\[*])")


def escaped(text: str) -> str:
    """Escape one line of text. Scripts such as Chinese are left to the document's own fonts."""
    line = tidy("".join(each if each.isprintable() else " " for each in tidy(text)))
    return _JOINTS.sub("{}", _SPECIAL.sub(lambda found: _ESCAPES[found[0]], line))
