"""`--scheduler`: independent tasks on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any

import click

from microarray.core.errors import InputError


def scheduler_option() -> click.Option:
    """`--scheduler ADDRESS`."""
    text = "Send independent tasks to this Dask scheduler, such as tcp://127.0.0.1:8786."
    return click.Option(["--scheduler"], metavar="ADDRESS", help=text)


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Dask itself sends a lost worker's tasks to another."""
    try:
        import distributed
    except ImportError:
        raise click.UsageError("--scheduler needs Dask; install microarray with its extra [dask]") from None
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers there ({error})", address) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise InputError("the scheduler has no workers; start some with `dask worker`", address) from None
        try:
            yield client.get_executor(pure=False)
        except CancelledError:
            raise InputError("the scheduler was lost, or cancelled the work; run the command again", address) from None
