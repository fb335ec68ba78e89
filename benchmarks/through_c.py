"""The C interface, called by ctypes."""

import ctypes
from pathlib import Path

import microarray as ma


class Table(ctypes.Structure):
    _fields_ = (("values", ctypes.c_void_p), ("rows", ctypes.c_size_t), ("columns", ctypes.c_size_t))


class Sequences(ctypes.Structure):
    _fields_ = (("texts", ctypes.c_void_p), ("count", ctypes.c_size_t))


def c_call(method, data, settings):
    """A function that runs the method on a table or a list of sequences, and frees the result."""
    library = ctypes.CDLL(str(Path(ma.get_include()).with_name("libmicroarray.so")))
    options = " ".join(f"{name}={value}" for name, value in settings.items()).encode()
    if isinstance(data, list):
        texts = (ctypes.c_char_p * len(data))(*map(str.encode, data))
        inputs = ctypes.pointer(Sequences(ctypes.cast(texts, ctypes.c_void_p), len(data))), None
        free = library.ma_free_motifs
    else:
        table = ctypes.pointer(Table(data.ctypes.data, *data.shape))
        inputs, free = (None, table) if method == "flexico" else (table,), library.ma_free_clustering

    def call(_kept_alive=data):
        result = (ctypes.c_size_t * 32)()  # room for either kind
        assert getattr(library, f"ma_{method}")(*inputs, options, result) == 0
        free(result)

    return call
