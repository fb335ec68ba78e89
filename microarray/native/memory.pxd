# Scratch memory that costs far less than an array, for objects that are made often.

cdef inline void* zeros(list owner, Py_ssize_t count, size_t item_size) except NULL:
    """Zeroed items, which live as long as `owner`."""
    block = bytearray(count * item_size)
    owner.append(block)
    return <char*> block
