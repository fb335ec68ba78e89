# Integrating a row's missing cells out of each Gaussian. Each lane of a vector holds one cluster, of a "group".
#
# An incomplete row is y + G u: y has any numbers in the missing cells, the columns of G are those cells' directions,
# and u is unknown. Under precision P and mean m, u is Gaussian with precision A = G'PG and mean
# inverse(A) g, where g = G'P(m - y). So a row costs the cube of the number of its missing cells.
# The mean of u is the row's "shift". Rows that lack the same columns lie together, and have one inverse(A).
#
# A model that keeps the columns apart has a closed form, since A is diagonal or, if each row sums to zero,
# a multiple of I - 1 / columns.

from libc.math cimport INFINITY, log

from microarray.cluster._model_based._expectation cimport frame_of
from microarray.cluster._model_based._missing_systems cimport System, add_inverse, factor, solve
from microarray.cluster._model_based._matrices cimport add_multiple, clear, dot, multiply
from microarray.cluster._model_based._state cimport BLOCK, Mixture, Rows, Part
from microarray.native.vectors cimport LANES, exp_of_negative, if_less, lane, splat, total, vec


cdef struct MissingTerms:
    # With B the directions of all columns, each column of each group has a record of `stride` vectors:
    # its lines of BPB' and BP, then BPm; or, if not `coupled`, its mean, its variance and that one's log.
    # A `Part.missing_sums` record holds the weighted line of inverse(A); or what shifts add to sums and squares.
    bint coupled
    Py_ssize_t groups
    Py_ssize_t stride
    Py_ssize_t sums_stride
    Py_ssize_t max_missing
    vec* records
    double* matrices  # scratch, for two


cdef inline double* lanes_of(
    vec* records, Py_ssize_t stride, const Rows* rows, Py_ssize_t cluster, Py_ssize_t column
) noexcept nogil:
    """The first of a cluster's numbers in a column's record. They lie `LANES` apart."""
    return <double*> (records + (cluster // LANES * rows.columns + column) * stride) + cluster % LANES


cdef inline void set_missing_terms(
    const MissingTerms* terms, const Rows* rows, const Mixture* mixture, Py_ssize_t cluster
) noexcept nogil:
    """The last cluster also fills the spare lanes."""
    cdef Py_ssize_t columns = rows.columns, width = rows.width, column, i, place
    cdef const double* mean = mixture.means + cluster * width
    cdef double* gradients = terms.matrices
    cdef double* precisions = terms.matrices + width * width
    cdef double* record
    if terms.coupled:
        set_precision(precisions, rows, mixture, cluster, gradients)
        multiply(gradients, rows.basis, False, precisions, columns, width)
        multiply(precisions, gradients, False, rows.basis_transposed, columns, width)
    for place in range(cluster, cluster + 1 if cluster < mixture.k - 1 else terms.groups * LANES):
        for column in range(columns):
            record = lanes_of(terms.records, terms.stride, rows, place, column)
            if terms.coupled:
                for i in range(columns):
                    record[i * LANES] = precisions[column * width + i]
                    record[(columns + i) * LANES] = gradients[column * width + i]
                record[2 * columns * LANES] = dot(gradients + column * width, mean, rows.dimensions)
            else:
                record[0] = dot(rows.basis + column * width, mean, rows.dimensions)
                record[LANES] = mixture.variances[cluster * width + (0 if rows.contrasts_only else column)]
                record[2 * LANES] = log(record[LANES])


cdef inline void set_precision(
    double* out, const Rows* rows, const Mixture* mixture, Py_ssize_t cluster, double* scratch
) noexcept nogil:
    cdef Py_ssize_t width = rows.width, i
    cdef const double* frame = frame_of(mixture, cluster, width)
    cdef const double* variances = mixture.variances + cluster * width
    clear(out, width * width)
    clear(scratch, width * width)
    for i in range(rows.dimensions):
        if frame:
            add_multiple(scratch + i * width, 1 / variances[i], frame + i * width, rows.dimensions)
        else:
            out[i * width + i] = 1 / variances[i]
    if frame:
        multiply(out, frame, True, scratch, rows.dimensions, width)


cdef inline void integrate_missing(
    const Rows* rows, Py_ssize_t first, Py_ssize_t count, const Mixture* mixture, const MissingTerms* terms,
    double negligible, Part* part,
) noexcept nogil:
    """Correct a block's densities to those of the observed cells, and add to the sums for the missing cells."""
    cdef Py_ssize_t groups = terms.groups, row, unknowns, group
    cdef const Py_ssize_t* missing
    cdef vec* weights = part.weights  # at first, twice the gains in log density
    cdef vec* pattern_weights = part.weights + groups
    cdef vec* shifts
    cdef vec* records
    cdef vec* sums
    cdef bint opens, closes
    for row in range(first, first + count):
        unknowns = rows.missing_starts[row + 1] - rows.missing_starts[row]
        missing = rows.missing_columns + rows.missing_starts[row]
        if unknowns == 0:
            continue
        shifts = part.shifts + (rows.missing_starts[row] - rows.missing_starts[first]) * groups
        opens = row == first or rows.patterns[row] != rows.patterns[row - 1]
        closes = row == first + count - 1 or rows.patterns[row] != rows.patterns[row + 1]
        for group in range(groups):
            records = terms.records + group * rows.columns * terms.stride
            if not terms.coupled:
                weights[group] = shift_separately(rows, row, records, shifts + group, groups)
                continue
            if opens:
                pattern_weights[group] = splat(0)
                factor(part.systems + group, records, terms.stride, missing, unknowns)
            weights[group] = shift_together(rows, row, records, terms, part.systems + group, shifts + group)
        weigh(part.densities + row - first, mixture, weights, groups, negligible)
        for group in range(groups):
            records = terms.records + group * rows.columns * terms.stride
            sums = part.missing_sums + group * rows.columns * terms.sums_stride
            if not terms.coupled:
                add_shifts(rows, row, records, shifts + group, groups, weights[group], sums)
                continue
            pattern_weights[group] += weights[group]
            if closes and total(pattern_weights[group]) > 0:
                add_inverse(part.systems + group, pattern_weights[group], sums, rows.columns, missing, unknowns)


cdef inline void weigh(
    double* densities, const Mixture* mixture, vec* gains, Py_ssize_t groups, double negligible
) noexcept nogil:
    """Add half of `gains` to one row's densities, and replace them by its memberships."""
    cdef double* scores = <double*> gains
    cdef double noise = densities[mixture.k * BLOCK] if mixture.noise else -INFINITY, largest = noise
    cdef vec sums = splat(0)
    cdef Py_ssize_t cluster, group
    for cluster in range(groups * LANES):
        if cluster < mixture.k:
            scores[cluster] = densities[cluster * BLOCK] = densities[cluster * BLOCK] + 0.5 * scores[cluster]
            largest = max(largest, scores[cluster])
        else:
            scores[cluster] = -INFINITY
    for group in range(groups):
        gains[group] = exp_of_negative(gains[group] - splat(largest))
        sums += gains[group]
    sums = splat(1 / (total(sums) + (lane(exp_of_negative(splat(noise - largest)), 0) if mixture.noise else 0)))
    for group in range(groups):
        gains[group] = if_less(splat(negligible), gains[group] * sums, gains[group] * sums, splat(0))


# Any covariances


cdef inline vec shift_together(
    const Rows* rows, Py_ssize_t row, const vec* records, const MissingTerms* terms, const System* system, vec* shifts
) noexcept nogil:
    """Find a row's shifts, which lie `groups` apart. Returns g' inverse(A) g - ln det A."""
    cdef Py_ssize_t first_entry = rows.missing_starts[row], unknowns = rows.missing_starts[row + 1] - first_entry, entry
    cdef const double* point = rows.by_row + row * rows.width
    cdef const vec* gradient
    cdef vec gain
    for entry in range(unknowns):
        gradient = records + rows.missing_columns[first_entry + entry] * terms.stride + rows.columns
        system.right_side[entry] = gradient[rows.columns] - slope(gradient, point, rows.dimensions)
    gain = solve(system, unknowns, system.right_side)
    for entry in range(unknowns):
        shifts[entry * terms.groups] = system.right_side[entry]
    return gain - system.log_determinant


cdef inline vec slope(const vec* line, const double* point, Py_ssize_t length) noexcept nogil:
    """A dot product for each lane."""
    cdef vec sums[4]
    cdef Py_ssize_t step, vector
    for vector in range(4):
        sums[vector] = splat(0)
    for step in range(length // 4):
        for vector in range(4):
            sums[vector] += line[4 * step + vector] * splat(point[4 * step + vector])
    for step in range(length - length % 4, length):
        sums[0] += line[step] * splat(point[step])
    return sums[0] + sums[1] + sums[2] + sums[3]


# Columns that are kept apart


cdef inline vec shift_separately(
    const Rows* rows, Py_ssize_t row, const vec* records, vec* shifts, Py_ssize_t groups
) noexcept nogil:
    """Find a row's shifts, which lie `groups` apart. Returns g' inverse(A) g - ln det A."""
    cdef Py_ssize_t first_entry = rows.missing_starts[row], unknowns = rows.missing_starts[row + 1] - first_entry, entry
    cdef const vec* record
    cdef vec residual, level = splat(0), gain = splat(0)
    if rows.contrasts_only:
        for entry in range(first_entry, first_entry + unknowns):
            level += records[3 * rows.missing_columns[entry]] - splat(rows.fillers[entry])
        level, gain = level * splat(1.0 / (rows.columns - unknowns)), splat(-log(1 - <double> unknowns / rows.columns))
    for entry in range(unknowns):
        record = records + 3 * rows.missing_columns[first_entry + entry]
        residual = record[0] - splat(rows.fillers[first_entry + entry])
        shifts[entry * groups] = residual + level
        gain += residual * (residual + level) / record[1] + record[2]
    return gain


cdef inline void add_shifts(
    const Rows* rows, Py_ssize_t row, const vec* records, const vec* shifts, Py_ssize_t groups, vec weights, vec* sums
) noexcept nogil:
    cdef Py_ssize_t first_entry = rows.missing_starts[row], entry, column
    cdef vec shift, mean_and_filler
    for entry in range(rows.missing_starts[row + 1] - first_entry):
        column, shift = rows.missing_columns[first_entry + entry], shifts[entry * groups]
        mean_and_filler = records[3 * column] + splat(rows.fillers[first_entry + entry])
        sums[2 * column] += weights * shift
        sums[2 * column + 1] += weights * (shift * mean_and_filler + records[3 * column + 1])


# Once all the rows are in


cdef inline void add_missing_sums(
    const MissingTerms* terms, const Rows* rows, Py_ssize_t cluster, Part* part
) noexcept nogil:
    """Carry one cluster's sums over from the columns to the moments."""
    cdef Py_ssize_t columns = rows.columns, width = rows.width, column, i
    cdef bint diagonal = part.moments.diagonal
    cdef double* products = part.moments.products + cluster * width * (1 if diagonal else width)
    cdef double* by_column = terms.matrices
    cdef double* half_rotated = terms.matrices + width * width
    cdef const double* record
    for column in range(columns):
        record = lanes_of(part.missing_sums, terms.sums_stride, rows, cluster, column)
        if terms.coupled:
            for i in range(column + 1):
                by_column[column * width + i] = by_column[i * width + column] = record[i * LANES]
        else:
            add_multiple(part.moments.sums + cluster * width, record[0], rows.basis + column * width, rows.dimensions)
            products[0 if rows.contrasts_only else column] += record[LANES]  # all that spherical models use
    if not terms.coupled:
        return
    multiply(half_rotated, by_column, False, rows.basis, columns, width)
    if diagonal:
        for column in range(columns):
            for i in range(width // LANES):
                (<vec*> products)[i] += (
                    (<vec*> (half_rotated + column * width))[i] * (<const vec*> (rows.basis + column * width))[i]
                )
    else:
        multiply(by_column, rows.basis, True, half_rotated, columns, width)
        add_multiple(products, 1, by_column, rows.dimensions * width)
