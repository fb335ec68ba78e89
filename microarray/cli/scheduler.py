"""`--scheduler`: independent tasks on a Dask cluster."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from microarray.core.errors import InputError, optional_module


def scheduler_option() -> click.Option:
    """`--scheduler ADDRESS`."""
    text = "Send independent tasks to this Dask scheduler, such as tcp://127.0.0.1:8786."
    return click.Option(["--scheduler"], metavar="ADDRESS", help=text)


@contextmanager
def dask_client(address: str) -> Iterator[Any]:
    """A connection, which `map_tasks` takes as its executor."""
    distributed = optional_module("distributed", "--scheduler", extra="dask")
    # Dask logs pages about a failure that we report in one line.
    logging.disable(logging.ERROR)
    warnings.filterwarnings("ignore", module="distributed")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers there ({error})", address) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)  # they may still be starting
        except TimeoutError:
            raise InputError("the scheduler has no workers; start some with `dask worker`", address) from None
        yield client
