"""Finding the windows that lose no more than a budget from a PWM's best score.

For bases, a sieve in single bytes goes first, a window in each lane and two bases to a look-up. It rounds losses
down, so it keeps every site; the few windows that it lets through are then scored in full.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from microarray.motif.byte_vectors cimport BYTE_LANES, byte_vector, look_up
from microarray.native.vectors cimport LANES

cdef enum:
    BLOCK = 1024 * LANES
    WIDEST = 512
    STRIDE = 4  # vectors of windows that share one reading of a table
    TOO_MUCH = 128  # a sum that has ever had this bit set is over the budget

cdef uint64_t ALL_TOO_MUCH = 0x8080808080808080


def count_letters(const uint8_t[::1] codes, double[::1] counts):
    """Add each letter's occurrences to `counts`."""
    cdef Py_ssize_t block, i, size
    cdef uint8_t letter
    cdef uint16_t count
    cdef const uint8_t* text
    with nogil:
        for block in range((codes.shape[0] + BLOCK - 1) // BLOCK):
            text, size = &codes[block * BLOCK], min(<Py_ssize_t> BLOCK, codes.shape[0] - block * BLOCK)
            for letter in range(counts.shape[0]):
                count = 0
                for i in range(size):
                    count += text[i] == letter
                counts[letter] += count


def loss_probabilities(const int32_t[:, ::1] losses, const double[::1] background, double[::1] probabilities):
    """The probability that a random window loses exactly each amount. Every row of `losses` has a zero."""
    cdef Py_ssize_t size = probabilities.shape[0], reach = 1, position, letter, block, low, high, loss, i
    cdef double sums[BLOCK]
    cdef double frequency
    cdef double* known = &probabilities[0]
    with nogil:
        memset(known, 0, size * sizeof(double))
        known[0] = 1
        for position in range(losses.shape[0]):
            loss = 0
            for letter in range(losses.shape[1]):
                loss = max(loss, losses[position, letter])
            reach = min(reach + loss, size)
            for block in range((reach - 1) // BLOCK, -1, -1):  # from the top, so that it can be done in place
                low, high = block * BLOCK, min((block + 1) * BLOCK, reach)
                memset(sums, 0, (high - low) * sizeof(double))
                for letter in range(losses.shape[1]):
                    loss, frequency = losses[position, letter], background[letter]
                    for i in range(max(low, loss), high):
                        sums[i - low] += frequency * known[i - loss]
                memcpy(known + low, sums, (high - low) * sizeof(double))


cdef void sieve(const uint8_t* pairs, const uint8_t* tables, Py_ssize_t width, uint8_t* verdicts) noexcept nogil:
    """Set the bit TOO_MUCH for the windows of a block that cannot be sites."""
    cdef byte_vector sums[STRIDE]
    cdef byte_vector seen[STRIDE]
    cdef byte_vector table
    cdef Py_ssize_t pair, i, _
    for _ in range(BLOCK // (STRIDE * BYTE_LANES)):
        for i in range(STRIDE):
            sums[i] = seen[i] = look_up((<const byte_vector*> tables)[0], (<const byte_vector*> pairs)[i])
        for pair in range(1, (width + 1) // 2):
            table = (<const byte_vector*> (tables + 32 * pair))[0]
            for i in range(STRIDE):
                sums[i] += look_up(table, (<const byte_vector*> (pairs + 2 * pair))[i])
                seen[i] |= sums[i]
        for i in range(STRIDE):
            (<byte_vector*> verdicts)[i] = seen[i]
        pairs, verdicts = pairs + STRIDE * BYTE_LANES, verdicts + STRIDE * BYTE_LANES


cdef void fill_sieve(const int32_t* losses, Py_ssize_t width, Py_ssize_t budget, uint8_t* tables) noexcept nogil:
    cdef Py_ssize_t pair, key, loss
    for pair in range((width + 1) // 2):
        for key in range(32):
            loss = losses[8 * pair + (key >> 2 & 3)] + (losses[8 * pair + 4 + (key & 3)] if 2 * pair + 1 < width else 0)
            tables[32 * pair + key] = min(loss * TOO_MUCH // (budget + 1), <Py_ssize_t> TOO_MUCH)


cdef inline Py_ssize_t window_loss(
    const uint8_t* window, const int32_t* losses, Py_ssize_t width, Py_ssize_t letters, Py_ssize_t budget
) noexcept nogil:
    """Exact while it is within the budget."""
    cdef Py_ssize_t position, loss = 0
    for position in range(width):
        if window[position] >= letters or loss > budget:
            return budget + 1
        loss += losses[position * letters + window[position]]
    return loss


def find_sites(const uint8_t[::1] codes, const int32_t[:, :, ::1] losses, Py_ssize_t budget, int32_t[:, ::1] sites):
    """Write (start, strand, loss) for each site, and return their number. `losses` has a matrix for each strand.

    `sites` needs room for every window; only what is written gets touched.
    """
    cdef Py_ssize_t strands = losses.shape[0], width = losses.shape[1], letters = losses.shape[2]
    cdef Py_ssize_t windows = codes.shape[0] - width + 1, found = 0, block, size, strand, eighth, i, loss
    cdef uint8_t pairs[BLOCK + WIDEST]
    cdef uint8_t tables[2][16 * WIDEST]
    cdef uint64_t verdicts[BLOCK >> 3]
    cdef const uint8_t* text
    with nogil:
        memset(pairs, 0, sizeof(pairs))
        memset(verdicts, 0, sizeof(verdicts))
        for strand in range(strands if letters == 4 else 0):
            fill_sieve(&losses[strand, 0, 0], width, budget, tables[strand])
        for block in range((windows + BLOCK - 1) // BLOCK):
            text, size = &codes[block * BLOCK], min(<Py_ssize_t> BLOCK, windows - block * BLOCK)
            for i in range(size + width - 2):
                pairs[i] = (text[i] & 3) << 2 | text[i + 1] & 3
            pairs[size + width - 2] = (text[size + width - 2] & 3) << 2
            for strand in range(strands):
                if letters == 4:
                    sieve(pairs, tables[strand], width, <uint8_t*> verdicts)
                for eighth in range((size + 7) // 8):
                    if verdicts[eighth] & ALL_TOO_MUCH == ALL_TOO_MUCH:
                        continue
                    for i in range(8 * eighth, min(8 * eighth + 8, size)):
                        if (<uint8_t*> verdicts)[i] < TOO_MUCH:
                            loss = window_loss(text + i, &losses[strand, 0, 0], width, letters, budget)
                            if loss <= budget:
                                sites[found, 0], sites[found, 1], sites[found, 2] = block * BLOCK + i, strand, loss
                                found += 1
    return found
