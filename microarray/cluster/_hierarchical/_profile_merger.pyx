"""Merging without a distance matrix, where a cluster is summed up by one profile.

Clusters stand in slots from the oldest to the youngest, and each lists its nearest older ones. No
distance changes while both its clusters last, so a list holds until all its entries have merged.
Single-precision bounds rule out most slots; whatever they leave is measured exactly.

Where heights can fall, each merge must wait for the last one's search, and reading every slot for one cluster is slow.
So the slots are read for several anchors at once: one serves a growing cluster until it has drifted away, and the
others stand where the next merges will put their profiles.
"""

import numpy as np

from microarray.native.aligned import aligned_zeros

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, NAN, isnan, sqrt, sqrtf

from microarray.cluster.common.distances._metrics cimport Pairs
from microarray.cluster._hierarchical._anchors cimport ANCHORS, ANCHORS_AT_ONCE, Anchors, move_anchor, nearest_anchor
from microarray.cluster._hierarchical._distance_bounds cimport BoundedMetric, bound_distances
from microarray.cluster._hierarchical._tournament cimport change_key, start_tournament
from microarray.native.distances cimport panel_products
from microarray.native.vectors cimport FLOAT_LANES, lanef, least_lanef, lesserf, splatf, vecf

cdef enum:  # these change the time, never the tree
    LISTED = 4  # neighbours that a cluster keeps
    BATCH = 32  # clusters that may wait for a search
    GROUP = 16  # clusters that one thread searches for at once
    FEW = 4  # clusters; for no more, the threads divide the slots instead
    MAX_TEAM = 16  # threads that do so
    CHUNK = 96  # slots whose products are taken at once
    THREADED_WORK = 400_000  # products that pay for waking the threads
    SIFTING = 8  # products that cost as much as the sifting of a slot
    ANCHORED_FRACTION = 100  # an anchor that leaves more than one slot in so many to be measured is not worth using


cdef struct Neighbors:
    Py_ssize_t nodes[LISTED]
    double distances[LISTED]  # rising


cdef struct Cluster:
    Py_ssize_t node, slot, first_alive
    double size
    double spread  # the mean squared distance of its rows from its profile, for average linkage
    double slack  # its term in the divisor of Ward's distance; otherwise a half
    bint waiting
    Neighbors nearest


cdef inline void offer(Neighbors* nearest, Py_ssize_t node, double distance) noexcept nogil:
    cdef Py_ssize_t place = LISTED - 1
    if distance < nearest.distances[place]:
        while place > 0 and distance < nearest.distances[place - 1]:
            nearest.distances[place], nearest.nodes[place] = nearest.distances[place - 1], nearest.nodes[place - 1]
            place -= 1
        nearest.distances[place], nearest.nodes[place] = distance, node


@cython.final
cdef class ProfileMerger:
    """Overwrites the rows of `pairs`. `scale` brings its points within the unit ball; 0 measures every pair exactly.

    Unless the space `is_euclidean`, bounds take six sums of products instead of one.
    `counts` holds the number of rows behind each cell, for centroids of rows with missing values.
    Anchors are used while there are more than `anchored_slots`.
    """

    cdef readonly Py_ssize_t done
    cdef Pairs pairs
    cdef bint by_size, adds_spread, is_ward, is_monotone, is_euclidean
    cdef double scale
    cdef BoundedMetric bounded
    cdef Anchors anchors
    cdef Py_ssize_t count, width, searched, slots, waiting_count, anchored_slots
    cdef Cluster* clusters  # by row
    cdef char[::1] cluster_memory
    cdef double[:, ::1] merges, counts
    cdef double[::1] keys, point, profile, measured
    cdef Py_ssize_t[::1] winners, row_of_node, row_in_slot, waiting
    cdef float[::1] panel, floors, slacks, roots, anchor_points, anchor_lines
    cdef float[:, :, ::1] queries

    def __init__(self, Pairs pairs, linkage, double scale, bint is_euclidean, counts, anchored_slots, merges):
        self.pairs, self.scale, self.counts, self.merges = pairs, scale, counts, merges
        self.count, self.width, self.is_euclidean = pairs.count, pairs.width, is_euclidean
        self.by_size, self.is_ward = linkage not in ("weighted", "median"), linkage == "ward"
        self.adds_spread = linkage in ("average", "weighted")
        self.is_monotone = self.adds_spread or self.is_ward
        self.roots = np.divide(pairs.roots, pairs.total_weight**0.5).astype(np.float32)
        rounding = (self.width + 16) * 1.2e-7  # single precision's epsilon, for each operation of a sum
        self.bounded = BoundedMetric(pairs.formula, pairs.absolute, rounding, &self.roots[0], self.width)
        capacity = (self.count + self.count // 8) // CHUNK * CHUNK + 2 * CHUNK
        self.cluster_memory = np.zeros(self.count * sizeof(Cluster), np.int8)
        self.clusters = <Cluster*> &self.cluster_memory[0]
        self.keys, self.winners = np.full(self.count, INFINITY), np.zeros(2 * self.count, np.intp)
        self.row_of_node, self.row_in_slot = np.full(2 * self.count, -1), np.full(capacity, -1)
        self.waiting = np.empty(self.count, np.intp)
        self.point, self.measured = np.empty(self.width), np.empty(capacity)
        self.floors, self.slacks = aligned_zeros(2, capacity, dtype=np.float32)
        self.panel = aligned_zeros(capacity * self.width, dtype=np.float32)
        self.queries = np.empty((pairs.threads, GROUP, self.width), np.float32)
        self.profile, self.anchored_slots = np.full(pairs.values.shape[1], NAN), anchored_slots
        self.anchor_points = np.zeros(ANCHORS * self.width, np.float32)
        self.anchor_lines = aligned_zeros(ANCHORS * capacity if self.count > anchored_slots else 1, dtype=np.float32)
        self.anchors.width, self.anchors.capacity, self.anchors.rounding = self.width, capacity, rounding
        self.anchors.points, self.anchors.lines = &self.anchor_points[0], &self.anchor_lines[0]
        start_tournament(&self.keys[0], &self.winners[0], self.count)
        for row in range(self.count):
            self.enter(row, row, 1, 0)

    cdef inline float* cells_in(self, Py_ssize_t slot) noexcept nogil:
        """They lie FLOAT_LANES apart."""
        return &self.panel[slot // FLOAT_LANES * FLOAT_LANES * self.width + slot % FLOAT_LANES]

    cdef inline const float* query_of(self, Py_ssize_t row, float* out) noexcept nogil:
        cdef const float* cells = self.cells_in(self.clusters[row].slot)
        cdef Py_ssize_t column
        for column in range(self.width):
            out[column] = cells[column * FLOAT_LANES]
        return out

    cdef inline bint uses_anchors(self) noexcept nogil:
        return self.done > 0 and self.count - self.done > self.anchored_slots

    cdef inline void set_key(self, Py_ssize_t row, double key) noexcept nogil:
        change_key(&self.keys[0], &self.winners[0], self.count, row, key)

    cdef inline double distance(self, Py_ssize_t first, Py_ssize_t second, int thread) noexcept nogil:
        cdef const Cluster* clusters = self.clusters
        cdef double between = self.pairs.between(first, second, thread)
        return (between + clusters[first].spread + clusters[second].spread) / (
            clusters[first].slack + clusters[second].slack
        )

    cdef void enter(self, Py_ssize_t row, Py_ssize_t node, double size, double spread) noexcept nogil:
        """Give a new cluster the next slot."""
        cdef Cluster* cluster = &self.clusters[row]
        cdef float* cells = self.cells_in(self.slots)
        cdef double cell, squares = spread * self.scale * self.scale
        cdef float rounding = self.anchors.rounding
        cdef float distances[ANCHORS]
        cdef Py_ssize_t column, anchor
        cluster.node, cluster.slot, cluster.size, cluster.spread = node, self.slots, size, spread
        cluster.slack = 0.5 / size if self.is_ward else 0.5
        self.pairs.place(&self.pairs.values[row, 0], &self.point[0])
        for column in range(self.width):
            cell = self.point[column] * self.scale
            cells[column * FLOAT_LANES] = NAN if isnan(self.pairs.values[row, column]) else <float> cell
            squares += cell * cell
        self.floors[self.slots] = self.is_euclidean * squares * (1 - self.bounded.rounding) - 1e-30
        self.slacks[self.slots] = cluster.slack
        self.row_of_node[node] = self.row_in_slot[self.slots] = row
        if self.uses_anchors():
            nearest_anchor(&self.anchors, self.query_of(row, &self.queries[0, 0, 0]), distances)
            for anchor in range(ANCHORS):
                self.anchors.lines[anchor * self.anchors.capacity + self.slots] = distances[anchor] - rounding
        self.slots += 1

    cdef void leave(self, Py_ssize_t row) noexcept nogil:
        self.row_of_node[self.clusters[row].node] = self.row_in_slot[self.clusters[row].slot] = -1
        self.floors[self.clusters[row].slot] = INFINITY
        self.set_key(row, INFINITY)

    cdef void close_up_slots(self) noexcept nogil:
        cdef Py_ssize_t slot, column, row, line, kept = 0, width = self.width, capacity = self.anchors.capacity
        cdef float* source
        cdef float* target
        for slot in range(self.slots):
            row = self.row_in_slot[slot]
            if row >= 0:
                source, target = self.cells_in(slot), self.cells_in(kept)
                for column in range(width):
                    target[column * FLOAT_LANES] = source[column * FLOAT_LANES]
                for line in range(ANCHORS if self.uses_anchors() else 0):
                    self.anchor_lines[line * capacity + kept] = self.anchor_lines[line * capacity + slot]
                self.floors[kept], self.slacks[kept] = self.floors[slot], self.slacks[slot]
                self.row_in_slot[kept], self.clusters[row].slot = row, kept
                kept += 1
        self.slots = kept

    cdef inline void sift(
        self, Py_ssize_t row, Neighbors* nearest, Py_ssize_t start, const float* products, int thread
    ) noexcept nogil:
        """Offer those of a chunk of slots that may be nearer than the last on the list."""
        cdef const Cluster* cluster = &self.clusters[row]
        cdef const vecf* floors = <const vecf*> &self.floors[start]
        cdef const vecf* slacks = <const vecf*> &self.slacks[start]
        cdef float reach = min(nearest.distances[LISTED - 1] * self.scale * self.scale, 1e30)
        cdef vecf bound, least = splatf(INFINITY)
        cdef float bounds[CHUNK]
        cdef Py_ssize_t part, place, other
        cdef float limit = reach * self.slacks[cluster.slot] - self.floors[cluster.slot]
        for part in range(CHUNK // FLOAT_LANES):
            bound = floors[part] - splatf(2) * (<const vecf*> products)[part] - splatf(reach) * slacks[part]
            (<vecf*> bounds)[part], least = bound, lesserf(bound, least)
        if not lanef(least_lanef(least), 0) < limit:
            return
        for part in range(CHUNK // FLOAT_LANES - 1, -1, -1):
            if not lanef(least_lanef((<vecf*> bounds)[part]), 0) < limit:
                continue
            for place in range(min((part + 1) * FLOAT_LANES, cluster.slot - start) - 1, part * FLOAT_LANES - 1, -1):
                if bounds[place] < limit and self.may_be_listed(cluster, nearest, start + place, products[place]):
                    other = self.row_in_slot[start + place]
                    offer(nearest, self.clusters[other].node, self.distance(row, other, thread))

    cdef inline bint may_be_listed(
        self, const Cluster* cluster, const Neighbors* nearest, Py_ssize_t slot, double product
    ) noexcept nogil:
        """The test of `sift` for one slot, against the list as it now stands."""
        cdef double bound = max(0, self.floors[slot] - 2 * product + self.floors[cluster.slot])
        return bound / self.scale < nearest.distances[LISTED - 1] * self.scale * (self.slacks[slot] + cluster.slack)

    cdef inline void multiply(self, const float** rows, Py_ssize_t count, Py_ssize_t chunk, float* out) noexcept nogil:
        """Two floors, less twice one of these products, are no more than a distance."""
        cdef const vecf* others
        cdef Py_ssize_t row, part, place
        if self.is_euclidean:
            panel_products(rows, count, <const float*> self.cells_in(chunk * CHUNK), CHUNK, self.width, out)
            return
        for part in range(CHUNK // FLOAT_LANES):
            others = <const vecf*> self.cells_in(chunk * CHUNK + part * FLOAT_LANES)
            for row in range(count):
                bound_distances(self.bounded, rows[row], others, out + row * CHUNK + part * FLOAT_LANES)
        for place in range(count * CHUNK):
            out[place] *= -0.5

    cdef void search_chunks(
        self, const Py_ssize_t* rows, Py_ssize_t count, int part, int parts, Neighbors* found, int thread
    ) noexcept nogil:
        """Search one of some equal parts of the slots.

        `rows` go from the youngest. So do parts and slots, or every copy of a row would list the same neighbours.
        """
        cdef float products[GROUP * CHUNK]
        cdef const float* queries[GROUP]
        cdef Neighbors nearest[GROUP]
        cdef Py_ssize_t query, chunk, joined = 0, chunks = self.clusters[rows[0]].slot // CHUNK + 1
        for query in range(count):
            queries[query] = self.query_of(rows[query], &self.queries[thread, query, 0])
            nearest[query] = self.clusters[rows[query]].nearest
        for chunk in range(chunks - 1 - chunks * part // parts, chunks - 1 - chunks * (part + 1) // parts, -1):
            while joined < count and self.clusters[rows[joined]].slot > chunk * CHUNK:
                joined += 1
            self.multiply(queries, joined, chunk, products)
            for query in range(joined):
                self.sift(rows[query], &nearest[query], chunk * CHUNK, products + query * CHUNK, thread)
        for query in range(count):
            found[query] = nearest[query]

    cdef void search_group(self, const Py_ssize_t* rows, Py_ssize_t count, int thread, int team) noexcept nogil:
        """On this thread, or with a team that divides the slots."""
        cdef Neighbors found[MAX_TEAM][GROUP]
        cdef Neighbors* listed
        cdef Py_ssize_t query, place
        cdef int part
        if team > 1:
            for part in prange(team, num_threads=team, schedule="static"):
                self.search_chunks(rows, count, part, team, found[part], part)
        else:
            self.search_chunks(rows, count, 0, 1, found[0], thread)
        for query in range(count):
            for part in range(team):
                listed = &found[part][query]
                for place in range(LISTED):
                    offer(&self.clusters[rows[query]].nearest, listed.nodes[place], listed.distances[place])

    cdef void search_exactly(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t slot, older = self.clusters[row].slot
        cdef int threads = self.pairs.threads if 4 * older * self.width > THREADED_WORK else 1
        for slot in prange(older, num_threads=threads):
            if self.row_in_slot[slot] >= 0:
                self.measured[slot] = self.distance(row, self.row_in_slot[slot], threadid())
        for slot in range(older - 1, -1, -1):
            if self.row_in_slot[slot] >= 0:
                offer(&self.clusters[row].nearest, self.clusters[self.row_in_slot[slot]].node, self.measured[slot])

    cdef bint search_by_anchor(self, Py_ssize_t row, Py_ssize_t most) noexcept nogil:
        """Gives up if the nearest anchor leaves more than `most` slots to be measured."""
        cdef float distances[ANCHORS]
        cdef int anchor = nearest_anchor(&self.anchors, self.query_of(row, &self.queries[0, 0, 0]), distances)
        cdef float* line = &self.anchor_lines[anchor * self.anchors.capacity]
        cdef Neighbors nearest = self.clusters[row].nearest
        cdef Py_ssize_t part, slot, other, older = self.clusters[row].slot
        cdef float reach = INFINITY, drift = distances[anchor] + self.anchors.rounding
        for part in range(older // FLOAT_LANES, -1, -1):
            if not lanef(least_lanef((<const vecf*> line)[part]), 0) < reach:
                continue
            for slot in range(min((part + 1) * FLOAT_LANES, older) - 1, part * FLOAT_LANES - 1, -1):
                other = self.row_in_slot[slot]
                if other < 0:
                    line[slot] = INFINITY
                elif line[slot] < reach and nearest.distances[LISTED - 1] > 0:
                    if most == 0:
                        return False
                    offer(&nearest, self.clusters[other].node, self.distance(row, other, 0))
                    most, reach = most - 1, sqrt(nearest.distances[LISTED - 1]) * self.scale + drift
        self.clusters[row].nearest = nearest
        return True

    cdef Py_ssize_t forecast(self, Py_ssize_t count) noexcept nogil:
        """Add to `count` queries the profiles that the next merges would give. Returns the new count."""
        cdef Py_ssize_t rows[2 * ANCHORS_AT_ONCE]
        cdef double keys[2 * ANCHORS_AT_ONCE]
        cdef float distances[ANCHORS]
        cdef Py_ssize_t row, other, column, seen = 0
        cdef double fraction
        while count < ANCHORS_AT_ONCE and seen < 2 * ANCHORS_AT_ONCE and self.keys[self.winners[1]] < INFINITY:
            rows[seen] = row = self.winners[1]
            keys[seen], seen, other = self.keys[row], seen + 1, self.nearest_to(row)
            self.set_key(row, INFINITY)
            other = row if other < 0 else other  # it will be searched for again
            fraction = self.weight_of(other, row)
            for column in range(self.width):
                self.profile[column] = self.pairs.values[row, column]
                self.profile[column] += fraction * (self.pairs.values[other, column] - self.profile[column])
            self.pairs.place(&self.profile[0], &self.point[0])
            for column in range(self.width):
                self.queries[0, count, column] = self.point[column] * self.scale
            other = nearest_anchor(&self.anchors, &self.queries[0, count, 0], distances)
            count += distances[other] > self.anchors.rounding
        for row in range(seen):
            self.set_key(rows[row], keys[row])
        return count

    cdef void measure_chunk(self, Py_ssize_t chunk, Py_ssize_t count, float** lines, float* floors) noexcept nogil:
        """Fill a chunk of the lines of anchors that stand at the first `count` queries."""
        cdef float products[ANCHORS_AT_ONCE * CHUNK]
        cdef const float* queries[ANCHORS_AT_ONCE]
        cdef const float* others = &self.floors[chunk * CHUNK]
        cdef float square, nothing = 0
        cdef Py_ssize_t query, place
        for query in range(count):
            queries[query] = &self.queries[0, query, 0]
        self.multiply(queries, count, chunk, products)
        for query in range(count):
            for place in range(CHUNK):
                square = others[place] + floors[query] - 2 * products[query * CHUNK + place]
                lines[query][chunk * CHUNK + place] = sqrtf(max(square, nothing))

    cdef void search_by_anchors(self) noexcept nogil:
        """For the waiting clusters. Any that has no anchor near it gets one."""
        cdef Py_ssize_t missed[ANCHORS_AT_ONCE]
        cdef float* lines[ANCHORS_AT_ONCE]
        cdef float floors[ANCHORS_AT_ONCE]
        cdef Py_ssize_t place, column, chunk, count, misses = 0
        for place in range(self.waiting_count):
            missed[misses] = self.waiting[place]
            misses += not self.search_by_anchor(missed[misses], 64 + self.slots // ANCHORED_FRACTION)
        if not misses:
            return
        for place in range(misses):
            self.query_of(missed[place], &self.queries[0, place, 0])
        count = self.forecast(misses)
        for place in range(count):
            lines[place], floors[place] = move_anchor(&self.anchors, &self.queries[0, place, 0]), -1e-30
            for column in range(self.width):
                floors[place] += self.queries[0, place, column] ** 2 * (1 - 2 * self.anchors.rounding)
        for chunk in prange(self.slots // CHUNK + 1, num_threads=self.pairs.threads, schedule="static"):
            self.measure_chunk(chunk, count, lines, floors)
        for place in range(misses):
            self.search_by_anchor(missed[place], self.slots)

    cdef void wait(self, Py_ssize_t row) noexcept nogil:
        """Queue a cluster for a search, the youngest first."""
        cdef Cluster* cluster = &self.clusters[row]
        cdef Py_ssize_t place
        cluster.waiting, cluster.first_alive = True, 0
        for place in range(LISTED):
            cluster.nearest.distances[place] = INFINITY
        self.set_key(row, INFINITY)
        place = self.waiting_count
        while place > 0 and self.clusters[self.waiting[place - 1]].slot < cluster.slot:
            self.waiting[place] = self.waiting[place - 1]
            place -= 1
        self.waiting[place] = row
        self.waiting_count += 1

    cdef Py_ssize_t search_waiting(self) noexcept nogil:
        """Returns how many there were."""
        cdef Py_ssize_t place, group, count = self.waiting_count
        cdef Py_ssize_t work = (count + 3) * self.slots * (self.width + SIFTING)  # reading the slots costs three more
        cdef int threads = self.pairs.threads if work > THREADED_WORK else 1
        cdef Py_ssize_t each = min(GROUP, (count + 4 * threads - 1) // (4 * threads) * 4)
        if self.scale == 0:
            for place in range(count):
                self.search_exactly(self.waiting[place])
        elif self.uses_anchors() and count <= ANCHORS_AT_ONCE:
            self.search_by_anchors()
        elif 0 < count <= (FEW if threads > 1 else GROUP):
            self.search_group(&self.waiting[0], count, 0, min(threads, MAX_TEAM))
        else:
            for group in prange((count + each - 1) // each, num_threads=threads, schedule="dynamic"):
                self.search_group(&self.waiting[group * each], min(each, count - group * each), threadid(), 1)
        for place in range(count):
            self.clusters[self.waiting[place]].waiting = False
            self.set_key(self.waiting[place], self.clusters[self.waiting[place]].nearest.distances[0])
        self.waiting_count = 0
        return count

    cdef bint may_merge(self, Py_ssize_t first, Py_ssize_t second, double height) noexcept nogil:
        """Where heights never fall, two mutual nearest neighbours may merge out of turn, so searches can be batched."""
        cdef Py_ssize_t place, other
        if self.waiting_count and (not self.is_monotone or self.clusters[first].waiting):
            return False
        for place in range(self.waiting_count):
            other = self.waiting[place]
            if self.distance(first, other, 0) < height or self.distance(second, other, 0) < height:
                return False
        return True

    cdef inline Py_ssize_t nearest_to(self, Py_ssize_t row) noexcept nogil:
        """The row of the cluster that its key stands for, or -1 if that has since merged."""
        return self.row_of_node[self.clusters[row].nearest.nodes[self.clusters[row].first_alive]]

    cdef inline double weight_of(self, Py_ssize_t row, Py_ssize_t other) noexcept nogil:
        """In the profile of their merger."""
        return self.clusters[row].size / (self.clusters[other].size + self.clusters[row].size) if self.by_size else 0.5

    cdef int merge(self, Py_ssize_t first, Py_ssize_t second, double height) except -1 nogil:
        cdef Cluster one = self.clusters[first], other = self.clusters[second]
        cdef double spread = 0, fraction = self.weight_of(second, first)
        cdef double* kept = &self.pairs.values[first, 0]
        cdef const double* added = &self.pairs.values[second, 0]
        cdef Py_ssize_t column
        if self.adds_spread:
            spread = (1 - fraction) * (one.spread + fraction * self.pairs.between(first, second, 0))
            spread += fraction * other.spread
        for column in range(self.width):
            if self.counts is not None:
                self.counts[first, column] += self.counts[second, column]
                fraction = self.counts[second, column] / self.counts[first, column]
            if isnan(kept[column]):
                kept[column] = added[column]
            elif not isnan(added[column]):
                kept[column] += fraction * (added[column] - kept[column])
        self.pairs.refresh(first)
        self.merges[self.done, 0], self.merges[self.done, 1], self.merges[self.done, 2] = first, second, height
        self.leave(first)
        self.leave(second)
        if 8 * self.slots > 9 * (self.count - self.done):
            self.close_up_slots()
        self.enter(first, self.count + self.done, one.size + other.size, spread)
        self.wait(first)
        self.done += 1
        return 0

    cdef int search_and_merge(self, Py_ssize_t searches) except -1 nogil:
        cdef Py_ssize_t row, nearest
        cdef Cluster* cluster
        while searches > 0 and self.searched < self.count:
            self.searched += 1
            self.wait(self.count - self.searched)
            if self.waiting_count == searches or self.searched == self.count:
                searches -= self.search_waiting()
        while searches > 0 and self.done < self.count - 1:
            row = self.winners[1]
            cluster = &self.clusters[row]
            if self.waiting_count >= BATCH or self.keys[row] == INFINITY:
                searches -= self.search_waiting()
                continue
            nearest = self.nearest_to(row)
            if nearest < 0 and cluster.first_alive == LISTED - 1:
                self.wait(row)
            elif nearest < 0:
                cluster.first_alive += 1
                self.set_key(row, cluster.nearest.distances[cluster.first_alive])
            elif self.may_merge(nearest, row, self.keys[row]):
                self.merge(nearest, row, self.keys[row])
            else:
                searches -= self.search_waiting()
        return 0

    def advance(self, Py_ssize_t searches):
        """Merge until about so many clusters have been searched for."""
        with nogil:
            self.search_and_merge(searches)
