"""Cutting lines into cells, and cells into numbers."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from cython.parallel cimport prange
from libc.math cimport NAN
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memset

from microarray.io.table.numerals cimport (
    EMPTY, KINDS, MISSING, TEXT, Numeral, is_digit, read_grouped, read_numeral, value_of,
)

cdef enum:
    REMEMBERED = 64  # spellings that a thread caches; a table has only a few, such as NA
    LONGEST_WORD = 12  # "undetermined"


cdef struct Cell:
    const char* start
    const char* end
    bint quoted


cdef struct Spelling:  # a cell that is no plain number, and what it stands for
    const char* start
    Py_ssize_t size
    int kind
    double value


cdef struct Reader:  # a thread's own
    const char* at
    const char* end
    char separator
    void* respell
    Spelling[REMEMBERED] spellings


cdef inline const char* skip_spaces(const char* at, const char* end) noexcept nogil:
    while at < end and at[0] == c" ":
        at += 1
    return at


cdef inline const char* next_cell(const char* at, const char* end, char separator, Cell* cell) noexcept nogil:
    """Fill in the cell at `at`. Returns where the next one starts, which is past `end` after the last."""
    cell.start = at = skip_spaces(at, end)
    cell.quoted = False
    if at < end and at[0] == c'"':
        at += 1
        while at < end and (at[0] != c'"' or at[1] == c'"'):
            at += 2 if at[0] == c'"' else 1
        cell.end = at
        if at < end:
            at = at + 1 if separator == c" " else skip_spaces(at + 1, end)
            cell.quoted = at == end or at[0] == separator
        if cell.quoted:
            cell.start += 1
        else:  # a stray quote is an ordinary character
            at = cell.start
    if not cell.quoted:
        while at < end and at[0] != separator:
            at += 1
        cell.end = at
    return end + 1 if separator == c" " and skip_spaces(at, end) == end else at + 1


cdef str text_of(const Cell* cell):
    cdef Py_ssize_t size = cell.end - cell.start
    cdef str text = cell.start[:size].decode("utf-8")
    if size and not (c" " < cell.start[0] <= c"~" and c" " < cell.start[size - 1] <= c"~"):
        text = text.strip()
    return text.replace('""', '"') if cell.quoted else text


cdef inline bint is_letter(char character) noexcept nogil:
    return c"a" <= (character | 32) <= c"z"


cdef inline bint is_plainly_text(const Cell* cell) noexcept nogil:
    """Spares most ids and descriptions a call of `respell`, whose words have no digit and begin with I, M, N or U."""
    cdef Py_ssize_t place, digits = 0, letters = 0
    cdef char character
    if is_letter(cell.start[0]) and (cell.start[0] | 32) not in b"imnu":
        return True
    for place in range(cell.end - cell.start):
        character = cell.start[place]
        digits += is_digit(character)
        letters += is_letter(character) and (character | 32) != c"e"  # which may mark an exponent
    return cell.start[0] != c"#" and letters > (0 if digits else LONGEST_WORD)


cdef bint is_number(const char* at, const char* end, char separator, Numeral* numeral) noexcept nogil:
    if read_numeral(at, end, separator, numeral) and skip_spaces(numeral.end, end) == end:
        return True
    return read_grouped(at, end, numeral)


cdef int respelled(const Cell* cell, void* respell, double* value) except -1 with gil:
    cdef Numeral numeral
    if not (text := text_of(cell)):
        return EMPTY
    cdef bytes plain = (<object> respell)(text)
    if not plain:
        return TEXT if plain is None else MISSING
    if not is_number(plain, <const char*> plain + len(plain), 0, &numeral):
        return TEXT
    value[0] = value_of(&numeral)
    return numeral.kind


cdef int read_other_cell(Reader* reader, double* value) except -1 nogil:
    """Any cell but a bare number."""
    cdef Cell cell
    cdef Numeral numeral
    reader.at = next_cell(reader.at, reader.end, reader.separator, &cell)
    cdef Py_ssize_t size = cell.end - cell.start
    value[0] = NAN
    if not size:
        return EMPTY
    cdef Spelling* known = &reader.spellings[<size_t> (size + 5 * cell.start[0] + cell.start[size - 1]) % REMEMBERED]
    if known.size != size or memcmp(known.start, cell.start, size):
        if is_number(cell.start, cell.end, 0 if cell.quoted else reader.separator, &numeral):
            value[0] = value_of(&numeral)
            return numeral.kind
        if is_plainly_text(&cell):
            return TEXT
        known.start, known.size, known.value = cell.start, size, NAN
        known.kind = respelled(&cell, reader.respell, &known.value)
    value[0] = known.value
    return known.kind


cdef inline bint skip_bare_number(const char** at, const char* end, char separator, Numeral* numeral) noexcept nogil:
    """Move to the next cell, if this one is a number and nothing else."""
    if not read_numeral(at[0], end, separator, numeral):
        return False
    if numeral.end != end and (numeral.end[0] != separator or (separator == c" " and numeral.end[1] <= c" ")):
        return False
    at[0] = numeral.end + 1
    return True


cdef inline void start_reading(Reader* reader, char separator, void* respell) noexcept nogil:
    memset(reader, 0, sizeof(Reader))
    reader.separator, reader.respell = separator, respell


def split(str line not None, char separator):
    """The cells of a line, without their quotes and outer spaces."""
    cdef Py_ssize_t size
    cdef const char* at = PyUnicode_AsUTF8AndSize(line, &size)
    cdef const char* end = at + size
    cdef Cell cell
    cells = []
    while at <= end:
        at = next_cell(at, end, separator, &cell)
        cells.append(text_of(&cell))
    return cells


def columns(const uint8_t[::1] text, const Py_ssize_t[:, ::1] spans, char separator, list wanted):
    """The texts of some columns, which ascend. A line that is too short gives empty ones."""
    cdef Py_ssize_t row, column, index, target
    cdef const char* first = <const char*> &text[0]
    cdef const char* at
    cdef const char* end
    cdef Cell cell
    cdef list found = [[] for _ in wanted]
    for row in range(spans.shape[0]):
        PyErr_CheckSignals()
        at, end, column = first + spans[row, 0], first + spans[row, 1], -1
        for index, target in enumerate(wanted):
            while column < target and at <= end:
                at = next_cell(at, end, separator, &cell)
                column += 1
            (<list> found[index]).append(text_of(&cell) if column == target >= 0 else "")
    return found


def classify(
    const uint8_t[::1] text,
    const Py_ssize_t[:, ::1] spans,
    char separator,
    respell,
    uint8_t[:, ::1] kinds,
    Py_ssize_t[:, ::1] sizes,
    int threads,
):
    """The kind of each cell that fits in `kinds`, which starts out empty. `respell` sees the doubtful cells.

    A row of `sizes` gets the count of the line's cells, and that count without trailing empty cells.
    """
    cdef Py_ssize_t part, start, stop, rows = spans.shape[0], width = kinds.shape[1]
    cdef const char* first = <const char*> &text[0]
    for part in prange(threads, nogil=True, num_threads=threads):
        start, stop = part * rows // threads, (part + 1) * rows // threads
        if start < stop:
            classify_lines(
                first, &spans[start, 0], stop - start, separator, <void*> respell, &kinds[start, 0], width,
                &sizes[start, 0],
            )


cdef int classify_lines(
    const char* text, const Py_ssize_t* spans, Py_ssize_t rows, char separator, void* respell, uint8_t* kinds,
    Py_ssize_t width, Py_ssize_t* sizes,
) except -1 nogil:
    cdef Reader reader
    cdef Numeral numeral
    cdef Py_ssize_t row, column, filled
    cdef const char* at
    cdef const char* end
    cdef double unused
    cdef int kind
    start_reading(&reader, separator, respell)
    for row in range(rows):
        at, end, column, filled = text + spans[2 * row], text + spans[2 * row + 1], 0, 0
        while at <= end:
            if skip_bare_number(&at, end, separator, &numeral):
                kind = numeral.kind
            else:
                reader.at, reader.end = at, end
                kind = read_other_cell(&reader, &unused)
                at = reader.at
            if column < width:
                kinds[row * width + column] = kind
            column += 1
            if kind != EMPTY:
                filled = column
        sizes[2 * row], sizes[2 * row + 1] = column, filled
    return 0


def numbers(
    const uint8_t[::1] text,
    const Py_ssize_t[:, ::1] spans,
    char separator,
    respell,
    const Py_ssize_t[::1] wanted,
    double[:, ::1] out,
    int threads,
):
    """The numbers in some columns, which ascend; NaN for any other cell. Either mark is taken as the decimal one."""
    cdef Py_ssize_t part, start, stop, rows = spans.shape[0], width = wanted.shape[0]
    cdef const char* first = <const char*> &text[0]
    for part in prange(threads, nogil=True, num_threads=threads):
        start, stop = part * rows // threads, (part + 1) * rows // threads
        if start < stop and width:
            numbers_of_lines(
                first, &spans[start, 0], stop - start, separator, <void*> respell, &wanted[0], width, &out[start, 0]
            )


cdef int numbers_of_lines(
    const char* text, const Py_ssize_t* spans, Py_ssize_t rows, char separator, void* respell,
    const Py_ssize_t* wanted, Py_ssize_t width, double* out,
) except -1 nogil:
    cdef Reader reader
    cdef Numeral numeral
    cdef Cell cell
    cdef Py_ssize_t row, column, index
    cdef const char* at
    cdef const char* end
    start_reading(&reader, separator, respell)
    for row in range(rows):
        at, end, column = text + spans[2 * row], text + spans[2 * row + 1], 0
        for index in range(width):
            while column < wanted[index] and at <= end:
                at = next_cell(at, end, separator, &cell)
                column += 1
            if at > end:
                out[0] = NAN
            elif skip_bare_number(&at, end, separator, &numeral):
                out[0] = value_of(&numeral)
            else:
                reader.at, reader.end = at, end
                read_other_cell(&reader, out)
                at = reader.at
            column += 1
            out += 1
    return 0


def count_by_row(const uint8_t[:, ::1] kinds, uint8_t lowest, uint8_t highest, const uint8_t[::1] in_use, int[::1] out):
    """Count the cells within a range of kinds, in the columns in use."""
    cdef Py_ssize_t row, column, width = kinds.shape[1]
    cdef const uint8_t* cells
    cdef const uint8_t* used = &in_use[0]
    cdef int total
    for row in range(kinds.shape[0]):
        cells, total = &kinds[row, 0], 0
        for column in range(width):
            total += (cells[column] >= lowest) & (cells[column] <= highest) & used[column]
        out[row] = total


def tally(const uint8_t[:, ::1] kinds, Py_ssize_t[:, ::1] totals):
    """Add up the cells of each column, by kind."""
    cdef Py_ssize_t row, column, width = kinds.shape[1]
    cdef const uint8_t* cells
    cdef Py_ssize_t* counts = &totals[0, 0]
    for row in range(kinds.shape[0]):
        cells = &kinds[row, 0]
        for column in range(width):
            counts[KINDS * column + cells[column]] += 1
