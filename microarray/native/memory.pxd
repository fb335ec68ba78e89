# Memory, for compiled loops.

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)


cdef inline void* zeros(list owner, Py_ssize_t count, size_t item_size) except NULL:
    """Zeroed items, which live as long as `owner`. They cost far less to make than an array."""
    block = bytearray(count * item_size)
    owner.append(block)
    return <char*> block
