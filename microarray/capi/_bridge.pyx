"""C's structs to Python's objects, and back. A result's `owner` is the list that keeps its memory alive."""

import numpy as np

from microarray.capi import calls
from microarray.core.errors import ParameterError
from microarray.core.limits import require_memory

from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.buffer cimport PyBUF_READ
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int32_t
from libc.stdio cimport snprintf
from libc.string cimport memset

from microarray.native.memory cimport zeros

cdef extern from "microarray.h":
    ctypedef struct ma_table:
        const double* values
        size_t rows, columns

    ctypedef struct ma_sequences:
        const char** texts
        size_t count

    ctypedef struct ma_clustering:
        size_t rows, columns, k, merges, score_count
        const int32_t* labels
        const double* centers
        const double* fit
        const double* memberships
        const double* linkage
        const char* model
        const char* notes
        const char** score_names
        const double* scores
        void* owner

    ctypedef struct ma_site:
        size_t sequence, start, end
        double score
        char strand

    ctypedef struct ma_motif:
        const char* consensus
        size_t width, site_count
        const double* matrix
        double information, p_value
        const ma_site* sites

    ctypedef struct ma_motifs:
        size_t count
        const ma_motif* motifs
        const char* alphabet
        const char* notes
        void* owner


cdef api int cluster(
    const char* method, const ma_table* first, const ma_table* second, const char* options, ma_clustering* result,
    char* error, size_t error_size
) noexcept:
    try:
        if result == NULL:
            raise ParameterError("result", "must not be NULL")
        fill_clustering(result, calls.cluster(text(method), table(first), table(second), text(options)))
        return 0
    except BaseException as failure:
        if result != NULL:
            memset(result, 0, sizeof(ma_clustering))
        return report(failure, error, error_size)


cdef api int find_motifs(
    const char* method, const ma_sequences* given, const ma_sequences* control, const char* options, ma_motifs* result,
    char* error, size_t error_size
) noexcept:
    try:
        if result == NULL:
            raise ParameterError("result", "must not be NULL")
        fill_motifs(result, calls.find_motifs(text(method), sequences(given), sequences(control), text(options)))
        return 0
    except BaseException as failure:
        if result != NULL:
            memset(result, 0, sizeof(ma_motifs))
        return report(failure, error, error_size)


cdef int report(failure, char* error, size_t error_size) noexcept:
    status, words = calls.outcome_of(failure)
    cdef bytes message = words.encode(errors="replace")
    snprintf(error, error_size, "%s", <const char*> message)
    return status


cdef str text(const char* given):
    return "" if given == NULL else given.decode("utf-8", "replace")


cdef table(const ma_table* given):
    if given == NULL:
        return None
    cells = int(given.rows) * int(given.columns)  # as Python's integers, which cannot overflow
    require_memory(8 * cells, f"a table of {given.rows:,} by {given.columns:,}", "check its rows and columns")
    if cells == 0:
        return np.empty((0, 0))
    if given.values == NULL:
        raise ParameterError("values", "must not be NULL")
    memory = PyMemoryView_FromMemory(<char*> given.values, 8 * cells, PyBUF_READ)
    return np.frombuffer(memory).reshape(given.rows, given.columns)


cdef sequences(const ma_sequences* given):
    cdef size_t i
    if given == NULL:
        return None
    texts = []
    for i in range(given.count):
        if given.texts == NULL or given.texts[i] == NULL:
            raise ParameterError("texts", f"sequence {i} is NULL")
        texts.append(text(given.texts[i]))
    return texts


cdef void* kept(list owner, array, dtype) except? NULL:
    """The address of a copy that `owner` keeps."""
    if array is None:
        return NULL
    copy = np.array(array, dtype, order="C")
    owner.append(copy)
    return <void*> <size_t> copy.ctypes.data


cdef const char* kept_text(list owner, str words) except NULL:
    cdef bytes encoded = words.encode(errors="replace")
    owner.append(encoded)
    return encoded


cdef fill_clustering(ma_clustering* result, found):
    owner = []
    scores = {name: value for name, value in found.scores.items() if not isinstance(value, str)}
    linkage = calls.linkage_of(found)
    result.rows = len(found.labels)
    result.k, result.columns = found.centers.shape
    result.labels = <int32_t*> kept(owner, found.labels, np.int32)
    result.centers = <double*> kept(owner, found.centers, float)
    result.fit = <double*> kept(owner, found.fit, float)
    result.memberships = <double*> kept(owner, getattr(found, "memberships", None), float)
    result.merges = 0 if linkage is None else len(linkage)
    result.linkage = <double*> kept(owner, linkage, float)
    result.model = kept_text(owner, str(found.scores.get("model", "")))
    result.notes = kept_text(owner, "\n".join(found.notes))
    result.score_count = len(scores)
    result.scores = <double*> kept(owner, list(scores.values()), float)
    cdef const char** names = <const char**> zeros(owner, len(scores), sizeof(char*))
    for i, name in enumerate(scores):
        names[i] = kept_text(owner, name)
    result.score_names = names
    Py_INCREF(owner)
    result.owner = <void*> owner


cdef fill_motifs(ma_motifs* result, found):
    owner = []
    cdef ma_motif* motifs = <ma_motif*> zeros(owner, len(found), sizeof(ma_motif))
    cdef ma_site* sites
    cdef Py_ssize_t i, j
    for i, motif in enumerate(found):
        sites = <ma_site*> zeros(owner, len(motif.sites), sizeof(ma_site))
        for j, site in enumerate(motif.sites):
            # Unnamed sequences are numbered from 1.
            sites[j] = ma_site(int(site.sequence) - 1, site.start, site.end, site.score, ord(site.strand))
        motifs[i].consensus = kept_text(owner, motif.consensus)
        motifs[i].width, motifs[i].matrix = motif.width, <double*> kept(owner, motif.matrix, float)
        motifs[i].information, motifs[i].p_value = motif.information, motif.p_value
        motifs[i].site_count, motifs[i].sites = len(motif.sites), sites
    result.count, result.motifs = len(found), motifs
    result.alphabet = kept_text(owner, found[0].alphabet.letters if found else "")
    result.notes = kept_text(owner, "\n".join(found.notes))
    Py_INCREF(owner)
    result.owner = <void*> owner
