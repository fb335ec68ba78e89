"""The steps of Lloyd's iteration, and Hartigan's exchange. The loops over them are in `kmeans.py`."""

import numpy as np

from cython cimport final
from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, sqrt, sqrtf
from libc.string cimport memcpy, memset

from microarray.native._nearest cimport BATCH, Centers, Matches, Rows
from microarray.native.distances cimport squared_distance
from microarray.native.memory cimport prefetch, zeros
from microarray.native.row_vectors cimport vector_of, vectors_in, zero_vectors
from microarray.native.vectors cimport if_less, if_number, splat, total, vec

from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt

cdef enum:
    MAX_BLOCK = 32 * BATCH  # rows that a thread takes at a time
    AHEAD = 6  # moved rows that are on their way from memory while one is added
    MANY_CENTERS = 48  # from so many on, it pays to search only the centres that moved

cdef Py_ssize_t PRODUCTS_BETWEEN_CHECKS = PRODUCTS_AT_ONCE
# A centre that moves by d changes a row's distance by about d / sqrt(columns), far less than the worst case.
cdef double CAUTION = 2.5  # standard deviations of that change are allowed for, which covers 99% of the rows
cdef double STILL = 1e-12  # in scaled units; a smaller move of a centre is rounding error


cdef enum Scope:
    EVERY_ROW
    NEAR_BORDERS
    NEAR_MOVED_CENTERS


cdef struct Standing:  # of a row, at its last search; distances are scaled
    float margin  # how much nearer its centre is than the next, less what they have drifted since
    float reach  # the distance to the next
    int owner, runner_up


cdef struct Mover:
    Py_ssize_t row
    int source, target  # clusters; the first source is -1


@final
cdef class Lloyd:
    """Labels and centres. Only rows that may change are searched again, and only moved rows are added again."""

    cdef readonly object centers
    cdef public Py_ssize_t rounds
    cdef public bint converged
    cdef Rows rows
    cdef Centers all_centers, moved_centers
    cdef int threads
    cdef Py_ssize_t k, vectors, block_rows, blocks, step, products_until_check
    cdef list memory
    cdef Py_ssize_t* sizes
    cdef vec* sums  # for each cluster and column, the sum of the values minus the origin
    cdef vec* missing  # for each cluster and column, how many values are missing
    cdef vec* means  # minus the origin, as of the last move
    cdef vec* target
    cdef Standing* standings
    cdef Mover* movers  # for each block, the rows that have just changed cluster
    cdef int* mover_counts
    cdef float* drifts  # what each centre's last move takes from the margins of its own rows
    cdef float* rival_drifts  # and from those whose runner-up it is: at least the mean, which stands for the others
    cdef bint* has_moved  # since the last round over all rows

    def __init__(self, Rows rows, centers, int threads):
        self.rows, self.threads, self.centers = rows, threads, centers.copy()
        self.all_centers = Centers(rows, self.centers, threads)
        cdef Py_ssize_t i, k = len(centers)
        self.k, self.vectors, self.products_until_check = k, vectors_in(rows.width), PRODUCTS_BETWEEN_CHECKS
        # Smaller blocks let the threads share few rows, and Ctrl-C through. The result is the same for any size.
        cdef Py_ssize_t rows_at_once = PRODUCTS_BETWEEN_CHECKS // ((k + 8) * (rows.width + 8))
        self.block_rows = max(1, min(MAX_BLOCK, rows.count // (2 * threads - 1), rows_at_once) // BATCH) * BATCH
        self.blocks = (rows.count + self.block_rows - 1) // self.block_rows
        self.step = max(2 * threads, rows_at_once // self.block_rows)
        if k >= MANY_CENTERS:
            self.moved_centers = Centers(rows, centers[:k // 3].copy(), threads)
        self.memory = memory = []
        self.sizes = <Py_ssize_t*> zeros(memory, k, sizeof(Py_ssize_t))
        self.sums = <vec*> zero_vectors(memory, (3 * k + 1) * self.vectors)
        self.missing, self.means = self.sums + k * self.vectors, self.sums + 2 * k * self.vectors
        self.target = self.sums + 3 * k * self.vectors
        self.standings = <Standing*> zeros(memory, rows.count, sizeof(Standing))
        self.movers = <Mover*> zeros(memory, rows.count, sizeof(Mover))
        self.mover_counts = <int*> zeros(memory, self.blocks, sizeof(int))
        self.drifts = <float*> zeros(memory, 2 * k, sizeof(float))
        self.rival_drifts = self.drifts + k
        self.has_moved = <bint*> zeros(memory, k, sizeof(bint))
        for i in range(k):
            self.has_moved[i] = True
        for i in range(rows.count):
            self.standings[i].owner = -1

    @property
    def labels(self):
        result = np.empty(self.rows.count, np.intp)
        cdef Py_ssize_t[::1] labels = result
        cdef Py_ssize_t row
        for row in range(self.rows.count):
            labels[row] = self.standings[row].owner
        return result

    @property
    def inertia(self):
        """To four digits, and with the same error for every start, so it serves to compare them."""
        cdef vec members, terms = splat(0)
        cdef Py_ssize_t i
        for i in range(self.k * self.vectors):
            members = <double> self.sizes[i // self.vectors] - self.missing[i]
            terms += if_less(splat(0), members, self.sums[i] * self.sums[i] / members, splat(0))
        cdef double inertia = self.rows.total_squares - total(terms)
        if inertia > 1e-3 * self.rows.total_squares:  # or the difference has lost its digits, and a pass is needed
            return inertia
        inertia = 0
        with nogil:
            for i in range(self.rows.count):
                inertia += self.distance_to_own(i)
        return inertia

    cdef double distance_to_own(self, Py_ssize_t row) noexcept nogil:
        cdef const double* center = &self.all_centers.points[self.standings[row].owner, 0]
        return squared_distance(&self.rows.values[row, 0], center, self.rows.width)

    def totals(self):
        """For each cluster, the sums of its values minus the columns' means, then how many values are in each sum.

        If no value is missing, one count serves for all the columns.
        """
        cdef Py_ssize_t cluster, j, width = self.rows.width, counts = width if self.rows.has_missing else 1
        result = np.empty((self.k, width + counts))
        cdef double[:, ::1] totals = result
        cdef double members
        for cluster in range(self.k):
            for j in range(width):
                members = self.sizes[cluster] - (<double*> &self.missing[cluster * self.vectors])[j]
                totals[cluster, j] = (<double*> &self.sums[cluster * self.vectors])[j] if members else 0
                totals[cluster, width + min(j, counts - 1)] = members
        return result

    def place_centers(self, const double[:, ::1] totals):
        """Put the centres at the means of some other `totals`. Where a count has underflowed, the centre stays put."""
        cdef Py_ssize_t cluster, j, width = self.rows.width
        cdef double members
        for cluster in range(self.k):
            self.has_moved[cluster] = True
            for j in range(width):
                members = totals[cluster, min(width + j, totals.shape[1] - 1)]
                if members > 1e-100:
                    self.all_centers.points[cluster, j] = self.rows.origin[j] + totals[cluster, j] / members

    def assign_rows(self):
        """Give every row to its nearest centre. Returns how many rows moved."""
        cdef Py_ssize_t moved
        with nogil:
            moved = self.search_all_rows()
        return moved

    def assign_border_rows(self):
        """The same, but only for rows so near a border that the centres' last moves may have crossed them."""
        cdef Py_ssize_t moved
        with nogil:
            moved = self.search_rows(NEAR_BORDERS)
        return moved

    def exchange_rows(self):
        """Move each row that would fit its runner-up better once both centres had followed it. Returns how many."""
        cdef Py_ssize_t row, moved = 0
        cdef Standing* standing
        cdef float fewest
        with nogil:
            self.spend(32 * self.rows.count * self.rows.width)
            for row in range(self.rows.count if self.k > 1 else 0):
                standing = &self.standings[row]
                standing.margin -= self.drifts[standing.owner] + self.rival_drifts[standing.runner_up]
                # Twice the margin that the centres' following could make up, which allows for missing values.
                fewest = max(1, min(self.sizes[standing.owner] - 1, self.sizes[standing.runner_up]))
                if standing.margin * fewest <= 2 * standing.reach:
                    moved += self.exchange(row, 2 * standing.reach / fewest)
            memset(self.drifts, 0, 2 * self.k * sizeof(float))
        return moved

    cdef int spend(self, Py_ssize_t products) except -1 nogil:
        """Let Ctrl-C through now and then."""
        self.products_until_check -= products
        if self.products_until_check < 0:
            self.products_until_check = PRODUCTS_BETWEEN_CHECKS
            with gil:
                check_interrupt()
        return 0

    cdef Py_ssize_t search_all_rows(self) except -1 nogil:
        """If a row's centre has stayed put since the last such round, only those that moved can take the row."""
        cdef Py_ssize_t cluster, count = 0, k = self.k
        cdef bint are_few = k >= MANY_CENTERS
        for cluster in range(k):
            if self.has_moved[cluster]:
                are_few &= count < k // 3
                if are_few:
                    memcpy(&self.moved_centers.points[count, 0], &self.all_centers.points[cluster, 0],
                           self.rows.width * sizeof(double))
                count += 1
        if not count:
            return 0
        if are_few:
            self.moved_centers.refresh(count)
        count = self.search_rows(NEAR_MOVED_CENTERS if are_few else EVERY_ROW)
        memset(self.has_moved, 0, k * sizeof(bint))
        return count

    cdef Py_ssize_t search_rows(self, Scope scope) except -1 nogil:
        """Search the rows in scope and move them to their nearest centres. Returns how many moved."""
        cdef Py_ssize_t block, end, first = 0, moved = 0
        cdef int part
        self.all_centers.refresh(self.k)
        while first < self.blocks:
            end = min(first + self.step, self.blocks)
            self.spend((end - first) * self.block_rows * (self.k + 8) * (self.rows.width + 8))
            if self.threads == 1:  # even a team of one costs a system call
                for block in range(first, end):
                    moved += self.find_movers(block, scope, 0)
            else:
                for block in prange(first, end, num_threads=self.threads, schedule="guided"):
                    moved += self.find_movers(block, scope, threadid())
            first = end
        # Each cluster's sums are changed by one thread, in row order, so they ignore the thread count.
        if self.threads == 1 or moved * self.vectors < MAX_BLOCK:
            self.transfer_movers(0, self.k)
        else:
            for part in prange(self.threads, num_threads=self.threads, schedule="static"):
                self.transfer_movers(self.k * part // self.threads, self.k * (part + 1) // self.threads)
        self.count_movers()
        memset(self.drifts, 0, 2 * self.k * sizeof(float))
        return moved

    cdef Py_ssize_t find_movers(self, Py_ssize_t block, Scope scope, int thread) noexcept nogil:
        cdef Py_ssize_t doubtful[MAX_BLOCK + 1]
        cdef float reaches[BATCH]
        cdef float margins[BATCH]
        cdef Matches matches
        cdef Py_ssize_t row, i, start = 0, count = 0, moved = 0
        cdef Py_ssize_t first = block * self.block_rows, end = min(first + self.block_rows, self.rows.count)
        cdef Standing* standings = self.standings
        cdef Mover* movers = self.movers + first
        cdef const float* drifts = self.drifts
        cdef const float* rival_drifts = self.rival_drifts
        for row in range(first, end):
            doubtful[count] = row
            if scope == NEAR_BORDERS:
                standings[row].margin -= drifts[standings[row].owner] + rival_drifts[standings[row].runner_up]
            count += scope != NEAR_BORDERS or standings[row].margin <= 0
        if scope == NEAR_MOVED_CENTERS:
            count = self.keep_disturbed(doubtful, count, thread)
        while start < count:
            self.all_centers.search(doubtful + start, count - start, thread, &matches)
            for i in range(min(BATCH, count - start)):
                reaches[i] = sqrtf(matches.runner_up_distances[i])
                margins[i] = reaches[i] - sqrtf(matches.distances[i])
            for i in range(min(BATCH, count - start)):
                row = doubtful[start + i]
                movers[moved] = Mover(row, standings[row].owner, matches.centers[i])
                moved += matches.centers[i] != standings[row].owner
                standings[row] = Standing(margins[i], reaches[i], matches.centers[i], matches.runners_up[i])
            start += BATCH
        self.mover_counts[block] = <int> moved
        return moved

    cdef Py_ssize_t keep_disturbed(self, Py_ssize_t* rows, Py_ssize_t count, int thread) noexcept nogil:
        """Keep the rows whose centre moved, or that have a moved centre within reach. Returns how many."""
        cdef Py_ssize_t settled[MAX_BLOCK]
        cdef Matches matches
        cdef Py_ssize_t i, row, start = 0, kept = 0, settled_count = 0
        cdef float error, slack = 1 + self.all_centers.tag_error
        for i in range(count):
            row = rows[i]
            rows[kept] = settled[settled_count] = row
            kept += self.has_moved[self.standings[row].owner]
            settled_count = i + 1 - kept
        while start < settled_count:
            self.moved_centers.search(settled + start, settled_count - start, thread, &matches)
            for i in range(min(BATCH, settled_count - start)):
                rows[kept] = row = settled[start + i]
                error = 4 * self.all_centers.rounding * (self.rows.squares[row] + self.all_centers.largest_half_square)
                kept += matches.distances[i] <= self.standings[row].reach * self.standings[row].reach * slack + error
            start += BATCH
        return kept

    cdef void transfer_movers(self, Py_ssize_t low, Py_ssize_t high) noexcept nogil:
        """Bring the sums of the clusters from `low` up to `high` in step with their rows."""
        cdef Py_ssize_t block, i, line, width = self.rows.width
        cdef const Mover* movers
        for block in range(self.blocks):
            movers = self.movers + block * self.block_rows
            for i in range(-AHEAD, self.mover_counts[block]):
                if i + AHEAD < self.mover_counts[block]:
                    for line in range(min(width // 8 + 1, 16)):  # 8 doubles fill a cache line
                        prefetch(&self.rows.values[movers[i + AHEAD].row, 0] + 8 * line)
                if i >= 0 and low <= movers[i].source < high:
                    self.add_row(movers[i].row, movers[i].source, -1)
                if i >= 0 and low <= movers[i].target < high:
                    self.add_row(movers[i].row, movers[i].target, 1)

    cdef void count_movers(self) noexcept nogil:
        cdef Py_ssize_t block, i
        for block in range(self.blocks):
            for i in range(block * self.block_rows, block * self.block_rows + self.mover_counts[block]):
                if self.movers[i].source >= 0:
                    self.sizes[self.movers[i].source] -= 1
                self.sizes[self.movers[i].target] += 1

    cdef inline void add_row(self, Py_ssize_t row, Py_ssize_t cluster, double sign) noexcept nogil:
        cdef const double* cells = &self.rows.values[row, 0]
        cdef const vec* origin = <const vec*> self.rows.origin
        cdef vec* sums = self.sums + cluster * self.vectors
        cdef Py_ssize_t j, width = self.rows.width
        cdef vec change
        for j in range(self.vectors):
            change = (vector_of(cells, width, j) - origin[j]) * sign
            sums[j] += if_number(change, change, splat(0))
        if self.rows.has_missing:
            for j in range(self.rows.missing_starts[row], self.rows.missing_starts[row + 1]):
                (<double*> &self.missing[cluster * self.vectors])[self.rows.missing_columns[j]] += sign

    cdef bint exchange(self, Py_ssize_t row, float allowance) noexcept nogil:
        cdef Standing* standing = &self.standings[row]
        if self.sizes[standing.owner] < 2 or standing.owner == standing.runner_up:
            return False
        cdef double saved = self.cost_of(row, standing.owner, -1), added = self.cost_of(row, standing.runner_up, 1)
        standing.margin = allowance + (sqrt(added) - sqrt(saved)) * self.rows.scale
        if added >= (1 - 1e-9) * saved:
            return False
        self.transfer(row, standing.runner_up)
        return True

    cdef double cost_of(self, Py_ssize_t row, Py_ssize_t cluster, double change) noexcept nogil:
        """The inertia that a row adds by joining a cluster (change 1), or takes away by leaving it (-1)."""
        cdef const double* cells = &self.rows.values[row, 0]
        cdef const vec* origin = <const vec*> self.rows.origin
        cdef double size = self.sizes[cluster]
        cdef Py_ssize_t j, first = cluster * self.vectors
        cdef vec members, offsets, terms, zero = splat(0), costs = zero
        for j in range(self.vectors):
            members = size - self.missing[first + j]
            offsets = (vector_of(cells, self.rows.width, j) - origin[j]) * members - self.sums[first + j]
            terms = if_number(offsets, offsets * offsets, zero)
            if self.rows.has_missing:
                members *= members + change
                terms = if_less(zero, members, terms / members, zero)
            costs += terms
        return total(costs) if self.rows.has_missing else total(costs) / max(size * (size + change), 1)

    def refill_empty_clusters(self):
        """Each empty cluster takes the worst-fitted row that is not alone in its own cluster."""
        cdef Py_ssize_t cluster, row, worst
        cdef double distance, largest
        for cluster in range(self.k):
            if self.sizes[cluster]:
                continue
            self.spend(8 * self.rows.count * self.rows.width)
            largest, worst = -1, -1
            for row in range(self.rows.count):
                distance = self.distance_to_own(row)
                if distance > largest and self.sizes[self.standings[row].owner] > 1:
                    largest, worst = distance, row
            if worst >= 0:
                self.transfer(worst, cluster)

    cdef void transfer(self, Py_ssize_t row, Py_ssize_t cluster) noexcept nogil:
        cdef Py_ssize_t own = self.standings[row].owner
        self.add_row(row, own, -1)
        self.add_row(row, cluster, 1)
        self.sizes[own] -= 1
        self.sizes[cluster] += 1
        self.standings[row] = Standing(0, self.standings[row].reach, <int> cluster, <int> own)
        self.has_moved[own] = self.has_moved[cluster] = True

    def move_centers(self, double momentum=0):
        """Each centre becomes its members' mean; in a column that none of them has, the mean of all rows.

        With `momentum`, it goes beyond, by that fraction of the mean's last change.
        """
        cdef Py_ssize_t cluster
        cdef double step, mean_drift = 0, caution = min(1, CAUTION / sqrt(self.rows.width))
        for cluster in range(self.k):
            step = self.move_center(cluster, momentum) * self.rows.scale
            self.has_moved[cluster] |= step > STILL
            self.drifts[cluster] = caution * step
            mean_drift += self.drifts[cluster] / self.k
        for cluster in range(self.k):
            self.rival_drifts[cluster] = max(self.drifts[cluster], mean_drift)

    cdef double move_center(self, Py_ssize_t cluster, double momentum) noexcept nogil:
        """Move one centre, and return the distance that it moved."""
        cdef double* center = &self.all_centers.points[cluster, 0]
        cdef Py_ssize_t j, first = cluster * self.vectors
        cdef vec members, mean, zero = splat(0)
        for j in range(self.vectors):
            members = <double> self.sizes[cluster] - self.missing[first + j]
            mean = if_less(zero, members, self.sums[first + j] / members, zero)
            self.target[j] = (<vec*> self.rows.origin)[j] + mean + momentum * (mean - self.means[first + j])
            self.means[first + j] = mean
        cdef double square = squared_distance(<double*> self.target, center, self.rows.width)
        memcpy(center, self.target, self.rows.width * sizeof(double))
        return sqrt(square)


def cheapest_merges(
    const double[:, ::1] centers, const Py_ssize_t[::1] sizes, Py_ssize_t first, double[::1] costs,
    Py_ssize_t[::1] partners, int threads
):
    """For the clusters from `first` on: the least rise in inertia from joining a later one, and which that is."""
    cdef Py_ssize_t i, other
    cdef double cost
    for i in prange(costs.shape[0], nogil=True, num_threads=threads, schedule="static", chunksize=8):
        costs[i], partners[i] = INFINITY, first + i
        for other in range(first + i + 1, centers.shape[0]):
            cost = squared_distance(&centers[first + i, 0], &centers[other, 0], centers.shape[1]) / (
                1.0 / sizes[first + i] + 1.0 / sizes[other]
            )
            if cost < costs[i]:
                costs[i], partners[i] = cost, other
