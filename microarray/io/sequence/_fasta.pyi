from collections.abc import Callable, Generator, Iterable

from microarray.core.arrays import Codes

def records(
    blocks: Iterable[bytes | Codes], check_title: Callable[[str], None], clean: Callable[[str, int], str]
) -> Generator[tuple[list[str], list[str], list[str]], None, int]: ...
