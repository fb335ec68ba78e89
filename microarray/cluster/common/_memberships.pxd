# The end of every mixture's E-step: from weighted log densities to memberships.

from libc.math cimport INFINITY, log

from microarray.native.vectors cimport LANES, exp_of_negative, if_less, lane, splat, total, vec


cdef inline double normalize(
    double* densities, Py_ssize_t components, Py_ssize_t stride, Py_ssize_t rows, double* entropy
) noexcept nogil:
    """In place, on a line of whole vectors for each component. Returns the log-likelihood.

    The classification entropy, minus the log of each row's largest membership, is added to `entropy`.
    """
    cdef Py_ssize_t steps = (rows + LANES - 1) // LANES, step, component, i
    cdef vec* cell
    cdef vec largest, row_sum, product = splat(1), largest_sum = splat(0)
    cdef double log_sum = 0
    for i in range(rows, steps * LANES):  # padding adds nothing to the likelihood
        for component in range(components):
            densities[component * stride + i] = -INFINITY if component else 0
    for step in range(steps):
        largest, row_sum = (<vec*> densities)[step], splat(0)
        for component in range(1, components):
            cell = <vec*> (densities + component * stride) + step
            largest = if_less(largest, cell[0], cell[0], largest)
        for component in range(components):
            cell = <vec*> (densities + component * stride) + step
            cell[0] = exp_of_negative(cell[0] - largest)
            row_sum += cell[0]
        largest_sum += largest
        product *= row_sum
        row_sum = splat(1) / row_sum
        for component in range(components):
            (<vec*> (densities + component * stride))[step] *= row_sum
        if step % 32 == 31 or step == steps - 1:  # one logarithm serves many rows
            for i in range(LANES):
                log_sum += log(lane(product, i))
            product = splat(1)
    entropy[0] += log_sum
    return log_sum + total(largest_sum)
