from cython cimport final

cdef enum:
    BATCH = 48  # rows that are searched at a time: whole tiles of `panel_products`, at any width of vector


cdef struct Matches:  # distances are squared, in the rows' scaled units
    int centers[BATCH]
    int runners_up[BATCH]
    float distances[BATCH]
    float runner_up_distances[BATCH]


@final
cdef class Rows:
    cdef readonly object means  # of the columns; 0 for an empty one
    cdef const double[:, ::1] values
    cdef list memory
    cdef double* origin  # the means, in whole vectors
    cdef double scale
    cdef double total_squares  # about the means, to single precision
    cdef Py_ssize_t count, width
    cdef bint has_missing
    cdef float* singles  # (values - origin) * scale, with 0 for a missing value; NULL if no copy is kept
    cdef float* squares
    cdef Py_ssize_t* missing_starts  # row i lacks missing_columns[missing_starts[i] : missing_starts[i + 1]]
    cdef int* missing_columns

    cdef measure_columns(self, int threads)
    cdef float* convert(self, const double* cells, float* single) noexcept nogil
    cdef void copy_single(self, Py_ssize_t row, float* single) noexcept nogil
    cdef void pack(self, const Py_ssize_t* rows, Py_ssize_t count, float* spare, float* strip) noexcept nogil
    cdef Py_ssize_t list_missing(self, Py_ssize_t row, int* columns) noexcept nogil


@final
cdef class Centers:
    cdef Rows rows
    cdef double[:, ::1] points
    cdef Py_ssize_t count, scratch_size
    cdef int tag_mask  # a distance carries its centre's number in these bits
    cdef float tag_error  # as a fraction of the distance
    cdef float rounding  # a single-precision distance's error, as a fraction of the squares that went into it
    cdef float largest_half_square
    cdef list memory
    cdef float** singles
    cdef float* half_cell_squares  # a row for each column, to subtract where a value is missing
    cdef float* half_squares
    cdef float* scratch

    cdef void refresh(self, Py_ssize_t count) noexcept nogil
    cdef void search(self, const Py_ssize_t* rows, Py_ssize_t count, int thread, Matches* matches) noexcept nogil
    cdef void allow_for_missing(self, const Py_ssize_t* rows, Py_ssize_t count, float* products) noexcept nogil
    cdef void settle(self, Py_ssize_t row, const float* products, Py_ssize_t stride, Matches* matches,
                     Py_ssize_t i) noexcept nogil
