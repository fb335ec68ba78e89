# One step in the growth of a quality candidate, over the places of a table of distances.

from libc.stdint cimport int32_t

from microarray.native.vectors cimport FLOAT_LANES

cdef enum:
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


cdef inline void sweep(Growth growth, const int32_t* line) noexcept nogil:
    """Raise the reaches to a new member's distances."""
    cdef int32_t reach, least
    cdef Py_ssize_t block, place
    for block in range(growth.blocks):
        if growth.floors[block] != FAR:
            least = FAR
            for place in range(block * BLOCK, (block + 1) * BLOCK):
                growth.reaches[place] = reach = max(growth.reaches[place], line[place])
                least = min(least, reach)
            growth.floors[block] = least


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
