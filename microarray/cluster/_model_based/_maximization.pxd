# The M-step of each covariance model (Celeux and Govaert 1995).
#
# Where there is no closed form, it is one round of improvement on the mixture's present covariances:
# enough for the likelihood to rise. Singular scatters give variances that are tiny, negative or NaN.

from libc.math cimport exp, log

from microarray.cluster._model_based._expectation cimport log_product
from microarray.cluster._model_based._matrices cimport (
    Rotation,
    add_multiple,
    clear,
    decorrelate,
    project,
    set_identity,
    rotate_axis,
)
from microarray.cluster._model_based._state cimport Mixture, Moments, is_triangular, spend

cdef enum:
    MAX_SWEEPS = 10  # of Jacobi's method, which converges quadratically


cdef struct Estimator:
    Py_ssize_t dimensions
    Py_ssize_t width
    double min_variance
    const double* fixed_shape  # ascending
    double work
    # Scratch
    const double* sizes
    double* scatters  # a matrix for each cluster, and one more for their sum
    double* images  # see `Rotation`
    double* spreads  # each cluster's scatter along its axes
    double* volumes  # the present ones, where they vary under a common shape
    double* by_cluster
    double* line


cdef inline int estimate(Estimator* state, const Moments* moments, Mixture* mixture, bint from_scratch) except -1 nogil:
    """The M-step, which returns False if singular. Unless `from_scratch`, it improves on the present covariances."""
    cdef Py_ssize_t width = state.width, cluster, i
    cdef bint has_volumes = not from_scratch and mixture.model.volume == b"V" and mixture.model.shape == b"E"
    if not estimate_weights_and_means(state, moments, mixture):
        return False
    for cluster in range(mixture.k):
        state.volumes[cluster] = volume(mixture.variances + cluster * width, state.dimensions) if has_volumes else 1
    if mixture.model.orientation == b"V":
        find_own_frames(state, mixture, from_scratch)
    elif mixture.model.orientation == b"E":
        find_shared_frame(state, mixture, from_scratch)
    estimate_variances(state, mixture)
    for cluster in range(mixture.k):
        for i in range(state.dimensions):
            if not mixture.variances[cluster * width + i] > state.min_variance:
                return False
    return True


cdef inline bint estimate_weights_and_means(Estimator* state, const Moments* moments, Mixture* mixture) noexcept nogil:
    """Also the scatters about the means or, for a diagonal model, the spreads. False if a cluster has emptied."""
    cdef Py_ssize_t width = state.width, cluster, i, j
    cdef double noise = max(moments.sizes[mixture.k], 1e-6) if mixture.noise else 0, everything = noise
    cdef const double* sums
    cdef const double* products
    cdef double* means
    cdef double* scatter
    state.sizes = moments.sizes
    for cluster in range(mixture.k):
        if not moments.sizes[cluster] > 0.5:
            return False
        everything += moments.sizes[cluster]
    if mixture.noise:
        mixture.log_weights[mixture.k] = log(noise / everything)
    for cluster in range(mixture.k):
        sums, means = moments.sums + cluster * width, mixture.means + cluster * width
        mixture.log_weights[cluster] = log(moments.sizes[cluster] / everything)
        for i in range(state.dimensions):
            means[i] = sums[i] / moments.sizes[cluster]
            if moments.diagonal:
                state.spreads[cluster * width + i] = moments.products[cluster * width + i] - sums[i] * means[i]
                continue
            scatter, products = state.scatters + cluster * width * width, moments.products + cluster * width * width
            for j in range(i + 1):
                scatter[i * width + j] = scatter[j * width + i] = products[i * width + j] - sums[i] * means[j]
    return True


cdef inline double volume(const double* variances, Py_ssize_t dimensions) noexcept nogil:
    """Their geometric mean."""
    return exp(log_product(variances, dimensions) / dimensions)


cdef inline void estimate_variances(const Estimator* state, Mixture* mixture) noexcept nogil:
    """The best volumes and shapes for the spreads."""
    cdef Py_ssize_t dimensions = state.dimensions, width = state.width, cluster, i
    cdef char shape = mixture.model.shape
    cdef double scale, scatter, all_scatter = 0, all_rows = 0
    cdef const double* spreads
    cdef double* variances
    cdef double* scatters = state.by_cluster  # in units of the shapes
    clear(state.line, width)
    for cluster in range(mixture.k if shape == b"E" else 0):
        add_multiple(state.line, 1 / state.volumes[cluster], state.spreads + cluster * width, dimensions)
    for cluster in range(mixture.k):  # shapes; of equal volume, if that matters
        spreads, variances = state.spreads + cluster * width, mixture.variances + cluster * width
        scale, scatter = volume(spreads, dimensions) if shape == b"V" and mixture.model.volume == b"E" else 1, 0
        for i in range(dimensions):
            variances[i] = (
                spreads[i] / scale if shape == b"V" else
                state.line[i] if shape == b"E" else
                state.fixed_shape[i] if shape == b"F" else 1
            )
            scatter += spreads[i] / variances[i]
        scatters[cluster] = scatter
        all_scatter, all_rows = all_scatter + scatter, all_rows + state.sizes[cluster]
    for cluster in range(mixture.k):
        scale = scatters[cluster] / state.sizes[cluster] if mixture.model.volume == b"V" else all_scatter / all_rows
        for i in range(dimensions):
            mixture.variances[cluster * width + i] *= scale / dimensions


cdef inline int find_own_frames(Estimator* state, Mixture* mixture, bint from_scratch) except -1 nogil:
    cdef Py_ssize_t width = state.width, square = width * width, cluster
    cdef double* frame
    cdef double* spreads
    for cluster in range(mixture.k):
        frame, spreads = mixture.frames + cluster * square, state.spreads + cluster * width
        if is_triangular(mixture.model):
            decorrelate(state.scatters + cluster * square, frame, spreads, state.dimensions, width)
            spend(&state.work, square * width)
        else:
            find_eigenvectors(state, state.scatters + cluster * square, frame, spreads, from_scratch)
    return 0


cdef inline int find_shared_frame(Estimator* state, Mixture* mixture, bint from_scratch) except -1 nogil:
    """EEE and VEE pool the scatters. EVE and VVE make a sweep of rotations, after Flury and Gautschi (1986)."""
    cdef Py_ssize_t dimensions = state.dimensions, width = state.width, square = width * width, cluster, i
    cdef double* pooled = state.scatters + mixture.k * square
    cdef Rotation rotation = Rotation(
        dimensions, width, mixture.k, mixture.frames, state.images, state.spreads, state.by_cluster
    )
    clear(pooled, square)
    for cluster in range(mixture.k):
        add_multiple(pooled, 1 / state.volumes[cluster], state.scatters + cluster * square, dimensions * width)
    if is_triangular(mixture.model):
        decorrelate(pooled, mixture.frames, state.line, dimensions, width)
    elif from_scratch:
        find_eigenvectors(state, pooled, mixture.frames, state.spreads, from_scratch)
    project(&rotation, state.scatters)
    if is_triangular(mixture.model):
        return 0
    estimate_variances(state, mixture)
    for cluster in range(mixture.k):
        for i in range(dimensions):  # for the moment, precisions
            mixture.variances[cluster * width + i] = 1 / mixture.variances[cluster * width + i]
    sweep(state, &rotation, mixture.variances)
    return 0


cdef inline int find_eigenvectors(
    Estimator* state, const double* scatter, double* axes, double* spreads, bint from_scratch
) except -1 nogil:
    """Jacobi's method, which puts the spreads in ascending order. From the last axes, it needs few sweeps."""
    cdef Rotation rotation = Rotation(state.dimensions, state.width, 1, axes, state.images, spreads, state.by_cluster)
    cdef Py_ssize_t i, _sweep
    if from_scratch:
        set_identity(axes, state.dimensions, state.width)
    project(&rotation, scatter)
    for i in range(state.dimensions):
        state.line[i] = -i
    for _sweep in range(MAX_SWEEPS):
        if sweep(state, &rotation, state.line) < 0.1:  # what is left is about its square
            break
    return 0


cdef inline double sweep(Estimator* state, const Rotation* rotation, const double* weights) except -1 nogil:
    """Rotate each pair of axes once. Returns the largest sine."""
    cdef double largest = 0
    cdef Py_ssize_t i
    for i in range(1, rotation.size):
        largest = max(largest, rotate_axis(rotation, i, weights))
        spend(&state.work, 16.0 * rotation.count * i * rotation.width)
    return largest
