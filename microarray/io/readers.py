"""The reader for each format that a `Data` setting can name."""

import importlib
from collections.abc import Callable
from typing import Any

from microarray.io.source import Source

READERS = {
    "table": "tables:read_table",
    "fasta": "fasta:read_fasta",
    "motifs": "motif_files:read_motifs",
    "motifs or sites": "motif_files:read_motifs_or_sites",
    "gene sets": "gene_sets:read_gene_sets",
    "groups": "groups:read_groups",
}


def reader_of(data_format: str) -> Callable[[Source], Any]:
    """The reader of one of the `READERS`."""
    module, name = READERS[data_format].split(":")
    reader: Callable[[Source], Any] = getattr(importlib.import_module(f"microarray.io.{module}"), name)
    return reader
