"""The reader for each format that a `Data` setting can name."""

import pkgutil
from collections.abc import Callable
from typing import Any

from microarray.io.source import Source

READERS = {
    "table": "table.reader:read_table",
    "fasta": "sequence.fasta:read_fasta",
    "motifs": "motif.reader:read_motifs",
    "motifs or sites": "motif.reader:read_motifs_or_sites",
    "gene sets": "annotation.gene_sets:read_gene_sets",
    "groups": "annotation.sample_sheet:read_groups",
    "sample sheet": "annotation.sample_sheet:read_sample_sheet",
    "gene symbols": "annotation.symbols:read_symbols",
}


def reader_of(data_format: str) -> Callable[[Source], Any]:
    """The reader of one of the `READERS`, or any other given as `module:function` within `microarray.io`."""
    reader: Callable[[Source], Any] = pkgutil.resolve_name(f"microarray.io.{READERS.get(data_format, data_format)}")
    return reader
