# The compiler's vector types: `vec` holds LANES doubles and `vecf` holds FLOAT_LANES floats.
# Cython takes them for plain numbers, so + - * / work, lane by lane. Cast any pointer to read one:
# `(<const vec*> address)[0]`. Never compare vectors or convert them in Cython; use the macros.
# A .pyx file that cimports this one is compiled once for each instruction set.

cdef extern from * nogil:
    """
    #ifndef MA_VECTOR_BYTES
    #if defined(__AVX512F__)
    #define MA_VECTOR_BYTES 64
    #elif defined(__AVX2__)
    #define MA_VECTOR_BYTES 32
    #else
    #define MA_VECTOR_BYTES 16
    #endif
    #endif
    typedef double ma_vec __attribute__((vector_size(MA_VECTOR_BYTES), aligned(8), may_alias));
    typedef float ma_vecf __attribute__((vector_size(MA_VECTOR_BYTES), aligned(4), may_alias));
    #define ma_splat(x) ((double)(x) - (ma_vec){0})
    #define ma_splatf(x) ((float)(x) - (ma_vecf){0})
    #define ma_pick(mask, yes, no) \\
        ((__typeof__(yes))(((mask) & (__typeof__(mask))(yes)) | (~(mask) & (__typeof__(mask))(no))))
    #define ma_if_less(a, b, yes, no) ma_pick((a) < (b), yes, no)
    #define ma_if_number(a, yes, no) ma_pick((a) == (a), yes, no)
    #define ma_lane(v, i) ((v)[i])
    #define MA_SWAP_4(n, i) (i) ^ n, (i + 1) ^ n, (i + 2) ^ n, (i + 3) ^ n
    #define MA_SWAP_16(n) MA_SWAP_4(n, 0)
    #define MA_SWAP_32(n) MA_SWAP_4(n, 0), MA_SWAP_4(n, 4)
    #define MA_SWAP_64(n) MA_SWAP_32(n), MA_SWAP_4(n, 8), MA_SWAP_4(n, 12)
    #define MA_SWAP(bytes, n) MA_SWAP_##bytes(((n) % (bytes / 4)))
    #define MA_ORDER(bytes, n) MA_SWAP(bytes, n)
    #ifdef __clang__
    #define ma_swap(v, n) __builtin_shufflevector(v, v, MA_ORDER(MA_VECTOR_BYTES, n))
    #else
    typedef int ma_order __attribute__((vector_size(MA_VECTOR_BYTES)));
    #define ma_swap(v, n) __builtin_shuffle(v, (ma_order){MA_ORDER(MA_VECTOR_BYTES, n)})
    #endif
    """
    ctypedef double vec "ma_vec"
    ctypedef float vecf "ma_vecf"
    enum:
        LANES "(MA_VECTOR_BYTES / 8)"
        FLOAT_LANES "(MA_VECTOR_BYTES / 4)"

    # Every lane set to one number
    vec splat "ma_splat"(double)
    vecf splatf "ma_splatf"(float)
    # Lane by lane, `yes if a < b else no`
    vec if_less "ma_if_less"(vec a, vec b, vec yes, vec no)
    vecf if_lessf "ma_if_less"(vecf a, vecf b, vecf yes, vecf no)
    # Lane by lane, `no if isnan(a) else yes`
    vec if_number "ma_if_number"(vec a, vec yes, vec no)
    vecf if_numberf "ma_if_number"(vecf a, vecf yes, vecf no)
    double lane "ma_lane"(vec, int)
    float lanef "ma_lane"(vecf, int)
    # Lane i changes place with lane i ^ n, for a constant n
    vecf swapf "ma_swap"(vecf, int n)


cdef inline double total(vec v) noexcept nogil:
    """The sum of the lanes."""
    cdef double result = lane(v, 0)
    cdef int i
    for i in range(1, LANES):
        result += lane(v, i)
    return result


cdef inline float totalf(vecf v) noexcept nogil:
    cdef float result = lanef(v, 0)
    cdef int i
    for i in range(1, FLOAT_LANES):
        result += lanef(v, i)
    return result


cdef inline vecf lesserf(vecf a, vecf b) noexcept nogil:
    return if_lessf(a, b, a, b)


cdef inline vecf least_lanef(vecf v) noexcept nogil:
    """The least of the lanes, in every lane."""
    if FLOAT_LANES > 8:
        v = lesserf(v, swapf(v, 8))
    if FLOAT_LANES > 4:
        v = lesserf(v, swapf(v, 4))
    v = lesserf(v, swapf(v, 2))
    return lesserf(v, swapf(v, 1))


cdef inline vec exp_of_negative(vec x) noexcept nogil:
    """exp(x) for x <= 0, as a series for exp(x / 256) squared eight times; 0 where it is lost beside 1."""
    cdef vec small = if_less(x, splat(-40), splat(0), x) * splat(1.0 / 256)
    cdef vec result = splat(1.0 / 40320)
    cdef double coefficient = 1.0 / 40320
    cdef int power, _squaring
    for power in range(8, 0, -1):
        coefficient *= power
        result = result * small + splat(coefficient)
    for _squaring in range(8):
        result = result * result
    return if_less(x, splat(-40), splat(0), result)
