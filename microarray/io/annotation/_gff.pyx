"""Parsing the lines of GFF3 or GTF that can tell where a gene lies, and passing over the rest, which are most."""

cimport cython
from libc.string cimport memchr, memcmp

from microarray.core.errors import InputError

cdef extern from "<string.h>":
    void* memmem(const void* text, size_t size, const void* wanted, size_t wanted_size)


cdef struct Text:
    const char* start
    const char* end


cdef enum:
    CHROMOSOME, SOURCE, KIND, START, END, SCORE, STRAND, PHASE, ATTRIBUTES


@cython.no_gc
cdef class Feature:
    """One line or, in GTF, a run of lines of one transcript. `start` counts from 0, and `end` is exclusive."""

    cdef readonly str chromosome, source, kind, strand
    cdef readonly Py_ssize_t start, end
    cdef readonly dict attributes


cdef inline const char* seek(const char* at, const char* end, char wanted) noexcept:
    """The next such character, or `end`."""
    cdef const char* found = <const char*> memchr(at, wanted, end - at)
    return found if found else end


cdef inline Text trimmed(const char* start, const char* end) noexcept:
    """Without outer white space and quotes."""
    while start < end and start[0] in b' \t"':
        start += 1
    while start < end and (end - 1)[0] in b' \t"':
        end -= 1
    return Text(start, end)


cdef inline str as_str(Text text):
    return text.start[:text.end - text.start].decode("utf-8")


cdef inline bint are_equal(Text one, Text other) noexcept:
    return one.end - one.start == other.end - other.start and not memcmp(one.start, other.start, one.end - one.start)


cdef inline bint starts_with(Text text, bytes word) noexcept:
    return text.end - text.start >= len(word) and not memcmp(text.start, <const char*> word, len(word))


cdef inline Py_ssize_t position(Text text) noexcept:
    """0 if it is none."""
    cdef Py_ssize_t place, number = 0
    for place in range(text.end - text.start):
        if not c"0" <= text.start[place] <= c"9" or place > 17:
            return 0
        number = 10 * number + (text.start[place] - c"0")
    return number


cdef bint split(Text line, char separator, Text* cells) noexcept:
    """False if the line has fewer than eight cells."""
    cdef const char* at = line.start
    cdef const char* end
    cdef int column
    for column in range(ATTRIBUTES):
        if at >= line.end:
            return False
        end = seek(at, line.end, separator)
        cells[column], at = trimmed(at, end), min(end + 1, line.end)
        while separator == c" " and at < line.end and at[0] == c" ":
            at += 1
    cells[ATTRIBUTES] = Text(at, line.end)
    return True


cdef Text value_of(Text attributes, bytes key) noexcept:
    """The value after a key and its separator; empty if there is none."""
    cdef const char* at = attributes.start
    while True:
        at = <const char*> memmem(at, attributes.end - at, <const char*> key, len(key))
        if not at:
            return Text(attributes.end, attributes.end)
        if at == attributes.start or (at - 1)[0] in b'; "':
            return trimmed(at + len(key), seek(at + len(key), attributes.end, c";"))
        at += 1


cdef dict parse_attributes(Text text):
    """GFF3's `key=value;` and GTF's `key "value";`. The values of a repeated key are joined by commas."""
    cdef const char* at = text.start
    cdef const char* end
    cdef dict found = {}
    while at < text.end:
        end = at = trimmed(at, text.end).start
        while end < text.end and end[0] not in b"= ;":
            end += 1
        key, at = as_str(Text(at, end)), min(end + 1, text.end)
        if end == text.end or end[0] == c";":
            continue
        if end[0] == c" " and at < text.end and at[0] == c'"':  # a quoted value may hold semicolons
            end = seek(at + 1, text.end, c'"')
        end = seek(end, text.end, c";")
        if value := as_str(trimmed(at, end)):
            found[key] = f"{found[key]},{value}" if key in found else value
        at = end + 1
    return found


cdef Feature feature_of(Text* cells, str file, Py_ssize_t line):
    cdef Feature feature = Feature.__new__(Feature)
    feature.start, feature.end = position(cells[START]) - 1, position(cells[END])
    feature.strand = as_str(cells[STRAND])
    if not 0 <= feature.start < feature.end:
        found = f"{as_str(cells[START])!r} and {as_str(cells[END])!r}"
        raise InputError(f"expected a start from 1 and an end no smaller, not {found}", file, line, START + 1)
    if feature.strand not in ("+", "-", ".", "?"):
        raise InputError(f"expected the strand as +, - or a dot, not {feature.strand!r}", file, line, STRAND + 1)
    feature.chromosome, feature.source = as_str(cells[CHROMOSOME]), as_str(cells[SOURCE])
    feature.kind, feature.attributes = as_str(cells[KIND]).lower(), parse_attributes(cells[ATTRIBUTES])
    return feature


def features(const unsigned char[::1] text, str file, is_gene, is_transcribed):
    """The features that matter, the start codons as (chromosome, start, strand), and the `##sequence-region` lines.

    Those that matter are genes; in GTF, the transcripts of genes that have no line; and in GFF3, features without a
    parent that are transcribed or may be a whole chromosome. The two functions judge a feature's type.
    """
    cdef const char* at = <const char*> &text[0]
    cdef const char* end = at + text.shape[0]
    cdef Text[9] cells
    cdef Text[4] run, last_run  # the chromosome, strand, gene and transcript of a line of GTF
    cdef Text line, kind = Text(at, at), stated_gene = Text(at, at), sampled_gene = Text(at, at)
    cdef Py_ssize_t start, stop, number = 0
    cdef bint of_gene = False, of_transcript = False
    cdef Feature transcript = None
    cdef list found = [], start_codons = [], regions = []
    cdef dict roles = {}
    while at < end:
        line.end = seek(at, end, c"\n")
        line, at, number = trimmed(at, line.end), line.end + 1, number + 1
        if line.start == line.end or line.start[0] in b"#>":
            if starts_with(line, b">") or starts_with(line, b"##FASTA"):
                break
            if starts_with(line, b"##sequence-region"):
                regions.append(as_str(line))
            continue
        if not (split(line, c"\t", cells) or split(line, c" ", cells)):
            if starts_with(line, b"track ") or starts_with(line, b"browser "):
                continue
            cause = f"expected GFF3 or GTF (nine columns, separated by tabs), not {as_str(line)[:40]!r}"
            raise InputError(cause, file, number)
        if not are_equal(kind, cells[KIND]):
            kind = cells[KIND]
            if (name := as_str(kind)) not in roles:
                roles[name] = is_gene(name.lower()), is_transcribed(name.lower())
            of_gene, of_transcript = roles[name]

        if not of_gene and value_of(cells[ATTRIBUTES], b"Parent=").start != line.end:
            continue
        start, stop = position(cells[START]) - 1, position(cells[END])
        run[0], run[1], run[2] = cells[CHROMOSOME], cells[STRAND], value_of(cells[ATTRIBUTES], b"gene_id ")
        if of_gene or run[2].start == run[2].end:
            if of_gene or of_transcript or start == 0:
                found.append(feature_of(cells, file, number))
                stated_gene = run[2]
            continue
        if starts_with(kind, b"start_codon") and stop - start == 3 and not are_equal(run[2], sampled_gene):
            start_codons.append((as_str(run[0]), start, as_str(run[1])))
            sampled_gene = run[2]
        if not are_equal(run[2], stated_gene):
            run[3] = value_of(cells[ATTRIBUTES], b"transcript_id ")
            if transcript is not None and 0 <= start < stop and is_same_run(run, last_run):
                transcript.start, transcript.end = min(transcript.start, start), max(transcript.end, stop)
            else:
                transcript, last_run = feature_of(cells, file, number), run
                transcript.kind = "transcript"
                found.append(transcript)
    return found, start_codons, regions


cdef inline bint is_same_run(Text* one, Text* other) noexcept:
    cdef int field
    for field in range(4):
        if not are_equal(one[field], other[field]):
            return False
    return True
