"""Reading gene sets in GMT format."""

import re

from microarray.core.errors import InputError
from microarray.io.source import SourceLike, as_source

_WEIGHT = re.compile(r",\d+\.\d+(?=\t|$)")  # Enrichr writes GENE,1.0


class GeneSets(dict[str, tuple[str, ...]]):
    """The genes of each set, by its name. `descriptions` has the same keys."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptions: dict[str, str] = {}


def read_gene_sets(source: SourceLike) -> GeneSets:
    """Read a GMT file: on each line a name, a description and genes, separated by tabs.

    A gene counts once in a set. Lines with the same name and description add to one set.
    """
    source = as_source(source)
    sets = GeneSets()
    for number, line in enumerate(source.read_text().split("\n"), 1):
        cells = list(map(str.strip, _WEIGHT.sub("", line).split("\t")))
        cells = [cell.strip('"') for cell in cells] if '"' in line else cells
        if not any(cells) or line.startswith("#"):
            continue
        if len(cells) < 2 or not cells[0]:
            cause = f"expected GMT (a name, a description and genes, separated by tabs), not {line[:40]!r}"
            raise InputError(cause, source.name, number)
        name, description, *genes = cells
        if sets.descriptions.setdefault(name, description) != description:
            raise InputError(f"an earlier set is also named {name!r}; each line must be one set", source.name, number)
        sets[name] = tuple(dict.fromkeys(filter(None, [*sets.get(name, ()), *genes])))
    if not any(sets.values()):
        raise InputError("no set has a gene; in GMT, genes follow the set's name and description", source.name)
    return sets
