# The sums behind a correlation, over the cells that two rows both have.

from libc.math cimport isnan

from microarray.native.vectors cimport LANES, if_number, splat, total, vec

cdef struct SharedSums:
    double count, x, y, xx, yy, xy


cdef inline SharedSums shared_sums(const double* first, const double* second, Py_ssize_t width) noexcept nogil:
    """Plain sums, which lose no digits if the rows are standardised."""
    cdef vec x, y, both, zero = splat(0)
    cdef vec counts = zero, xs = zero, ys = zero, xxs = zero, yys = zero, xys = zero
    cdef Py_ssize_t j, whole = width - width % LANES
    for j in range(whole // LANES):
        x, y = (<const vec*> first)[j], (<const vec*> second)[j]
        both = x + y
        x, y = if_number(both, x, zero), if_number(both, y, zero)
        counts += if_number(both, splat(1), zero)
        xs += x
        ys += y
        xxs += x * x
        yys += y * y
        xys += x * y
    cdef SharedSums sums = SharedSums(total(counts), total(xs), total(ys), total(xxs), total(yys), total(xys))
    for j in range(whole, width):
        if not isnan(first[j] + second[j]):
            sums.count += 1
            sums.x += first[j]
            sums.y += second[j]
            sums.xx += first[j] * first[j]
            sums.yy += second[j] * second[j]
            sums.xy += first[j] * second[j]
    return sums
