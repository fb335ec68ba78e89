"""One chain of FlexiCo's simulated annealing.

Every move transfers one group of rows between two clusters. A group is known by its sums (see `_joint_score.pxd`),
so that scoring a move costs one row's columns.
"""

cimport cython
from libc.math cimport log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from microarray.cluster._flexico._joint_score cimport FLOOR, LONE_VARIANCE, Score, cost_of, fit_model, mean, variance
from microarray.cluster.common._memberships cimport normalize
from microarray.native.memory cimport prefetch
from microarray.native.streams cimport Stream, below, new_stream, uniform
from microarray.native.vectors cimport LANES, splat, total, vec

import numpy as np

from microarray.native.threads import check_interrupt

# The proposals. benchmarks/cluster_constants.py shows what is lost without the first two.
PEEL_PROBABILITY = 0.3  # that a split peels off one row's neighbours instead of halving
LARGE_CLUSTER = 10_000  # cells; splits of a larger one are proposed less often, so that they take no more time
cdef double NEW_CLUSTER_PROBABILITY = 0.05  # that a row is offered a cluster of its own; the value is not tuned

cdef enum:  # these bound the time of a move
    CANDIDATES = 16  # clusters that a row is compared with
    SPLIT_SAMPLE = 48  # rows that place the centres of two halves
    SPLIT_ROUNDS = 3  # of two-means
    TINY_CLUSTER = 8  # rows
    CELLS_BETWEEN_CHECKS = 2_000_000  # for Ctrl-C

MIN_PARAMETER, SINGLETON_VARIANCE, WIDTH_STEP = FLOOR, LONE_VARIANCE, LANES


def to_memberships(double[:, ::1] densities, Py_ssize_t rows):
    """Turn (components, padded rows) of weighted log densities into memberships. Returns the log-likelihood."""
    cdef double entropy = 0, log_likelihood
    with nogil:
        log_likelihood = normalize(&densities[0, 0], densities.shape[0], densities.shape[1], rows, &entropy)
    return log_likelihood


cdef struct Cluster:
    Py_ssize_t size
    Py_ssize_t first_row
    Py_ssize_t position  # in `Chain.order`
    double cost  # its part of the score
    double constant  # of its model
    bint has_model


cdef struct Link:  # a cluster's rows form a list
    Py_ssize_t cluster
    Py_ssize_t before
    Py_ssize_t after


cdef enum Move:
    TO_OTHER, TO_NEW, MERGE


cdef struct Rejection:  # a settled chain is offered the same moves again and again, and need not score them again
    Py_ssize_t version
    double change


@cython.final
cdef class Chain:
    """A partition of `rows` (rows, 3, width), from labels that count up from 0 with none unused."""

    cdef const double[:, :, ::1] rows
    cdef double[:, :, ::1] sums  # by cluster
    cdef double[:, :, ::1] models  # by cluster, centres and weights: -2 ln density = constant + weighted squares
    cdef double[:, :, ::1] scratch
    cdef const double[::1] observed  # how many cells each row has
    cdef const double[::1] logs  # of whole numbers
    cdef Py_ssize_t[::1] order  # the clusters in use, then the free ones
    cdef Py_ssize_t[::1] members
    cdef unsigned char[::1] storage
    cdef Cluster* clusters
    cdef Link* links
    cdef Rejection* rejections  # for each row and `Move`
    cdef Rejection* proposal
    cdef Stream random
    cdef Py_ssize_t count, binary, columns, width, k, work, rows_in_failed_splits
    cdef Py_ssize_t version  # of the partition
    cdef Score rule
    cdef double temperature, peel_probability, large_cluster
    cdef double allowance  # the worst change that Metropolis's rule accepts of the present move
    cdef double handicap  # added to the distance from the second centre of a split

    def __init__(
        self, const double[:, :, ::1] rows, Py_ssize_t binary, Py_ssize_t columns, double penalty, bint weighted,
        const double[::1] observed, const double[::1] logs, const Py_ssize_t[::1] labels,
    ):
        cdef Py_ssize_t count = rows.shape[0], row, cluster, size
        self.rows, self.count, self.binary, self.columns, self.width = rows, count, binary, columns, rows.shape[2]
        self.peel_probability, self.large_cluster = PEEL_PROBABILITY, LARGE_CLUSTER
        self.k, self.version = np.max(labels) + 1, 1
        self.sums, self.models = np.empty((count + 1, 3, self.width)), np.empty((count + 1, 2, self.width))
        self.scratch, self.observed, self.logs = np.zeros((4, 3, self.width)), observed, logs
        self.rule = Score(count, binary, columns, self.width, penalty, weighted, &self.logs[0])
        self.order, self.members = np.arange(count + 1), np.empty(count + 1, np.intp)
        self.storage = np.zeros((count + 1) * (sizeof(Cluster) + sizeof(Link) + 3 * sizeof(Rejection)), np.uint8)
        self.clusters = <Cluster*> &self.storage[0]
        self.links = <Link*> (self.clusters + count + 1)
        self.rejections = <Rejection*> (self.links + count + 1)
        with nogil:
            memset(&self.sums[0, 0, 0], 0, self.k * 3 * self.width * sizeof(double))
            for cluster in range(count + 1):
                self.clusters[cluster].first_row, self.clusters[cluster].position = -1, cluster
            for row in range(count):
                cluster = labels[row]
                self.link(row, cluster)
                self.clusters[cluster].size += 1
                self.add(&self.sums[cluster, 0, 0], &self.sums[cluster, 0, 0], 1, &rows[row, 0, 0])
            for cluster in range(self.k):
                size = self.clusters[cluster].size
                self.clusters[cluster].cost = cost_of(&self.rule, &self.sums[cluster, 0, 0], size)

    def score(self):
        """-2 ln L, plus the penalty for each parameter."""
        cdef double result = -self.rule.penalty  # the weights sum to one
        cdef Py_ssize_t position
        for position in range(self.k):
            result += self.clusters[self.order[position]].cost
        return result

    def labels(self):
        """Each row's cluster, counting up from 0 with none unused."""
        cdef Py_ssize_t[::1] labels = np.empty(self.count, np.intp)
        cdef Py_ssize_t row
        for row in range(self.count):
            labels[row] = self.clusters[self.links[row].cluster].position
        return np.asarray(labels)

    def propose_moves(self, double temperature, Py_ssize_t moves, double merge_or_split, uint64_t seed, uint64_t task):
        """Propose to move a row, to merge or to split, at one temperature. Returns how many were accepted."""
        cdef Py_ssize_t accepted = 0, _move
        cdef double draw
        self.temperature, self.random = temperature, new_stream(seed, task)
        with nogil:
            for _move in range(moves):
                draw, self.proposal = uniform(&self.random), NULL
                self.draw_allowance()
                if draw >= merge_or_split:
                    accepted += self.move_row()
                else:
                    accepted += self.merge() if draw < merge_or_split / 2 else self.split()
                self.heed_interrupt()
        return accepted

    def sweep(self):
        """Propose to move each row that another cluster may suit better.

        In a large table, a run of rows is compared with the same clusters, which then stay in the cache.
        """
        cdef Py_ssize_t run = 1 + self.count // 4000, row, target
        cdef uint64_t seed = below(&self.random, 1 << 30)
        cdef Stream random
        self.proposal = NULL
        with nogil:
            for row in range(self.count):
                if self.k == 1:  # from the start, or once the last other cluster has emptied
                    break
                random = new_stream(seed, row // run)
                target = self.best_other_cluster(row, &random)
                if self.might_gain(row, target):
                    self.draw_allowance()
                    self.offer_row(row, target)
                self.heed_interrupt()

    cdef int heed_interrupt(self) except -1 nogil:
        self.work += self.width
        if self.work > CELLS_BETWEEN_CHECKS:
            self.work = 0
            with gil:
                check_interrupt()
        return 0

    # The three moves

    cdef bint move_row(self) noexcept nogil:
        cdef Py_ssize_t row = below(&self.random, self.count)
        if self.k == 1 or uniform(&self.random) < NEW_CLUSTER_PROBABILITY:
            return self.may_be_accepted(row, TO_NEW) and self.offer_row(row, self.free_cluster())
        return self.may_be_accepted(row, TO_OTHER) and self.offer_row(row, self.best_other_cluster(row, &self.random))

    cdef bint merge(self) noexcept nogil:
        """Join a cluster to the one that would best suit one of its rows."""
        if self.k == 1:
            return False
        cdef Py_ssize_t row = below(&self.random, self.count)
        if uniform(&self.random) < 0.5:  # so that small clusters have their turn
            row = self.clusters[self.order[below(&self.random, self.k)]].first_row
        if not self.may_be_accepted(row, MERGE):
            return False
        cdef Py_ssize_t source = self.links[row].cluster, target = self.best_other_cluster(row, &self.random)
        if self.clusters[source].size > self.clusters[target].size:
            source, target = target, source
        if not self.transfer(&self.sums[source, 0, 0], self.clusters[source].size, source, target):
            return False
        while self.clusters[source].first_row >= 0:
            self.relink(self.clusters[source].first_row, target)
        return True

    cdef bint split(self) noexcept nogil:
        """Cut a cluster between two centres. A large one is tried less often, and still less after failures."""
        cdef Py_ssize_t source = self.links[below(&self.random, self.count)].cluster, target, i, leaving = 0
        cdef Py_ssize_t size = self.clusters[source].size
        cdef double* group = &self.scratch[2, 0, 0]
        cdef double rarity = min(size * self.columns / self.large_cluster, 16 + self.rows_in_failed_splits / 100.0)
        if size == 1 or uniform(&self.random) * rarity > 1:
            return False
        self.rows_in_failed_splits += size
        self.list_members(source)
        self.find_two_centers(source, uniform(&self.random) < self.peel_probability)
        memset(group, 0, 3 * self.width * sizeof(double))
        for i in range(size):
            if self.is_nearer_second(i, size):
                self.add(group, group, 1, &self.rows[self.members[i], 0, 0])
                self.members[leaving] = self.members[i]
                leaving += 1
        target = self.free_cluster()
        if leaving == 0 or leaving == size or not self.transfer(group, leaving, source, target):
            return False
        for i in range(leaving):
            self.relink(self.members[i], target)
        self.rows_in_failed_splits = 0
        return True

    cdef void list_members(self, Py_ssize_t cluster) noexcept nogil:
        cdef Py_ssize_t size = self.clusters[cluster].size, row = self.clusters[cluster].first_row, i = 0
        if 32 * size < self.count:
            for i in range(size):
                self.members[i], row = row, self.links[row].after
            return
        for row in range(self.count):  # in order, which is far quicker to read than a long list's
            self.members[i] = row
            i += self.links[row].cluster == cluster

    cdef void find_two_centers(self, Py_ssize_t cluster, bint peel) noexcept nogil:
        """Two-means on `members`, in units of the cluster's variances. `scratch[3]` gets the centres and the weights.

        Halving starts from two rows, and needs only a sample. But no halving pays in a crowd of many
        small clusters, so peeling starts from one row against the mean, and weights each side by its size.
        """
        cdef Py_ssize_t size = self.clusters[cluster].size, sample = min(size, <Py_ssize_t> SPLIT_SAMPLE)
        cdef Py_ssize_t i, other, side, column, turn
        cdef Py_ssize_t sizes[2]
        cdef double spread
        cdef double* sums
        for i in range(sample):
            other = i + below(&self.random, size - i)
            self.members[i], self.members[other] = self.members[other], self.members[i]
        for column in range(self.columns):
            spread = variance(&self.sums[cluster, 0, column], self.width)
            self.scratch[3, 2, column] = 1 / (spread + 0.1 if column < self.binary else spread)
        for turn in range(SPLIT_ROUNDS):
            memset(&self.scratch[0, 0, 0], 0, 6 * self.width * sizeof(double))
            sizes[0] = sizes[1] = 0
            for i in range((size if peel else sample) if turn else 2 - peel):
                side = <Py_ssize_t> self.is_nearer_second(i, size) if turn else 1 - i
                sizes[side] += 1
                if side or not peel:
                    self.add(&self.scratch[side, 0, 0], &self.scratch[side, 0, 0], 1, &self.rows[self.members[i], 0, 0])
            self.handicap = 2 * (self.logs[sizes[0]] - self.logs[sizes[1]]) if peel else 0
            for side in range(2):
                for column in range(self.columns):
                    sums = &self.scratch[side, 0, 0] if self.scratch[side, 0, column] else &self.sums[cluster, 0, 0]
                    self.scratch[3, side, column] = mean(sums + column, self.width)

    cdef inline bint is_nearer_second(self, Py_ssize_t member, Py_ssize_t size) noexcept nogil:
        """Members lie scattered over the table, so the start of a later one is fetched meanwhile."""
        cdef Py_ssize_t row = self.members[member], later = self.members[min(member + 12, size - 1)], i
        for i in range(min(8, (2 * self.width + 7) // 8 + 1)):
            prefetch(&self.rows[later, 0, 0] + 8 * i)
        cdef const double* weights = &self.scratch[3, 2, 0]
        cdef double to_first = self.squares(row, &self.scratch[3, 0, 0], weights)
        return self.squares(row, &self.scratch[3, 1, 0], weights) + self.handicap < to_first

    # Choosing where a row might go

    cdef Py_ssize_t best_other_cluster(self, Py_ssize_t row, Stream* random) noexcept nogil:
        """The best of all the other clusters or, if they are many, of a sample. There must be one."""
        cdef Py_ssize_t own = self.clusters[self.links[row].cluster].position, best = 0, i, position, other
        cdef double misfit, lowest = 0
        for i in range(min(self.k - 1, <Py_ssize_t> CANDIDATES)):
            position = i if self.k - 1 <= CANDIDATES else below(random, self.k - 1)
            position += position >= own
            if self.k - 1 > CANDIDATES and i % 2:  # a large cluster must not be lost in a crowd of tiny ones
                other = self.clusters[self.links[below(random, self.count)].cluster].position
                position = position if other == own else other
            misfit = self.misfit(row, self.order[position])
            if i == 0 or misfit < lowest:
                best, lowest = self.order[position], misfit
        return best

    cdef inline bint might_gain(self, Py_ssize_t row, Py_ssize_t target) noexcept nogil:
        """A tiny cluster fits its own rows too well for a comparison."""
        cdef Py_ssize_t own = self.links[row].cluster
        return self.clusters[own].size <= TINY_CLUSTER or self.misfit(row, target) < self.misfit(row, own)

    cdef inline double misfit(self, Py_ssize_t row, Py_ssize_t cluster) noexcept nogil:
        """-2 ln of weight times density, but for a constant; only roughly so if the row has missing values."""
        cdef double* model = &self.models[cluster, 0, 0]
        cdef Cluster* fitted = &self.clusters[cluster]
        if not fitted.has_model:
            fitted.constant = fit_model(&self.rule, &self.sums[cluster, 0, 0], model)
            fitted.has_model = True
        return (
            fitted.constant * self.observed[row] - self.rule.weighted * 2 * self.logs[fitted.size]
            + self.squares(row, model, model + self.width)
        )

    cdef inline double squares(self, Py_ssize_t row, const double* center, const double* weights) noexcept nogil:
        cdef const vec* observed = <const vec*> &self.rows[row, 0, 0]
        cdef const vec* values = <const vec*> &self.rows[row, 1, 0]
        cdef vec sums = splat(0), difference
        cdef Py_ssize_t i
        for i in range(self.width // LANES):
            difference = values[i] - (<const vec*> center)[i]
            sums += observed[i] * (<const vec*> weights)[i] * difference * difference
        self.work += self.width
        return total(sums)

    # Changing the partition

    cdef inline void draw_allowance(self) noexcept nogil:
        self.allowance = -self.temperature * log(1 - uniform(&self.random))

    cdef inline bint may_be_accepted(self, Py_ssize_t row, Move move) noexcept nogil:
        """False if this very move is known to cost more than is allowed."""
        if move == TO_NEW or self.k - 1 <= CANDIDATES:  # otherwise its target is random
            self.proposal = &self.rejections[3 * row + move]
        return not (self.proposal and self.proposal.version == self.version and self.proposal.change > self.allowance)

    cdef bint offer_row(self, Py_ssize_t row, Py_ssize_t target) noexcept nogil:
        if not self.transfer(&self.rows[row, 0, 0], 1, self.links[row].cluster, target):
            return False
        self.relink(row, target)
        return True

    cdef bint transfer(self, const double* group, Py_ssize_t size, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
        """Move a group's sums, if Metropolis's rule accepts. The caller then relinks its rows."""
        cdef double* left = &self.scratch[0, 0, 0]
        cdef double* joined = &self.scratch[1, 0, 0]
        self.add(left, &self.sums[source, 0, 0], -1, group)
        self.add(joined, &self.sums[target, 0, 0], 1, group)
        cdef double left_cost = cost_of(&self.rule, left, self.clusters[source].size - size)
        cdef double joined_cost = cost_of(&self.rule, joined, self.clusters[target].size + size)
        cdef double change = left_cost + joined_cost - self.clusters[source].cost - self.clusters[target].cost
        if change > self.allowance:
            if self.proposal:
                self.proposal[0] = Rejection(self.version, change)
            return False
        self.version += 1
        self.k += self.clusters[target].size == 0
        self.replace(target, joined, size, joined_cost)
        self.replace(source, left, -size, left_cost)
        return True

    cdef void replace(self, Py_ssize_t cluster, const double* sums, Py_ssize_t growth, double cost) noexcept nogil:
        cdef Cluster* changed = &self.clusters[cluster]
        cdef Py_ssize_t last = self.order[self.k - 1]
        memcpy(&self.sums[cluster, 0, 0], sums, 3 * self.width * sizeof(double))
        changed.size, changed.cost, changed.has_model = changed.size + growth, cost, False
        if changed.size == 0:  # it changes places with the last one in use
            self.k -= 1
            self.order[changed.position], self.clusters[last].position = last, changed.position
            self.order[self.k], changed.position = cluster, self.k

    cdef Py_ssize_t free_cluster(self) noexcept nogil:
        memset(&self.sums[self.order[self.k], 0, 0], 0, 3 * self.width * sizeof(double))
        return self.order[self.k]

    cdef inline void add(self, double* out, const double* first, double sign, const double* second) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(3 * self.width // LANES):
            (<vec*> out)[i] = (<const vec*> first)[i] + splat(sign) * (<const vec*> second)[i]

    cdef void link(self, Py_ssize_t row, Py_ssize_t cluster) noexcept nogil:
        cdef Py_ssize_t after = self.clusters[cluster].first_row
        self.links[row], self.clusters[cluster].first_row = Link(cluster, -1, after), row
        if after >= 0:
            self.links[after].before = row

    cdef void relink(self, Py_ssize_t row, Py_ssize_t cluster) noexcept nogil:
        cdef Link old = self.links[row]
        if old.before >= 0:
            self.links[old.before].after = old.after
        else:
            self.clusters[old.cluster].first_row = old.after
        if old.after >= 0:
            self.links[old.after].before = old.before
        self.link(row, cluster)
