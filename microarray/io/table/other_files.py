"""Recognising files that are no tables of genes by samples, so that a message can say what they are."""

import re
from collections.abc import Iterable

import numpy as np

from microarray.core.errors import InputError
from microarray.core.table import Table
from microarray.io.table.headings import simplified, stem
from microarray.io.table.layout import Layout

_MIN_SPARSE_ROWS = 50  # fewer rows can fill half of a grid of ids by levels by chance
_NORMALIZE = "normalize the arrays first, as with limma or oligo in R, and save one table with a column for each"
_EXPECTED = "a table of genes by samples was expected"
_COUNT = "count the reads of each gene first, as with featureCounts or salmon"
_OPENINGS = {
    rb"RD[XAB]\d\n|[XB]\n\0\0\0": "R data (.RData or .rds); in R, save the matrix with write.csv",
    rb"%PDF": f"a PDF document; {_EXPECTED}",
    rb"BAM\x01|CRAM[\x01-\x04]|@(HD|SQ)\t|@.*\n[ACGTN]+\r?\n\+": f"sequencing reads; {_COUNT}",
    rb"\[CEL\]|@\0\0\0\x04|;\x01\0\0|IDAT\x03|ATF\t1|TYPE\t(text|integer)\t": f"one array's raw data; {_NORMALIZE}",
    rb"LOCUS +\S+ +\d+ (bp|aa)|ID   \w+;": f"a GenBank or EMBL record; {_EXPECTED}",
    rb">\w[^\t\r\n]*[\r\n]": f"FASTA; {_EXPECTED}",
    rb"##gff|(#.*\n)*([^\t\n]+\t){3}\d+\t\d+\t[^\t\n]+\t[-+.]\t[012.]\t": f"a GFF or GTF annotation; {_EXPECTED}",
    rb"##fileformat=VCF": f"a list of variants (VCF); {_EXPECTED}",
    rb"%%Matrix": "a Matrix Market list; save it as a table, with the names of its genes and samples",
    rb"(?i:<(!DOC|html))": "a web page; download the file that it links to",
    rb"\^(Annotation|PLATFORM)|#ID = |#%(chip_type|netaffx)|\[Heading\]": (
        "a platform's annotation, which describes probes and has no expression values; use the study's series matrix"
    ),
}


def refuse_other_formats(opening: bytes, file: str) -> None:
    """By the first bytes of the content."""
    opening = opening[:4096].removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    for signature, description in _OPENINGS.items():
        if re.match(signature, opening):
            raise InputError(f"this looks like {description}", file)


def refuse_one_sample(layout: Layout) -> None:
    """STAR counts a sample's reads three times: on both strands, on the forward one and on the reverse one."""
    grid, columns = layout.grid, layout.value_columns
    is_counted_by_strand = len(columns) < 8 and "unstranded" in map(simplified, layout.headings)
    if [layout.headings[column] for column in columns] == ["1", "2", "3"] and grid.row(0)[0] == "N_unmapped":
        both, forward, reverse = grid.numbers(layout.rows[4:], columns).T
        # The sum is not exact, since a read where two genes overlap counts only when its strand is known.
        is_counted_by_strand = np.nansum(abs(both - forward - reverse)) < np.nansum(both) / 2
    if is_counted_by_strand:
        cause = "this is one sample, counted on each strand as STAR does it"
        advice = "join the samples into one table first, taking from each file the column that fits the library"
        raise InputError(f"{cause}; {advice}", grid.lines.file)


def refuse_long_table(table: Table, file: str) -> None:
    """A long table has a row for each gene in each sample, so its ids are crossed with another column."""
    ids, stems = len(set(table.row_names)), set(map(stem, table.column_names))
    if ids < 2 or 2 * ids > table.shape[0] or (len(stems) < table.shape[1] and stems != {"value_"}):  # as in Cuffdiff
        return
    columns: dict[str, Iterable[object]] = dict(table.row_annotations)
    if table.shape[1] <= 3:  # a gene's value, and a time or a dose
        columns |= dict(zip(table.column_names, np.nan_to_num(table.values.T).tolist(), strict=True))
    for heading, cells in columns.items():
        levels, pairs = len(set(cells)), len(set(zip(table.row_names, cells, strict=True)))
        # A full table may list each pair several times. One that leaves out missing values lists it once.
        if levels > 1 and pairs > ids * levels * (0.5 if pairs == table.shape[0] >= _MIN_SPARSE_ROWS else 0.9):
            cause = f"this table is long: each id has a row for every {heading}"
            advice = "give each sample a column, as with pivot_wider in R or pivot in pandas"
            raise InputError(f"{cause}; {advice}, or name the samples with --columns if they have one", file)
