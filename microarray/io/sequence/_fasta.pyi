from collections.abc import Callable, Generator, Iterable
from typing import Any

def records(
    blocks: Iterable[bytes], check_title: Callable[[str], None], clean: Callable[[str, int], str], as_text: bool
) -> Generator[tuple[str, str, Any], None, int]: ...
