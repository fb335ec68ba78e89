from collections.abc import Callable

from microarray.core.arrays import Codes

class Feature:
    chromosome: str
    source: str
    kind: str
    strand: str
    start: int
    end: int
    attributes: dict[str, str]

def features(
    text: Codes, file: str, is_gene: Callable[[str], bool], is_transcribed: Callable[[str], bool]
) -> tuple[list[Feature], list[tuple[str, int, str]], list[str]]: ...
