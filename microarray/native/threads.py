"""The one doorway to threads: how many to use, and independent tasks side by side."""

import os
import pickle
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from microarray.core.progress import Progress, silent
from microarray.native import _machine

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")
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
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _container_cores() or cores)


@cache
def _container_cores() -> int | None:
    quota, period = _CONTAINER_QUOTA.read_text().split() if _CONTAINER_QUOTA.exists() else ("max", "")
    return None if quota == "max" else -(-int(quota) // int(period))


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
    executor: Executor | None = None,
) -> list[Result]:
    """`[function(task) for task in tasks]`, on several threads or on `executor`.

    For an executor, the function and the tasks must be picklable.
    """
    tasks = list(tasks)
    if executor is not None:
        sent = pickle.dumps(function)
        futures = [executor.submit(_call_pickled, sent, pickle.dumps(task)) for task in tasks]
        return list(map(pickle.loads, _gather(futures, progress, stage)))
    if threads == 1 or len(tasks) < 2:
        results: list[Result] = []
        for task in tasks:
            check_interrupt()
            results.append(function(task))
            progress(stage, len(results), len(tasks))
        return results

    stop = threading.Event()
    stop_flags = (*_worker.stop_flags, stop)  # a nested call stops with its caller too

    def run(task: Task) -> Result:
        _worker.stop_flags = stop_flags
        check_interrupt()
        return function(task)

    with ThreadPoolExecutor(min(threads, len(tasks))) as pool:
        try:
            return _gather([pool.submit(run, task) for task in tasks], progress, stage)
        finally:
            stop.set()


def _call_pickled(function: bytes, task: bytes) -> bytes:
    """Dask would leave arrays where they lie in its messages, and the compiled loops need them aligned."""
    return pickle.dumps(pickle.loads(function)(pickle.loads(task)))


def _gather(futures: list[Future[Result]], progress: Progress, stage: str) -> list[Result]:
    results = []
    try:
        for future in futures:
            results.append(future.result())
            progress(stage, len(results), len(futures))
    finally:
        for future in futures[len(results) :]:
            future.cancel()
    return results
