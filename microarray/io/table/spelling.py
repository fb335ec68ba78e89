"""How one cell is spelled: its quotes, and the many ways of writing a missing value or a number."""

import re
import unicodedata

from microarray.io.table import _cells

# `is_plainly_text` in _cells.pyx knows how these words begin.
_MISSING = re.compile(
    r"n\.?/?[ad]\.?|<na>|-?nan|null|none|nil|missing|undetermined|--?|[?.]"
    r"|#(n/?[advb]|n/a n/a|[\w/¡¿]+[!?])",  # the error cells of spreadsheets, in several languages
    re.IGNORECASE,
)
_INFINITY = re.compile(r"([-+]?)(?:inf|infinity|∞)", re.IGNORECASE)
_PLAIN_MARKS = str.maketrans("\u2212\u2010\u2013\u2014\u2019", "----'")
_NEEDS_QUOTES = re.compile(r'[\t\n\r]|^ *"|[,; ]"(?:[^"]|"")*$')  # other quotes cannot be taken to open a cell


def split(line: str, separator: str = "\t") -> list[str]:
    """The cells of a line, without quotes or outer spaces. A space as separator stands for any run of spaces.

    >>> split('a, "b, ""c"" d",5" disc,', ",")
    ['a', 'b, "c" d', '5" disc', '']
    """
    return _cells.split(line, ord(separator))


def quoted(text: str) -> str:
    """A text as one cell of a line with tabs."""
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def advice_on(cell: str) -> str | None:
    """What to do about a text where a number was expected, if it is of a known kind."""
    if cell.startswith("="):
        return "it is a formula with no stored value, so open the file in a spreadsheet program and save it again"
    if re.fullmatch(r"-?[\d.]+(e-?\d+)?([,;|] ?-?[\d.]+(e-?\d+)?){2,}", cell):
        return "the cells hold lists of numbers, such as quartiles, so keep one of each list, such as the median"
    return None


def respell(text: str) -> bytes | None:
    """A cell that is no plain number, as one if it can be: empty for a missing value, None for text.

    >>> [respell(text) for text in ("#DIV/0!", "\N{MINUS SIGN}1.5", "ACT1")]
    [b'', b'-1.5', None]
    """
    if not text.isascii():
        text = "".join(map(_plain_character, text)).translate(_PLAIN_MARKS)
    if _MISSING.fullmatch(text):
        return b""
    if infinity := _INFINITY.fullmatch(text):
        return infinity[1].encode() + b"1e999"
    return text.encode() if text[0] in "+-.,0123456789" else None


def _plain_character(character: str) -> str:
    """Full-width forms and odd spaces as ASCII. A superscript, which marks a footnote, is no digit."""
    is_variant = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>")) or character.isspace()
    return unicodedata.normalize("NFKC", character) if is_variant else character
