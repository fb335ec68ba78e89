"""Distance loops over the vector type. distances.pxd says what each one does."""

from cython cimport floating
from libc.math cimport INFINITY
from libc.string cimport memset

from microarray.native.row_vectors cimport vector_of, vectors_in
from microarray.native.vectors cimport FLOAT_LANES, LANES, if_number, splat, total, vec, vecf

cdef extern from *:
    """
    /* A tile's sums stay in registers only where its size is a constant, so `inline` must be obeyed. */
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """

ctypedef fused vector:
    vec
    vecf

cdef enum:
    # Twelve accumulators, three panel vectors and one broadcast cell fill AVX2's sixteen registers.
    TILE_ROWS = 4
    TILE_VECTORS = 3


cdef double squared_distance(const double* first, const double* second, Py_ssize_t width) noexcept nogil:
    cdef vec difference, zero = splat(0), even = zero, odd = zero
    cdef Py_ssize_t j
    for j in range(vectors_in(width)):
        difference = vector_of(first, width, j) - vector_of(second, width, j)
        difference = if_number(difference, difference, zero)
        even, odd = odd, even + difference * difference  # two sums, so that neither waits for its last term
    return total(even + odd)


cdef double dot(const double* first, const double* second, Py_ssize_t width) noexcept nogil:
    cdef vec even = splat(0), odd = even
    cdef Py_ssize_t j = 0
    while j + 2 * LANES <= width:
        even += (<const vec*> (first + j))[0] * (<const vec*> (second + j))[0]
        odd += (<const vec*> (first + j))[1] * (<const vec*> (second + j))[1]
        j += 2 * LANES
    cdef double result = total(even + odd)
    for j in range(j, width):
        result += first[j] * second[j]
    return result


cdef Py_ssize_t nearest_center(
    const double* row, const double* centers, Py_ssize_t count, Py_ssize_t width, double* distance
) noexcept nogil:
    cdef Py_ssize_t center, nearest = 0
    cdef double candidate, least = INFINITY
    for center in range(count):
        candidate = squared_distance(row, centers + center * width, width)
        if candidate < least:
            least, nearest = candidate, center
    distance[0] = least
    return nearest


cdef Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return (count + FLOAT_LANES - 1) // FLOAT_LANES * FLOAT_LANES


cdef void pack_panel(const double* points, Py_ssize_t count, Py_ssize_t width, floating* panel) noexcept nogil:
    cdef Py_ssize_t point, j, lanes = sizeof(vec) // sizeof(floating)
    cdef floating* strip
    memset(panel + (padded(count) - FLOAT_LANES) * width, 0, FLOAT_LANES * width * sizeof(floating))
    for point in range(count):
        strip = panel + point // lanes * lanes * width + point % lanes
        for j in range(width):
            strip[j * lanes] = <floating> points[point * width + j]


cdef inline void tile_products(
    const floating** rows, int row_count, const vector* strips, int vectors, Py_ssize_t width,
    vector* out, Py_ssize_t out_stride
) noexcept nogil:
    cdef vector sums[TILE_ROWS][TILE_VECTORS]
    cdef Py_ssize_t j
    cdef int r, v
    if (floating is double and vector is vec) or (floating is float and vector is vecf):
        for r in range(row_count):
            for v in range(vectors):
                sums[r][v] = strips[v * width] * rows[r][0]
        for j in range(1, width):
            for r in range(row_count):
                for v in range(vectors):
                    sums[r][v] += strips[v * width + j] * rows[r][j]
        for r in range(row_count):
            for v in range(vectors):
                out[r * out_stride + v] = sums[r][v]


cdef inline void strip_products(
    const floating** rows, Py_ssize_t row_count, const vector* strips, int vectors, Py_ssize_t width,
    vector* out, Py_ssize_t out_stride
) noexcept nogil:
    cdef Py_ssize_t row = 0
    while row + TILE_ROWS <= row_count:
        tile_products(rows + row, TILE_ROWS, strips, vectors, width, out + row * out_stride, out_stride)
        row += TILE_ROWS
    if row + 2 <= row_count:
        tile_products(rows + row, 2, strips, vectors, width, out + row * out_stride, out_stride)
        row += 2
    if row < row_count:
        tile_products(rows + row, 1, strips, vectors, width, out + row * out_stride, out_stride)


cdef inline void all_products(
    const floating** rows, Py_ssize_t row_count, const vector* panel, Py_ssize_t vectors, Py_ssize_t width, vector* out
) noexcept nogil:
    cdef Py_ssize_t done = 0
    while done < vectors:
        # Two and two beat three and one: a lone vector has too few sums to hide their latency.
        if vectors - done == 1:
            strip_products(rows, row_count, panel + done * width, 1, width, out + done, vectors)
            done += 1
        elif vectors - done in (2, 4):
            strip_products(rows, row_count, panel + done * width, 2, width, out + done, vectors)
            done += 2
        else:
            strip_products(rows, row_count, panel + done * width, 3, width, out + done, vectors)
            done += 3


cdef void panel_products(
    const floating** rows, Py_ssize_t row_count, const floating* panel, Py_ssize_t count, Py_ssize_t width,
    floating* out
) noexcept nogil:
    if floating is double:
        all_products(rows, row_count, <const vec*> panel, padded(count) // LANES, width, <vec*> out)
    else:
        all_products(rows, row_count, <const vecf*> panel, padded(count) // FLOAT_LANES, width, <vecf*> out)
