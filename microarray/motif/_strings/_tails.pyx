"""A tail probability that SciPy lacks: in logarithms, which never underflow, and for margins that are not whole."""

import numpy as np

from libc.math cimport INFINITY, exp, fabs, log, log1p

cdef double TINY = 1e-30


cdef inline double log_add(double one, double other) noexcept nogil:
    return max(one, other) + log1p(exp(-fabs(one - other)))


def log_tails(const double[::1] observed, const double[::1] expected, double drawn, const double[::1] marked,
              double total):
    """ln P(at least `observed` marked items), if `drawn` are taken from `total` items, of which `marked` are marked.

    The distribution is Fisher's noncentral hypergeometric, at the odds ratio that gives the `expected` count.
    A count that is no higher than expected gets probability 1.
    """
    cdef double[::1] tails = np.zeros(len(observed))
    cdef double marks, spare, odds, log_term, below, above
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
            log_term, below, above = 0, -INFINITY, -INFINITY
            for count in range(<Py_ssize_t> drawn + 1):
                if count < observed[i]:
                    below = log_add(below, log_term)
                elif log_term < above - 20:  # the rest adds under a millionth
                    break
                else:
                    above = log_add(above, log_term)
                log_term += log(
                    max(odds * (marks - count) * (drawn - count) / ((count + 1) * max(spare + count + 1, TINY)), TINY)
                )
            tails[i] = above - log_add(above, below)
    return np.asarray(tails)
