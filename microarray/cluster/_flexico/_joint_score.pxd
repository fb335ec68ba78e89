# FlexiCo's score of a group of rows, from three lines of vectors: each column's count of observed cells, their sum
# and the sum of their squares. Binary columns come first.

from libc.math cimport M_LN2, M_PI

from microarray.native.vectors cimport LANES, if_less, splat, total, vec

cdef extern from * nogil:
    """
    typedef unsigned long long ma_words __attribute__((vector_size(MA_VECTOR_BYTES)));
    #define ma_biased_exponent(x) (((ma_words)(x) + 0x95F619980C433) >> 52)  /* of x times the root of 2 */
    #define ma_exponent(x) ((ma_vec)(ma_biased_exponent(x) | 0x4330000000000000) - (0x1p52 + 1023))
    #define ma_mantissa(x) ((ma_vec)((ma_words)(x) - ((ma_biased_exponent(x) - 1023) << 52)))
    """
    # A positive x is mantissa * 2 ** exponent, where the mantissa is within a factor of the root of 2 from 1
    vec exponent "ma_exponent"(vec x)
    vec mantissa "ma_mantissa"(vec x)
    # As in the FlexiCoClustering program
    const double FLOOR "1e-5"  # the smallest probability, and the smallest variance
    const double LONE_VARIANCE "10.0"  # that of a single value


cdef struct Score:
    Py_ssize_t rows
    Py_ssize_t binary
    Py_ssize_t columns
    Py_ssize_t vectors  # in a line
    double penalty  # for each parameter
    bint weighted
    const double* logs  # of the whole numbers up to `rows`
    const vec* is_binary  # a line of 1 and 0
    const vec* is_column  # 0 in the padding


cdef inline vec logarithm(vec x) noexcept nogil:
    """By the series of 2 artanh s, whose eleventh term is lost to rounding."""
    cdef vec s = (mantissa(x) - 1) / (mantissa(x) + 1)
    cdef vec square = s * s, fourth = square * square, even = splat(2.0 / 17), odd = splat(2.0 / 19)
    cdef int term
    for term in range(6, -1, -2):
        even, odd = even * fourth + 2.0 / (2 * term + 1), odd * fourth + 2.0 / (2 * term + 3)
    return exponent(x) * M_LN2 + s * (even + odd * square)


cdef inline vec at_least(vec x, double least) noexcept nogil:
    return if_less(x, splat(least), splat(least), x)


cdef inline vec mean(vec counts, vec sums) noexcept nogil:
    return sums / at_least(counts, 1)


cdef inline vec probability(vec counts, vec ones) noexcept nogil:
    return if_less(counts, splat(1), splat(0.5), at_least(-at_least(-mean(counts, ones), FLOOR - 1), FLOOR))


cdef inline vec scatter(vec counts, vec sums, vec squares) noexcept nogil:
    return if_less(counts, splat(2), splat(0), at_least(squares - sums * mean(counts, sums), 0))


cdef inline vec variance(vec counts, vec scatters) noexcept nogil:
    return if_less(counts, splat(2), splat(LONE_VARIANCE), at_least(mean(counts - 1, scatters), FLOOR))


cdef inline double cost_of(
    const Score* score, const vec* before, double sign, const vec* group, Py_ssize_t size
) noexcept nogil:
    """A cluster's part of the score, once a group has joined or left it and it has `size` rows."""
    if size == 0:
        return 0
    cdef vec counts, sums, squares, spread, p, result = splat(0)
    cdef Py_ssize_t i, line = score.vectors
    for i in range(line):
        counts, sums = before[i] + sign * group[i], before[line + i] + sign * group[line + i]
        if i * LANES < score.binary:
            p = probability(counts, sums)
            result -= 2 * score.is_binary[i] * (sums * logarithm(p) + (counts - sums) * logarithm(1 - p))
            counts *= 1 - score.is_binary[i]
        if (i + 1) * LANES > score.binary:
            squares = scatter(counts, sums, before[2 * line + i] + sign * group[2 * line + i])
            spread = variance(counts, squares)
            result += counts * logarithm(2 * M_PI * spread)
            result += if_less(splat(FLOOR), spread, at_least(counts - 1, 0), squares * (1 / FLOOR))
    return (
        total(result) + score.penalty * (2 * score.columns - score.binary + 1)
        - 2 * (size if score.weighted else 1) * (score.logs[size] - score.logs[score.rows])
    )


cdef inline double fit_model(const Score* score, const vec* sums, vec* model) noexcept nogil:
    """A line of centres and a line of weights. Returns what each cell adds to the weighted squares in -2 ln density."""
    cdef vec p, spread, constant = splat(0)
    cdef Py_ssize_t i, line = score.vectors
    for i in range(line):
        spread = variance(sums[i], scatter(sums[i], sums[line + i], sums[2 * line + i]))
        model[i], model[line + i] = mean(sums[i], sums[line + i]), 1 / spread
        constant += (score.is_column[i] - score.is_binary[i]) * logarithm(spread)
        if i * LANES < score.binary:  # a bit is its own square
            p = probability(sums[i], sums[line + i])
            model[i] *= 1 - score.is_binary[i]
            model[line + i] = if_less(splat(0), score.is_binary[i], 2 * logarithm((1 - p) / p), model[line + i])
            constant -= 2 * score.is_binary[i] * logarithm(1 - p)
    return total(constant) / score.columns
