"""The FASTA parser. It takes the text a block at a time, so a genome need never be in memory whole."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memchr, memcmp, memcpy


cdef inline const char* end_of_line(const char* at, const char* end) noexcept:
    cdef const char* found = <const char*> memchr(at, c"\n", end - at)
    return found if found else end


cdef inline const char* after_header_mark(const char* at, const char* end) noexcept:
    """What follows the > of a header line; NULL for any other line. Joining files leaves byte-order marks inside."""
    while at < end and at[0] != c">":
        if at[0] == c" " or at[0] == c"\t":
            at += 1
        elif end - at >= 3 and not memcmp(at, b"\xef\xbb\xbf", 3):
            at += 3
        else:
            return NULL
    return at + 1 if at < end else NULL


cdef inline bint are_letters(const char* text, Py_ssize_t size) noexcept:
    cdef Py_ssize_t place
    cdef unsigned char others = 0
    for place in range(size):
        others |= <unsigned char> ((text[place] | 32) - c"a") > 25
    return not others


def records(blocks, check_title, clean):
    """From blocks of whole lines, yield batches of names, descriptions and sequences. One block gives one batch.

    Text before the first header goes to `check_title`. Lines of a sequence that hold anything but letters are
    replaced by `clean(the lines, the number of the first)`. Returns the number of records.
    """
    cdef const unsigned char[::1] block
    cdef const char* at
    cdef const char* end
    cdef const char* start
    cdef const char* line_end
    cdef char* letters = NULL
    cdef bytearray buffer = bytearray()
    cdef Py_ssize_t first_letter, first_line, size = 0, line = 1, count = 0
    cdef list words, names = [], descriptions = [], texts = []
    for block in blocks:
        if texts:  # the last record may go on in this block
            yield names[:len(texts)], descriptions[:len(texts)], texts
            names, descriptions, texts = [names.pop()], [descriptions.pop()], []
        at = <const char*> &block[0]
        end = at + block.shape[0]
        if size + block.shape[0] >= len(buffer):  # memory is taken only as it is written to
            PyByteArray_Resize(buffer, 2 * size + block.shape[0] + 1)
            letters = PyByteArray_AS_STRING(buffer)
        while at < end:
            PyErr_CheckSignals()
            start, first_letter, first_line = at, size, line
            while at < end and not after_header_mark(at, end):
                line_end = end_of_line(at, end)
                memcpy(letters + size, at, line_end - at)
                size, at, line = size + (line_end - at), min(line_end + 1, end), line + 1
            if not count:
                size = 0
                check_title(start[:at - start].decode("utf-8", "replace"))
            elif not are_letters(letters + first_letter, size - first_letter):
                cleaned = clean(start[:at - start].decode("utf-8", "replace"), first_line).encode()
                memcpy(letters + first_letter, <const char*> cleaned, len(cleaned))
                size = first_letter + len(cleaned)
            if at < end:
                if count:
                    texts.append(letters[:size].decode("ascii"))
                start, line_end = after_header_mark(at, end), end_of_line(at, end)
                words = start[:line_end - start].decode("utf-8", "replace").split(None, 1)
                size, at, line, count = 0, line_end + 1, line + 1, count + 1
                names.append(words[0] if words else str(count))
                descriptions.append(words[1].rstrip() if len(words) > 1 else "")
    if count:
        texts.append(letters[:size].decode("ascii"))
        yield names, descriptions, texts
    return count
