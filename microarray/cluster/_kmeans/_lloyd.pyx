"""The steps of Lloyd's iteration, and Hartigan's exchange. The loops over them are in `kmeans.py`."""

import numpy as np

from cython cimport final
from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, isnan, sqrt, sqrtf
from libc.string cimport memcpy, memset

from microarray.native._nearest cimport BATCH, Centers, Match, Rows
from microarray.native.distances cimport squared_distance
from microarray.native.memory cimport zeros
from microarray.native.vectors cimport LANES, if_less, if_number, splat, total, vec

from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt

cdef enum:
    BLOCK = 512  # rows that a thread takes at a time
    MANY_CENTERS = 48  # from three vectors of centres on, it pays to search only the centres that moved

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
    int runner_up
    int wanted


@final
cdef class Lloyd:
    """Labels and centres. Only rows that may change are searched again, and only moved rows are added again."""

    cdef readonly object centers, labels
    cdef public Py_ssize_t rounds
    cdef public bint converged
    cdef Rows rows
    cdef Centers all_centers, moved_centers
    cdef int threads
    cdef Py_ssize_t k, products_until_check
    cdef list memory
    cdef Py_ssize_t[::1] owners  # the labels
    cdef Py_ssize_t* sizes
    cdef double* sums  # for each cluster and column, the sum of the values minus the origin
    cdef double* missing  # for each cluster and column, how many values are missing
    cdef Standing* standings
    cdef int* movers  # for each block, the places in it of the rows that want another label
    cdef int* mover_counts
    cdef float* scratch
    cdef float* drifts  # what each centre's last move takes from a margin
    cdef float mean_drift
    cdef bint* has_moved  # since the last round over all rows

    def __init__(self, Rows rows, centers, int threads):
        self.rows, self.threads, self.centers = rows, threads, centers.copy()
        self.all_centers = Centers(rows, self.centers)
        cdef Py_ssize_t i, k = len(centers)
        self.k = k
        if k >= MANY_CENTERS:
            self.moved_centers = Centers(rows, centers[:k // 3].copy())
        self.owners = self.labels = np.empty(rows.count, np.intp)
        self.memory = memory = []
        self.sizes = <Py_ssize_t*> zeros(memory, k, sizeof(Py_ssize_t))
        self.sums = <double*> zeros(memory, k * rows.width, sizeof(double))
        self.missing = <double*> zeros(memory, k * rows.width, sizeof(double))
        self.standings = <Standing*> zeros(memory, rows.count, sizeof(Standing))
        self.movers = <int*> zeros(memory, rows.count, sizeof(int))
        self.mover_counts = <int*> zeros(memory, rows.count // BLOCK + 1, sizeof(int))
        self.scratch = <float*> zeros(memory, threads * BATCH * self.all_centers.stride, sizeof(float))
        self.drifts = <float*> zeros(memory, self.all_centers.stride, sizeof(float))
        self.has_moved = <bint*> zeros(memory, k, sizeof(bint))
        for i in range(k):
            self.has_moved[i] = True
        for i in range(rows.count):
            self.owners[i] = -1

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
        with nogil:
            self.spend(32 * self.rows.count * self.rows.width)
            for row in range(self.rows.count if self.k > 1 else 0):
                moved += self.exchange(row)
            self.forget_drifts()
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
        cdef Py_ssize_t block, end, first = 0, moved = 0, blocks = (self.rows.count + BLOCK - 1) // BLOCK
        cdef Py_ssize_t products = BLOCK * (self.all_centers.stride + 8) * (self.rows.width + 8)
        cdef Py_ssize_t step = min(blocks, max(2 * self.threads, PRODUCTS_BETWEEN_CHECKS // products))
        cdef int part
        self.all_centers.refresh(self.k)
        while first < blocks:
            self.spend(step * products)
            end = min(first + step, blocks)
            for block in prange(first, end, num_threads=self.threads, schedule="guided"):
                moved += self.find_movers(block, scope, self.scratch + threadid() * BATCH * self.all_centers.stride)
            first = end
        if moved:
            # Each cluster's sums are changed by one thread, in row order, so they ignore the thread count.
            for part in prange(self.threads, num_threads=self.threads, schedule="static"):
                self.transfer_movers(blocks, part)
            self.relabel_movers(blocks)
        self.forget_drifts()
        return moved

    cdef Py_ssize_t find_movers(self, Py_ssize_t block, Scope scope, float* scratch) noexcept nogil:
        cdef Py_ssize_t doubtful[BLOCK + 1]
        cdef Match matches[BATCH]
        cdef Match* match
        cdef float reach
        cdef Py_ssize_t row, i, start = 0, count = 0, moved = 0
        cdef Py_ssize_t first = block * BLOCK, end = min(first + BLOCK, self.rows.count)
        for row in range(first, end):
            doubtful[count] = row
            count += scope != NEAR_BORDERS or self.narrow_margin(row) <= 0
        if scope == NEAR_MOVED_CENTERS:
            count = self.keep_disturbed(doubtful, count, scratch)
        while start < count:
            self.all_centers.search(doubtful + start, min(BATCH, count - start), scratch, matches)
            for i in range(min(BATCH, count - start)):
                row, match = doubtful[start + i], &matches[i]
                reach = sqrtf(match.runner_up_distance)
                self.standings[row] = Standing(reach - sqrtf(match.distance), reach, match.runner_up, match.center)
                self.movers[first + moved] = <int> (row - first)
                moved += match.center != self.owners[row]
            start += BATCH
        self.mover_counts[block] = <int> moved
        return moved

    cdef inline float narrow_margin(self, Py_ssize_t row) noexcept nogil:
        cdef Standing* standing = &self.standings[row]
        standing.margin -= self.drifts[self.owners[row]] + max(self.drifts[standing.runner_up], self.mean_drift)
        return standing.margin

    cdef void forget_drifts(self) noexcept nogil:
        self.mean_drift = 0
        memset(self.drifts, 0, self.k * sizeof(float))

    cdef Py_ssize_t keep_disturbed(self, Py_ssize_t* rows, Py_ssize_t count, float* scratch) noexcept nogil:
        """Keep the rows whose centre moved, or that have a moved centre within reach. Returns how many."""
        cdef Py_ssize_t settled[BLOCK]
        cdef Match matches[BATCH]
        cdef Py_ssize_t i, row, start = 0, kept = 0, settled_count = 0
        cdef float rounding = 4 * self.all_centers.rounding * (1 + self.all_centers.largest_half_square)
        for i in range(count):
            row = rows[i]
            rows[kept] = settled[settled_count] = row
            kept += self.has_moved[self.owners[row]]
            settled_count = i + 1 - kept
        while start < settled_count:
            self.moved_centers.search(settled + start, min(BATCH, settled_count - start), scratch, matches)
            for i in range(min(BATCH, settled_count - start)):
                rows[kept] = row = settled[start + i]
                kept += matches[i].distance <= self.standings[row].reach * self.standings[row].reach + rounding
            start += BATCH
        return kept

    cdef void transfer_movers(self, Py_ssize_t blocks, int part) noexcept nogil:
        cdef Py_ssize_t block, i, row, k = self.k
        cdef Py_ssize_t low = k * part // self.threads, high = k * (part + 1) // self.threads
        for block in range(blocks):
            for i in range(self.mover_counts[block]):
                row = block * BLOCK + self.movers[block * BLOCK + i]
                if low <= self.owners[row] < high:
                    self.add_row(row, self.owners[row], -1)
                if low <= self.standings[row].wanted < high:
                    self.add_row(row, self.standings[row].wanted, 1)

    cdef void relabel_movers(self, Py_ssize_t blocks) noexcept nogil:
        cdef Py_ssize_t block, i, row
        for block in range(blocks):
            for i in range(self.mover_counts[block]):
                row = block * BLOCK + self.movers[block * BLOCK + i]
                self.relabel(row, self.standings[row].wanted)

    cdef inline void relabel(self, Py_ssize_t row, Py_ssize_t cluster) noexcept nogil:
        if self.owners[row] >= 0:
            self.sizes[self.owners[row]] -= 1
        self.sizes[cluster] += 1
        self.owners[row] = cluster

    cdef inline void add_row(self, Py_ssize_t row, Py_ssize_t cluster, double sign) noexcept nogil:
        cdef const double* cells = &self.rows.values[row, 0]
        cdef const double* origin = &self.rows.origin[0]
        cdef double* sums = self.sums + cluster * self.rows.width
        cdef Py_ssize_t j, width = self.rows.width
        cdef vec change
        for j in range(width // LANES):
            change = ((<const vec*> cells)[j] - (<const vec*> origin)[j]) * sign
            (<vec*> sums)[j] += if_number(change, change, splat(0))
        for j in range(width - width % LANES, width):
            sums[j] += 0 if isnan(cells[j]) else (cells[j] - origin[j]) * sign
        for j in range(self.rows.missing_starts[row], self.rows.missing_starts[row + 1]):
            self.missing[cluster * width + self.rows.missing_columns[j]] += sign

    cdef inline bint exchange(self, Py_ssize_t row) noexcept nogil:
        cdef Standing* standing = &self.standings[row]
        cdef Py_ssize_t own = self.owners[row], other = standing.runner_up
        cdef float margin = self.narrow_margin(row)
        # Twice the margin that the centres' following could make up, which allows for missing values.
        cdef float allowance = standing.reach * 2 / <float> max(1, min(self.sizes[own] - 1, self.sizes[other]))
        if margin > allowance or self.sizes[own] < 2 or own == other:
            return False
        cdef double saved = self.cost_of(row, own, -1), added = self.cost_of(row, other, 1)
        standing.margin = allowance + (sqrt(added) - sqrt(saved)) * self.rows.scale
        if added >= (1 - 1e-9) * saved:
            return False
        self.transfer(row, other)
        return True

    cdef double cost_of(self, Py_ssize_t row, Py_ssize_t cluster, double change) noexcept nogil:
        """The inertia that a row adds by joining a cluster (change 1), or takes away by leaving it (-1)."""
        cdef const double* cells = &self.rows.values[row, 0]
        cdef const double* origin = &self.rows.origin[0]
        cdef const double* sums = self.sums + cluster * self.rows.width
        cdef const double* missing = self.missing + cluster * self.rows.width
        cdef double size = self.sizes[cluster]
        cdef Py_ssize_t j, width = self.rows.width
        cdef vec members, offsets, terms, zero = splat(0), costs = zero
        for j in range(width // LANES):
            members = size - (<const vec*> missing)[j]
            offsets = ((<const vec*> cells)[j] - (<const vec*> origin)[j]) * members - (<const vec*> sums)[j]
            members *= members + change
            terms = offsets * offsets / members
            costs += if_less(zero, members, if_number(terms, terms, zero), zero)
        cdef double count, offset, cost = total(costs)
        for j in range(width - width % LANES, width):
            count = size - missing[j]
            offset = (cells[j] - origin[j]) * count - sums[j]
            if count * (count + change) > 0 and not isnan(offset):
                cost += offset * offset / (count * (count + change))
        return cost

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
                distance = squared_distance(
                    &self.rows.values[row, 0], &self.all_centers.points[self.owners[row], 0], self.rows.width
                )
                if distance > largest and self.sizes[self.owners[row]] > 1:
                    largest, worst = distance, row
            if worst >= 0:
                self.transfer(worst, cluster)

    cdef void transfer(self, Py_ssize_t row, Py_ssize_t cluster) noexcept nogil:
        cdef Py_ssize_t own = self.owners[row]
        self.add_row(row, own, -1)
        self.add_row(row, cluster, 1)
        self.relabel(row, cluster)
        self.standings[row].margin, self.standings[row].runner_up = 0, <int> own
        self.has_moved[own] = self.has_moved[cluster] = True

    def move_centers(self):
        """Each centre becomes its members' mean; in a column that none of them has, the mean of all rows."""
        cdef Py_ssize_t cluster
        cdef double step, caution = min(1, CAUTION / sqrt(self.rows.width))
        for cluster in range(self.k):
            step = self.move_center(cluster) * self.rows.scale
            self.has_moved[cluster] |= step > STILL
            self.drifts[cluster] = caution * step
            self.mean_drift += self.drifts[cluster] / self.k

    cdef double move_center(self, Py_ssize_t cluster) noexcept nogil:
        """Move one centre, and return the distance that it moved."""
        cdef double* center = &self.all_centers.points[cluster, 0]
        cdef double members, mean, squares = 0
        cdef Py_ssize_t j
        for j in range(self.rows.width):
            members = self.sizes[cluster] - self.missing[cluster * self.rows.width + j]
            mean = self.rows.origin[j] + (self.sums[cluster * self.rows.width + j] / members if members > 0 else 0)
            squares += (mean - center[j]) * (mean - center[j])
            center[j] = mean
        return sqrt(squares)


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
