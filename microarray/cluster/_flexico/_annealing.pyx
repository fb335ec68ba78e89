"""One chain of FlexiCo's simulated annealing.

Every move transfers one group of rows between two clusters. A group is known by its sums (see `_joint_score.pxd`),
so that scoring a move costs one row's columns.
"""

cimport cython
from libc.math cimport log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from microarray.cluster._flexico._joint_score cimport (
    FLOOR, LONE_VARIANCE, Score, cost_of, fit_model, mean, scatter, variance
)
from microarray.cluster.common._memberships cimport normalize
from microarray.native.memory cimport prefetch
from microarray.native.streams cimport Stream, below, new_stream, uniform
from microarray.native.vectors cimport LANES, if_less, splat, total, vec

import numpy as np

from microarray.native.aligned import aligned_zeros
from microarray.native.threads import check_interrupt

# The proposals. benchmarks/cluster_constants.py shows what is lost without the first two.
PEEL_PROBABILITY = 0.3  # that a split peels off one row's neighbours instead of halving
LARGE_CLUSTER = 10_000  # cells; splits of a larger one are proposed less often, so that they take no more time
cdef double NEW_CLUSTER_PROBABILITY = 0.05  # that a row is offered a cluster of its own; the value is not tuned

cdef enum:  # these bound the time of a move
    CANDIDATES = 16  # clusters that a row is compared with
    SPLIT_SAMPLE = 48  # rows that place the centres of two halves
    SPLIT_ROUNDS = 3  # of two-means
    MAX_FIRST_RARITY = 16  # until one fails, at least one split in so many is tried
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
    Py_ssize_t room  # in `Chain.rooms`; a single row needs none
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


cdef enum:  # lines of a cluster's room, after its three of sums: -2 ln density = constant + weighted squares
    CENTERS = 3
    WEIGHTS = 4
    ROOM = 5


@cython.final
cdef class Chain:
    """A partition of a `Mixture`'s rows, from labels that count up from 0 with none unused."""

    cdef object mixture
    cdef list memory
    cdef Score rule
    cdef const vec* terms
    cdef const vec* lone_weights  # of the model of any single row, whose centres are its values
    cdef const double* observed  # how many cells each row has
    cdef vec* rooms
    cdef vec* nothing  # the sums of an empty cluster
    cdef vec* sides  # of a split: the sums of each, and then the midpoints and slopes of the plane between them
    cdef Py_ssize_t[::1] order  # the clusters in use, then the free ones
    cdef Py_ssize_t[::1] free_rooms, members
    cdef Cluster* clusters
    cdef Link* links
    cdef Rejection* rejections  # for each row and `Move`
    cdef Rejection* first_rejections  # at version 1, which a chain shares with its copies
    cdef Rejection* proposal
    cdef Stream random
    cdef Py_ssize_t count, vectors, k, rooms_used, work, rows_in_failed_splits
    cdef Py_ssize_t version  # of the partition
    cdef double lone_constant, temperature, peel_probability, large_cluster
    cdef double allowance  # the worst change that Metropolis's rule accepts of the present move
    cdef double handicap  # added to the distance from the second centre of a split

    def __init__(self, mixture, labels=None):
        cdef const double[:, :, ::1] terms = mixture.terms
        cdef const double[::1] observed = mixture.observed, logs = mixture.logs
        cdef const double[:, ::1] lines = mixture.lines
        self.mixture, self.memory, self.count, self.vectors = mixture, [], mixture.rows, terms.shape[2] // LANES
        self.terms, self.observed = <const vec*> &terms[0, 0, 0], &observed[0]
        self.rule = Score(
            self.count, mixture.binary, mixture.columns, self.vectors, mixture.penalty, mixture.weighted, &logs[0],
            <const vec*> &lines[0, 0], <const vec*> &lines[1, 0],
        )
        self.lone_weights = <const vec*> &lines[2, 0]
        self.lone_constant = log(LONE_VARIANCE) * (1 - <double> self.rule.binary / self.rule.columns)
        self.peel_probability, self.large_cluster, self.version = PEEL_PROBABILITY, LARGE_CLUSTER, 1
        self.order, self.free_rooms = np.arange(self.count + 1), np.arange(self.count // 2 + 1)
        self.members = np.empty(self.count + 1, np.intp)
        self.nothing = <vec*> self.zeros(12 + ROOM * len(self.free_rooms), self.vectors * sizeof(vec))
        self.sides, self.rooms = self.nothing + 3 * self.vectors, self.nothing + 12 * self.vectors
        self.clusters = <Cluster*> self.zeros(self.count + 1, sizeof(Cluster) + sizeof(Link) + 3 * sizeof(Rejection))
        self.links = <Link*> (self.clusters + self.count + 1)
        self.first_rejections = self.rejections = <Rejection*> (self.links + self.count + 1)
        if labels is not None:
            self.follow(labels)

    cdef void* zeros(self, Py_ssize_t count, size_t item_size) except NULL:
        cdef unsigned char[::1] block = aligned_zeros(count * item_size, dtype=np.uint8)
        self.memory.append(block)
        return &block[0]

    cdef follow(self, const Py_ssize_t[::1] labels):
        cdef Py_ssize_t row, cluster
        self.k = np.max(labels) + 1
        with nogil:
            for cluster in range(self.count + 1):
                self.clusters[cluster].first_row, self.clusters[cluster].position = -1, cluster
            for row in range(self.count):
                self.resize(labels[row], 1, self.row_terms(row))
                self.link(row, labels[row])
            for cluster in range(self.k):
                self.clusters[cluster].cost = self.cost_after(cluster, 0, self.nothing)

    def copy(self):
        """Of a chain that has made no move."""
        cdef Chain other = Chain(self.mixture)
        other.k, other.rooms_used, other.first_rejections = self.k, self.rooms_used, self.rejections
        other.memory.append(self)
        memcpy(other.clusters, self.clusters, (self.count + 1) * (sizeof(Cluster) + sizeof(Link)))
        memcpy(other.rooms, self.rooms, self.rooms_used * ROOM * self.vectors * sizeof(vec))
        return other

    def sums(self):
        """An array of (clusters, 3, padded columns)."""
        cdef double[:, :, ::1] sums = np.empty((self.k, 3, self.vectors * LANES))
        cdef Py_ssize_t position
        for position in range(self.k):
            memcpy(&sums[position, 0, 0], self.sums_of(self.order[position]), 3 * self.vectors * sizeof(vec))
        return np.asarray(sums)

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
        self.work += self.rule.columns
        if self.work > CELLS_BETWEEN_CHECKS:
            self.work = 0
            with gil:
                check_interrupt()
        return 0

    # The three moves

    cdef bint move_row(self) noexcept nogil:
        cdef Py_ssize_t row = below(&self.random, self.count)
        if self.k == 1 or uniform(&self.random) < NEW_CLUSTER_PROBABILITY:
            return self.may_be_accepted(row, TO_NEW) and self.offer_row(row, self.order[self.k])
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
        if not self.transfer(self.sums_of(source), self.clusters[source].size, source, target):
            return False
        while self.clusters[source].first_row >= 0:
            self.relink(self.clusters[source].first_row, target)
        return True

    cdef bint split(self) noexcept nogil:
        """Cut a cluster between two centres. A large one is tried less often, and still less after failures."""
        cdef Py_ssize_t source = self.links[below(&self.random, self.count)].cluster, target = self.order[self.k]
        cdef Py_ssize_t size = self.clusters[source].size, i, leaving = 0
        cdef vec* group = self.sides
        cdef double large = self.large_cluster / self.rule.columns  # rows
        cdef double rarity = min(size, MAX_FIRST_RARITY * large + self.rows_in_failed_splits) / large
        if size == 1 or uniform(&self.random) * rarity > 1:
            return False
        self.rows_in_failed_splits += size
        self.list_members(source)
        self.find_two_centers(source, uniform(&self.random) < self.peel_probability)
        memset(group, 0, 3 * self.vectors * sizeof(vec))
        for i in range(size):
            if self.is_nearer_second(i, size):
                self.add(group, group, 1, self.row_terms(self.members[i]), 3)
                self.members[leaving] = self.members[i]
                leaving += 1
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
        """Two-means on `members`, in units of the cluster's variances.

        Halving starts from two rows, and needs only a sample. But no halving pays in a crowd of many
        small clusters, so peeling starts from one row against the mean, and weights each side by its size.
        """
        cdef Py_ssize_t size = self.clusters[cluster].size, sample = min(size, <Py_ssize_t> SPLIT_SAMPLE)
        cdef Py_ssize_t i, other, side, turn, line = self.vectors
        cdef Py_ssize_t sizes[2]
        cdef const vec* whole = self.sums_of(cluster)
        cdef const vec* sums
        cdef vec* plane = self.sides + 6 * line
        cdef vec* weights = plane + 2 * line
        cdef vec spread
        cdef vec centers[2]
        for i in range(sample):
            other = i + below(&self.random, size - i)
            self.members[i], self.members[other] = self.members[other], self.members[i]
        for i in range(line):
            spread = variance(whole[i], scatter(whole[i], whole[line + i], whole[2 * line + i]))
            weights[i] = 1 / (spread + 0.1 * self.rule.is_binary[i])
        for turn in range(SPLIT_ROUNDS):
            memset(self.sides, 0, 4 * line * sizeof(vec))
            sizes[0] = sizes[1] = 0
            for i in range((size if peel else sample) if turn else 2 - peel):
                side = <Py_ssize_t> self.is_nearer_second(i, size) if turn else 1 - i
                sizes[side] += 1
                if side or not peel:
                    sums = self.row_terms(self.members[i])
                    self.add(self.sides + 2 * side * line, self.sides + 2 * side * line, 1, sums, 2)
            self.handicap = 2 * (self.rule.logs[sizes[0]] - self.rule.logs[sizes[1]]) if peel else 0
            for i in range(line):
                for side in range(2):
                    sums = self.sides + 2 * side * line + i
                    centers[side] = mean(
                        if_less(splat(0), sums[0], sums[0], whole[i]),
                        if_less(splat(0), sums[0], sums[line], whole[line + i]),
                    )
                plane[i], plane[line + i] = (centers[0] + centers[1]) * 0.5, 2 * weights[i] * (centers[0] - centers[1])

    cdef inline bint is_nearer_second(self, Py_ssize_t member, Py_ssize_t size) noexcept nogil:
        """Members lie scattered over the table, so the start of a later one is fetched meanwhile."""
        cdef Py_ssize_t i, row = self.members[member], later = self.members[min(member + 12, size - 1)]
        cdef const vec* observed = self.observed_in(row)
        cdef const vec* values = self.row_terms(row) + self.vectors
        cdef const vec* plane = self.sides + 6 * self.vectors
        cdef vec sums = splat(0)
        for i in range(min(8, self.vectors)):
            prefetch(self.row_terms(later) + self.vectors + i)
        for i in range(self.vectors):
            sums += observed[i] * plane[self.vectors + i] * (values[i] - plane[i])
        self.work += self.rule.columns
        return total(sums) + self.handicap < 0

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
        cdef Cluster* fitted = &self.clusters[cluster]
        cdef const vec* observed = self.observed_in(row)
        cdef const vec* values = self.row_terms(row) + self.vectors
        cdef const vec* centers = self.row_terms(fitted.first_row) + self.vectors
        cdef const vec* weights = self.lone_weights
        cdef double constant = self.lone_constant
        cdef vec sums = splat(0), difference
        cdef Py_ssize_t i
        if fitted.size > 1:
            if not fitted.has_model:
                fitted.constant = fit_model(&self.rule, self.room_line(cluster, 0), self.room_line(cluster, CENTERS))
                fitted.has_model = True
            constant = fitted.constant
            centers, weights = self.room_line(cluster, CENTERS), self.room_line(cluster, WEIGHTS)
        for i in range(self.vectors):
            difference = values[i] - centers[i]
            sums += observed[i] * weights[i] * difference * difference
        self.work += self.rule.columns
        return constant * self.observed[row] - self.rule.weighted * 2 * self.rule.logs[fitted.size] + total(sums)

    # Changing the partition

    cdef inline void draw_allowance(self) noexcept nogil:
        self.allowance = -self.temperature * log(1 - uniform(&self.random))

    cdef inline bint may_be_accepted(self, Py_ssize_t row, Move move) noexcept nogil:
        """False if this very move is known to cost more than is allowed."""
        if move == TO_NEW or self.k - 1 <= CANDIDATES:  # otherwise its target is random
            self.proposal = (self.first_rejections if self.version == 1 else self.rejections) + 3 * row + move
        return not (self.proposal and self.proposal.version == self.version and self.proposal.change > self.allowance)

    cdef bint offer_row(self, Py_ssize_t row, Py_ssize_t target) noexcept nogil:
        if not self.transfer(self.row_terms(row), 1, self.links[row].cluster, target):
            return False
        self.relink(row, target)
        return True

    cdef bint transfer(self, const vec* group, Py_ssize_t size, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
        """Move a group's sums, if Metropolis's rule accepts. The caller then relinks its rows."""
        cdef double left_cost = self.cost_after(source, -size, group)
        cdef double joined_cost = self.cost_after(target, size, group)
        cdef double change = left_cost + joined_cost - self.clusters[source].cost - self.clusters[target].cost
        if change > self.allowance:
            if self.proposal:
                self.proposal[0] = Rejection(self.version, change)
            return False
        self.version += 1
        self.k += self.clusters[target].size == 0
        self.clusters[source].cost, self.clusters[target].cost = left_cost, joined_cost
        self.resize(target, size, group)
        self.resize(source, -size, group)
        return True

    cdef inline double cost_after(self, Py_ssize_t cluster, Py_ssize_t growth, const vec* group) noexcept nogil:
        cdef Py_ssize_t size = self.clusters[cluster].size + growth
        return cost_of(&self.rule, self.sums_of(cluster), 1 if growth > 0 else -1, group, size)

    cdef void resize(self, Py_ssize_t cluster, Py_ssize_t growth, const vec* group) noexcept nogil:
        cdef Cluster* changed = &self.clusters[cluster]
        cdef const vec* before = self.sums_of(cluster)
        cdef Py_ssize_t size = changed.size + growth, last = self.order[self.k - 1]
        if changed.size < 2 <= size:
            changed.room = self.free_rooms[self.rooms_used]
            self.rooms_used += 1
        elif size < 2 <= changed.size:
            self.rooms_used -= 1
            self.free_rooms[self.rooms_used] = changed.room
        changed.size, changed.has_model = size, False
        if size > 1:
            self.add(self.room_line(cluster, 0), before, 1 if growth > 0 else -1, group, 3)
        elif size == 0:  # it changes places with the last one in use
            self.k -= 1
            self.order[changed.position], self.clusters[last].position = last, changed.position
            self.order[self.k], changed.position = cluster, self.k

    cdef inline void add(self, vec* out, const vec* first, double sign, const vec* second, int lines) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(lines * self.vectors):
            out[i] = first[i] + sign * second[i]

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

    # Where the lines are

    cdef inline const vec* row_terms(self, Py_ssize_t row) noexcept nogil:
        return self.terms + 3 * row * self.vectors

    cdef inline const vec* observed_in(self, Py_ssize_t row) noexcept nogil:
        """Complete rows share one line, which stays in the cache."""
        return self.rule.is_column if self.observed[row] == self.rule.columns else self.row_terms(row)

    cdef inline vec* room_line(self, Py_ssize_t cluster, int line) noexcept nogil:
        return self.rooms + (self.clusters[cluster].room * ROOM + line) * self.vectors

    cdef inline const vec* sums_of(self, Py_ssize_t cluster) noexcept nogil:
        if self.clusters[cluster].size > 1:
            return self.room_line(cluster, 0)
        return self.row_terms(self.clusters[cluster].first_row) if self.clusters[cluster].size else self.nothing
