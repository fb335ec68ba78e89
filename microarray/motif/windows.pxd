# Scoring every window of a text under a matrix, on both strands at once, without the GIL.
#
# A text is an array of letter codes below `letters`; any other code is a non-letter. A matrix has `width` rows of
# `letters` factors. A window's *odds* are its weight times one factor for each of its letters: with probabilities
# for factors and `window_weights` for weights, that is the likelihood ratio of motif to background.
# Odds come in pairs: entry 2 * start is the forward strand and 2 * start + 1 the reverse. That index names a window.
#
#     pack_words(codes, length, 4, words)                            # once for a text
#     window_weights(codes, probabilities, length, 4, width, weights)  # once for a width
#     fill_tables(matrix, width, 4, True, tables)                    # once for a matrix
#     total = score_windows(tables, width, 4, words, weights, length - width + 1, odds)

cimport cython
from libc.stdint cimport uint8_t

cdef extern from * nogil:
    """
    typedef double ma_pair __attribute__((vector_size(16), aligned(8), may_alias));
    #define ma_pair_of(forward, reverse) ((ma_pair){forward, reverse})
    #define ma_pair_sum(pair) ((pair)[0] + (pair)[1])
    """
    # A number for each strand. Cython takes it for a plain number, so + - * / work on both at once.
    ctypedef double pair "ma_pair"
    pair pair_of "ma_pair_of"(double forward, double reverse)
    double pair_sum "ma_pair_sum"(pair)

# words[i] stands for the four bases from i on, or for the one residue at i. `words` takes `length` bytes.
cdef void pack_words(const uint8_t* codes, Py_ssize_t length, int letters, uint8_t* words) noexcept nogil
# weights[i] is 1 over the product of probabilities[i : i + width], or 0 if that window holds a non-letter
# or passes the end. `weights` takes `length` numbers.
cdef void window_weights(
    const uint8_t* codes, const double* probabilities, Py_ssize_t length, int letters, int width, double* weights
) noexcept nogil
# The number of doubles that `tables` takes
cdef Py_ssize_t table_size(int width, int letters) noexcept nogil
# The matrix's factor for every word at every offset. Without `both_strands`, reverse odds come out as 0.
cdef void fill_tables(const double* matrix, int width, int letters, bint both_strands, double* tables) noexcept nogil
# Writes the 2 * count odds of `count` consecutive windows, and returns their sum. Reads count + width - 1 words.
cdef double score_windows(
    const double* tables, int width, int letters, const uint8_t* words, const double* weights, Py_ssize_t count,
    double* odds
) noexcept nogil
# The transpose of `fill_tables`: sets the `width` by `letters` letter counts from the sums of `Windows.add`
cdef void fold_tables(const double* tables, int width, int letters, double* counts) noexcept nogil


@cython.final
cdef class Windows:
    # The windows of one width in a `Target`, with scratch space for one caller and the target's threads
    cdef readonly int width, letters, strands
    cdef readonly Py_ssize_t sequences, longest
    cdef readonly Py_ssize_t trials  # the sequences that have room for a site
    cdef int threads
    cdef const uint8_t[::1] codes, words
    cdef const Py_ssize_t[::1] bounds
    cdef double[::1] weights, tables
    cdef double[:, ::1] odds, ahead  # a row for each thread
    cdef Py_ssize_t[::1] usable  # for each sequence, its windows that hold only letters

    cdef weigh(self, const double[::1] probabilities)
    cdef void load(self, const double* matrix) noexcept nogil
    cdef double score(self, Py_ssize_t first, Py_ssize_t stop, double* odds) noexcept nogil
    cdef void add(
        self, const double* amounts, double scale, Py_ssize_t first, Py_ssize_t stop, double* tables
    ) noexcept nogil
    cdef Py_ssize_t best_in(self, Py_ssize_t sequence, double* best, int thread) noexcept nogil
    cdef void count(self, Py_ssize_t window, double amount, double* counts) noexcept nogil
    cdef double condition(self, Py_ssize_t count, double prior_odds, int thread) noexcept nogil
