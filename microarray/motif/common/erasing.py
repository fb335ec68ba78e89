"""Finding several motifs: each is sought after erasing the sites of the last."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from microarray.core.arrays import Indices
from microarray.motif.common.encoded import EncodedSequences


class HasSites(Protocol):
    """What a search found."""

    @property
    def starts(self) -> Indices:
        """The leftmost position of each site."""

    @property
    def lengths(self) -> int | Indices:
        """Of all the sites, or of each."""


Found = TypeVar("Found", bound=HasSites)


def find_and_erase(sequences: EncodedSequences, find: Callable[[EncodedSequences], Found | None]) -> Iterator[Found]:
    """What `find` finds, again and again, until it returns None or no site. The caller stops when it has enough."""
    while (found := find(sequences)) is not None and len(found.starts):
        yield found
        sequences = sequences.without_sites(found.starts, found.lengths)
