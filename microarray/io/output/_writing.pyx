"""Numbers as text: the digits that Python's repr and %g give, several times as fast."""

from cpython.conversion cimport PyOS_double_to_string
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs, floor, log10, pow, signbit
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy, strlen

from microarray.io.table.numerals cimport POWERS_OF_TEN

cdef enum:
    LONGEST = 32  # characters of a number, with room to spare
    ALL_DIGITS = 17
    ADD_POINT_ZERO = 2  # Py_DTSF_ADD_DOT_0

cdef uint64_t[21] POWERS_OF_FIVE = [5 ** power for power in map(int, range(21))]


cdef struct Decimal:  # exactly (digits + rest / 2**shift) / 10**decimals
    int64_t digits
    int64_t rest
    int shift
    int decimals


cdef inline Decimal as_decimal(double size) noexcept:
    """The first 17 digits of a size from 1e-4 up to 1e13."""
    cdef uint64_t bits
    cdef int decimals = 16 + (size < 1) + (size < 0.1) + (size < 0.01) + (size < 0.001)
    while decimals <= 16 and size >= POWERS_OF_TEN[ALL_DIGITS - decimals]:
        decimals -= 1
    memcpy(&bits, &size, sizeof(bits))
    cdef uint64_t mantissa = (bits << 12 >> 12) | (<uint64_t> 1 << 52)
    cdef int shift = 1075 - <int> (bits >> 52) - decimals
    cdef int64_t rough = <int64_t> (size * POWERS_OF_TEN[decimals])
    # Both terms overflow, but their difference is small, and so comes out exact.
    cdef int64_t error = <int64_t> (mantissa * POWERS_OF_FIVE[decimals] - (<uint64_t> rough << shift))
    return Decimal(rough + (error >> shift), error & ((<int64_t> 1 << shift) - 1), shift, decimals)


cdef inline int64_t rounded(Decimal number, int64_t unit) noexcept:
    """The nearest count of a unit; of two, the even one."""
    cdef int64_t count = number.digits // unit
    cdef int64_t halves = 2 * (number.digits % unit) + (number.rest >> (number.shift - 1))
    cdef bint has_more = number.rest & ((<int64_t> 1 << (number.shift - 1)) - 1) != 0
    return count + (halves + (has_more | (count & 1)) > unit)


cdef inline bint reads_back(Decimal number, int64_t unit) noexcept:
    """Whether rounding to a unit stays within half the step between doubles."""
    cdef int64_t error = (rounded(number, unit) * unit - number.digits) * (<int64_t> 1 << number.shift) - number.rest
    return 2 * llabs(error) < <int64_t> POWERS_OF_FIVE[number.decimals]


cdef inline char* put_decimal(char* out, uint64_t digits, int decimals, bint point_zero) noexcept:
    cdef char[2 * LONGEST] backwards
    cdef char* at = &backwards[LONGEST]
    while decimals >= 4 and digits % 10_000 == 0:
        digits, decimals = digits // 10_000, decimals - 4
    while decimals and digits % 10 == 0:
        digits, decimals = digits // 10, decimals - 1
    if point_zero and not decimals:
        digits, decimals = 10 * digits, 1
    if decimals:
        for _ in range(decimals):
            at -= 1
            at[0], digits = c"0" + digits % 10, digits // 10
        at -= 1
        at[0] = c"."
    while True:
        at -= 1
        at[0], digits = c"0" + digits % 10, digits // 10
        if not digits:
            memcpy(out, at, LONGEST)
            return out + (&backwards[LONGEST] - at)


cdef inline char* put(char* out, const char* text) noexcept:
    memcpy(out, text, strlen(text))
    return out + strlen(text)


cdef char* put_small(char* out, double size, int digits) noexcept:
    """With an exponent, as probabilities need. NULL where the error in scaling could change the last digit."""
    cdef int exponent = <int> -floor(log10(size))
    cdef double scaled = size * pow(10, digits - 1 + exponent), nearest = floor(scaled + 0.5)
    if not POWERS_OF_TEN[digits - 1] < nearest < POWERS_OF_TEN[digits] or fabs(scaled - nearest) > 0.5 - 1e-14 * scaled:
        return NULL
    out = put(put_decimal(out, <uint64_t> nearest, digits - 1, False), b"e-")
    if exponent < 10:
        out = put(out, b"0")
    return put_decimal(out, exponent, 0, False)


cdef inline char* put_size(char* out, double size, int digits, bint point_zero) except NULL:
    cdef Decimal number
    cdef char* text
    cdef int dropped
    if size == 0:
        return put_decimal(out, 0, 0, point_zero)
    if size < 1e-4 and digits:
        text = put_small(out, size, digits)
        if text:
            return text
    if not 1e-4 <= size < 1e13:
        text = PyOS_double_to_string(size, c"g" if digits else c"r", digits, ADD_POINT_ZERO * point_zero, NULL)
        out = put(out, text)
        PyMem_Free(text)
        return out
    number = as_decimal(size)
    if digits:
        dropped = min(ALL_DIGITS - digits, number.decimals - 2)
    else:
        dropped = 2 if reads_back(number, 100) else 1 if reads_back(number, 10) else 0
    return put_decimal(out, rounded(number, <int64_t> POWERS_OF_TEN[dropped]), number.decimals - dropped, point_zero)


def rows(const double[:, :] values, int digits, bytes gap, bytes infinity, bint point_zero=False):
    """A text for each row, with tabs between its numbers. `point_zero` writes 3 as 3.0.

    A number keeps so many `digits` (up to 17) and, below 1e13, two decimals; with 0, the fewest that read back,
    and the sign of zero.
    """
    cdef Py_ssize_t row, column
    cdef bytearray line = bytearray((2 * LONGEST + len(gap) + len(infinity)) * (values.shape[1] + 1))
    cdef char* first = line
    cdef char* at
    cdef double value
    cdef list texts = []
    for row in range(values.shape[0]):
        at = first
        for column in range(values.shape[1]):
            value, at[0], at[1] = values[row, column], c"\t", c"-"
            at += 1 + ((value < 0) | (not digits and value == 0 and signbit(value) != 0))
            if value - value == 0:
                at = put_size(at, fabs(value), digits, point_zero)
            else:
                at = put(at, <const char*> (infinity if value == value else gap))
        texts.append(first[1:at - first].decode("ascii"))
    return texts
