# An anchor is a point whose distance from every slot is known. By the triangle inequality, a cluster that lies near
# an anchor can be near only to the few slots that are near that anchor. All points lie within the unit ball.

from libc.math cimport sqrtf

from microarray.native.vectors cimport FLOAT_LANES, splatf, vecf

cdef enum:  # these change the time, never the tree
    ANCHORS = 32
    ANCHORS_AT_ONCE = 8  # multiplying by so many takes about as long as reading the slots does


cdef struct Anchors:
    Py_ssize_t width, capacity
    float rounding  # bounds the error of a sum over two points
    float* points  # (width, ANCHORS)
    float* lines  # (ANCHORS, capacity): lower bounds on the distances from the slots; 0 is always one
    Py_ssize_t clock
    Py_ssize_t last_used[ANCHORS]


cdef inline int nearest_anchor(Anchors* anchors, const float* point, float* distances) noexcept nogil:
    """Also finds the point's distance from each, to within `anchors.rounding`."""
    cdef vecf sums, step
    cdef Py_ssize_t part, column
    cdef int anchor, nearest = 0
    for part in range(ANCHORS // FLOAT_LANES):
        sums = splatf(0)
        for column in range(anchors.width):
            step = (<const vecf*> (anchors.points + column * ANCHORS))[part] - splatf(point[column])
            sums += step * step
        (<vecf*> distances)[part] = sums
    for anchor in range(ANCHORS):
        distances[anchor] = sqrtf(distances[anchor])
        nearest = anchor if distances[anchor] < distances[nearest] else nearest
    anchors.last_used[nearest] = anchors.clock = anchors.clock + 1
    return nearest


cdef inline float* move_anchor(Anchors* anchors, const float* point) noexcept nogil:
    """Put the one that has lain unused the longest at this point. Returns its line, for the caller to fill."""
    cdef Py_ssize_t anchor, column, oldest = 0
    for anchor in range(ANCHORS):
        oldest = anchor if anchors.last_used[anchor] < anchors.last_used[oldest] else oldest
    for column in range(anchors.width):
        anchors.points[column * ANCHORS + oldest] = point[column]
    anchors.last_used[oldest] = anchors.clock = anchors.clock + 1
    return anchors.lines + oldest * anchors.capacity
