from collections.abc import Iterable

from microarray.core.arrays import Codes

def encode(texts: Iterable[str], table: Codes, is_nucleic: bool, codes: Codes) -> None: ...
