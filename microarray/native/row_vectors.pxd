# Vectors and the rows of a table: the part of a vector in which a row ends, and vectors with a row in each lane.

from microarray.native.memory cimport zeros
from microarray.native.vectors cimport FLOAT_LANES, LANES, if_number, splat, vec, vecf

cdef extern from * nogil:
    """
    #include <math.h>
    #if MA_VECTOR_BYTES == 64
    #include <immintrin.h>
    #define ma_part(cells, count) _mm512_mask_loadu_pd(_mm512_set1_pd(NAN), (1 << (count)) - 1, cells)
    #define ma_minf _mm512_min_ps
    #define ma_maxf _mm512_max_ps
    #elif MA_VECTOR_BYTES == 32
    #include <immintrin.h>
    #define ma_first(count) _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_setr_epi64x(0, 1, 2, 3))
    #define ma_part(cells, count) _mm256_or_pd(_mm256_maskload_pd(cells, ma_first(count)), (__m256d) ~ma_first(count))
    #define ma_minf _mm256_min_ps
    #define ma_maxf _mm256_max_ps
    #else
    #define ma_part(cells, count) ((ma_vec){*(cells), NAN})
    #define ma_minf(a, b) ma_if_less(a, b, a, b)
    #define ma_maxf(a, b) ma_if_less(a, b, b, a)
    #endif
    #define ma_ints(v) ((__typeof__((v) < (v)))(v))
    #define ma_tag(v, mask, tag) ((ma_vecf)((ma_ints(v) & ~(mask)) | (tag)))
    #define ma_tags(v, mask) ((ma_vecf)(ma_ints(v) & (mask)))

    /* Lane i of the first or second result, in step n of a transposition. The lanes of b follow those of a. */
    #define MA_L (MA_VECTOR_BYTES / 4)
    #define MA_CROSS(n, side, i) (((i) & (n) ? MA_L : 0) + ((i) & ~(n)) + (side) * (n) % MA_L)
    #define MA_CROSS_4(n, s, i) MA_CROSS(n, s, i), MA_CROSS(n, s, i + 1), MA_CROSS(n, s, i + 2), MA_CROSS(n, s, i + 3)
    #define MA_CROSS_16(n, s) MA_CROSS_4(n, s, 0)
    #define MA_CROSS_32(n, s) MA_CROSS_16(n, s), MA_CROSS_4(n, s, 4)
    #define MA_CROSS_64(n, s) MA_CROSS_32(n, s), MA_CROSS_4(n, s, 8), MA_CROSS_4(n, s, 12)
    #define MA_CROSS_OF(bytes) MA_CROSS_##bytes
    #define MA_CROSS_ALL(bytes) MA_CROSS_OF(bytes)
    #ifdef __clang__
    #define ma_cross(a, b, n, side) __builtin_shufflevector(a, b, MA_CROSS_ALL(MA_VECTOR_BYTES)(n, side))
    #else
    #define ma_cross(a, b, n, side) __builtin_shuffle(a, b, (ma_order){MA_CROSS_ALL(MA_VECTOR_BYTES)(n, side)})
    #endif
    #define ma_cross_all(v, n) _Pragma("GCC unroll 16") for (int i = 0; i < MA_L; i++) if (n < MA_L && !(i & n)) { \\
        ma_vecf a = v[i], b = v[i + n % MA_L]; v[i] = ma_cross(a, b, n, 0); v[i + n % MA_L] = ma_cross(a, b, n, 1); }
    #define ma_transpose(v) do { ma_cross_all(v, 1) ma_cross_all(v, 2) ma_cross_all(v, 4) ma_cross_all(v, 8) } while (0)
    """
    vec part_of_vector "ma_part"(const double* cells, Py_ssize_t count)
    # Lane by lane, for numbers that are not NaN
    vecf minf "ma_minf"(vecf a, vecf b)
    vecf maxf "ma_maxf"(vecf a, vecf b)
    # A tag replaces the last bits of each lane, those of `mask`, and follows its lane through `minf` and `maxf`
    vecf tagged "ma_tag"(vecf v, int mask, int tag)
    vecf tags_of "ma_tags"(vecf v, int mask)  # to be stored, and read as ints
    # Lane i of vector j changes place with lane j of vector i
    void transpose "ma_transpose"(vecf* square)


cdef inline Py_ssize_t vectors_in(Py_ssize_t width) noexcept nogil:
    return (width + LANES - 1) // LANES


cdef inline vec vector_of(const double* row, Py_ssize_t width, Py_ssize_t number) noexcept nogil:
    """One of the `vectors_in` a row. Lanes past the row's end are NaN, so they count as missing values."""
    if (number + 1) * LANES <= width:
        return (<const vec*> row)[number]
    return part_of_vector(row + number * LANES, width - number * LANES)


cdef inline void add_observed(const double* row, Py_ssize_t width, double sign, vec* sums, vec* counts) noexcept nogil:
    """Add a row's observed values to the sums and counts of their columns or, with a sign of -1, take them away."""
    cdef vec cells, zero = splat(0)
    cdef Py_ssize_t j
    for j in range(vectors_in(width)):
        cells = vector_of(row, width, j)
        sums[j] += if_number(cells, sign * cells, zero)
        counts[j] += if_number(cells, splat(sign), zero)


cdef inline void pack_strip(const float** rows, Py_ssize_t width, vecf* strip) noexcept nogil:
    """FLOAT_LANES rows as a strip of a panel. It reads and writes on to a multiple of FLOAT_LANES columns."""
    cdef vecf square[FLOAT_LANES]
    cdef Py_ssize_t i, part
    for part in range((width + FLOAT_LANES - 1) // FLOAT_LANES):
        for i in range(FLOAT_LANES):
            square[i] = (<const vecf*> rows[i])[part]
        transpose(square)
        for i in range(FLOAT_LANES):
            strip[part * FLOAT_LANES + i] = square[i]


cdef inline void* zero_vectors(list owner, Py_ssize_t count) except NULL:
    """Like `zeros`, but no vector lies across two cache lines."""
    cdef char* block = <char*> zeros(owner, count + 1, sizeof(vec))
    return block + (-<size_t> block) % sizeof(vec)
