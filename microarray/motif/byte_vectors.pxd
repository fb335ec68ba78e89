# The compiler's vector of unsigned bytes, for scoring many windows of bases at once. See also native/vectors.pxd.

from libc.stdint cimport uint8_t

cdef extern from * nogil:
    """
    #ifdef __AVX2__
    #include <immintrin.h>
    typedef unsigned char ma_bytes __attribute__((vector_size(32), aligned(1), may_alias));
    #define ma_look_up(table, keys) ((ma_bytes)_mm256_shuffle_epi8((__m256i)(table), (__m256i)(keys)))
    #define ma_least(a, b) ((ma_bytes)_mm256_min_epu8((__m256i)(a), (__m256i)(b)))
    #define ma_capped_sum(a, b) ((ma_bytes)_mm256_adds_epu8((__m256i)(a), (__m256i)(b)))
    #else
    typedef unsigned char ma_bytes __attribute__((vector_size(16), aligned(1), may_alias));
    #ifdef __clang__
    #define ma_look_up __builtin_shufflevector
    #else
    #define ma_look_up __builtin_shuffle
    #endif
    static inline ma_bytes ma_least(ma_bytes a, ma_bytes b) { return b ^ ((a ^ b) & (ma_bytes)(a < b)); }
    static inline ma_bytes ma_capped_sum(ma_bytes a, ma_bytes b) { return (a + b) | (ma_bytes)(a + b < a); }
    #endif
    #define ma_splat_byte(x) ((unsigned char)(x) + (ma_bytes){0})
    #define ma_is_below(a, b) ((ma_bytes)((a) < (b)))
    """
    ctypedef uint8_t byte_vector "ma_bytes"
    enum:
        BYTE_LANES "sizeof(ma_bytes)"

    # Every lane set to one number
    byte_vector splat_byte "ma_splat_byte"(uint8_t)
    # Lane by lane, `table[key]`, from a table of 16 bytes that is repeated to fill the vector
    byte_vector look_up "ma_look_up"(byte_vector table, byte_vector keys)
    # Lane by lane: `min(a, b)`; `min(a + b, 255)`; `255 if a < b else 0`
    byte_vector least "ma_least"(byte_vector a, byte_vector b)
    byte_vector capped_sum "ma_capped_sum"(byte_vector a, byte_vector b)
    byte_vector is_below "ma_is_below"(byte_vector a, byte_vector b)
