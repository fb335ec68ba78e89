from cython cimport final

cdef enum:
    BATCH = 32  # the most rows that `Centers.search` takes


cdef struct Match:
    Py_ssize_t center
    Py_ssize_t runner_up
    float distance  # squared, in the rows' scaled units
    float runner_up_distance


@final
cdef class Rows:
    cdef const double[:, ::1] values
    cdef const double[::1] origin
    cdef double scale
    cdef Py_ssize_t count, width
    cdef float[:, ::1] singles  # (values - origin) * scale, with 0 for a missing value
    cdef float[::1] squares
    cdef Py_ssize_t[::1] missing_starts  # row i lacks missing_columns[missing_starts[i] : missing_starts[i + 1]]
    cdef int[::1] missing_columns

    cdef void convert(self, Py_ssize_t row) noexcept nogil
    cdef void list_missing(self, Py_ssize_t row) noexcept nogil


@final
cdef class Centers:
    cdef Rows rows
    cdef double[:, ::1] points
    cdef Py_ssize_t count, stride
    cdef float rounding  # a single-precision distance's error, as a fraction of the squares that went into it
    cdef float largest_half_square
    cdef list memory
    cdef double* scaled
    cdef float* panel
    cdef float* half_cell_squares  # a row for each column, to subtract where a value is missing
    cdef float* half_squares
    cdef float* numbers

    cdef void refresh(self, Py_ssize_t count) noexcept nogil
    cdef void half_distances(self, const Py_ssize_t* rows, Py_ssize_t count, float* out) noexcept nogil
    cdef void search(self, const Py_ssize_t* rows, Py_ssize_t count, float* scratch, Match* matches) noexcept nogil
    cdef void decide(self, Py_ssize_t row, const float* halves, Match* match) noexcept nogil
