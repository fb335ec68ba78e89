"""Finding the lines of a text, and the records of a FASTA file. The text is UTF-8, and ends in a line end."""

from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memchr, memcpy

import numpy as np


cdef inline const char* seek(const char* at, const char* end, char wanted) noexcept:
    """The next such character, or `end`."""
    cdef const char* found = <const char*> memchr(at, wanted, end - at)
    return found if found else end


def count(const unsigned char[::1] text, char wanted):
    """How often a character occurs."""
    cdef const char* end = <const char*> &text[0] + text.shape[0]
    cdef const char* at = seek(<const char*> &text[0], end, wanted)
    cdef Py_ssize_t total = 0
    while at < end:
        at, total = seek(at + 1, end, wanted), total + 1
    return total


def find(const unsigned char[::1] text, Py_ssize_t[:, ::1] spans):
    """Fill a row for each line: where it starts, and where its line end is."""
    cdef const char* first = <const char*> &text[0]
    cdef Py_ssize_t row, start = 0
    for row in range(spans.shape[0]):
        spans[row, 0], spans[row, 1] = start, seek(first + start, first + text.shape[0], c"\n") - first
        start = spans[row, 1] + 1


def blank(const unsigned char[::1] text, const Py_ssize_t[:, ::1] spans):
    """The lines that hold only spaces, separators, quotes and the end-of-file mark of DOS."""
    cdef Py_ssize_t row, at
    found = []
    for row in range(spans.shape[0]):
        at = spans[row, 0]
        while at < spans[row, 1]:
            if text[at] == 0xC2 and text[at + 1] == 0xA0:  # a no-break space
                at += 1
            elif text[at] not in b' \t,;"\x1a':
                break
            at += 1
        else:
            found.append(row)
    return found


def with_open_quote(const unsigned char[::1] text, const Py_ssize_t[:, ::1] spans):
    """The lines that have an odd number of quotes after their last tab."""
    cdef const char* first = <const char*> &text[0]
    cdef const char* at
    cdef const char* end
    cdef const char* quote
    cdef Py_ssize_t row
    cdef bint is_open
    found = []
    for row in range(spans.shape[0]):
        at, end, is_open = first + spans[row, 0], first + spans[row, 1], False
        while at < end:
            quote = seek(at, end, c'"')
            is_open = (is_open and seek(at, quote, c"\t") == quote) != (quote < end)
            at = quote + 1
        if is_open:
            found.append(row)
    return found


cdef inline const char* after_header_mark(const char* at) noexcept:
    """What follows the > of a header line; NULL for any other line. Joining files leaves byte-order marks inside."""
    while at[0] == c" " or at[0] == c"\t" or (at[0] == <char> 0xEF and at[1] == <char> 0xBB and at[2] == <char> 0xBF):
        at += 1 if at[0] != <char> 0xEF else 3
    return at + 1 if at[0] == c">" else NULL


cdef inline bint are_letters(const char* text, Py_ssize_t size) noexcept:
    cdef Py_ssize_t place
    cdef unsigned char others = 0
    for place in range(size):
        others |= <unsigned char> ((text[place] | 32) - c"a") > 25
    return not others


def records(const unsigned char[::1] text, clean):
    """The text before the first header, the names, the descriptions and the sequences.

    A sequence with anything but letters is `clean(its lines, the number of the first)`.
    """
    cdef const char* at = <const char*> &text[0]
    cdef const char* end = at + text.shape[0]
    cdef const char* start
    cdef const char* line_end
    cdef unsigned char[::1] scratch = np.empty(text.shape[0], np.uint8)  # only the longest sequence's share is touched
    cdef char* letters = <char*> &scratch[0]
    cdef Py_ssize_t size, first_line, line = 1
    cdef list words, names = [], descriptions = [], sequences = []
    preamble = None
    while True:
        PyErr_CheckSignals()
        start, first_line, size = at, line, 0
        while at < end and not after_header_mark(at):
            line_end = seek(at, end, c"\n")
            memcpy(letters + size, at, line_end - at)
            size, at, line = size + (line_end - at), line_end + 1, line + 1
        if not names:
            preamble = start[:at - start].decode("utf-8")
        elif are_letters(letters, size):
            sequences.append(letters[:size].decode("ascii"))
        else:
            sequences.append(clean(start[:at - start].decode("utf-8"), first_line))
        if at >= end:
            return preamble, names, descriptions, sequences
        start, line_end = after_header_mark(at), seek(at, end, c"\n")
        words = start[:line_end - start].decode("utf-8").split(None, 1)
        names.append(words[0] if words else str(len(names) + 1))
        descriptions.append(words[1].rstrip() if len(words) > 1 else "")
        at, line = line_end + 1, line + 1
