"""A tail probability that SciPy lacks: in logarithms, which never underflow, and for margins that are not whole."""

import numpy as np

from libc.math cimport log, log1p

cdef double TINY = 1e-30, HUGE = 1e100


def log_tails(const double[::1] observed, const double[::1] expected, double drawn, const double[::1] marked,
              double total):
    """ln P(at least `observed` marked items), if `drawn` are taken from `total` items, of which `marked` are marked.

    The distribution is Fisher's noncentral hypergeometric, at the odds ratio that gives the `expected` count.
    A count that is no higher than expected gets probability 1.
    """
    cdef double[::1] tails = np.zeros(len(observed))
    cdef double marks, spare, odds, ratio, term, below, above, log_scale
    cdef Py_ssize_t i, count
    with nogil:
        for i in range(tails.shape[0]):
            if observed[i] <= expected[i]:
                continue
            marks = max(marked[i], observed[i])
            # The unmarked items that are expected to be left count as half of one at least (Haldane 1956), since with
            # margins that are not whole, a rounding could otherwise pass for an impossible event.
            spare = max(total - drawn - marked[i] + expected[i], 0.5) - expected[i]
            odds = expected[i] * (spare + expected[i]) / ((drawn - expected[i]) * (marks - expected[i]))
            # Both sums are in units of the observed count's probability, so the lower one may need a scale.
            below, above, term, log_scale = 0, 0, 1, 0
            for count in range(<Py_ssize_t> drawn + 1):
                ratio = odds * (marks - count) * (drawn - count) / ((count + 1) * max(spare + count + 1, TINY))
                ratio = max(ratio, TINY)
                if count < observed[i]:
                    below = (below + 1) / ratio
                    if below > HUGE * HUGE:
                        below, log_scale = below / HUGE, log_scale + log(HUGE)
                else:
                    above, term = above + term, term * ratio
                    if term < 1e-9 * above:
                        break
            tails[i] = -log1p(below / above) - log_scale
    return np.asarray(tails)
