"""Adaptive clustering. No other implementation is maintained, so the peer is the tests' NumPy version."""

from functools import partial

import microarray as ma
from benchmarks.harness import Call
from benchmarks.tables import case, placed, spellman, synthetic
from tests.cluster.adaptive_in_numpy import slow_adaptive


def in_numpy(load):
    values = load()
    return partial(slow_adaptive, values, ma.adaptive(values).scores["effective_columns"]), placed


def adaptive_case(table, with_peer=True, target=10):
    peer = Call("plain NumPy", partial(in_numpy, table.load), threads=(1,)) if with_peer else None
    return case("Adaptive", table, "adaptive", placed, peer, target)


def five_among_noise(rows, columns, missing=0.0):
    return synthetic(5, rows // 2, columns, noise=0.4, strays=rows // 2, missing=missing)


CASES = [
    adaptive_case(spellman()),
    adaptive_case(five_among_noise(50, 4), target=3),
    adaptive_case(five_among_noise(3000, 40, missing=0.3)),
    adaptive_case(five_among_noise(20_000, 8)),
    adaptive_case(five_among_noise(200, 5000)),
    adaptive_case(five_among_noise(100_000, 80), with_peer=False),
]
