"""Finding the lines of a text. The text is UTF-8, and ends in a line end."""

from microarray.io.text cimport seek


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
