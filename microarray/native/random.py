"""Random streams for Python code. Compiled loops cimport `streams` instead."""

import numpy as np


def stream(seed: int, *task: int) -> "np.random.Generator":  # quoted, since importing it takes 6 ms
    """The stream of one task, so that results do not depend on which thread or machine runs it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))
