"""The least loss of a PWM in each stretch of each promoter: a promoter in each lane, and two bases to a look-up.

A block holds one promoter for each lane. It has a row for each distance from their ends, so it reads them backwards.
"""

from libc.stdint cimport uint8_t

from microarray.motif.byte_vectors cimport BYTE_LANES, byte_vector, capped_sum, is_below, least, look_up, splat_byte
from microarray.native.vectors cimport LANES  # no-cython-lint: this has the file built for each instruction set

cdef enum:
    STRIDE = 4  # windows that share one reading of a table

PROMOTERS_PER_BLOCK = BYTE_LANES


def lay_out(
    const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, const Py_ssize_t[::1] order,
    const Py_ssize_t[::1] first_rows, uint8_t[:, ::1] pairs, uint8_t[:, ::1] runs,
):
    """For each row and lane: the code of that base and the next, and the number of letters in a row from there."""
    cdef Py_ssize_t place, position, row, lane, run
    cdef uint8_t pair
    with nogil:
        for place in range(order.shape[0]):
            pair, run, lane = 0, 0, place % BYTE_LANES
            row = first_rows[place // BYTE_LANES] + offsets[order[place] + 1] - 1 - offsets[order[place]]
            for position in range(offsets[order[place]], offsets[order[place] + 1] - 1):
                row -= 1
                pair = (codes[position] & 3) << 2 | pair >> 2
                run = min(run + 1, 255) if codes[position] < 4 else 0
                pairs[row, lane], runs[row, lane] = pair, run


cdef inline byte_vector least_of_windows(
    const byte_vector* pairs, const byte_vector* runs, const uint8_t* tables, Py_ssize_t width, int windows
) noexcept nogil:
    """Of some consecutive windows, on both strands. `tables` has 32 bytes for each pair of positions and strand."""
    cdef byte_vector forward[STRIDE]
    cdef byte_vector reverse[STRIDE]
    cdef byte_vector best = splat_byte(255), needed = splat_byte(min(width, 255))
    cdef Py_ssize_t pair
    cdef int i
    for i in range(windows):
        forward[i] = reverse[i] = is_below(runs[i], needed)
    for pair in range((width + 1) // 2):
        for i in range(windows):
            forward[i] = capped_sum(forward[i], look_up((<const byte_vector*> tables)[0], pairs[2 * pair + i]))
            reverse[i] = capped_sum(reverse[i], look_up((<const byte_vector*> (tables + 32))[0], pairs[2 * pair + i]))
        tables += 64
    for i in range(windows):
        best = least(best, least(forward[i], reverse[i]))
    return best


def least_losses(
    const uint8_t[:, ::1] pairs, const uint8_t[:, ::1] runs, const Py_ssize_t[::1] first_rows,
    const Py_ssize_t[::1] bounds, const uint8_t[:, :, ::1] tables, const Py_ssize_t[::1] widths,
    uint8_t[:, :, ::1] losses,
):
    """Fill `losses[PWM, bin, place]`. A window is in the bin that holds its distance from the promoter's end."""
    cdef const byte_vector* pair_rows = <const byte_vector*> &pairs[0, 0]
    cdef const byte_vector* run_rows = <const byte_vector*> &runs[0, 0]
    cdef const uint8_t* table
    cdef Py_ssize_t block, pwm, part, row, end, width
    cdef byte_vector best
    with nogil:
        for block in range(first_rows.shape[0] - 1):
            for pwm in range(widths.shape[0]):
                table, width = &tables[pwm, 0, 0], widths[pwm]
                for part in range(bounds.shape[0] - 1):
                    best, row = splat_byte(255), first_rows[block] + bounds[part]
                    end = min(first_rows[block] + bounds[part + 1], first_rows[block + 1] - width + 1)
                    while row + STRIDE <= end:
                        best = least(best, least_of_windows(pair_rows + row, run_rows + row, table, width, STRIDE))
                        row += STRIDE
                    while row < end:
                        best = least(best, least_of_windows(pair_rows + row, run_rows + row, table, width, 1))
                        row += 1
                    (<byte_vector*> &losses[pwm, part, block * BYTE_LANES])[0] = best
