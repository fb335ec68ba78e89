# The E-step on one block of rows, and the sums that it leaves for the M-step.

from libc.math cimport fabs, log

from microarray.cluster._model_based._matrices cimport BAND, dot, multiply_band, steps_over
from microarray.cluster._model_based._state cimport BATCH, BLOCK, STRIP, Mixture, Rows, Part, is_triangular
from microarray.native.vectors cimport LANES, splat, vec


cdef struct Terms:  # in a cluster's frame, its weighted log density is constant + sum of factor * (x - centre)²
    double* constants
    double* factors
    double* centers


cdef inline const double* frame_of(const Mixture* mixture, Py_ssize_t cluster, Py_ssize_t width) noexcept nogil:
    if mixture.model.orientation == b"I":
        return NULL
    return mixture.frames + (cluster * width * width if mixture.model.orientation == b"V" else 0)


cdef inline double log_product(const double* numbers, Py_ssize_t count) noexcept nogil:
    cdef double result = 0, product = 1
    cdef Py_ssize_t i
    for i in range(count):
        product *= numbers[i]
        if i % 8 == 7 or i == count - 1:  # before it can overflow
            result, product = result + log(product), 1
    return result


cdef inline void set_terms(const Terms* terms, const Rows* rows, const Mixture* mixture) noexcept nogil:
    cdef Py_ssize_t dimensions = rows.dimensions, width = rows.width, cluster, i
    cdef const double* frame
    cdef const double* mean
    cdef const double* variances
    for cluster in range(mixture.k):
        frame = frame_of(mixture, cluster, width)
        mean, variances = mixture.means + cluster * width, mixture.variances + cluster * width
        terms.constants[cluster] = mixture.log_weights[cluster] - 0.5 * log_product(variances, dimensions)
        for i in range(dimensions):
            terms.factors[cluster * width + i] = -0.5 / variances[i]
            terms.centers[cluster * width + i] = dot(frame + i * width, mean, dimensions) if frame else mean[i]


cdef inline void log_densities(
    const Rows* rows, Py_ssize_t first, Py_ssize_t count, const Mixture* mixture, const Terms* terms, Part* part
) noexcept nogil:
    """Of the rows as they are filled in. Each lane of a vector holds one row."""
    cdef Py_ssize_t dimensions = rows.dimensions, width = rows.width, strip, cluster, i, vector, observed
    cdef char orientation = mixture.model.orientation
    cdef const double* points
    cdef const vec* framed
    cdef vec sums[4]
    cdef vec difference
    for strip in range(steps_over(count, STRIP)):
        points = rows.by_strip + (first + strip * STRIP) * dimensions
        framed = <const vec*> (points if orientation == b"I" else part.lines)
        for cluster in range(mixture.k):
            if orientation == b"V" or (orientation == b"E" and cluster == 0):
                put_in_frame(rows, points, frame_of(mixture, cluster, width), is_triangular(mixture.model), part.lines)
            for vector in range(4):
                sums[vector] = splat(terms.constants[cluster])
            for i in range(dimensions):
                for vector in range(4):
                    difference = framed[4 * i + vector] - splat(terms.centers[cluster * width + i])
                    sums[vector] += difference * difference * splat(terms.factors[cluster * width + i])
            for vector in range(4):
                (<vec*> (part.densities + cluster * BLOCK))[4 * strip + vector] = sums[vector]
    for i in range(count if mixture.noise else 0):
        observed = dimensions - (rows.missing_starts[first + i + 1] - rows.missing_starts[first + i])
        part.densities[mixture.k * BLOCK + i] = mixture.log_weights[mixture.k] + rows.noise_density * observed


cdef inline void put_in_frame(
    const Rows* rows, const double* strip, const double* frame, bint triangular, double* out
) noexcept nogil:
    cdef Py_ssize_t end = rows.dimensions, start
    while end > 0:  # from the last line up, so that a triangle's odd lines are its short ones
        start = max(0, end - BAND)
        multiply_band(
            out + start * STRIP, end - start, STRIP, False,
            frame + start * rows.width, rows.width, 1, strip, end if triangular else rows.dimensions, STRIP,
        )
        end = start


cdef inline void add_moments(
    const Rows* rows, Py_ssize_t first, Py_ssize_t count, const Mixture* mixture, double negligible, bint shifted,
    double* held, Part* part,
) noexcept nogil:
    """If `shifted`, each row first moves to where the cluster expects it (see `_missing.pxd`).

    `held`, if given, has the block's memberships as they stand in the sums, and only the changes are added.
    """
    cdef Py_ssize_t cluster, row, members, member, batch, start, taken
    cdef Py_ssize_t chosen[BLOCK + 1]
    cdef const double* points[BLOCK]
    cdef double weights[BLOCK + 1]
    cdef const double* memberships
    cdef double* out
    cdef double size
    for cluster in range(mixture.k + mixture.noise):
        memberships, members, size = part.densities + cluster * BLOCK, 0, 0
        for row in range(count):  # no branch to mispredict
            chosen[members] = row
            weights[members] = (memberships[row] > negligible) * memberships[row]
            weights[members] -= held[cluster * BLOCK + row] if held else 0
            members += fabs(weights[members]) > negligible
        for member in range(members):
            points[member] = rows.by_row + (first + chosen[member]) * rows.width
            size += weights[member]
            if held:
                held[cluster * BLOCK + chosen[member]] += weights[member]
        part.moments.sizes[cluster] += size
        for batch in range(steps_over(members, BATCH) if cluster < mixture.k else 0):
            start, taken = batch * BATCH, min(members - batch * BATCH, <Py_ssize_t> BATCH)
            for member in range(start, start + taken * shifted):
                out = part.lines + (member - start) * rows.width
                points[member] = shifted_row(rows, first, first + chosen[member], mixture, cluster, part, out)
            add_batch(rows, points + start, weights + start, taken, cluster, part)


cdef inline const double* shifted_row(
    const Rows* rows, Py_ssize_t first, Py_ssize_t row, const Mixture* mixture, Py_ssize_t cluster, const Part* part,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t groups = steps_over(mixture.k, LANES), entry, i
    cdef const vec* point = <const vec*> (rows.by_row + row * rows.width)
    cdef const vec* direction
    cdef vec shift
    for entry in range(rows.missing_starts[row], rows.missing_starts[row + 1]):
        shift = splat((<const double*> (part.shifts + (entry - rows.missing_starts[first]) * groups))[cluster])
        direction = <const vec*> (rows.basis + rows.missing_columns[entry] * rows.width)
        for i in range(steps_over(rows.dimensions, LANES)):
            (<vec*> out)[i] = point[i] + shift * direction[i]
        point = <const vec*> out
    return <const double*> point


cdef inline void add_batch(
    const Rows* rows, const double** points, const double* weights, Py_ssize_t count, Py_ssize_t cluster, Part* part
) noexcept nogil:
    cdef Py_ssize_t width = rows.width, end = rows.dimensions, start, member, i
    cdef bint diagonal = part.moments.diagonal
    cdef double* products = part.moments.products + cluster * width * (1 if diagonal else width)
    cdef double* weighted = part.lines + BATCH * width
    cdef vec cells, term, sums, squares
    for i in range(steps_over(rows.dimensions, LANES)):
        sums = squares = splat(0)
        for member in range(count):
            cells = (<const vec*> points[member])[i]
            term = splat(weights[member]) * cells
            sums += term
            if diagonal:
                squares += term * cells
            else:
                (<vec*> (part.lines + member * width))[i], (<vec*> (weighted + member * width))[i] = cells, term
        (<vec*> (part.moments.sums + cluster * width))[i] += sums
        if diagonal:
            (<vec*> products)[i] += squares
    while end > 0 and not diagonal:
        start = max(0, end - BAND)
        multiply_band(
            products + start * width, end - start, end, True, weighted + start, 1, width, part.lines, count, width
        )
        end = start
