# One step in the growth of a quality candidate, over the places of a table of distances.

from libc.stdint cimport int32_t

from microarray.native.vectors cimport FLOAT_LANES

cdef extern from * nogil:
    """
    typedef int ma_veci __attribute__((vector_size(MA_VECTOR_BYTES), aligned(4), may_alias));
    #define ma_splati(x) ((x) + (ma_veci){0})
    #define ma_lesser(a, b) ma_if_less(a, b, a, b)
    #define ma_greater(a, b) ma_if_less(a, b, b, a)
    """
    ctypedef int veci "ma_veci"  # like `vecf`
    veci splati "ma_splati"(int)
    veci lesser "ma_lesser"(veci, veci)
    veci greater "ma_greater"(veci, veci)

cdef enum:
    HELD = 8  # vectors of reaches that stay in registers
    FAR = 0x7FFFFFFF  # the distance of a pair that is not close, and of a row from itself
    BLOCK = 16 * FLOAT_LANES  # places

# A candidate as it grows. A place's reach is its greatest distance from a member.
cdef struct Growth:
    int32_t* reaches
    int32_t* floors  # the least reach in each block
    Py_ssize_t blocks


cdef inline int32_t minimum(const int32_t* values, Py_ssize_t count) noexcept nogil:
    cdef int32_t least = FAR
    cdef Py_ssize_t place
    for place in range(count):
        least = min(least, values[place])
    return least


cdef inline void sweep(Growth growth, const int32_t** lines, int count) noexcept nogil:
    """Raise the reaches to some new members' distances."""
    cdef veci raised[HELD]
    cdef veci least
    cdef veci* reaches = <veci*> growth.reaches
    cdef Py_ssize_t block, part, first, line, i
    for block in range(growth.blocks):
        if growth.floors[block] == FAR:
            continue
        least = splati(FAR)
        for part in range(BLOCK // FLOAT_LANES // HELD):
            first = block * (BLOCK // FLOAT_LANES) + part * HELD
            for i in range(HELD):
                raised[i] = reaches[first + i]
            for line in range(count):
                for i in range(HELD):
                    raised[i] = greater(raised[i], (<const veci*> lines[line])[first + i])
            for i in range(HELD):
                reaches[first + i], least = raised[i], lesser(least, raised[i])
        growth.floors[block] = minimum(<const int32_t*> &least, FLOAT_LANES)


cdef inline bint would_raise(const int32_t** lines, int count, Py_ssize_t place, int32_t reach) noexcept nogil:
    cdef int line
    for line in range(count):
        if lines[line][place] > reach:
            return True
    return False


cdef inline void take(Growth growth, Py_ssize_t place) noexcept nogil:
    growth.reaches[place] = FAR
    growth.floors[place // BLOCK] = minimum(growth.reaches + place // BLOCK * BLOCK, BLOCK)


cdef inline int32_t first_row_at(Growth growth, int32_t reach, const int32_t* rows) noexcept nogil:
    cdef int32_t first = FAR
    cdef Py_ssize_t block, place
    for block in range(growth.blocks):
        if growth.floors[block] == reach:
            for place in range(block * BLOCK, (block + 1) * BLOCK):  # a branch would not vectorise
                first = min(first, rows[place] | (FAR & -<int32_t> (growth.reaches[place] != reach)))
    return first


cdef inline int32_t count_close(Growth growth) noexcept nogil:
    cdef int32_t close = 0
    cdef Py_ssize_t place
    for place in range(growth.blocks * BLOCK):
        close += growth.reaches[place] != FAR
    return close
