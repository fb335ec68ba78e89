# What the steps of a Gaussian mixture's EM work on. Lines and matrices are padded as in `_matrices.pxd`.

from microarray.cluster._model_based._missing_systems cimport System
from microarray.native.vectors cimport LANES, vec

cdef enum:
    BLOCK = 128  # rows that go through the E-step together, and at once into the sums for the M-step
    STRIP = 4 * LANES  # rows whose densities are kept in registers
    BATCH = 32  # members whose products are added together
    WORK_BETWEEN_CHECKS = 1_000_000_000  # products, for Ctrl-C


cdef struct Rows:  # see `PackedRows`
    Py_ssize_t count
    Py_ssize_t dimensions
    Py_ssize_t width
    Py_ssize_t columns
    const double* by_row
    const double* by_strip
    const Py_ssize_t* missing_starts
    const Py_ssize_t* missing_columns
    const Py_ssize_t* patterns
    const double* fillers
    const double* basis
    const double* basis_transposed
    bint contrasts_only
    double noise_density


cdef struct Model:  # its three letters
    char volume
    char shape
    char orientation


cdef struct Mixture:  # see `Gaussians`
    Model model
    Py_ssize_t k
    bint noise
    double* log_weights
    double* means
    double* variances
    double* frames


cdef struct Moments:  # sums over the rows, weighted by memberships; they lie end to end, from `sizes` on
    double* sizes
    double* sums
    double* products  # a lower triangle for each cluster or, if `diagonal`, a line of squares
    bint diagonal


cdef struct Part:  # some of the blocks: what they add up to, and the scratch of the thread that takes them
    double log_likelihood
    double entropy  # classification entropy: minus the log of each row's largest membership
    Moments moments
    vec* missing_sums  # see `_missing.pxd`
    double* densities  # (components, BLOCK), and then the memberships
    double* lines  # room for two batches of rows, or a strip
    vec* shifts  # (missing cells of the block, groups)
    System* systems  # one for each group
    vec* weights  # for each group, a row's memberships and then its pattern's


cdef inline bint is_triangular(Model model) noexcept nogil:
    """Where shape and orientation go together, a triangle serves as well as eigenvectors, at half the cost."""
    return model.shape == model.orientation


cdef inline int spend(double* work, double products) except -1 nogil:
    """Count work, and heed Ctrl-C now and then."""
    work[0] += products
    if work[0] > WORK_BETWEEN_CHECKS:
        work[0] = 0
        with gil:
            from microarray.native.threads import check_interrupt
            check_interrupt()
    return 0
