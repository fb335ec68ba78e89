"""Reading a number out of a text: first its form, and then, if that is wanted, its value."""

from libc.float cimport LDBL_MANT_DIG
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memcpy

cdef extern from *:
    """
    static const double POWERS_OF_TEN[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    """
    const double POWERS_OF_TEN[23]  # all that are exact
    const bint PY_LITTLE_ENDIAN

cdef enum:  # the kinds of cell, as in grid.py
    EMPTY, TEXT, MISSING, UNMARKED, POINT, POINT_OR_GROUP, COMMA, COMMA_OR_GROUP, KINDS

cdef enum:
    MAX_DIGITS = 800  # a double has at most 767 significant digits, so later ones could only break a tie


cdef struct Numeral:
    const char* first  # after any sign
    const char* end
    uint64_t digits  # all of them, as a whole number, if they fit
    Py_ssize_t digit_count
    Py_ssize_t exponent  # of the last digit
    bint negative
    int kind


cdef inline bint is_digit(char character) noexcept nogil:
    return c"0" <= character <= c"9"


cdef inline const char* add_digits(const char* at, uint64_t* number) noexcept nogil:
    cdef uint64_t total = number[0]
    while is_digit(at[0]):
        total = 10 * total + (at[0] - c"0")
        at += 1
    number[0] = total
    return at


cdef inline const char* add_many_digits(const char* at, const char* end, uint64_t* number) noexcept nogil:
    """The same, eight at a time in the bytes of one word: pairs, then fours, then all."""
    cdef uint64_t word
    while PY_LITTLE_ENDIAN and end - at >= 8:
        memcpy(&word, at, 8)
        word ^= 0x3030303030303030ULL
        if (word | (word + 0x7676767676767676ULL)) & 0x8080808080808080ULL:  # some byte is above 9
            break
        word = (10 * word + (word >> 8)) & 0x00FF00FF00FF00FFULL
        word = (100 * word + (word >> 16)) & 0x0000FFFF0000FFFFULL
        number[0] = 100_000_000 * number[0] + ((10_000 * word + (word >> 32)) & 0xFFFFFFFFULL)
        at += 8
    return add_digits(at, number)


cdef inline bint read_numeral(const char* at, const char* end, char separator, Numeral* numeral) noexcept nogil:
    """Whether a number starts here. Either mark is taken as the decimal one. A line end or a NUL ends the text."""
    cdef const char* first = at + ((at[0] == c"-") | (at[0] == c"+"))  # signs come at random, so no branch
    cdef const char* part
    cdef Py_ssize_t whole, decimals = 0, power = 0
    numeral.first, numeral.negative, numeral.digits, numeral.kind = first, at[0] == c"-", 0, UNMARKED
    at = add_digits(first, &numeral.digits)
    whole = at - first
    if at[0] == c"." or (at[0] == c"," and separator != c","):
        numeral.kind, part = POINT if at[0] == c"." else COMMA, at + 1
        at = add_many_digits(part, end, &numeral.digits)
        decimals = at - part
    if (at[0] | 32) == c"e":
        part = at + 1
        at = part + (part[0] == c"-" or part[0] == c"+")
        if not is_digit(at[0]):
            return False
        while is_digit(at[0]):
            power = min(10 * power + (at[0] - c"0"), 1_000_000_000)
            at += 1
        power = -power if part[0] == c"-" else power
    elif decimals == 3:
        numeral.kind += (whole >= 1) & (whole <= 3) & (first[0] != c"0")  # as in 1,120
    numeral.end, numeral.digit_count, numeral.exponent = at, whole + decimals, power - decimals
    return whole + decimals > 0


cdef inline bint read_grouped(const char* at, const char* end, Numeral* numeral) noexcept nogil:
    """Whether a text is a number in clear groups of thousands, such as 1,234.5 or 1 234 or 1.234.567."""
    cdef const char* first = at + (at[0] == c"-" or at[0] == c"+")
    cdef const char* part
    cdef Py_ssize_t groups = 0
    numeral.first, numeral.negative, numeral.digits, numeral.exponent = first, at[0] == c"-", 0, 0
    at = add_digits(first, &numeral.digits)
    cdef char mark = at[0]
    if not 1 <= at - first <= 3 or first[0] == c"0" or mark not in b",. '":
        return False
    numeral.digit_count = at - first
    while at < end and at[0] == mark:
        part, groups = at + 1, groups + 1
        at = add_digits(part, &numeral.digits)
        if at - part != 3:
            return False
    numeral.kind = POINT if mark == c"," else COMMA if mark == c"." else UNMARKED
    if at + 1 < end and at[0] in b".,":
        numeral.kind, part = POINT if at[0] == c"." else COMMA, at + 1
        at = add_digits(part, &numeral.digits)
        numeral.exponent = part - at
    numeral.digit_count += 3 * groups - numeral.exponent
    return at == end and groups > (numeral.exponent == 0 and mark in b".,")


cdef inline double value_of(const Numeral* numeral) noexcept nogil:
    """Correctly rounded. One operation on two exact doubles does that for most numbers (Clinger 1990)."""
    cdef double size
    if numeral.digit_count <= 15 and -22 <= numeral.exponent <= 0:
        size = <int64_t> numeral.digits / POWERS_OF_TEN[-numeral.exponent]
    else:
        size = by_long_double(numeral[0])
        if size != size:
            size = by_every_digit(numeral[0])
    return size * (1 - 2 * numeral.negative)


cdef inline double by_long_double(Numeral numeral) noexcept nogil:
    """NaN where that is not enough."""
    cdef Py_ssize_t exponent = numeral.exponent
    if LDBL_MANT_DIG < 64 or numeral.digit_count - (numeral.first[0] == c"0") > 19 or not -22 <= exponent <= 22:
        return NAN
    cdef long double wide = numeral.digits
    wide = wide / POWERS_OF_TEN[-exponent] if exponent < 0 else wide * POWERS_OF_TEN[exponent]
    cdef double rounded = <double> wide
    cdef long double mirrored = wide + (wide - rounded)
    # Rounding twice can go wrong only from exactly halfway between two doubles.
    return NAN if wide != rounded and mirrored == <double> mirrored else rounded


cdef inline double by_every_digit(Numeral numeral) noexcept nogil:
    """The C library's answer. It is given no decimal mark, which would depend on the locale."""
    cdef char[MAX_DIGITS + 32] plain
    cdef const char* at = numeral.first
    cdef Py_ssize_t size = 1, left = numeral.digit_count
    plain[0] = c"0"
    while left and size < MAX_DIGITS:
        if is_digit(at[0]):
            plain[size] = at[0]
            size, left = size + (size > 1 or at[0] != c"0"), left - 1
        at += 1
    snprintf(plain + size, 32, "e%zd", numeral.exponent + left)
    return strtod(plain, NULL)
