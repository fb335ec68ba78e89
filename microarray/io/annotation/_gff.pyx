"""Parsing the lines of GFF3 or GTF that can tell where a gene lies, and passing over the rest, which are most."""

cimport cython
from libc.string cimport memchr, memcmp

from microarray.core.errors import InputError


cdef struct Text:
    const char* start
    const char* end


cdef enum:
    CHROMOSOME, SOURCE, KIND, START, END, SCORE, STRAND, PHASE, ATTRIBUTES


@cython.no_gc
@cython.final
cdef class Feature:
    """One line or, in GTF, a run of lines of one gene. `start` counts from 0, and `end` is exclusive."""

    cdef readonly str chromosome, source, strand
    cdef readonly str kind  # gene, transcript or other
    cdef readonly Py_ssize_t start, end
    cdef readonly dict attributes
    cdef readonly list transcripts  # the id, start and end of each in a run of GTF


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
    cdef Text rest = attributes
    while rest.start < rest.end:
        rest = trimmed(rest.start, rest.end)
        if starts_with(rest, key):
            return trimmed(rest.start + len(key), seek(rest.start + len(key), rest.end, c";"))
        rest.start = seek(rest.start, rest.end, c";") + 1
    return Text(attributes.end, attributes.end)


cdef inline bint has_parent(Text attributes) noexcept:
    """GTF has none, and is quickly told by its lack of equals signs."""
    if seek(attributes.start, attributes.end, c"=") == attributes.end:
        return False
    return value_of(attributes, b"Parent=").start < attributes.end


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


cdef Feature feature_of(Text* cells, str kind, str file, Py_ssize_t line):
    cdef Feature feature = Feature.__new__(Feature)
    feature.start, feature.end = position(cells[START]) - 1, position(cells[END])
    feature.strand = as_str(cells[STRAND])
    if not 0 <= feature.start < feature.end:
        found = f"{as_str(cells[START])!r} and {as_str(cells[END])!r}"
        raise InputError(f"expected a start from 1 and an end no smaller, not {found}", file, line, START + 1)
    if feature.strand not in ("+", "-", ".", "?"):
        raise InputError(f"expected the strand as +, - or a dot, not {feature.strand!r}", file, line, STRAND + 1)
    feature.chromosome, feature.source = as_str(cells[CHROMOSOME]), as_str(cells[SOURCE])
    feature.kind, feature.attributes = kind, parse_attributes(cells[ATTRIBUTES])
    return feature


cdef inline bint is_same_run(Text* one, Text* other) noexcept:
    cdef int field
    for field in range(4):
        if not are_equal(one[field], other[field]):
            return False
    return True


cdef kind_of(str stated):
    """What a type of feature stands for here: a gene, a transcript or something else."""
    if stated.lower().endswith(("gene", "gene_segment")):
        return "gene"
    return "transcript" if stated.lower().endswith(("rna", "transcript", "cds")) else "other"


def features(const unsigned char[::1] text, str file):
    """The features that matter, the start codons as (chromosome, start, strand), and the `##sequence-region` lines.

    Those that matter are genes; in GTF, the transcripts of genes that have no line; and in GFF3, features without a
    parent that are transcripts or may be a whole chromosome.
    """
    cdef const char* at = <const char*> &text[0]
    cdef const char* end = at + text.shape[0]
    cdef Text[9] cells
    cdef Text line, gene, transcript, nothing = Text(at, at)
    cdef Text stated_kind = nothing, stated_gene = nothing, sampled_gene = nothing, last_transcript = nothing
    cdef Text[4] key, run_key = [nothing, nothing, nothing, nothing]
    cdef Py_ssize_t start, stop, number = 0
    cdef Feature run = None
    cdef list span = None, found = [], start_codons = [], regions = []
    cdef dict kinds = {}
    cdef str kind = "other"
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
        if not are_equal(stated_kind, cells[KIND]):
            stated_kind, name = cells[KIND], as_str(cells[KIND])
            kind = kinds.get(name) or kinds.setdefault(name, kind_of(name))

        if kind != "gene" and has_parent(cells[ATTRIBUTES]):
            continue
        start, stop, gene = position(cells[START]) - 1, position(cells[END]), value_of(cells[ATTRIBUTES], b"gene_id ")
        if kind == "gene" or gene.start == gene.end:
            if kind != "other" or start == 0:
                found.append(feature_of(cells, kind, file, number))
                stated_gene = gene
            continue
        if starts_with(stated_kind, b"start_codon") and stop - start == 3 and not are_equal(gene, sampled_gene):
            start_codons.append((as_str(cells[CHROMOSOME]), start, as_str(cells[STRAND])))
            sampled_gene = gene
        if are_equal(gene, stated_gene):
            continue
        transcript = value_of(cells[ATTRIBUTES], b"transcript_id ")
        key = [cells[CHROMOSOME], cells[STRAND], gene, run_key[3]]
        if not are_equal(transcript, last_transcript):
            key[3] = value_of(cells[ATTRIBUTES], b"ref_gene_id ")
        if not (0 <= start < stop and is_same_run(key, run_key)):
            run, run_key = feature_of(cells, "transcript", file, number), key
            run.transcripts = []
            found.append(run)
        if not (run.transcripts and are_equal(transcript, last_transcript)):
            span, last_transcript = [as_str(transcript), start, stop], transcript
            run.transcripts.append(span)
        span[1], span[2] = min(start, <Py_ssize_t> span[1]), max(stop, <Py_ssize_t> span[2])
        run.start, run.end = min(run.start, start), max(run.end, stop)
    return found, start_codons, regions
