"""EM for a mixture of Gaussians (Dempster, Laird and Rubin 1977), a whole run in one call without Python's lock."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cython.parallel cimport prange
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from microarray.cluster._model_based._expectation cimport Terms, add_moments, log_densities, set_terms
from microarray.cluster._model_based._missing_systems cimport System, system_at, system_room
from microarray.cluster._model_based._missing cimport (
    MissingTerms, add_missing_sums, integrate_missing, set_missing_terms
)
from microarray.cluster._model_based._matrices cimport TILE, add_multiple, clear, set_identity, steps_over
from microarray.cluster._model_based._maximization cimport Estimator, estimate
from microarray.cluster._model_based._state cimport (
    BATCH,
    BLOCK,
    STRIP,
    WORK_BETWEEN_CHECKS,
    Mixture,
    Model,
    Moments,
    Rows,
    Part,
    spend,
)
from microarray.cluster.common._memberships cimport normalize
from microarray.native.memory cimport zeros
from microarray.native.vectors cimport LANES, vec

import numpy as np

from microarray.native.aligned import aligned_zeros

WIDTH_STEP, STRIP_ROWS = TILE, STRIP

cdef double NOISE_AT_FIRST = 0.1  # each row's first membership in the noise component; EM re-estimates it at once

cdef enum:
    MAX_PARTS = 8  # each holds its own sums, so this bounds the memory
    ROWS_FOR_A_PART = 1500  # enough work to pay for adding those sums together


cdef void* address_of(array) except NULL:
    """The caller keeps the array alive. A memoryview would cost a small fit more than its arithmetic does."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* address = view.buf
    PyBuffer_Release(&view)
    return address


cdef inline double* numbers_of(array) except NULL:
    return <double*> address_of(array)


cdef inline Py_ssize_t* indices_of(array) except NULL:
    return <Py_ssize_t*> address_of(array)


cdef Model model_of(str name) noexcept:
    cdef bytes letters = name.encode()
    return Model(letters[0], letters[1], letters[2])


@cython.final
cdef class EMFit:
    """One model with k clusters on some `PackedRows`. Call a `start_` method, then `iterate`.

    The rows are dealt into parts, whose number depends only on the table, so that threads change no sum.
    """

    cdef readonly double entropy
    cdef object packed, log_weights, means, variances, frames
    cdef list memory
    cdef str name
    cdef Rows rows
    cdef Model model
    cdef Mixture mixture
    cdef Terms terms
    cdef MissingTerms missing_terms
    cdef Estimator estimator
    cdef Part parts[MAX_PARTS]
    cdef Moments earlier, ahead  # the last iteration's, and a guess at the next one's
    cdef Py_ssize_t part_count, moments_length, missing_length, threads
    cdef double negligible
    cdef double* held  # for each block, the memberships in the first part's moments, if those are kept between passes
    cdef Py_ssize_t held_length
    cdef char* spare  # for the covariances, during an extrapolated step
    # What a pass over the rows does besides the E-step
    cdef bint gathers
    cdef const Py_ssize_t* labels
    cdef double* memberships_out

    def __init__(self, packed, str model, Py_ssize_t k, bint noise, shape, double negligible, Py_ssize_t threads):
        self.packed, self.memory, self.name = packed, [shape], model
        self.model = model_of(model)
        self.read_rows(packed)
        self.negligible = negligible
        self.part_count = max(1, min(<Py_ssize_t> MAX_PARTS, self.rows.count // (2 * ROWS_FOR_A_PART) * 2))
        self.threads = min(threads, self.part_count)
        cdef Py_ssize_t width = self.rows.width, lines = k * width, i
        cdef Py_ssize_t matrices = 0 if self.model.orientation == b"I" else (k + 1) * width * width
        self.log_weights, self.means, self.variances = np.zeros(k + noise), np.zeros((k, width)), np.zeros((k, width))
        self.mixture.k, self.mixture.noise, self.mixture.log_weights = k, noise, numbers_of(self.log_weights)
        self.mixture.means, self.mixture.variances = numbers_of(self.means), numbers_of(self.variances)
        self.frames = ()
        cdef const double* fixed_shape = NULL
        if shape is not None:
            fixed_shape = numbers_of(shape)
        self.terms = Terms(self.room(k), self.room(lines), self.room(lines))
        self.estimator = Estimator(
            self.rows.dimensions, width, packed.min_variance, fixed_shape, 0, NULL,
            self.room(matrices), self.room(matrices), self.room(lines), self.room(k), self.room(k), self.room(width),
        )
        self.earlier, self.ahead = self.new_moments(), self.new_moments()
        self.spare = <char*> self.room(lines + matrices)
        if matrices and not packed.max_missing:  # a row's products are then costly, and the same in every pass
            self.held_length = steps_over(self.rows.count, BLOCK) * (k + 1) * BLOCK
            self.held = self.room(self.held_length)
        for i in range(self.part_count):
            self.parts[i].moments = self.new_moments()
            self.parts[i].densities, self.parts[i].lines = self.room((k + 1) * BLOCK), self.room(2 * BATCH * width)

    def start_from_labels(self, const Py_ssize_t[::1] labels, bint upright, Py_ssize_t rounds):
        """Make `rounds` M-steps from a label for each packed row. If `upright`, shared axes start as the identity.

        Returns False if a covariance is singular.
        """
        cdef bint regular = True
        cdef Py_ssize_t i
        cdef const Moments* moments = &self.parts[0].moments
        self.take_model(self.model)
        self.forget_moments()
        self.labels = &labels[0]
        with nogil:
            try:
                self.visit_rows(True)
            finally:
                self.labels = NULL
            if upright:
                set_identity(self.mixture.frames, self.rows.dimensions, self.rows.width)
            for i in range(rounds):
                regular = regular and estimate(&self.estimator, moments, &self.mixture, i == 0 and not upright)
        return regular

    def start_from_mixture(self, str model, log_weights, means, variances, frames):
        """Start from a solution, by way of its memberships if it is another model's. Returns False if singular."""
        cdef Py_ssize_t dimensions = self.rows.dimensions
        cdef bint regular = True
        self.take_model(model_of(model))
        self.forget_moments()
        self.log_weights[:], self.means[:, :dimensions], self.variances[:, :dimensions] = log_weights, means, variances
        self.frames[: len(frames), :dimensions, :dimensions] = frames
        if model != self.name:
            with nogil:
                self.visit_rows(True)
            self.take_model(self.model)
            with nogil:
                regular = estimate(&self.estimator, &self.parts[0].moments, &self.mixture, True)
        return regular

    def iterate(self, Py_ssize_t iterations, double tolerance, bint momentum=False):
        """Iterate until the log-likelihood gains no more than `tolerance`. Returns it, or None if singular.

        With `momentum`, steps are extrapolated.
        """
        cdef Py_ssize_t iteration, streak = 0
        cdef double best, found, gain
        cdef bint regular = True, extrapolates
        with nogil:
            best = self.visit_rows(iterations > 0)
            for iteration in range(iterations):
                extrapolates = momentum and streak > 0 and iteration < iterations - 1
                found = self.extrapolate(streak / (streak + 3.0), best) if extrapolates else self.remember_moments()
                if not found > best:
                    streak = 0
                    regular = estimate(&self.estimator, &self.earlier, &self.mixture, False)
                    if not regular:
                        break
                    found = self.visit_rows(iteration < iterations - 1)
                gain, best, streak = found - best, found, streak + 1
                if fabs(gain) <= tolerance:
                    break
        return best if regular and best > -INFINITY else None

    def parameters(self):
        """Copies of the log weights, means, variances and frames."""
        cdef Py_ssize_t dimensions = self.rows.dimensions
        return (
            self.log_weights.copy(),
            self.means[:, :dimensions].copy(),
            self.variances[:, :dimensions].copy(),
            self.frames[: self.frame_count(), :dimensions, :dimensions].copy(),
        )

    def memberships(self):
        """An array of (packed rows, components)."""
        out = np.empty((self.rows.count, self.mixture.k + self.mixture.noise))
        self.memberships_out = numbers_of(out)
        with nogil:
            try:
                self.visit_rows(False)
            finally:
                self.memberships_out = NULL
        return out

    # The steps

    cdef double extrapolate(self, double momentum, double best) except? -1 nogil:
        """An iteration from extrapolated moments (Nesterov 1983), which shortens EM's slow final approach.

        Returns the log-likelihood. If that is no better than `best`, the covariances are put back.
        """
        cdef Py_ssize_t width = self.rows.width
        cdef size_t variances = self.mixture.k * width * sizeof(double)
        cdef size_t frames = self.frame_count() * width * width * sizeof(double)
        cdef double found
        clear(self.ahead.sizes, self.moments_length)
        add_multiple(self.ahead.sizes, 1 + momentum, self.parts[0].moments.sizes, self.moments_length)
        add_multiple(self.ahead.sizes, -momentum, self.earlier.sizes, self.moments_length)
        found = self.remember_moments()
        memcpy(self.spare, self.mixture.variances, variances)
        memcpy(self.spare + variances, self.mixture.frames, frames)
        if estimate(&self.estimator, &self.ahead, &self.mixture, False):
            found = self.visit_rows(True)
        if not found > best:
            memcpy(self.mixture.variances, self.spare, variances)
            memcpy(self.mixture.frames, self.spare + variances, frames)
        return found

    cdef void forget_moments(self) noexcept:
        """So that one start leaves no rounding error to the next."""
        if self.held:
            clear(self.held, self.held_length)
            clear(self.parts[0].moments.sizes, self.moments_length)

    cdef double remember_moments(self) noexcept nogil:
        memcpy(self.earlier.sizes, self.parts[0].moments.sizes, self.moments_length * sizeof(double))
        return -INFINITY

    cdef double visit_rows(self, bint gathers) except? -1 nogil:
        """The E-step. Returns the log-likelihood and, if it `gathers`, leaves the moments in the first part."""
        cdef Py_ssize_t k = self.mixture.k, width = self.rows.width, blocks = steps_over(self.rows.count, BLOCK)
        cdef Py_ssize_t cluster, i, first = 0
        cdef bint has_missing = self.missing_terms.max_missing > 0 and not self.labels
        cdef double cube = width * width * (width if self.missing_terms.coupled else 1)
        cdef double block_work = BLOCK * k * self.work_for_a_row()
        cdef Py_ssize_t step = self.part_count * <Py_ssize_t> (1 + WORK_BETWEEN_CHECKS / block_work / self.part_count)
        self.gathers = gathers
        if not self.labels:
            set_terms(&self.terms, &self.rows, &self.mixture)
        for cluster in range(k if has_missing else 0):
            set_missing_terms(&self.missing_terms, &self.rows, &self.mixture, cluster)
            spend(&self.estimator.work, 3 * cube)
        for i in range(self.part_count):
            self.parts[i].log_likelihood = self.parts[i].entropy = 0
            if i > 0 or not self.held:
                clear(self.parts[i].moments.sizes, self.moments_length)
            if has_missing:
                clear(self.parts[i].missing_sums, self.missing_length)
        while first < blocks:
            if self.threads == 1:  # even a team of one costs more than a small table does
                for i in range(self.part_count):
                    self.visit_blocks(first + i, min(first + step, blocks), &self.parts[i])
            else:
                for i in prange(self.part_count, num_threads=self.threads, schedule="dynamic"):
                    self.visit_blocks(first + i, min(first + step, blocks), &self.parts[i])
            spend(&self.estimator.work, block_work * min(step, blocks))
            first += step
        self.add_parts(has_missing)
        for cluster in range(k if has_missing and gathers else 0):
            add_missing_sums(&self.missing_terms, &self.rows, cluster, &self.parts[0])
            spend(&self.estimator.work, 2 * cube)
        self.entropy = self.parts[0].entropy
        return self.parts[0].log_likelihood

    cdef void visit_blocks(self, Py_ssize_t block, Py_ssize_t end, Part* part) noexcept nogil:
        cdef Py_ssize_t components = self.mixture.k + self.mixture.noise, first, count, row, i
        while block < end:
            first = block * BLOCK
            count = min(<Py_ssize_t> BLOCK, self.rows.count - first)
            if self.labels:
                self.follow_labels(first, count, part.densities)
            else:
                log_densities(&self.rows, first, count, &self.mixture, &self.terms, part)
                if self.missing_terms.max_missing:
                    integrate_missing(
                        &self.rows, first, count, &self.mixture, &self.missing_terms, self.negligible, part
                    )
                part.log_likelihood += normalize(part.densities, components, BLOCK, count, &part.entropy)
            if self.gathers:
                add_moments(
                    &self.rows, first, count, &self.mixture, self.negligible,
                    self.missing_terms.coupled and not self.labels,
                    self.held + first * (self.mixture.k + 1) if self.held else NULL, part,
                )
            for row in range(count if self.memberships_out else 0):
                for i in range(components):
                    self.memberships_out[(first + row) * components + i] = part.densities[i * BLOCK + row]
            block += self.part_count

    cdef void follow_labels(self, Py_ssize_t first, Py_ssize_t count, double* memberships) noexcept nogil:
        """A row with a negative label belongs to no cluster."""
        cdef Py_ssize_t row
        cdef double noise = NOISE_AT_FIRST * self.mixture.noise
        clear(memberships, self.mixture.k * BLOCK)
        for row in range(count):
            memberships[self.mixture.k * BLOCK + row] = noise
            if self.labels[first + row] >= 0:
                memberships[self.labels[first + row] * BLOCK + row] = 1 - noise

    cdef void add_parts(self, bint has_missing) noexcept nogil:
        cdef Part* whole = &self.parts[0]
        cdef Py_ssize_t i
        for i in range(1, self.part_count):
            whole.log_likelihood += self.parts[i].log_likelihood
            whole.entropy += self.parts[i].entropy
            add_multiple(whole.moments.sizes, 1, self.parts[i].moments.sizes, self.moments_length)
            if has_missing:
                add_multiple(<double*> whole.missing_sums, 1, <double*> self.parts[i].missing_sums, self.missing_length)

    cdef double work_for_a_row(self) noexcept nogil:
        """At most about this many products for each cluster."""
        cdef double width = self.rows.width, unknowns = self.missing_terms.max_missing
        cdef bint diagonal = self.model.orientation == b"I" and self.mixture.model.orientation == b"I"
        cdef double solving = self.missing_terms.coupled * unknowns * (unknowns * unknowns + 2 * width)
        return 100 + width * (4 if diagonal else width) + solving

    # Memory

    cdef double* room(self, Py_ssize_t count) except NULL:
        """Zeros that last as long as this object, on cache lines of their own."""
        return <double*> ((<size_t> zeros(self.memory, count + 16, sizeof(double)) + 63) // 64 * 64)

    cdef Moments new_moments(self):
        cdef Py_ssize_t sizes = steps_over(self.mixture.k + 1, TILE) * TILE, sums = self.mixture.k * self.rows.width
        cdef bint diagonal = self.model.orientation == b"I"
        self.moments_length = sizes + sums + sums * (1 if diagonal else self.rows.width)
        cdef double* start = self.room(self.moments_length)
        return Moments(start, start + sizes, start + sizes + sums, diagonal)

    cdef Py_ssize_t frame_count(self) noexcept nogil:
        return self.mixture.k if self.mixture.model.orientation == b"V" else self.mixture.model.orientation == b"E"

    cdef int take_model(self, Model model) except -1:
        """Make room for the E-step of a model, which for a start may differ from the one being fitted."""
        self.mixture.model = model
        if len(self.frames) <= self.frame_count():
            self.frames = aligned_zeros(self.frame_count() + 1, self.rows.width, self.rows.width)
            self.mixture.frames = numbers_of(self.frames)
        if self.missing_terms.max_missing:
            self.prepare_for_missing(not (self.keeps_columns_apart(model) and self.keeps_columns_apart(self.model)))
        return 0

    cdef bint keeps_columns_apart(self, Model model) noexcept:
        """Whether a model makes the columns independent, but for the zero sum of a standardised row."""
        return (model.shape if self.rows.contrasts_only else model.orientation) == b"I"

    cdef prepare_for_missing(self, bint coupled):
        cdef MissingTerms* terms = &self.missing_terms
        cdef Py_ssize_t columns = self.rows.columns, groups = steps_over(self.mixture.k, LANES), i
        cdef Py_ssize_t unknowns = terms.max_missing, stride = (unknowns + 4) | 1, group
        cdef bint has_room = terms.records and (terms.matrices or not coupled)
        terms.coupled, terms.groups = coupled, groups
        terms.stride, terms.sums_stride = 2 * columns + 1 if coupled else 3, columns if coupled else 2
        self.missing_length = groups * columns * terms.sums_stride * LANES
        if has_room:
            return
        terms.records = <vec*> self.room(groups * columns * terms.stride * LANES)
        if coupled:
            terms.matrices = self.room(2 * self.rows.width * self.rows.width)
        for i in range(self.part_count):
            self.parts[i].missing_sums = <vec*> self.room(self.missing_length)
            self.parts[i].shifts = <vec*> self.room(BLOCK * unknowns * groups * LANES)
            self.parts[i].weights = <vec*> self.room(2 * groups * LANES)
            self.parts[i].systems = <System*> self.room(groups * sizeof(System) // sizeof(double))
            for group in range(groups if coupled else 0):
                self.parts[i].systems[group] = system_at(<vec*> self.room(system_room(stride) * LANES), stride)

    cdef read_rows(self, packed):
        self.missing_terms.max_missing = packed.max_missing
        self.rows = Rows(
            len(packed.by_row), packed.by_strip.shape[1], packed.by_row.shape[1], packed.columns,
            numbers_of(packed.by_row), numbers_of(packed.by_strip),
            indices_of(packed.missing_starts), indices_of(packed.missing_columns), indices_of(packed.patterns),
            numbers_of(packed.fillers), numbers_of(packed.basis), numbers_of(packed.basis_transposed),
            packed.contrasts_only, packed.noise_density,
        )
