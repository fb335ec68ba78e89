"""Finding the stretches that sequences share, by seed and extension (Altschul et al. 1990)."""

import numpy as np

from libc.stdint cimport uint8_t, uint64_t

from microarray.native.memory cimport prefetch

cdef uint64_t MIXER = 0x9E3779B97F4A7C15ULL  # 2^64 over the golden ratio (Knuth)

cdef enum:
    MISMATCH_COST = 2  # against 1 for a match, as in megablast; the score rises while over two letters in three agree
    X_DROP = 16  # at 80% identity, the score falls so far below its best about once in 2,000 dips
    GAP_COST = 8  # unrelated letters earn this back after one of the gaps tried about once in 10,000 times
    MAX_GAP = 10
    SEED_STEP = 4  # every so-manyth seed is remembered, and every seed is looked up
    MAX_PLACES = 4  # remembered for one seed, which bounds the work on a repeat
    LOOK_AHEAD = 16  # seeds whose slots are fetched early
    PLACE_BITS = 40  # a slot holds part of the seed's hash, then twice its start, plus 1 on the reverse strand

cdef uint64_t PLACE_MASK = (1ULL << PLACE_BITS) - 1


cdef struct Letters:
    const uint8_t* codes
    uint8_t* is_copy
    Py_ssize_t* originals
    int size, min_identical, min_score


cdef struct Cursor:
    # A position in the copy and one in the original, and the direction in which each moves
    Py_ssize_t copy, original, copy_step, original_step


cdef inline Cursor moved(Cursor at, Py_ssize_t in_copy, Py_ssize_t in_original) noexcept nogil:
    at.copy += in_copy * at.copy_step
    at.original += in_original * at.original_step
    return at


cdef inline Cursor turned_back(Cursor at) noexcept nogil:
    at.copy_step, at.original_step = -at.copy_step, -at.original_step
    return moved(at, 1, 1)


cdef inline bint is_letter(const Letters* letters, Py_ssize_t position) noexcept nogil:
    return position >= 0 and letters.codes[position] < letters.size


cdef inline bint has_letters(const Letters* letters, Cursor at) noexcept nogil:
    return is_letter(letters, at.copy) and is_letter(letters, at.original)


cdef inline bint agrees(const Letters* letters, Cursor at) noexcept nogil:
    return letters.codes[at.copy] == letters.codes[at.original] ^ (0 if at.copy_step == at.original_step else 3)


cdef Py_ssize_t identical_length(const Letters* letters, Cursor at) noexcept nogil:
    cdef Py_ssize_t length = 0
    while has_letters(letters, at) and agrees(letters, at):
        at, length = moved(at, 1, 1), length + 1
    return length


cdef Py_ssize_t extend(const Letters* letters, Cursor at, Py_ssize_t* best_length) noexcept nogil:
    """The best score of an alignment without gaps from here on. A sure one ends where it meets a known copy."""
    cdef Py_ssize_t score = 0, best = 0, length = 0
    best_length[0] = 0
    while has_letters(letters, at) and score > best - X_DROP:
        if best >= letters.min_score and letters.is_copy[at.copy]:
            break
        score += 1 if agrees(letters, at) else -MISMATCH_COST
        at, length = moved(at, 1, 1), length + 1
        if score > best:
            best, best_length[0] = score, length
    return best


cdef void mark(const Letters* letters, Cursor at, Py_ssize_t length) noexcept nogil:
    for _ in range(length):
        if not letters.is_copy[at.copy]:
            letters.is_copy[at.copy], letters.originals[at.copy] = True, at.original
        at = moved(at, 1, 1)


cdef Py_ssize_t extend_with_gaps(const Letters* letters, Cursor at, bint marks) noexcept nogil:
    """The score of a chain of alignments without gaps, each the best that begins within a short gap of the last."""
    cdef Py_ssize_t length, other_length, score, best, total = 0
    cdef Cursor beyond, following
    cdef int side
    best = extend(letters, at, &length)
    while True:
        total += best
        if marks:
            mark(letters, at, length)
        at, best = moved(at, length, length), 0
        if not has_letters(letters, at) or (total >= letters.min_score and letters.is_copy[at.copy]):
            return total
        for side in range(2):
            beyond = at
            for _ in range(MAX_GAP):
                beyond = moved(beyond, side, 1 - side)
                if not has_letters(letters, beyond):
                    break
                score = extend(letters, beyond, &other_length) - GAP_COST
                if score > best:
                    following, best, length = beyond, score, other_length
        if best == 0:
            return total
        at = following


cdef void mark_if_copy(const Letters* letters, Cursor ahead) noexcept nogil:
    """Align both ways from a seed, and mark the stretch if it scores enough, or else its identical part if long."""
    cdef Cursor back = turned_back(ahead)
    cdef Py_ssize_t after, before
    if 2 * (extend(letters, ahead, &after) + extend(letters, back, &before)) < letters.min_score:
        return
    if extend_with_gaps(letters, ahead, False) + extend_with_gaps(letters, back, False) >= letters.min_score:
        extend_with_gaps(letters, ahead, True)
        extend_with_gaps(letters, back, True)
        return
    after, before = identical_length(letters, ahead), identical_length(letters, back)
    if after + before >= letters.min_identical:
        mark(letters, ahead, after)
        mark(letters, back, before)


cdef Py_ssize_t list_seeds(
    const Letters* letters, Py_ssize_t first, Py_ssize_t stop, bint backwards, int k, bint either_strand,
    uint64_t* hashes, uint64_t* places
) noexcept nogil:
    """Write the hash and the place of each k-mer, from one end of a sequence or the other. Returns their number."""
    cdef const uint8_t* codes = letters.codes
    cdef uint64_t size = letters.size, bits = 2 if size == 4 else 5
    cdef uint64_t code, forward = 0, reverse = 0, kept = (1ULL << bits * k) - 1
    cdef Py_ssize_t i, run = 0, count = 0
    cdef bint is_reverse
    for i in range(first, stop):
        code = codes[i]
        run = run + 1 if code < size else 0
        forward = (forward << bits | code) & kept
        reverse = reverse >> 2 | (~code & 3) << 2 * (k - 1)
        is_reverse = either_strand & (reverse < forward)
        hashes[count] = (1 + (reverse if is_reverse else forward)) * MIXER
        places[count] = 2 * (i + 1 - k) + is_reverse
        count += run >= k
    for i in range(count // 2 if backwards else 0):
        hashes[i], hashes[count - 1 - i] = hashes[count - 1 - i], hashes[i]
        places[i], places[count - 1 - i] = places[count - 1 - i], places[i]
    return count


cdef struct Table:
    # A hash table of seeds. `sieve` has a word for every 8 slots, in which each seed sets two bits: it turns most
    # other seeds away without a visit to the table, which does not fit in the processor's cache.
    uint64_t* slots
    uint64_t* sieve
    uint64_t size


cdef inline uint64_t home(Table table, uint64_t hashed) noexcept nogil:
    return (hashed >> 32) * table.size >> 32


cdef inline uint64_t sieve_bits(uint64_t hashed) noexcept nogil:
    return 1ULL << (hashed >> 20 & 63) | 1ULL << (hashed >> 26 & 63)


cdef inline uint64_t tag(uint64_t hashed) noexcept nogil:
    """Never 0, which marks an empty slot."""
    return hashed >> 12 << PLACE_BITS | 1ULL << 63


cdef inline Cursor seed_cursor(uint64_t place, uint64_t other, int k) noexcept nogil:
    """At the first letter of a seed in both places, moving along the seed."""
    cdef Cursor at
    at.copy, at.copy_step = (place >> 1) + (place & 1) * (k - 1), 1 - 2 * <Py_ssize_t> (place & 1)
    at.original, at.original_step = (other >> 1) + (other & 1) * (k - 1), 1 - 2 * <Py_ssize_t> (other & 1)
    return at


cdef void look_up_seeds(
    const Letters* letters, Table table, const uint64_t* hashes, const uint64_t* places, Py_ssize_t count, int k,
    uint64_t* passed
) noexcept nogil:
    """Extend each seed from every place where the table has it, unless it already lies in a copy."""
    cdef Py_ssize_t i, turn, start, candidates = 0
    cdef uint64_t slot
    for i in range(count):
        passed[candidates] = i
        candidates += (~table.sieve[home(table, hashes[i]) >> 3] & sieve_bits(hashes[i])) == 0
    for turn in range(candidates):
        prefetch(&table.slots[home(table, hashes[passed[min(turn + LOOK_AHEAD, candidates - 1)]])])
        i = passed[turn]
        slot, start = home(table, hashes[i]), places[i] >> 1
        while not (letters.is_copy[start] and letters.is_copy[start + k - 1]) and table.slots[slot]:
            if table.slots[slot] & ~PLACE_MASK == tag(hashes[i]):
                mark_if_copy(letters, seed_cursor(places[i], table.slots[slot] & PLACE_MASK, k))
            slot = slot + 1 if slot + 1 < table.size else 0


cdef void remember_seeds(Table table, const uint64_t* hashes, const uint64_t* places, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i = 0, seen
    cdef uint64_t slot
    while i < count:
        prefetch(&table.slots[home(table, hashes[min(i + SEED_STEP * LOOK_AHEAD, count - 1)])])
        slot, seen = home(table, hashes[i]), 0
        table.sieve[slot >> 3] |= sieve_bits(hashes[i])
        while table.slots[slot]:
            seen += table.slots[slot] & ~PLACE_MASK == tag(hashes[i])
            slot = slot + 1 if slot + 1 < table.size else 0
        if seen < MAX_PLACES:
            table.slots[slot] = tag(hashes[i]) | places[i]
        i += SEED_STEP


def find_copies(const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, const Py_ssize_t[::1] order,
                const uint8_t[::1] backwards, int size, int k, bint either_strand, int min_identical, int min_score):
    """The positions that repeat a sequence earlier in `order`, and the position that each repeats."""
    cdef uint8_t[::1] is_copy = np.zeros(len(codes), np.uint8)
    cdef Py_ssize_t[::1] originals = np.empty(len(codes), np.intp)
    cdef uint64_t[::1] slots = np.zeros(2 * (len(codes) // SEED_STEP + len(order)), np.uint64)
    cdef uint64_t[::1] sieve = np.zeros(len(slots) // 8 + 1, np.uint64)
    cdef uint64_t[:, ::1] seeds = np.empty((3, np.diff(offsets).max()), np.uint64)
    cdef Table table = Table(&slots[0], &sieve[0], len(slots))
    cdef Letters letters = Letters(&codes[0], &is_copy[0], &originals[0], size, min_identical, min_score)
    cdef Py_ssize_t turn, sequence, count
    with nogil:
        for turn in range(order.shape[0]):
            sequence = order[turn]
            count = list_seeds(
                &letters, offsets[sequence], offsets[sequence + 1], backwards[sequence], k, either_strand,
                &seeds[0, 0], &seeds[1, 0],
            )
            look_up_seeds(&letters, table, &seeds[0, 0], &seeds[1, 0], count, k, &seeds[2, 0])
            remember_seeds(table, &seeds[0, 0], &seeds[1, 0], count)
    positions = np.flatnonzero(np.asarray(is_copy).view(bool))
    return positions, np.asarray(originals)[positions]
