"""The shared files of gene sets, annotations and motif libraries that release 0.1.0 misread or refused."""

import numpy as np
import pytest

import microarray as ma
from microarray.core.matching import match_promoters


@pytest.fixture
def faults(shared, monkeypatch):
    monkeypatch.chdir(shared.parent / "faults")


@pytest.mark.usefixtures("faults")
@pytest.mark.parametrize(
    "file",
    ["sets_in_columns.gmx", "sets_no_description.gmt", "sets_term_gene.tsv", "sets_gene_terms.tsv", "sets.gaf"],
)
def test_gene_sets(file):
    labels = {gene: gene[:2] for gene in ma.read_table("files/base.tsv").row_names}
    found = ma.enrichment(labels, ma.read_gene_sets(f"files/{file}"))
    sizes = dict(zip(found["gene_set"], found["set_size"], strict=True))
    assert sorted(sizes.values()) == [20, 20, 20] + [60] * (file == "sets_gene_terms.tsv")
    assert np.count_nonzero(found["q_value"] < 1e-10) == 3


@pytest.mark.usefixtures("faults")
@pytest.mark.parametrize(
    ("table", "annotation"),
    [
        ("base.tsv", "gffread.gff"),
        ("base.tsv", "transcripts_only.gff"),
        ("ids_entrez.csv", "ncbi.gff"),
        ("ids_old_tag.csv", "ncbi.gff"),
        ("base.tsv", "stringtie_merged.gtf"),
    ],
)
def test_every_gene_finds_its_promoter(table, annotation):
    found = ma.promoters("files/genome.fa", f"files/{annotation}", length=100)
    assert "locus=chr1:1-100(+)" in found.descriptions[0]
    assert match_promoters(ma.read_table(f"files/{table}"), found).indices.tolist() == list(range(60))


@pytest.mark.usefixtures("faults")
@pytest.mark.parametrize(
    ("genome", "annotation", "settings", "count", "name", "place"),
    [
        ("../files/circular.fa", "../files/circular.gff", {"length": 50}, 3, "first", "551-600(+)"),
        ("../files/circular.fa", "../files/circular.gff", {"length": 50}, 3, "across", "41-90(-)"),
        ("genome.fa", "ncbi_trans.gff3", {}, 3, "rps12", "1115-1914(-)"),
        ("genome.fa", "ncbi_origin.gtf", {"stop_at_neighbor": True}, 4, "T_0004", "5101-5900(+)"),
        ("genome.fa", "ucsc_copies.gtf", {"stop_at_neighbor": True}, 4, "BBB", "4001-4800(-)"),
        ("genome.fa", "ncbi_old_ids.gff3", {}, 3, "M_3535", "4201-5000(+)"),
        ("genome.fa", "circular.gff3", {}, 2, "dnaA", "5201-6000(+)"),
        ("genome.fa", "circular_minus.gff3", {"downstream": 50}, 2, "over", "5971-6820(-)"),
        ("genome.fa", "flybase.gtf", {}, 2, "eve", "3201-4000(+)"),
        ("genome.zip", "araport.gff3", {}, 1, "NAC001", "1201-2000(+)"),
        ("genome.fa", "wormbase.gff3", {}, 2, "aap-1", "1201-2000(+)"),
        ("genome.fa", "wormbase.gff3", {}, 2, "Y110A7A.10", "1201-2000(+)"),
        ("genome.fa", "child_gene.gff3", {}, 2, "IGHV1", "3201-4000(+)"),
        ("genome.fa", "flybase_band.gff", {}, 1, "abc", "1201-2000(+)"),
        ("xy.fa", "gencode_par.gtf", {}, 3, "PLCXD1", "chrX:1201-2000(+)"),
        ("mouse.fa", "mouse.gtf", {}, 3, "ENSMUSG02", "NC_000067.7:3201-4000(+)"),
    ],
)
def test_annotations(genome, annotation, settings, count, name, place):
    found = ma.promoters(f"annotation/{genome}", f"annotation/{annotation}", **settings)
    (index,) = match_promoters(ma.Table(np.zeros((1, 1)), [name], [""]), found).indices
    assert len(found) == count
    assert place in found.descriptions[index]


@pytest.mark.usefixtures("faults")
def test_another_assembly_and_weights():
    with pytest.raises(ma.InputError, match="same assembly"):
        ma.promoters("annotation/genome.fa", "annotation/other_assembly.gff3")
    assert ma.read_gene_sets("files/enrichr_weights.gmt") == {"up": ("YAL022C", "YAL040C", "YAL053W", "YAL067C")}


@pytest.mark.usefixtures("faults")
@pytest.mark.parametrize(
    ("file", "count", "name"),
    [
        ("homer_known.motifs", 3, "Facup(bZIP)/Cell-ChIP-Seq(GSE1)/Homer"),
        ("cisbp_library.txt", 3, "Facup"),
        ("uniprobe.txt", 3, "Facup_primary"),
        ("log_odds.pwm", 1, "FACUP_TEST.0.A"),
    ],
)
def test_motif_libraries(file, count, name):
    motifs = ma.read_motifs(f"files/{file}")
    assert (len(motifs), motifs[0].name, motifs[0].consensus) == (count, name, "TGACGTCAGC")
