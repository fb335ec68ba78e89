"""The one window-scoring loop: a table look-up for every four bases. windows.pxd describes each function."""

import numpy as np

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport log
from libc.stdint cimport uint8_t
from libc.string cimport memset

MAX_WIDTH = 100  # the odds of a wider window could overflow
cdef double NEGLIGIBLE = 0.01  # pairs of sites are left out where they could add only this fraction to the odds

cdef enum:
    BASES = 4
    WORD = 4  # bases in a packed word
    WORDS = 256
    APART = 16  # spare numbers that keep two threads' rows off one cache line
    GROUP = 4  # tables that one pass over the windows reads


cdef inline int word_length(int letters) noexcept nogil:
    return WORD if letters == BASES else 1


cdef inline int table_count(int width, int letters) noexcept nogil:
    return (width + word_length(letters) - 1) // word_length(letters)


cdef Py_ssize_t table_size(int width, int letters) noexcept nogil:
    return 2 * table_count(width, letters) * (WORDS if letters == BASES else letters)


cdef void pack_words(const uint8_t* codes, Py_ssize_t length, int letters, uint8_t* words) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t code, word = 0
    for i in range(length - 1, -1, -1):
        code = codes[i] if codes[i] < letters else 0
        word = code << 6 | word >> 2 if letters == BASES else code
        words[i] = word


cdef Py_ssize_t first_weights(
    const uint8_t* codes, const double* probabilities, Py_ssize_t length, int letters, int width, Py_ssize_t count,
    double* weights
) noexcept nogil:
    """The first `count` of the `window_weights`. Returns how many are not 0."""
    cdef Py_ssize_t i, run = 0, usable = 0
    cdef double weight = 1
    for i in range(min(count + width, length) - 1, -1, -1):
        if codes[i] >= letters:
            run, weight = 0, 1
        else:
            run += 1
            weight *= (probabilities[i + width] if run > width else 1) / probabilities[i]
        if i < count:
            weights[i] = weight if run >= width else 0
            usable += run >= width
    return usable


cdef void window_weights(
    const uint8_t* codes, const double* probabilities, Py_ssize_t length, int letters, int width, double* weights
) noexcept nogil:
    first_weights(codes, probabilities, length, letters, width, length, weights)


cdef inline pair factors(const double* matrix, int width, int letters, int offset, int letter) noexcept nogil:
    """Of a letter at an offset in the window, which the reverse strand reads backwards and complemented."""
    if offset >= width:
        return pair_of(1, 1)
    return pair_of(matrix[offset * letters + letter], matrix[(width - offset) * letters - 1 - letter])


cdef void fill_tables(const double* matrix, int width, int letters, bint both_strands, double* tables) noexcept nogil:
    cdef pair* table = <pair*> tables
    cdef pair halves[2][BASES * BASES]
    cdef pair strands = pair_of(1, both_strands)
    cdef int word, offset, half, first, second
    if letters != BASES:
        for offset in range(width * letters):
            table[offset] = pair_of(matrix[offset], 0)
        return
    for word in range(table_count(width, letters)):
        offset = word * WORD
        for half in range(2):
            for first in range(BASES):
                for second in range(BASES):
                    halves[half][first * BASES + second] = (
                        factors(matrix, width, BASES, offset + 2 * half, first)
                        * factors(matrix, width, BASES, offset + 2 * half + 1, second)
                        * strands
                    )
        for first in range(BASES * BASES):
            for second in range(BASES * BASES):
                table[first * BASES * BASES + second] = halves[0][first] * halves[1][second]
        table += WORDS


cdef inline double multiply(
    const pair* tables, int group, int step, int entries, const uint8_t* words, const double* weights,
    Py_ssize_t count, pair* odds
) noexcept nogil:
    """Multiply the weights, or without them the odds so far, by a group of tables. Inlined, `group` is constant."""
    cdef pair product, total = pair_of(0, 0)
    cdef Py_ssize_t i
    cdef int table
    for i in range(count):
        product = tables[words[i]] * weights[i] if weights else tables[words[i]] * odds[i]
        for table in range(1, group):
            product *= tables[table * entries + words[i + table * step]]
        odds[i] = product
        total += product
    return pair_sum(total)


cdef double score_windows(
    const double* tables, int width, int letters, const uint8_t* words, const double* weights, Py_ssize_t count,
    double* odds
) noexcept nogil:
    cdef int step = word_length(letters), entries = WORDS if letters == BASES else letters
    cdef int left = table_count(width, letters)
    cdef const pair* group = <const pair*> tables
    cdef double total = 0
    while left > 0:
        if left == 1:
            total = multiply(group, 1, step, entries, words, weights, count, <pair*> odds)
        elif left == 2:
            total = multiply(group, 2, step, entries, words, weights, count, <pair*> odds)
        elif left == 3:
            total = multiply(group, 3, step, entries, words, weights, count, <pair*> odds)
        else:
            total = multiply(group, GROUP, step, entries, words, weights, count, <pair*> odds)
        left -= GROUP
        if left > 0:
            group, words, weights = group + GROUP * entries, words + GROUP * step, NULL
    return total


cdef inline void add_group(
    const pair* amounts, double scale, Py_ssize_t count, const uint8_t* words, int step, int entries, pair* tables,
    int group
) noexcept nogil:
    cdef pair amount
    cdef Py_ssize_t i
    cdef int table
    for i in range(count):
        amount = amounts[i] * scale
        for table in range(group):
            tables[table * entries + words[i + table * step]] += amount


cdef void fold_tables(const double* tables, int width, int letters, double* counts) noexcept nogil:
    cdef int offset, word, letter, cell
    cdef const double* table
    memset(counts, 0, width * letters * sizeof(double))
    if letters != BASES:
        for cell in range(width * letters):
            counts[cell] = tables[2 * cell]
        return
    for offset in range(width):
        table = tables + 2 * WORDS * (offset // WORD)
        for word in range(WORDS):
            letter = word >> 2 * (WORD - 1 - offset % WORD) & 3
            cell = offset * BASES + letter
            counts[cell] += table[2 * word]
            counts[width * BASES - 1 - cell] += table[2 * word + 1]


def words_of(const uint8_t[::1] codes, int letters):
    """The packed words of some codes, and enough more that windows past their end can be read."""
    words = np.zeros(len(codes) + MAX_WIDTH, dtype=np.uint8)
    cdef uint8_t[::1] out = words
    with nogil:
        pack_words(&codes[0], codes.shape[0], letters, &out[0])
    return words


@cython.final
cdef class Windows:
    """The windows of one width in a target. Each thread needs its own."""

    def __init__(self, target, int width, Windows like=None):
        """`like`, of the same target and width, lends its weights."""
        if not 0 < width <= MAX_WIDTH:
            raise ValueError(f"a window cannot have {width} columns")
        sequences = target.sequences
        self.width, self.letters, self.strands = width, sequences.alphabet.size, sequences.strands
        self.codes, self.words, self.bounds = sequences.codes, target.words, sequences.offsets
        self.sequences, self.threads = len(sequences), sequences.threads
        if like is None:
            self.weigh(target.probabilities)
            self.longest, self.trials = np.diff(sequences.offsets).max(), np.count_nonzero(self.usable)
        else:
            self.weights, self.usable, self.longest, self.trials = like.weights, like.usable, like.longest, like.trials
        self.tables = np.empty(table_size(width, self.letters))
        self.odds = np.empty((self.threads, 2 * self.longest + APART))
        self.ahead = np.empty((self.threads, self.longest + width + APART))

    cdef weigh(self, const double[::1] probabilities):
        cdef Py_ssize_t sequence, first, length = self.codes.shape[0]
        self.weights, self.usable = np.empty(length), np.empty(self.sequences, dtype=np.intp)
        for sequence in prange(self.sequences, nogil=True, num_threads=self.threads, schedule="static"):
            first = self.bounds[sequence]
            self.usable[sequence] = first_weights(
                &self.codes[first], &probabilities[first], length - first, self.letters, self.width,
                self.bounds[sequence + 1] - first, &self.weights[first],
            )

    cdef void load(self, const double* matrix) noexcept nogil:
        """Score by this matrix from now on."""
        fill_tables(matrix, self.width, self.letters, self.strands == 2, &self.tables[0])

    cdef double score(self, Py_ssize_t first, Py_ssize_t stop, double* odds) noexcept nogil:
        """Write the odds of these starts, and return their sum."""
        return score_windows(
            &self.tables[0], self.width, self.letters, &self.words[first], &self.weights[first], stop - first, odds
        )

    cdef void add(
        self, const double* amounts, double scale, Py_ssize_t first, Py_ssize_t stop, double* tables
    ) noexcept nogil:
        """The transpose of `score`: add each window's amount to the entries of `tables` that scoring it would read."""
        cdef int step = word_length(self.letters), entries = WORDS if self.letters == BASES else self.letters
        cdef int left = table_count(self.width, self.letters)
        cdef const uint8_t* words = &self.words[first]
        cdef pair* group = <pair*> tables
        while left > 0:
            if left == 1:
                add_group(<const pair*> amounts, scale, stop - first, words, step, entries, group, 1)
            elif left == 2:
                add_group(<const pair*> amounts, scale, stop - first, words, step, entries, group, 2)
            elif left == 3:
                add_group(<const pair*> amounts, scale, stop - first, words, step, entries, group, 3)
            else:
                add_group(<const pair*> amounts, scale, stop - first, words, step, entries, group, GROUP)
            left -= GROUP
            if left > 0:
                group, words = group + GROUP * entries, words + GROUP * step

    cdef Py_ssize_t best_in(self, Py_ssize_t sequence, double* best, int thread) noexcept nogil:
        """The window of a sequence that most exceeds the odds in `best`, which it replaces; or -1 if none does."""
        cdef Py_ssize_t i, found = -1, first = self.bounds[sequence], stop = self.bounds[sequence + 1]
        cdef double* odds = &self.odds[thread, 0]
        cdef double most = best[0]
        if self.score(first, stop, odds) > most:
            for i in range(stop - first):
                if odds[2 * i] + odds[2 * i + 1] > most:
                    if odds[2 * i] > most:
                        most, found = odds[2 * i], 2 * (first + i)
                    if odds[2 * i + 1] > most:
                        most, found = odds[2 * i + 1], 2 * (first + i) + 1
        best[0] = most
        return found

    cdef void count(self, Py_ssize_t window, double amount, double* counts) noexcept nogil:
        """Add a window's letters to a matrix of counts. A window of -1 has none."""
        cdef int offset, cell
        for offset in range(self.width if window >= 0 else 0):
            cell = offset * self.letters + self.codes[window // 2 + offset]
            counts[self.width * self.letters - 1 - cell if window % 2 else cell] += amount

    cdef double condition(self, Py_ssize_t count, double prior_odds, int thread) noexcept nogil:
        """For any number of sites that do not overlap: replace the odds of each window by its probability of being a
        site, given that no earlier site covers its start. Returns the log of the summed odds of all arrangements.
        """
        cdef pair* odds = <pair*> &self.odds[thread, 0]
        cdef double* ahead = &self.ahead[thread, 0]  # the summed odds of the arrangements from each start on
        cdef double total = 1, log_scale = 0
        cdef pair with_site
        cdef Py_ssize_t i, j, width = self.width
        for i in range(count, count + width):
            ahead[i] = 1
        for i in range(count - 1, -1, -1):
            with_site = odds[i] * (prior_odds * ahead[i + width])
            total += pair_sum(with_site)
            ahead[i] = total
            odds[i] = with_site * (1 / total)
            if total > 1e80:
                for j in range(i, i + width):
                    ahead[j] /= total
                log_scale += log(total)
                total = 1
        return log_scale + log(total)

    @property
    def room(self):
        """For each sequence, the number of windows that could be a site."""
        return np.asarray(self.usable) * self.strands

    @property
    def all_weights(self):
        """For each start, 1 over its window's background probability; 0 if the window holds a non-letter."""
        return np.asarray(self.weights)

    def mean_odds(self, const double[:, ::1] matrix, double repeated=0):
        """The mean odds of each sequence's windows, or 1 if it has none: its likelihood ratio if it has a site.

        With the probability `repeated`, it has a second site too, which does not overlap the first.
        """
        cdef double[::1] means = np.ones(self.sequences)
        cdef Py_ssize_t sequence, count, i
        cdef double room, total, before, pairs
        cdef double* odds
        with nogil:
            self.load(&matrix[0, 0])
            for sequence in prange(self.sequences, num_threads=self.threads, schedule="static"):
                if self.usable[sequence]:
                    count, odds = self.bounds[sequence + 1] - self.bounds[sequence], &self.odds[threadid(), 0]
                    total = self.score(self.bounds[sequence], self.bounds[sequence + 1], odds)
                    room, before, pairs = self.usable[sequence] * self.strands, 0, 0
                    for i in range(self.width, count if repeated * total > NEGLIGIBLE * room else 0):
                        before = before + pair_sum((<pair*> odds)[i - self.width])
                        pairs = pairs + before * pair_sum((<pair*> odds)[i])
                    means[sequence] = ((1 - repeated) * total + 2 * repeated * pairs / room) / room
        return np.asarray(means)

    def best_windows(self, const double[:, ::1] matrix):
        """The best window of each sequence, or -1, and its odds."""
        windows, odds = np.empty(self.sequences, dtype=np.intp), np.zeros(self.sequences)
        cdef Py_ssize_t[::1] windows_out = windows
        cdef double[::1] odds_out = odds
        cdef Py_ssize_t sequence
        with nogil:
            self.load(&matrix[0, 0])
            for sequence in prange(self.sequences, num_threads=self.threads, schedule="static"):
                windows_out[sequence] = self.best_in(sequence, &odds_out[sequence], threadid())
        return windows, odds
