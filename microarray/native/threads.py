"""The one doorway to threads: how many to use, and independent tasks side by side."""

import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from microarray.core import limits
from microarray.core.errors import LimitError
from microarray.core.progress import Progress, silent
from microarray.native import _machine

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")
Other = TypeVar("Other")

PRODUCTS_AT_ONCE = 2**31  # a fraction of a second, after which Ctrl-C gets through


class _Worker(threading.local):
    stop_flags: tuple[threading.Event, ...] = ()  # of each `map_tasks` that this thread works for


_worker = _Worker()


def thread_count(threads: int | None = None) -> int:
    """The threads to use: those asked for, else `OMP_NUM_THREADS`, else the cores that the process may use."""
    if threads is not None:
        return threads
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked) > 0:
        return int(asked)
    return limits.core_limit()


def build_kind() -> str:
    """Whether the compiled loops can use several threads."""
    return "OpenMP" if _machine.has_openmp() else "serial"


class _BlasHold:
    """BLAS has one setting for the whole process, so the first thread in sets it and the last one out restores it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._restore.enter_context(_blas().limit(limits=1, user_api="blas"))
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._restore.close()


_BLAS_HOLD = _BlasHold()


def one_blas_thread() -> AbstractContextManager[None]:
    """Hold BLAS to one thread: its sums depend on its thread count, and its threads fight ours."""
    # Finding the libraries takes 30 ms, and the BLAS in NumPy's own wheels is known to obey its environment.
    if limits.openblas_is_serial and np.show_config("dicts")["Build Dependencies"]["blas"]["name"] == "scipy-openblas":
        return nullcontext()
    return _BLAS_HOLD


@cache
def _blas() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def check_interrupt() -> None:
    """Call between the steps of a task. Only the main thread hears Ctrl-C; this passes it on."""
    for flag in _worker.stop_flags:
        if flag.is_set():
            raise KeyboardInterrupt


def map_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    threads: int,
    *,
    progress: Progress = silent,
    stage: str = "",
    executor: "Executor | None" = None,
) -> list[Result]:
    """`[function(task) for task in tasks]`, on several threads or on `executor`.

    For an executor, the function and the tasks must be picklable. Data that the tasks share belongs in the
    function, such as a `partial`, which a Dask cluster is sent only once.
    """
    tasks = list(tasks)

    def gathered(arriving: Iterable[Result]) -> list[Result]:
        results = []
        for result in arriving:
            results.append(result)
            progress(stage, len(results), len(tasks))
        return results

    if executor is not None:
        pickled = _results_from(executor, pickle.dumps(function), list(map(pickle.dumps, tasks)))
        return gathered(map(pickle.loads, pickled))

    def run(task: Task) -> Result:
        check_interrupt()
        return function(task)

    if threads == 1 or len(tasks) < 2:
        return gathered(map(run, tasks))
    with _pool(min(threads, len(tasks))) as pool:
        return gathered(pool.map(run, tasks))


def side_by_side(
    main: Callable[[], Result], other: Callable[[Progress], Other], threads: int, progress: Progress
) -> tuple[Result, Other]:
    """Two jobs at once, so that each uses the cores that the other leaves idle in its serial parts.

    Progress comes from the calling thread alone, so `other` is handed `progress` only if it runs there.
    """
    if threads == 1:
        return main(), other(progress)
    with _pool(1) as pool:
        future = pool.submit(other, silent)
        return main(), future.result()


@contextmanager
def _pool(threads: int) -> Iterator["Executor"]:
    """Threads whose tasks are interrupted when the caller leaves, or is interrupted itself."""
    from concurrent.futures import ThreadPoolExecutor

    stop = threading.Event()
    stop_flags = (*_worker.stop_flags, stop)
    with ThreadPoolExecutor(threads, initializer=partial(setattr, _worker, "stop_flags", stop_flags)) as pool:
        try:
            yield pool
        except RuntimeError as error:
            if str(error) == "can't start new thread":  # there is no room for its stack
                raise LimitError(limits.out_of_memory(MemoryError())) from None
            raise
        finally:
            stop.set()


def _results_from(executor: "Executor", function: bytes, tasks: list[bytes]) -> Iterator[bytes]:
    """We pickle for ourselves, since Dask would leave arrays unaligned, which the compiled loops cannot take."""
    if type(executor).__module__.startswith("distributed."):  # a client, or the executor that it hands out
        from microarray.native.dask_tasks import results_from

        return results_from(getattr(executor, "_client", executor), function, tasks)
    return executor.map(partial(_call_pickled, function), tasks)


def _call_pickled(function: bytes, task: bytes) -> bytes:
    return pickle.dumps(pickle.loads(function)(pickle.loads(task)))
