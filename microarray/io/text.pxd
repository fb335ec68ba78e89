# Searching text, for the compiled readers.

from libc.string cimport memchr


cdef inline const char* seek(const char* at, const char* end, char wanted) noexcept nogil:
    """The next such character, or `end`."""
    cdef const char* found = <const char*> memchr(at, wanted, end - at)
    return found if found else end
