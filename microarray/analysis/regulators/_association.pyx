"""The log-linear model of `association.py`: P(n sites) is proportional to f[n] * exp(n * (a + b * response))."""

from libc.math cimport M_PI, copysign, erfc, exp, fabs, fmax, log, sqrt
from libc.stdint cimport int32_t, uint8_t

from microarray.native.vectors cimport FLOAT_LANES, splatf, totalf, vecf

cdef enum:
    COUNTS = 4  # 0 to MAX_SITES
    MAX_STEPS = 50  # a bound on Newton's method; under ten are usual


def tally_sites(
    const uint8_t[:, ::1] sites, const float[:, ::1] responses, const float[:, ::1] variances,
    const Py_ssize_t[::1] chosen, float[::1] scratch, double[:, ::1] tallies, double[:, ::1] sums,
):
    """For each row of site counts, the promoters with 0 to 3 sites; and over the sites, the sum of a response and that
    of its variances. `chosen` has one response for all rows, or one a row."""
    cdef Py_ssize_t row, promoter, response, size = sites.shape[1]
    cdef int32_t some, several, most
    cdef const uint8_t* counts
    cdef float* weights = &scratch[0]
    cdef uint8_t count
    with nogil:
        for row in range(sites.shape[0]):
            counts, response, some, several, most = &sites[row, 0], chosen[row % chosen.shape[0]], 0, 0, 0
            for promoter in range(size):
                count = counts[promoter]
                weights[promoter] = min(count, COUNTS - 1)
                some, several, most = some + (count > 0), several + (count > 1), most + (count > 2)
            tallies[row, 0], tallies[row, 1] = size - some, some - several
            tallies[row, 2], tallies[row, 3] = several - most, most
            sums[0, row] = dot(weights, &responses[response, 0], size)
            sums[1, row] = dot(weights, &variances[response, 0], size)


def take_out(const float[:, ::1] axes, double rounding, float[:, ::1] responses):
    """Project orthonormal axes out of responses of variance 1, and scale what is left to 1 again, or else to 0."""
    cdef Py_ssize_t row, axis, promoter, size = responses.shape[1]
    cdef float* values
    cdef const float* direction
    cdef float part, left, scale
    with nogil:
        for row in range(responses.shape[0]):
            values, left = &responses[row, 0], 1
            for axis in range(axes.shape[0]):
                direction = &axes[axis, 0]
                part = dot(values, direction, size)
                left -= part * part / size
                for promoter in range(size):
                    values[promoter] -= part * direction[promoter]
            scale = 1 / sqrt(left) if left > rounding else 0
            for promoter in range(size):
                values[promoter] *= scale


cdef inline float dot(const float* one, const float* other, Py_ssize_t size) noexcept nogil:
    cdef vecf lanes = splatf(0)
    cdef float rest = 0
    cdef Py_ssize_t i
    for i in range(size // FLOAT_LANES):
        lanes += (<const vecf*> one)[i] * (<const vecf*> other)[i]
    for i in range(size - size % FLOAT_LANES, size):
        rest += one[i] * other[i]
    return totalf(lanes) + rest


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
