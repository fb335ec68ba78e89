"""The FASTA parser. It takes the text a block at a time, so a genome need never be in memory whole."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcmp, memcpy

from microarray.io.text cimport seek

cdef enum:
    PIECE = 64  # bytes; a copy of fixed size needs no call, and most lines fit in one


cdef inline const char* next_header(const char* at, const char* end) noexcept:
    """The start of the next line that opens with >, or `end`. Joining files leaves byte-order marks before it."""
    cdef const char* mark = seek(at, end, c">")
    cdef const char* start
    while mark < end:
        start = mark
        while start > at:
            if (start - 1)[0] in b" \t":
                start -= 1
            elif start - at >= 3 and not memcmp(start - 3, b"\xef\xbb\xbf", 3):
                start -= 3
            else:
                break
        if start == at or (start - 1)[0] == c"\n":
            return start
        mark = seek(mark + 1, end, c">")
    return end


cdef inline Py_ssize_t join_lines(const char* at, const char* end, char* out, Py_ssize_t* lines) noexcept:
    """Copy the text without its line ends, count those, and return the size.

    A line is taken to be as long as the one before if a line end stands there. So the copy may still hold some.
    """
    cdef Py_ssize_t width = 0, size = 0, count = 0, piece
    while at < end:
        width = seek(at, end, c"\n") - at
        memcpy(out + size, at, width)
        size, at, count = size + width, at + width + 1, count + 1
        while end - at > width + PIECE and at[width] == c"\n":
            for piece in range((width + PIECE - 1) // PIECE):
                memcpy(out + size + piece * PIECE, at + piece * PIECE, PIECE)
            size, at, count = size + width, at + width + 1, count + 1
    lines[0] += count
    return size


cdef inline bint are_letters(const char* text, Py_ssize_t size) noexcept:
    cdef Py_ssize_t place
    cdef unsigned char rank, last = 0
    for place in range(size):
        rank = (text[place] | 32) - c"a"
        last = max(last, rank)
    return last < 26


def records(blocks, check_title, clean, bint as_text):
    """From blocks of whole lines, yield the name, description and letters of each record, and return their number.

    The letters are text, or else a view, which must be released before the next record. Text before the first header
    goes to `check_title`. Lines that hold anything but letters become `clean(the lines, the number of the first)`.
    """
    cdef bytes block
    cdef const char* at
    cdef const char* end
    cdef const char* header
    cdef char* letters = NULL
    cdef bytearray buffer = bytearray()
    cdef Py_ssize_t added, first_line, size = 0, line = 1, count = 0
    cdef list words
    cdef str name = "", description = "", body
    for block in blocks:
        at, end = block, <const char*> block + len(block)
        if size + len(block) >= len(buffer):  # memory is taken only as it is written to
            PyByteArray_Resize(buffer, size + size // 8 + len(block) + 1)
            letters = PyByteArray_AS_STRING(buffer)
        while at < end:
            PyErr_CheckSignals()
            header, first_line = next_header(at, end), line
            added = join_lines(at, header, letters + size, &line)
            if not (count and are_letters(letters + size, added)):
                body = at[:header - at].decode("utf-8")
                line = first_line + body.count("\n")
                cleaned = clean(body, first_line).encode() if count else check_title(body) or b""
                added = len(cleaned)
                memcpy(letters + size, <const char*> cleaned, added)
            size += added
            if header == end:
                break
            if count:
                yield name, description, letters[:size].decode("ascii") if as_text else memoryview(buffer)[:size]
            header, at = seek(header, end, c">") + 1, seek(header, end, c"\n")
            words = header[:at - header].decode("utf-8").split(None, 1)
            size, at, line, count = 0, at + 1, line + 1, count + 1
            name, description = words[0] if words else str(count), words[1].rstrip() if len(words) > 1 else ""
    if count:
        yield name, description, letters[:size].decode("ascii") if as_text else memoryview(buffer)[:size]
    return count
