# Exact distances between weighted rows, over the cells that both have. metrics.py builds these objects.

cpdef enum Formula:
    PEARSON
    UNCENTERED
    SPEARMAN
    KENDALL
    SQUARES
    CITY_BLOCK


cdef class Pairs:
    cdef Formula formula
    cdef Py_ssize_t count, width
    cdef int threads
    cdef bint absolute, rooted
    cdef double total_weight, unrelated
    cdef double[:, ::1] values, scratch
    cdef const double[::1] weights, roots, origin
    cdef Py_ssize_t[:, ::1] orders

    # `thread` picks the scratch space, and is below `threads`
    cdef double between(self, Py_ssize_t first, Py_ssize_t second, int thread) noexcept nogil
    # A line like those of `values` as a point, with 0 for a missing value. Between complete rows, the squared
    # distance of two points is that of the rows, under PEARSON, UNCENTERED (both signed) and SQUARES.
    cdef void place(self, const double* cells, double* point) noexcept nogil
    # Call after changing a row of `values`
    cdef int refresh(self, Py_ssize_t row) except -1 nogil
