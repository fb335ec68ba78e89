"""Passing over the lines of GFF3 or GTF that cannot tell where a gene lies, which are nearly all of them."""

from libc.string cimport memchr, memcmp

import numpy as np

cdef extern from "<string.h>":
    void* memmem(const void* text, size_t size, const void* wanted, size_t wanted_size)


cdef struct Text:
    const char* start
    Py_ssize_t size


cdef struct Part:  # a sound line that is not a gene's own
    Text chromosome
    Text gene  # as GTF states it; empty for a child in GFF3
    Py_ssize_t start
    Py_ssize_t end
    char strand


cdef inline bint are_equal(Text one, Text other) noexcept:
    return one.size == other.size and not memcmp(one.start, other.start, one.size)


cdef inline bint continues(Part part, Part run) noexcept:
    return are_equal(part.gene, run.gene) and are_equal(part.chromosome, run.chromosome) and part.strand == run.strand


cdef inline Py_ssize_t position(Text text) noexcept:
    """0 if it is none."""
    cdef Py_ssize_t place, number = 0
    for place in range(text.size):
        if not c"0" <= text.start[place] <= c"9" or place > 17:
            return 0
        number = 10 * number + (text.start[place] - c"0")
    return number


cdef bint read_part(const char* at, const char* end, Part* part) noexcept:
    cdef Text[8] cells
    cdef const char* found
    cdef int column
    if not c"#" < at[0] != c">":
        return False
    for column in range(8):
        found = <const char*> memchr(at, c"\t", end - at)
        if not found:
            return False
        cells[column], at = Text(at, found - at), found + 1
    part[0] = Part(cells[0], Text(at, 0), position(cells[3]), position(cells[4]), cells[6].start[0])
    if memmem(cells[2].start, cells[2].size, b"gene", 4) or not 0 < part.start <= part.end:
        return False
    if cells[6].size != 1 or part.strand not in b"+-.?":
        return False
    part.gene.start = <const char*> memmem(at, end - at, b"gene_id ", 8)
    if not part.gene.start:
        return memmem(at, end - at, b"Parent=", 7) != NULL
    found = <const char*> memchr(part.gene.start, c";", end - part.gene.start)
    part.gene.size = (found if found else end) - part.gene.start
    return (part.gene.start - 1)[0] in b'\t ;"'


def telling(const unsigned char[::1] text, const Py_ssize_t[:, ::1] spans):
    """Flags every line but the children in GFF3, and all but the first and outermost in a run of one gene's parts."""
    cdef const char* first = <const char*> &text[0]
    cdef Py_ssize_t row, opening = 0, leftmost = 0, rightmost = 0
    cdef Part part, run = Part(Text(first, 0), Text(first, 0), 0, 0, 0)
    flags = np.zeros(spans.shape[0], bool)
    cdef unsigned char[::1] is_telling = flags
    for row in range(spans.shape[0]):
        if not read_part(first + spans[row, 0], first + spans[row, 1], &part):
            is_telling[row] = True
        elif part.gene.size:
            if continues(part, run):
                is_telling[leftmost] = is_telling[rightmost] = False
                if part.start < run.start:
                    run.start, leftmost = part.start, row
                if part.end > run.end:
                    run.end, rightmost = part.end, row
            else:
                run, opening, leftmost, rightmost = part, row, row, row
            is_telling[opening] = is_telling[leftmost] = is_telling[rightmost] = True
    return flags
