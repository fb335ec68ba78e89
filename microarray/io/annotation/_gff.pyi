from collections.abc import Iterator
from typing import final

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

def features(blocks: Iterator[bytes], file: str) -> tuple[list[Feature], list[tuple[str, int, str]], list[str]]: ...
