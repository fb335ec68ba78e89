"""The log-linear model of `association.py`: P(n sites) is proportional to f[n] * exp(n * (a + b * response))."""

from libc.math cimport M_PI, copysign, erfc, exp, fabs, fmax, log, sqrt

cdef enum:
    COUNTS = 4  # 0 to MAX_SITES
    MAX_STEPS = 50  # a bound on Newton's method; under ten are usual


def log_p_values(
    const double[:, ::1] tallies, const double[::1] sums, const double[::1] directions, const double[:, ::1] levels,
    const double[:, ::1] fractions, double[::1] log_p,
):
    """One-sided, by the signed root of the likelihood ratio. `levels` and `fractions` have one row, or one a test."""
    cdef Py_ssize_t test, row
    cdef double ratio, root
    with nogil:
        for test in range(sums.shape[0]):
            row = test % levels.shape[0]
            ratio = maximize(&tallies[test, 0], sums[test], &levels[row, 0], &fractions[row, 0], levels.shape[1])
            root = copysign(sqrt(ratio), directions[test])
            # Where erfc would underflow, Mills's ratio gives the tail.
            log_p[test] = log(erfc(root) / 2) if root < 25 else -ratio - log(2 * root * sqrt(M_PI))


cdef double maximize(
    const double* tallies, double response_sum, const double* levels, const double* fractions, Py_ssize_t size
) noexcept nogil:
    """The log likelihood of the best a and b against a = b = 0, by Newton's method with step halving."""
    cdef double promoters = 0, sites = 0, a = 0, b = 0, step_a = 0, step_b = 0, best = 0
    cdef double ratio, slope_a, slope_b, curve_aa, curve_ab, curve_bb, determinant
    cdef double odds, power, total, mean, square, amount, spread
    cdef Py_ssize_t level
    cdef int count, _step
    for count in range(COUNTS):
        promoters += tallies[count]
        sites += count * tallies[count]
    for _step in range(MAX_STEPS):
        ratio = (a + step_a) * sites + (b + step_b) * response_sum
        slope_a, slope_b, curve_aa, curve_ab, curve_bb = sites, response_sum, 0, 0, 0
        for level in range(size):
            if fractions[level] == 0:
                continue
            odds, power, total, mean, square = exp(a + step_a + (b + step_b) * levels[level]), 1, 0, 0, 0
            for count in range(COUNTS):
                total += tallies[count] * power
                mean += count * tallies[count] * power
                square += count * count * tallies[count] * power
                power *= odds
            amount, mean = promoters * fractions[level], mean / total
            spread = amount * (square / total - mean * mean)
            ratio -= amount * log(total / promoters)
            slope_a -= amount * mean
            slope_b -= amount * mean * levels[level]
            curve_aa += spread
            curve_ab += spread * levels[level]
            curve_bb += spread * levels[level] * levels[level]
        if not best - 1e-9 <= ratio < 1e300:  # an overflow too
            step_a, step_b = step_a / 2, step_b / 2
            continue
        a, b, best = a + step_a, b + step_b, fmax(ratio, 0)
        determinant = curve_aa * curve_bb - curve_ab * curve_ab
        if not determinant > 1e-12:
            break
        step_a = (curve_bb * slope_a - curve_ab * slope_b) / determinant
        step_b = (curve_aa * slope_b - curve_ab * slope_a) / determinant
        if fabs(step_a * slope_a + step_b * slope_b) < 1e-4:  # twice what the step would gain
            break
    return best
