# The small system of equations, A u = g, that a row's missing values give each cluster (see `_missing.pxd`).
# Each lane of a vector holds one cluster's.

from libc.math cimport log

from microarray.native.vectors cimport LANES, lane, splat, vec


cdef struct System:  # T A T' = D, for a unit lower triangle T and a diagonal D
    Py_ssize_t stride  # between the lines of T: at least four more than there are missing values
    vec* triangle  # T, which is zero above its diagonal
    vec* reciprocals  # of D
    vec* right_side
    vec* scratch
    vec log_determinant


cdef inline Py_ssize_t system_room(Py_ssize_t stride) noexcept nogil:
    return (stride + 3) * stride


cdef inline System system_at(vec* room, Py_ssize_t stride) noexcept nogil:
    return System(stride, room + 3 * stride, room, room + stride, room + 2 * stride, splat(0))


cdef inline void four_dots(
    vec* out, const vec* line, Py_ssize_t start, Py_ssize_t end, const vec* matrix, Py_ssize_t across, Py_ssize_t along
) noexcept nogil:
    """Part of a line, with four neighbouring lines or columns of a matrix: one alone would wait on its own sums."""
    cdef vec sums[4]
    cdef Py_ssize_t vector, i
    for vector in range(4):
        sums[vector] = splat(0)
    for i in range(start, end):
        for vector in range(4):
            sums[vector] += matrix[vector * across + i * along] * line[i]
    for vector in range(4):
        out[vector] = sums[vector]


cdef inline vec solve(const System* system, Py_ssize_t size, vec* out) noexcept nogil:
    """The first `size` equations, with g in `right_side`, which may be `out`. Returns g' inverse(A) g."""
    cdef Py_ssize_t stride = system.stride, band, i
    cdef vec* halfway = system.scratch
    cdef vec entry, result = splat(0)
    for band in range((size + 3) // 4):
        i = 4 * band
        four_dots(halfway + i, system.right_side, 0, min(size, i + 4), system.triangle + i * stride, stride, 1)
    for i in range(size):
        entry = halfway[i] * system.reciprocals[i]
        result += entry * halfway[i]
        halfway[i] = entry
    for band in range((size + 3) // 4):
        four_dots(out + 4 * band, halfway, 4 * band, size, system.triangle + 4 * band, 1, stride)
    return result


cdef inline void factor(
    System* system, const vec* matrix, Py_ssize_t stride, const Py_ssize_t* missing, Py_ssize_t unknowns
) noexcept nogil:
    """A is the `missing` lines and columns of `matrix`."""
    cdef Py_ssize_t size, i
    cdef const vec* line
    cdef vec pivot, product = splat(1)
    system.log_determinant = splat(0)
    for size in range(unknowns):
        line = matrix + missing[size] * stride
        for i in range(size):
            system.right_side[i] = -line[missing[i]]
        pivot = line[missing[size]] - solve(system, size, system.triangle + size * system.stride)
        system.triangle[size * system.stride + size], system.reciprocals[size] = splat(1), splat(1) / pivot
        product *= pivot
        if size % 16 == 15 or size == unknowns - 1:  # before the product can overflow
            for i in range(LANES):
                (<double*> &system.log_determinant)[i] += log(lane(product, i))
            product = splat(1)


cdef inline void add_inverse(
    const System* system, vec weights, vec* matrix, Py_ssize_t stride, const Py_ssize_t* missing, Py_ssize_t unknowns
) noexcept nogil:
    """Add the lower triangle of inverse(A), weighted, to the `missing` lines and columns of `matrix`."""
    cdef Py_ssize_t i, j, band
    cdef vec* line = system.right_side
    for i in range(unknowns):
        for j in range(i, unknowns):
            system.scratch[j] = system.triangle[j * system.stride + i] * system.reciprocals[j]
        for band in range(i // 4 + 1):
            four_dots(line + 4 * band, system.scratch, i, unknowns, system.triangle + 4 * band, 1, system.stride)
        for j in range(i + 1):
            matrix[missing[i] * stride + missing[j]] += weights * line[j]
