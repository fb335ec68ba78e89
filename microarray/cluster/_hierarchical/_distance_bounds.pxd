# Single-precision lower bounds on the distances between points with missing values, a vector of them at a time.

from libc.math cimport fabsf, isnan, sqrtf

from microarray.cluster.common.distances._metrics cimport PEARSON, SQUARES, Formula
from microarray.native.vectors cimport FLOAT_LANES, if_numberf, splatf, vecf

cdef struct BoundedMetric:
    Formula formula  # PEARSON, UNCENTERED or SQUARES
    bint absolute
    float rounding  # bounds the error of a sum over two points within the unit ball
    const float* roots  # of the columns' weights, which add up to 1
    Py_ssize_t width


cdef inline void bound_distances(
    BoundedMetric metric, const float* point, const vecf* others, float* out
) noexcept nogil:
    """`others` holds a vector for each column. Where too few digits are left, the bound is 0."""
    cdef vecf x, y, root, zero = splatf(0)
    cdef vecf weights = zero, xs = zero, ys = zero, xxs = zero, yys = zero, xys = zero
    cdef Py_ssize_t column
    for column in range(metric.width):
        if not isnan(point[column]):
            y = others[column]
            x, root = if_numberf(y, splatf(point[column]), zero), if_numberf(y, splatf(metric.roots[column]), zero)
            y = if_numberf(y, y, zero)
            weights += root * root
            xs += root * x
            ys += root * y
            xxs += x * x
            yys += y * y
            xys += x * y

    cdef vecf[5] sums
    cdef vecf per_weight = splatf(metric.formula == PEARSON) / weights
    sums[0], sums[1], sums[2] = weights, xys - xs * ys * per_weight, xxs - xs * xs * per_weight
    sums[3], sums[4] = yys - ys * ys * per_weight, xxs + yys
    cdef const float* shared = <const float*> &sums[0]
    cdef const float* products = <const float*> &sums[1]
    cdef const float* own_spreads = <const float*> &sums[2]
    cdef const float* spreads = <const float*> &sums[3]
    cdef const float* squares = <const float*> &sums[4]
    cdef float bound, product, error = 4 * metric.rounding, nothing = 0, min_weight = 1e-6
    cdef int lane
    for lane in range(FLOAT_LANES):
        if metric.formula == SQUARES:
            bound = (squares[lane] * (1 - error) - 2 * products[lane]) / shared[lane]
        else:
            product = error + (fabsf(products[lane]) if metric.absolute else max(products[lane], nothing))
            bound = 1 - product / sqrtf(max(own_spreads[lane] - error, nothing) * max(spreads[lane] - error, nothing))
        out[lane] = bound if (bound > 0) & (shared[lane] > min_weight) else 0
