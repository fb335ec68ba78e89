import gzip
import shutil
import subprocess

import numpy as np
import pytest

import microarray as ma
from microarray.io.annotation.gff import read_genes

GENOME = ">chrI\nAACCGGTTAC\nGTRacgtAAA\nCCCGGGTTTN\n>chrM\nACGT\n"


def lines(*features, chromosome="chrI"):
    return "".join(
        f"{chromosome}\tsource\t{k}\t{s}\t{e}\t.\t{strand}\t.\t{text}\n" for k, s, e, strand, text in features
    )


# The same two genes, as each source writes them.
LAYOUTS = {
    "Ensembl GFF3": "##gff-version 3\n"
    + lines(
        ("chromosome", 1, 30, ".", "ID=chromosome:I"),
        ("gene", 4, 9, "+", "ID=gene:A1;Name=ABC1;biotype=protein_coding;gene_id=A1"),
        ("mRNA", 5, 9, "+", "ID=transcript:A1_mRNA;Parent=gene:A1"),
        ("ncRNA_gene", 11, 12, "-", "ID=gene:B2;gene_id=B2"),
        chromosome="I",
    ),
    "NCBI GFF3": lines(
        ("region", 1, 30, "+", "ID=chrI:1..30;Name=I"),
        ("gene", 4, 9, "+", "ID=gene-A1;Dbxref=GeneID:8;Name=ABC1;gene=ABC1;locus_tag=A1"),
        ("CDS", 4, 9, "+", "ID=cds-NP_1.1;Parent=gene-A1;locus_tag=A1"),
        ("pseudogene", 11, 12, "-", "ID=gene-B2;Name=B2"),
    ),
    "SGD": lines(
        ("ARS", 1, 3, ".", "ID=ARS102;Name=ARS102"),
        ("gene", 4, 9, "+", "ID=A1;Name=A1;gene=ABC1;Note=a%20note%3B more"),
        ("CDS", 4, 9, "+", "Parent=A1_mRNA;Name=A1_CDS"),
        ("tRNA_gene", 11, 12, "-", "ID=B%32;Name=B2"),
    )
    + "###\n##FASTA\n"
    + GENOME,
    "Ensembl GTF": "#!genome-build R64\n"
    + lines(
        ("gene", 4, 9, "+", 'gene_id "A1"; gene_name "ABC1";'),
        ("exon", 5, 9, "+", 'gene_id "A1"; transcript_id "T1";'),
        ("gene", 11, 12, "-", 'gene_id "B2";'),
    ),
    "UCSC GTF": lines(
        ("exon", 8, 9, "+", 'gene_id "A1"; transcript_id "T1"; gene_name "ABC1";'),
        ("exon", 4, 5, "+", 'gene_id "A1"; transcript_id "T2"; gene_name "ABC1";'),
        ("exon", 11, 12, "-", 'gene_id "B2"; transcript_id "T3";'),
    ),
    "coding sequences only": lines(
        ("CDS", 4, 9, "+", "ID=P1;gene=ABC1;locus_tag=A1"), ("CDS", 11, 12, "-", "ID=P2;locus_tag=B2")
    ),
}


@pytest.fixture
def cut(tmp_path):
    def run(annotation, genome=GENOME, **settings):
        (tmp_path / "genome.fa").write_text(genome)
        (tmp_path / "genes").write_text(annotation)
        return ma.promoters(tmp_path / "genome.fa", tmp_path / "genes", **settings)

    return run


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_promoters(cut, layout, tmp_path):
    found = cut(LAYOUTS[layout], length=5)
    assert (found.names, found.texts) == (["A1", "B2"], ["AAC", "acgtY"])
    assert found.descriptions == ["gene=ABC1 locus=chrI:1-3(+)", "locus=chrI:13-17(-)"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["genes", "genome.fa"]


def test_promoters_stop_at_neighbors_on_either_strand(cut):
    genes = [(2, 8, "-"), (3, 4, "+"), (12, 14, "+"), (16, 17, "-"), (21, 25, "+")]
    annotation = lines(*(("gene", *gene, f"ID=g{number}") for number, gene in enumerate(genes)))
    found = cut(annotation, length=6, stop_at_neighbor=True)
    assert dict(zip(found.names, found.texts, strict=True)) == {"g0": "CGT", "g2": "ACG", "g3": "TTT", "g4": "AAA"}
    assert "g1" in found.notes[0]
    assert cut(annotation, length=1, downstream=2).texts[:2] == ["TAA", "ACC"]


@pytest.mark.parametrize("line_end", ["\r\n", "\r", "  \n", "\n\n"])
def test_white_space_is_not_counted_as_bases(cut, line_end):
    assert cut(LAYOUTS["SGD"], GENOME.replace("\n", line_end), length=5).texts == ["AAC", "acgtY"]


def test_chromosomes_are_found_by_what_their_headers_say(cut):
    assert cut(LAYOUTS["SGD"], GENOME.replace("chrI", "ref|NC_001133| [chromosome=I]"), length=5).texts[0] == "AAC"


@pytest.mark.parametrize(
    ("annotation", "genome", "message"),
    [
        (lines(("gene", 4, 9, "+", "ID=a"), chromosome="NC_1"), GENOME, "chromosomes such as NC_1"),
        (lines(("gene", 400, 900, "+", "ID=a")), GENOME, "same assembly"),
        ("#\n" + lines(("gene", 9, 4, "+", "ID=a")), GENOME, "line 2, column 4"),
        ("chrI\t3\t9\ta\n", GENOME, "expected GFF3 or GTF"),
        (GENOME, GENOME, "found no gene"),
        (LAYOUTS["SGD"], LAYOUTS["Ensembl GTF"], "not a genome"),
        (LAYOUTS["SGD"], "", "not a genome"),
        (LAYOUTS["SGD"], GENOME + GENOME, "two sequences are named chrI"),
    ],
)
def test_bad_input_is_explained(cut, annotation, genome, message):
    with pytest.raises(ma.InputError, match=message):
        cut(annotation, genome)


def test_the_command_reads_compressed_files_and_pipes(command, tmp_path):
    (tmp_path / "genome.fa.gz").write_bytes(gzip.compress(GENOME.encode()))
    (tmp_path / "genes.gz").write_bytes(gzip.compress(LAYOUTS["UCSC GTF"].encode()))
    piped = command("promoters", "-", "genes.gz", "--length", 5, input=GENOME).stdout
    command("promoters", "genome.fa.gz", "genes.gz", "--length", 5, "-o", "out")
    assert piped.splitlines()[1::2] == ["AAC", "acgtY"]
    assert (tmp_path / "out" / "promoters.fa").read_text() == piped
    assert "absent.fa" in command("promoters", "absent.fa", "genes.gz", status=1).stderr


@pytest.mark.skipif(not shutil.which("bedtools"), reason="needs bedtools")
def test_promoters_equal_those_of_bedtools(cut, tmp_path):
    random = np.random.default_rng(0)
    text = "".join(random.choice(list("ACGTacgtN"), 6000))
    genome = ">chrI\n" + "".join(text[start : start + 60] + "\n" for start in range(0, 6000, 60))
    spans = [(1, 50), (5900, 6000), *((start, start + 99) for start in random.integers(1, 5900, 100))]
    genes = [("gene", *span, strand, f"ID=g{number}{strand}") for number, span in enumerate(spans) for strand in "+-"]
    found = cut(lines(*genes), genome, length=500)
    (tmp_path / "sizes").write_text("chrI\t6000\n")
    pipeline = "bedtools flank -i genes -g sizes -l 500 -r 0 -s | bedtools getfasta -s -tab -fi genome.fa -bed -"
    theirs = subprocess.run(pipeline, shell=True, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert found.texts == [line.split("\t")[1] for line in theirs.splitlines()]


@pytest.mark.parametrize("block", [1, 2, 7])
def test_headers_and_comments_may_fall_across_blocks(cut, monkeypatch, block):
    monkeypatch.setattr("microarray.io.source._BLOCK", block)
    genome = "; made\r\n>other a>b;c\nTTTT\n" + GENOME.replace("\nGTR", "\n;note\nGTR") + ">last"
    assert cut(LAYOUTS["SGD"], genome, length=5).texts == ["AAC", "acgtY"]


def test_a_gene_without_a_line_spans_its_parts_in_any_order(tmp_path):
    random = np.random.default_rng(0)
    genes = random.integers(0, 20, 60).repeat(5)
    parts = np.sort(random.integers(1, 10**6, (300, 2)))
    features = [("exon", *part, "+", f'gene_id "g{gene}"; x "y";') for gene, part in zip(genes, parts, strict=True)]
    (tmp_path / "genes").write_text(lines(*features))
    assert [(gene.name, gene.start + 1, gene.end) for gene in read_genes(tmp_path / "genes")] == [
        (f"g{gene}", parts[genes == gene].min(), parts[genes == gene].max()) for gene in dict.fromkeys(genes)
    ]
