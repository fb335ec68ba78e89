"""Exact tails of the hypergeometric distribution, and false discovery rates."""

import math

import numpy as np

from microarray.core.arrays import Floats, Indices


def hypergeometric_tails(observed: Indices, drawn: Indices, marked: Indices, total: int) -> Floats:
    """The exact probability that at least `observed` of `drawn` items are among the `marked` of `total`.

    `scipy.stats.hypergeom.sf` gives the same, but takes half a second to import and 40 seconds for a million tests.
    """
    # Below the mean, the other tail is the small one. It is the upper tail of the unmarked items.
    is_low = observed * total <= drawn * marked
    observed, marked = np.where(is_low, drawn - observed + 1, observed), np.where(is_low, total - marked, marked)
    log_factorials = np.fromiter(map(math.lgamma, range(1, total + 2)), float)

    def log_choices(items: Indices | int, chosen: Indices) -> Floats:
        logs: Floats = log_factorials[items] - log_factorials[chosen] - log_factorials[items - chosen]
        return logs

    tails = np.zeros(len(observed))
    live = np.flatnonzero(observed <= np.minimum(drawn, marked))
    count, drawn, marked = observed[live], drawn[live], marked[live]
    term = np.exp(log_choices(marked, count) + log_choices(total - marked, drawn - count) - log_choices(total, drawn))
    while len(live):
        tails[live] += term
        term = term * (marked - count) * (drawn - count) / ((count + 1) * (total - marked - drawn + count + 1))
        matters = term > 1e-17 * tails[live]
        live, term, count, drawn, marked = (each[matters] for each in (live, term, count + 1, drawn, marked))
    return np.clip(np.where(is_low, 1 - tails, tails), 0, 1)


def benjamini_hochberg(p_values: Floats) -> Floats:
    """The least false discovery rate at which each test would pass."""
    falling = np.argsort(-p_values, kind="stable")
    q_values = np.empty(len(p_values))
    q_values[falling] = np.minimum.accumulate(p_values[falling] * len(p_values) / np.arange(len(p_values), 0, -1))
    return q_values
