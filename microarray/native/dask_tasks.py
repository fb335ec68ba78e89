"""Independent tasks on a Dask cluster, with its failures as one line each."""

import pickle
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import dask
from distributed import KilledWorker
from distributed.comm.core import CommClosedError

from microarray.core.errors import InputError

SECONDS_WITHOUT_WORKERS = 20  # Dask restarts a worker that has died within a few seconds


def results_from(client: Any, function: bytes, tasks: list[bytes]) -> Iterator[bytes]:
    """The pickled result of each pickled task, in order. The function, with the data that it holds, is sent once."""

    # A nested function is sent as code, so that a worker without this package fails plainly, within the task.
    def call(function: bytes, task: bytes) -> bytes:
        return pickle.dumps(pickle.loads(function)(pickle.loads(task)))

    address, futures = client.scheduler.address, []
    try:
        # As a task, and unlike scattered data, it stays with the scheduler and so outlives any worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            shared = client.submit(bytes, function, pure=False)
            futures = [client.submit(call, shared, task, pure=False) for task in tasks]
        for future in futures:
            yield _result_of(future, client, address)
    except KilledWorker:
        cause = "workers kept dying on one task, most likely for want of memory; give each worker more"
        raise InputError(cause, address) from None
    except ImportError as error:
        raise InputError(f"a worker lacks this version of microarray ({error}); install it there", address) from None
    except (CancelledError, CommClosedError):
        raise InputError("the scheduler was lost, or cancelled the work; try again", address) from None
    finally:
        for future in futures:
            future.release()


def _result_of(future: Any, client: Any, address: str) -> bytes:
    """Dask gives a lost worker's tasks to another, but would wait for ever if there were none."""
    staffed_at = time.monotonic()
    while time.monotonic() - staffed_at < SECONDS_WITHOUT_WORKERS:
        try:
            return bytes(future.result(timeout=1))
        except TimeoutError:
            if client.status != "running":
                raise CancelledError from None
            if client.nthreads():
                staffed_at = time.monotonic()
    raise InputError("the scheduler has no workers; start some with `dask worker`", address)
