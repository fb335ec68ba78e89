"""Parsing the lines of GFF3 or GTF that can tell where a gene lies, and passing over the rest, which are most."""

cimport cython
from libc.string cimport memcmp, strncasecmp

from microarray.core.errors import InputError

from microarray.io.text cimport seek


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


cdef inline Text trimmed(const char* start, const char* end) noexcept:
    """Without outer white space and quotes."""
    while start < end and start[0] in b' \t"':
        start += 1
    while start < end and (end - 1)[0] in b' \t"':
        end -= 1
    return Text(start, end)


cdef inline str as_str(Text text):
    return text.start[:text.end - text.start].decode("utf-8")


cdef inline bytes as_bytes(Text text):
    return text.start[:text.end - text.start]


cdef inline bint starts_with(Text text, bytes word) noexcept:
    return text.end - text.start >= len(word) and not memcmp(text.start, <const char*> word, len(word))


cdef inline bint equals(Text text, bytes word) noexcept:
    return text.end - text.start == len(word) and starts_with(text, word)


cdef inline bint ends_with(Text text, bytes word) noexcept:
    """In either case. `word` is in lower case."""
    cdef Py_ssize_t size = len(word)
    if text.end - text.start < size or (text.end - 1)[0] | 32 != (<const char*> word)[size - 1]:
        return False
    return not strncasecmp(text.end - size, word, size)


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
        end = at
        while end < line.end and end[0] != separator:  # cells are too short to repay a call
            end += 1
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


cdef inline bint is_transcript(Text kind) noexcept:
    return ends_with(kind, b"rna") or ends_with(kind, b"transcript") or ends_with(kind, b"cds")


def features(blocks, str file):
    """The features that matter, the start codons as (chromosome, start, strand), and the `##sequence-region` lines.

    Those that matter are genes; in GTF, the transcripts of genes that have no line; and in GFF3, features without a
    parent that are transcripts or may be a whole chromosome. `blocks` are runs of whole lines.
    """
    cdef const char* at = NULL
    cdef const char* end = NULL
    cdef Text[9] cells
    cdef Text line, gene, transcript, reference
    cdef bytes block = b"", stated_gene = b"", sampled_gene = b"", last_transcript = b""
    cdef bytes run_chromosome = b"", run_strand = b"", run_gene = b"", run_reference = b""
    cdef Py_ssize_t start, stop, number = 0
    cdef bint is_gene, is_same_run
    cdef Feature run = None
    cdef list span = None, found = [], start_codons = [], regions = []
    while at < end or (block := next(blocks, b"")):
        if at >= end:
            at, end = block, <const char*> block + len(block)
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
        is_gene = ends_with(cells[KIND], b"gene") or ends_with(cells[KIND], b"gene_segment")
        if not is_gene and has_parent(cells[ATTRIBUTES]):
            continue
        gene = value_of(cells[ATTRIBUTES], b"gene_id ")
        if is_gene or gene.start == gene.end:
            kind = "gene" if is_gene else "transcript" if is_transcript(cells[KIND]) else "other"
            if kind != "other" or position(cells[START]) == 1:
                found.append(feature_of(cells, kind, file, number))
                stated_gene = as_bytes(gene)
            continue
        if starts_with(cells[KIND], b"start_codon") and not equals(gene, sampled_gene):
            if position(cells[END]) - position(cells[START]) == 2:
                start_codons.append((as_str(cells[CHROMOSOME]), position(cells[START]) - 1, as_str(cells[STRAND])))
                sampled_gene = as_bytes(gene)
        if equals(gene, stated_gene):
            continue

        start, stop = position(cells[START]) - 1, position(cells[END])
        transcript = value_of(cells[ATTRIBUTES], b"transcript_id ")
        is_same_run = equals(gene, run_gene) and equals(cells[CHROMOSOME], run_chromosome)
        if not equals(transcript, last_transcript):
            reference = value_of(cells[ATTRIBUTES], b"ref_gene_id ")
            is_same_run, run_reference = is_same_run and equals(reference, run_reference), as_bytes(reference)
        if not (is_same_run and equals(cells[STRAND], run_strand) and 0 <= start < stop):
            run = feature_of(cells, "transcript", file, number)
            run_chromosome, run_strand, run_gene = as_bytes(cells[CHROMOSOME]), as_bytes(cells[STRAND]), as_bytes(gene)
            run.transcripts = []
            found.append(run)
        if not (run.transcripts and equals(transcript, last_transcript)):
            span, last_transcript = [as_str(transcript), start, stop], as_bytes(transcript)
            run.transcripts.append(span)
        span[1], span[2] = min(start, <Py_ssize_t> span[1]), max(stop, <Py_ssize_t> span[2])
        run.start, run.end = min(run.start, start), max(run.end, stop)
    return found, start_codons, regions
