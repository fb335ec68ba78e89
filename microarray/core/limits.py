"""The memory and the cores that the process may use, and refusing work that cannot fit before it starts."""

import math
import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from microarray.core.errors import LimitError

_PROCESS = Path("/proc/self")
_ALWAYS_FITS = 64 * 2**20  # bytes; about what Python and NumPy already take

openblas_is_serial = False  # the command line sets this, once it has told OpenBLAS to start no threads


def memory_limit() -> int:
    """The bytes that work may use: the least of the machine's, its control groups' and what its ulimit leaves."""
    return _machine_memory() if _ulimit() == math.inf else min(_machine_memory(), int(_ulimit()) - _address_space())


def core_limit() -> int:
    """The cores that the process may use: those that it may run on, within its control groups' CPU quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_group_cores(_PROCESS)])


def require_memory(needed: float, work: str, advice: str, room: int | None = None) -> None:
    """Raise `LimitError` if `work` needs more bytes than there are; `advice` says what to try.

    Work that is checked again as it grows gives as `room` the `memory_limit()` from before it began.
    """
    if room is None:
        room = _ALWAYS_FITS if needed <= _ALWAYS_FITS else memory_limit()
    if needed > room:
        raise LimitError(f"{work} needs {_size(needed)} of memory, and {_what_there_is(room)}; {advice}")


def out_of_memory(error: MemoryError) -> str:
    """The message for work that no estimate refused. Call it in the handler, while the work still holds its memory."""
    array: Any = error  # NumPy's says what it asked for
    asked = math.prod(array.shape) * array.dtype.itemsize if hasattr(error, "shape") else 0
    needed = f"at least {_size(asked)}" if asked else "more"
    work = f"out of memory: beside the {_size(_address_space())} in use, the next step needs {needed}"
    return f"{work}, and {_what_there_is(memory_limit())}; try fewer rows, sequences or threads, or allow more memory"


def _what_there_is(room: int) -> str:
    if _ulimit() == math.inf or room >= _machine_memory():
        return f"there is {_size(room)}"
    return f"ulimit -v leaves {_size(room)} of its {_size(_ulimit())}"


def _ulimit() -> float:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return math.inf if limit == resource.RLIM_INFINITY else limit


def _address_space() -> int:
    return resource.getpagesize() * sum(_numbers_in(_PROCESS / "statm")[:1])


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(max(count, 0) / 1e6)} MB"


def _machine_memory() -> int:
    return min([resource.getpagesize() * os.sysconf("SC_PHYS_PAGES"), *_group_memory(_PROCESS)])


@cache
def _group_memory(process: Path) -> list[int]:
    files = ("memory.max", "memory.limit_in_bytes")  # of cgroup v2 and v1
    return [
        size for group in _control_groups(process, "memory") for name in files for size in _numbers_in(group / name)
    ]


@cache
def _group_cores(process: Path) -> list[int]:
    files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")  # cgroup v2 has both numbers in one file
    pairs = (
        [number for name in files for number in _numbers_in(group / name)] for group in _control_groups(process, "cpu")
    )
    return [math.ceil(pair[0] / pair[1]) for pair in pairs if len(pair) == 2]


def _control_groups(process: Path, controller: str) -> list[Path]:
    """The folders of the process's control group and of all those above it, any of which may set a limit."""
    folders = []
    with suppress(OSError, ValueError):  # only Linux has them
        memberships = [line.split(":", 2) for line in (process / "cgroup").read_text().splitlines()]
        own_group = {name: Path(path) for _, names, path in memberships for name in names.split(",")}
        for line in (process / "mountinfo").read_text().splitlines():
            _, _, _, root, mount_point, *_, file_system, _, options = line.split(" ")
            is_v1 = file_system == "cgroup" and controller in options.split(",")
            group = own_group.get(controller) if is_v1 else own_group.get("") if file_system == "cgroup2" else None
            if group:  # a container sees only its own part of the tree, from `root` down
                inner = group.relative_to(root) if group.is_relative_to(root) else Path()
                folders += [mount_point / path for path in (inner, *inner.parents)]
    return folders


def _numbers_in(path: Path) -> list[int]:
    """Those in a file of the kernel's, which writes "max" or -1 for no limit."""
    try:
        return [int(word) for word in path.read_text().split() if word.isdecimal()]
    except OSError:
        return []
