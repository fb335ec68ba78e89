from typing import final

from microarray.core.arrays import Codes

@final
class Feature:
    chromosome: str
    source: str
    kind: str
    strand: str
    start: int
    end: int
    attributes: dict[str, str]
    transcripts: list[tuple[str, int, int]] | None

def features(text: Codes, file: str) -> tuple[list[Feature], list[tuple[str, int, str]], list[str]]: ...
