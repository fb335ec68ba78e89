"""Compiled groundwork: vectors, distances, threads and random streams."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def _openmp_settings() -> Iterator[None]:
    """OpenMP reads the environment once, as it loads. Afterwards the user's own settings are put back."""
    # Binding would pin every thread that starts a loop to the first core, and we start loops from several threads.
    binding = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY")
    hidden = {name: os.environ.pop(name) for name in binding if name in os.environ}
    # By default, GCC's threads spin for milliseconds after each loop. That makes work ten times slower when
    # something else wants the cores, and gains nothing when they are idle.
    if sets_spin := not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
        os.environ["GOMP_SPINCOUNT"] = "3000"
    try:
        yield
    finally:
        os.environ.update(hidden)
        if sets_spin:
            del os.environ["GOMP_SPINCOUNT"]


with _openmp_settings():
    from microarray.native.simd import prefer_widest_build

prefer_widest_build(__path__)
