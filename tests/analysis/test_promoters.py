import gzip
import io
import shutil
import subprocess
import zipfile

import numpy as np
import pytest

import microarray as ma
from microarray.analysis.operons import tagged_operons
from microarray.core.matching import match_promoters
from microarray.io.annotation.gff import read_annotation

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
    described = [description.partition(" alias=")[0] for description in found.descriptions]
    assert described == ["gene=ABC1 locus=chrI:1-3(+)", "locus=chrI:13-17(-)"]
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
        (LAYOUTS["SGD"], LAYOUTS["Ensembl GTF"], "not FASTA"),
        (LAYOUTS["SGD"], "", "the file is empty"),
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


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("block", [1, 7])
def test_headers_comments_and_genes_may_fall_across_blocks(cut, monkeypatch, block, layout):
    monkeypatch.setattr("microarray.io.source._BLOCK", block)
    genome = "; made\r\n>other a>b;c\nTTTT\n" + GENOME.replace("\nGTR", "\n;note\nGTR") + ">last"
    assert cut(LAYOUTS[layout], genome, length=5).texts == ["AAC", "acgtY"]


def test_a_gene_without_a_line_spans_its_parts_in_any_order(tmp_path):
    random = np.random.default_rng(0)
    genes = random.integers(0, 20, 60).repeat(5)
    parts = np.sort(random.integers(1, 10**6, (300, 2)))
    features = [("exon", *part, "+", f'gene_id "g{gene}"; x "y";') for gene, part in zip(genes, parts, strict=True)]
    (tmp_path / "genes").write_text(lines(*features))
    assert [(gene.name, gene.start + 1, gene.end) for gene in read_annotation(tmp_path / "genes")[0]] == [
        (f"g{gene}", parts[genes == gene].min(), parts[genes == gene].max()) for gene in dict.fromkeys(genes)
    ]


BASES = "".join(np.random.default_rng(1).choice(list("ACGT"), 6000))
LONG = f">chrI\n{BASES}\n"
CIRCULAR = ("region", 1, 6000, "+", "ID=chrI:1..6000;Is_circular=true")


def reverse(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def places(found):
    return [
        (name, text.split("locus=chrI:")[1].split()[0]) for name, text in zip(found, found.descriptions, strict=True)
    ]


def matched(found, *names):
    table = ma.Table(np.zeros((len(names), 1)), names, [""])
    return [found.names[place] if place >= 0 else None for place in match_promoters(table, found).indices]


@pytest.mark.parametrize(
    ("kind", "attributes", "name", "others"),
    [
        ("gene", "ID=gene-a;Dbxref=GeneID:77,HGNC:HGNC:5;old_locus_tag=O1%2CO2", "a", ["77", "HGNC:5", "O1", "O2"]),
        ("gene", 'gene_id "a"; db_xref "GeneID:77"; gene_synonym "x"; gene_synonym "y";', "a", ["77", "x", "y"]),
        ("gene", 'gene_id "FBgn01"; note "a; b"; gene_symbol "Nep3";', "FBgn01", ["Nep3"]),
        ("gene", "ID=AT1G01010;Name=AT1G01010;locus=22;symbol=NAC001;Alias=ANAC1", "AT1G01010", ["NAC001", "anac1"]),
        ("gene", "ID=Gene:WB1;Name=WB1;locus=aap-1;sequence_name=Y110A7A.10", "WB1", ["aap-1", "Y110A7A.10"]),
        ("transcript", 'gene_id "MSTRG.1"; transcript_id "t"; ref_gene_id "up1";', "MSTRG.1", ["up1", "MSTRG.1|x"]),
        ("gene", 'gene_id\xa0"a";\xa0gene_name\xa0"b";', "a", ["b"]),
        ("gene", "ID=a;symbol=B1,C2", "a", ["B1", "C2"]),
        ("transcript", "ID=tx1;geneID=up1", "up1", ["tx1"]),
    ],
)
def test_every_name_of_a_gene_matches(cut, tmp_path, kind, attributes, name, others):
    ma.write_fasta(cut(lines((kind, 2001, 2500, "+", attributes)), LONG), tmp_path / "promoters.fa")
    assert matched(ma.read_fasta(tmp_path / "promoters.fa"), *others) == [name] * len(others)


def test_an_alias_never_outranks_a_name_or_guesses(cut):
    genes = ["ID=a;Name=A1;Alias=B1,both;Dbxref=MIM:7", "ID=b;Name=B1;Alias=both"]
    found = cut(lines(*(("gene", 1000 * n, 1000 * n + 9, "+", text) for n, text in enumerate(genes, 1))), LONG)
    assert matched(found, "B1", "both", "7", "a") == ["b", None, None, "a"]


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        pytest.param(
            [("transcript", 1031, 1090, "+", "ID=b;gene_id=g"), ("transcript", 1001, 1090, "+", "ID=a;gene_id=g")],
            [("g", "201-1000(+)")],
            id="transcripts only",
        ),
        pytest.param(
            [("gene", 4801, 5300, "+", "ID=gene-g;part=2"), ("gene", 1001, 1114, "-", "ID=gene-g;part=1")],
            [("g", "1115-1914(-)")],
            id="trans-spliced",
        ),
        pytest.param(
            [("gene", 1001, 1500, "+", "ID=c:speB;locus_tag=a"), ("gene", 5001, 5500, "+", "ID=c:speB;locus_tag=b")],
            [("a", "201-1000(+)"), ("b", "4201-5000(+)")],
            id="one id for two genes",
        ),
        pytest.param(
            [
                ("pseudogene", 2001, 2500, "+", "ID=gene:a;gene_id=a"),
                ("processed_pseudogene", 2001, 2500, "+", "ID=transcript:t;Parent=gene:a"),
                ("V_gene_segment", 4001, 4300, "+", "ID=gene:b;gene_id=b"),
                ("gene", 5001, 5300, "+", "ID=c;Parent=operon1"),
            ],
            [("a", "1201-2000(+)"), ("b", "3201-4000(+)"), ("c", "4201-5000(+)")],
            id="children and segments",
        ),
        pytest.param(
            [
                ("chromosome_band", -204333, 1326937, "+", "ID=band"),
                ("gene", 2001, 2500, "+", "ID=a"),
                ("CDS", 1901, 2450, "+", "ID=CDS:a:wp100"),
                ("tRNA", 3001, 3070, "+", "ID=t"),
            ],
            [("a", "1201-2000(+)"), ("t", "2201-3000(+)")],
            id="lines that are no gene's",
        ),
        pytest.param(
            [CIRCULAR, ("gene", 1, 200, "+", "ID=a"), ("gene", 5901, 6000, "+", "ID=a")],
            [("a", "5101-5900(+)")],
            id="unnumbered parts across the origin",
        ),
        pytest.param(
            [CIRCULAR, ("gene", 5901, 6000, "-", "ID=a"), ("gene", 1, 200, "-", "ID=a")],
            [("a", "201-1000(-)")],
            id="the same on the reverse strand",
        ),
        pytest.param(
            [
                ("transcript", 1001, 2000, "+", 'gene_id "M.1"; transcript_id "s"; ref_gene_id "a";'),
                ("transcript", 1901, 3000, "+", 'gene_id "M.1"; transcript_id "t"; ref_gene_id "b";'),
            ],
            [("a", "201-1000(+)"), ("b", "1101-1900(+)"), ("M.1", "201-1000(+)")],
            id="genes that StringTie joined",
        ),
    ],
)
def test_each_gene_gets_one_promoter(cut, features, expected):
    assert places(cut(lines(*features), LONG)) == expected


def test_retired_models_are_no_genes(cut):
    retired = lines(("CDS", 4001, 4450, "+", "ID=CDS:old:wp100")).replace("source", "history")
    assert cut(lines(("gene", 2001, 2500, "+", "ID=a")) + retired, LONG).names == ["a"]


def test_regions_wrap_round_a_circular_chromosome(cut):
    genes = [("gene", 1, 900, "+", "ID=a"), ("gene", 101, 900, "+", "ID=b"), ("gene", 5701, 6020, "-", "ID=c")]
    found = cut(lines(CIRCULAR, *genes), LONG, downstream=50)
    assert found.texts == [BASES[5200:] + BASES[:50], BASES[5300:] + BASES[:150], reverse(BASES[5970:] + BASES[:820])]
    assert places(found) == [("a", "5201-6050(+)"), ("b", "5301-6150(+)"), ("c", "5971-6820(-)")]
    assert cut(lines(genes[0]), LONG.replace("chrI", "chrI circular=true")).texts == [BASES[5200:]]


def test_only_the_parts_of_a_gene_stop_its_neighbors(cut):
    across = [("gene", 5901, 6000, "+", 'gene_id "a"; part "1";'), ("gene", 1, 200, "+", 'gene_id "a"; part "2";')]
    copies = [("exon", start, start + 69, "+", f'gene_id "m"; transcript_id "N_{start}";') for start in (501, 5501)]
    between = ("exon", 2001, 2500, "+", 'gene_id "b"; transcript_id "N_2";')
    found = cut(lines(*across, copies[0], between, copies[1]), LONG, stop_at_neighbor=True)
    assert places(found) == [("a", "5571-5900(+)"), ("m", "201-500(+)"), ("m", "4701-5500(+)"), ("b", "1201-2000(+)")]


def test_a_twin_on_y_leaves_the_symbol_to_x(cut):
    genes = (
        lines(("gene", 2001, 2500, "+", f'gene_id "ENSG01.14{ending}"; gene_name "PLCXD1";'), chromosome=chromosome)
        for chromosome, ending in [("chrX", ""), ("chrY", "_PAR_Y")]
    )
    found = cut("".join(genes), f">chrX\n{BASES}\n>chrY\n{BASES[::-1]}\n")
    assert matched(found, "PLCXD1", "ENSG01") == ["ENSG01.14"] * 2


def test_chromosomes_match_across_sources_or_stop_the_run(cut):
    annotation = "".join(
        lines(("gene", 2001, 2500, "+", f"ID={n}"), chromosome=c) for n, c in zip("abc", ["1", "1", "MT"], strict=True)
    )
    headers = [
        "NC_67.7 Mus chromosome 1, GRCm39",
        "NT_1.1 Mus chromosome 1 unlocalized scaffold",
        "NC_5.1 mitochondrion",
    ]
    records = [f">{header}\n{BASES}\n" for header in headers]
    assert len(cut(annotation, "".join(records))) == 3
    with pytest.raises(ma.InputError, match="lacks the chromosome of 2 of 3 genes"):
        cut(annotation, "".join(records[1:]))
    ncbi = [("region", 1, 6000, "+", "ID=NC_1:1..6000;chromosome=I;genome=chromosome"), ("gene", 9, 99, "+", "ID=a")]
    assert cut(lines(*ncbi, chromosome="NC_1"), LONG).texts == [BASES[:8]]


@pytest.mark.parametrize("stated", ["##sequence-region chrI 1 5200\n", lines(("chromosome", 1, 7000, ".", "ID=chrI"))])
def test_another_length_is_another_assembly(cut, stated):
    with pytest.raises(ma.InputError, match=r"and the genome 6,000.*same assembly"):
        cut(stated + lines(("gene", 3001, 3500, "+", "ID=a")), LONG)


def test_misplaced_start_codons_are_another_assembly(cut):
    spans = [(20 * n + 1, 20 * n + 3, "+") if n % 2 else (20 * n + 11, 20 * n + 13, "-") for n in range(250)]
    annotation = lines(*(("start_codon", *span, f'gene_id "g{span[0]}";') for span in spans))
    genome = "ATGCCCCCCCCATCCCCCCC" * 251
    assert len(cut(annotation, f">chrI\n{genome}")) == 250
    with pytest.raises(ma.InputError, match=r"only 0 of the 250.*same assembly"):
        cut(annotation, f">chrI\nC{genome}")


def test_zipped_and_open_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "genome.zip", "w") as archive:
        archive.writestr("genome.fa", GENOME)
    assert ma.promoters(tmp_path / "genome.zip", io.StringIO(LAYOUTS["SGD"]), length=5).texts == ["AAC", "acgtY"]


@pytest.mark.parametrize("stop_at_neighbor", [False, True])
@pytest.mark.parametrize("strand", "+-")
def test_operons_are_tagged_across_the_origin(cut, strand, stop_at_neighbor):
    starts = [(5970 + 120 * operon + 16 * place) % 6000 for operon in range(50) for place in range(3)]  # they overlap
    genes = [("gene", start + 1, start + 20, strand, f"ID=g{number}") for number, start in enumerate(starts)]
    found = cut(lines(CIRCULAR, *genes), LONG, stop_at_neighbor=stop_at_neighbor)
    assert tagged_operons(found).tolist() == [number // 3 * 3 + 2 * (strand == "-") for number in range(150)]
    assert "operon=g" in found.descriptions[1]


def test_the_real_genome_of_e_coli(shared):
    folder = shared.parent / "truth" / "ecoli"
    found = ma.promoters(folder / "genome.fa.gz", folder / "genome.gff3.gz", length=300)
    expected = ma.read_fasta(folder / "operon_promoters.fa.gz")
    common = [name for name in expected if name in found]
    assert sum(found[name] == expected[name] for name in common) >= 2468  # the other 35 were cut at other start codons
    assert matched(found, "thrA", "945803", "ECK0002", "EG10998") == ["b0002"] * 4
