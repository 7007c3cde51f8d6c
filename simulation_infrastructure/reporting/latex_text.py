"""Turns any text into ASCII that pdflatex sets with no package, and estimates its width."""

# ruff: noqa: RUF001

import re
import unicodedata

from simulation_infrastructure.common.errors import printable

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi "
    "Omega epsilon phi vartheta"
)
_SIGNS = (
    "leq geq neq approx sim pm times div cdot infty rightarrow leftarrow in surd partial ell Sigma"
)
_MATH = dict(
    zip(
        "αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩϵϕϑ≤≥≠≈∼±×÷·∞→←∈√∂ℓ∑",
        f"{_GREEK} {_SIGNS}".split(),
        strict=True,
    )
)
_LETTERS = dict(
    zip("ßæÆœŒøØłŁı", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"], strict=True)
)
_SPELLINGS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*`"},
    **{character: rf"\ensuremath{{\{name}}}" for character, name in _MATH.items()},
    **{character: rf"\{name}{{}}" for character, name in _LETTERS.items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο‘’", "ABEZHIKMNOPTXo`'", strict=True)),
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\symbol{34}}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "−": r"\ensuremath{-}",
    "°": r"\ensuremath{^\circ}",
    "⁄": "/",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript", "<fraction>": r"\,"}

# The widths of Computer Modern's characters, in ems, rounded up.
_WIDTHS = {
    **dict.fromkeys("abcdeghknopqsuvxyz_", 0.56),
    **dict.fromkeys("0123456789/acegosz", 0.5),
    **dict.fromkeys("()Ifjrt", 0.4),
    **dict.fromkeys(" -", 0.34),
    **dict.fromkeys(".,:;il[]", 0.28),
    **dict.fromkeys("MW…—Æ→←∞", 1.1),
}
_USUAL_WIDTH, _CODE_POINT_WIDTH = 0.82, 5.5


def _spelling(character: str) -> str | None:
    """The LaTeX for one character, or None if LaTeX's own fonts lack it."""
    if character in _SPELLINGS or character.isascii():
        return _SPELLINGS.get(character, character)
    first, *rest = list(unicodedata.normalize("NFKD", character))
    if first == character or (spelt := _spelling(first)) is None:
        return None
    # An accent above must sit on the bare letter, so it goes before one below.
    for part in reversed(rest) if set(rest) <= set(_ACCENTS) else rest:
        if part in _ACCENTS:
            spelt = rf"\{_ACCENTS[part]}{{{spelt}}}"
        elif (more := _spelling(part)) is not None:
            spelt += more
        else:
            return None
    script = _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])
    return f"{script}{{{spelt}}}" if script else spelt


def escaped(text: str) -> str:
    """Text as LaTeX. A character with no glyph shows its code point, so names stay distinct."""
    characters = unicodedata.normalize("NFC", printable(text))
    spelt = "".join(_spelling(c) or f"{{[}}U+{ord(c):04X}{{]}}" for c in characters)
    return re.sub("-(?=-)", "-{}", spelt)


def width(text: str) -> float:
    return sum(_WIDTHS.get(c, _USUAL_WIDTH if _spelling(c) else _CODE_POINT_WIDTH) for c in text)


def wrapped(text: str, room: float) -> list[str]:
    """Lines of at most `room` ems, broken after a space or a separator where there is one."""
    lines = [""]
    for word in words(text):
        for piece in [word] if width(word.rstrip()) <= room else word:
            if lines[-1] and width((lines[-1] + piece).rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def words(text: str) -> list[str]:
    return re.split(
        r"(?<=[ _=])(?! )|(?<=\w)(?=\()|(?<=[\w)]\+)(?=[^\W\d])|(?<=[a-z]{2})(?=[A-Z])", text
    )
