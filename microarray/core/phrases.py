"""Small pieces of the notes and messages that users read."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def as_sentence(note: str) -> str:
    """A note with a capital and a full stop.

    >>> as_sentence("the BIC chose k")
    'The BIC chose k.'
    """
    return f"{note[0].upper()}{note[1:]}."


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names.

    >>> listed("abcdefg", most=3)
    'a, b, c and 4 more'
    """
    every = list(names)
    shown = ", ".join(map(str, every[:most]))
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"
