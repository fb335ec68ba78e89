"""`promoters` against awk and bedtools, and reading FASTA against Biopython."""

import gzip
import shutil
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from xopen import xopen

import microarray as ma
from benchmarks.harness import DATA, MICROARRAY, Call, Case, Program
from benchmarks.made_files import Made, fasta, script

CHROMOSOMES, BASES, GENES = 20, 10**9, 20_000  # a third of the human genome and of GENCODE
# One awk step finds the regions, which is quicker than `bedtools flank`. `getfasta` builds its index meanwhile.
REGIONS = r"""awk -F '\t' -v OFS='\t' '$3 == "gene" {
    if ($7 == "+") print $1, $4 - 801, $4 - 1, ".", ".", $7; else print $1, $5, $5 + 800, ".", ".", $7
}'"""
PLAIN = f'ln -s "$1" genome.fa; {REGIONS} "$2" | bedtools getfasta -s -fi genome.fa -bed -'
GZIPPED = f'zcat <"$1" >genome.fa & zcat <"$2" | {REGIONS} >bed; wait; bedtools getfasta -s -fi genome.fa -bed bed'


def genome(path):
    """Chromosomes of random letters, 60 to a line."""
    random = np.random.default_rng(0)
    with path.open("wb") as out:
        for number in range(CHROMOSOMES):
            lines = np.frombuffer(b"ACGT", np.uint8)[random.integers(0, 4, (BASES // CHROMOSOMES // 60, 61), np.uint8)]
            lines[:, -1] = ord("\n")
            out.writelines([f">chr{number}\n".encode(), lines.data])


def gtf(path):
    """As in GENCODE's, a gene has some 50 lines of 400 characters, which are nearly all parts of transcripts."""
    each = GENES // CHROMOSOMES
    with path.open("w") as out:
        for gene in range(GENES):
            start = 1000 + gene % each * (BASES // GENES - 10)
            line = f"chr{gene // each}\tHAVANA\t%s\t%d\t%d\t.\t{'+-'[gene % 2]}\t.\t%s\n"
            about = (
                f'gene_id "ENSG{gene:011}.5"; %sgene_type "protein_coding"; gene_name "N{gene}"; level 2; '
                f'hgnc_id "HGNC:{gene}"; havana_gene "OTTHUMG{gene:011}.2";'
            )
            out.write(line % ("gene", start, start + 3000, about % ""))
            for transcript in range(4 * gene, 4 * gene + 4):
                part = about % f'transcript_id "ENST{transcript:011}.2"; ' + (
                    f' transcript_type "protein_coding"; transcript_name "N{gene}-201"; transcript_support_level "1";'
                    f' tag "basic"; havana_transcript "OTTHUMT{transcript:011}.1";'
                )
                out.write(line % ("transcript", start, start + 3000, part))
                for place in range(start, start + 3000, 500):
                    out.writelines(line % (kind, place, place + 99, part) for kind in ("exon", "CDS"))


def gzipped(path, write):
    with Path(str(Made(write))).open("rb") as plain, xopen(path, "wb", format="gz", threads=0) as out:
        shutil.copyfileobj(plain, out)


def gzipped_genome(path):
    gzipped(path, genome)


def gzipped_gtf(path):
    gzipped(path, gtf)


def promoters_case(form, pipeline, *files):
    def judge(folder, output):
        (folder / "genome.fa").unlink(missing_ok=True)
        texts = output.splitlines()[1::2]
        return f"{len(texts):,} promoters, CRC {zlib.crc32(''.join(texts).encode()):x}"

    ours = Program("microarray", [*MICROARRAY, "promoters", *files], judge)
    peer = Program("awk and bedtools", ["sh", "-c", pipeline, "sh", *files], judge, needs=["bedtools"])
    return Case(f"promoters, 1 Gbp and a GTF of 390 MB, {form}", ours, [peer], target=3, needs_data=False)


def reading(program):
    from Bio import SeqIO

    def biopython(path):
        with gzip.open(path, "rt") as file:
            return list(SeqIO.parse(file, "fasta"))

    read = ma.read_fasta if program == "microarray" else biopython
    return partial(read, DATA / "sequences" / "yeast_upstream800.fa.gz"), lambda found: f"{len(found):,} sequences"


MANY = Made(fasta, 200_000, 500)
CASES = [
    promoters_case("gzipped", GZIPPED, Made(gzipped_genome), Made(gzipped_gtf)),
    promoters_case("uncompressed", PLAIN, Made(genome), Made(gtf)),
    Case(
        "read yeast promoters, gzipped, in a running Python",
        Call("microarray", partial(reading, "microarray"), threads=(1,)),
        [Call("Biopython", partial(reading, "Biopython"), "Bio", threads=(1,))],
        target=2,
    ),
    Case(
        "read 200,000 sequences of 500",
        script("microarray", "import microarray as ma; found = ma.read_fasta(path)", MANY, "len(found)"),
        [script("Biopython", "from Bio import SeqIO; found = list(SeqIO.parse(path, 'fasta'))", MANY, "len(found)")],
        target=2,
        needs_data=False,
    ),
]
