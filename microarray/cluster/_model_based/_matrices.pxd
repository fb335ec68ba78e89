# Small matrices for the Gaussian mixtures. Each is `width` by `width`, a multiple of `TILE`, and padded with zeros.

from libc.math cimport fabs, sqrt
from libc.string cimport memset

from microarray.native.vectors cimport LANES, splat, total, vec

cdef enum:
    TILE = 2 * LANES  # columns that a product works on at once
    BAND = 4 + LANES // 8 * 4  # and lines; the widest vectors come with twice the registers


cdef inline Py_ssize_t steps_over(Py_ssize_t length, Py_ssize_t step) noexcept nogil:
    return (length + step - 1) // step


cdef inline void clear(void* numbers, Py_ssize_t count) noexcept nogil:
    memset(numbers, 0, count * sizeof(double))


cdef inline double dot(const double* first, const double* second, Py_ssize_t length) noexcept nogil:
    cdef vec sums = splat(0)
    cdef Py_ssize_t i
    for i in range(steps_over(length, LANES)):
        sums += (<const vec*> first)[i] * (<const vec*> second)[i]
    return total(sums)


cdef inline void add_multiple(double* out, double factor, const double* line, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(steps_over(length, LANES)):
        (<vec*> out)[i] += splat(factor) * (<const vec*> line)[i]


cdef inline void multiply_band(
    double* out, Py_ssize_t lines, Py_ssize_t length, bint adds,
    const double* left, Py_ssize_t line_step, Py_ssize_t inner_step,
    const double* right, Py_ssize_t inner, Py_ssize_t stride,
) noexcept nogil:
    """Set, or add to, up to `BAND` lines of a product. The lines of `out` and `right` lie `stride` apart."""
    cdef vec low[BAND]
    cdef vec high[BAND]
    cdef vec factor
    cdef vec* cells
    cdef Py_ssize_t tile, line, i
    for tile in range(steps_over(length, TILE)):
        for line in range(BAND):
            low[line] = high[line] = splat(0)
        for i in range(inner):
            cells = <vec*> (right + i * stride + tile * TILE)
            for line in range(BAND):
                factor = splat(left[line * line_step + i * inner_step])
                low[line] += factor * cells[0]
                high[line] += factor * cells[1]
        for line in range(BAND):
            if line < lines:
                cells = <vec*> (out + line * stride + tile * TILE)
                cells[0] = cells[0] + low[line] if adds else low[line]
                cells[1] = cells[1] + high[line] if adds else high[line]


cdef inline void multiply(
    double* out, const double* left, bint transposed, const double* right, Py_ssize_t size, Py_ssize_t width
) noexcept nogil:
    """`left @ right`, or `left.T @ right`."""
    cdef Py_ssize_t line_step = 1 if transposed else width, inner_step = width if transposed else 1, band
    for band in range(steps_over(size, BAND)):
        multiply_band(
            out + band * BAND * width, BAND, size, False,
            left + band * BAND * line_step, line_step, inner_step, right, size, width,
        )


cdef inline void set_identity(double* matrix, Py_ssize_t size, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    clear(matrix, width * width)
    for i in range(size):
        matrix[i * width + i] = 1


cdef inline void decorrelate(
    const double* matrix, double* triangle, double* pivots, Py_ssize_t size, Py_ssize_t width
) noexcept nogil:
    """For a matrix W, the unit lower triangle T for which T W T' is the diagonal `pivots`."""
    cdef Py_ssize_t i, j
    cdef double ratio
    set_identity(triangle, size, width)
    for i in range(size):
        pivots[i] = matrix[i * width + i]
        for j in range(i):
            ratio = dot(matrix + i * width, triangle + j * width, j + 1) / pivots[j]
            pivots[i] -= ratio * ratio * pivots[j]
            add_multiple(triangle + i * width, -ratio, triangle + j * width, j + 1)


cdef struct Rotation:  # one set of axes, and `count` scatter matrices W seen along them
    Py_ssize_t size
    Py_ssize_t width
    Py_ssize_t count
    double* axes
    double* images  # `axes @ W`, for each W
    double* spreads  # the diagonal of `axes @ W @ axes.T`, a line for each W
    double* couplings  # scratch, a number for each W


cdef inline void project(const Rotation* rotation, const double* scatters) noexcept nogil:
    """Fill in the images and spreads."""
    cdef Py_ssize_t size = rotation.size, width = rotation.width, matrix, i
    cdef double* image
    for matrix in range(rotation.count):
        image = rotation.images + matrix * width * width
        multiply(image, rotation.axes, False, scatters + matrix * width * width, size, width)
        for i in range(size):
            rotation.spreads[matrix * width + i] = dot(image + i * width, rotation.axes + i * width, size)


cdef inline void rotate(double* first, double* second, Py_ssize_t length, double cosine, double sine) noexcept nogil:
    cdef Py_ssize_t i
    cdef vec one, other
    for i in range(steps_over(length, LANES)):
        one, other = (<vec*> first)[i], (<vec*> second)[i]
        (<vec*> first)[i] = splat(cosine) * one + splat(sine) * other
        (<vec*> second)[i] = splat(cosine) * other - splat(sine) * one


cdef inline double rotate_axis(const Rotation* rotation, Py_ssize_t i, const double* weights) noexcept nogil:
    """Rotate axis i against each earlier one, by the angle that most lowers the sum of `spreads * weights`.

    Returns the largest sine.
    """
    cdef Py_ssize_t size = rotation.size, width = rotation.width, j, matrix
    cdef double weight, along, across, length, cosine, sine, change, largest = 0
    cdef double* spreads
    cdef double* image
    for j in range(i):
        along = across = 0
        for matrix in range(rotation.count):
            spreads, image = rotation.spreads + matrix * width, rotation.images + matrix * width * width
            weight = weights[matrix * width + j] - weights[matrix * width + i]
            rotation.couplings[matrix] = dot(rotation.axes + i * width, image + j * width, size)
            along += weight * 0.5 * (spreads[i] - spreads[j])
            across += weight * rotation.couplings[matrix]
        # (along, across) points at twice the best angle. Halve it, in the way that cancels no digits.
        length = sqrt(along * along + across * across)
        cosine, sine = (along + length, across) if along >= 0 else (across, length - along)
        length = sqrt(cosine * cosine + sine * sine)
        if not length > 0:
            continue
        cosine, sine = cosine / length, sine / length
        largest = max(largest, fabs(sine))
        rotate(rotation.axes + i * width, rotation.axes + j * width, size, cosine, sine)
        for matrix in range(rotation.count):
            spreads, image = rotation.spreads + matrix * width, rotation.images + matrix * width * width
            rotate(image + i * width, image + j * width, size, cosine, sine)
            change = sine * (sine * (spreads[j] - spreads[i]) + 2 * cosine * rotation.couplings[matrix])
            spreads[i] += change
            spreads[j] -= change
    return largest
