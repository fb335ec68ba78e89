"""Letters to codes, straight from Python's strings, since joining them first would copy a genome twice more."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint8_t


def encode(texts, const uint8_t[::1] table, bint is_nucleic, uint8_t[::1] codes):
    """Write `table[character]` for each text, and then one non-letter. `codes` has room for exactly that."""
    cdef uint8_t* out = &codes[0] if codes.shape[0] else NULL
    cdef uint8_t* end = out + codes.shape[0]
    cdef const uint8_t* letters
    cdef uint8_t upper
    cdef Py_ssize_t size, i
    for text in texts:
        if not text.isascii():
            text = text.encode("ascii", "replace").decode()
        letters = <const uint8_t*> PyUnicode_AsUTF8AndSize(text, &size)
        if size >= end - out:
            raise ValueError("the sequences have changed since they were measured")
        if is_nucleic:  # as the table has it, but comparisons can be made a vector at a time
            for i in range(size):
                upper = letters[i] & 0xDF
                out[i] = 4 - 4 * (upper == c"A") - 3 * (upper == c"C") - 2 * (upper == c"G") - (upper | 1 == c"U")
        else:
            for i in range(size):
                out[i] = table[letters[i]]
        out[size] = table[0]
        out += size + 1
