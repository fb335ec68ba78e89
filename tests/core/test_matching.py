import numpy as np
import pytest

from microarray import InputError, Sequences, Table, read_fasta, read_table
from microarray.core.matching import match_names, match_promoters


def genes(*names, **annotations):
    return Table(np.zeros((len(names), 1)), names, ["t1"], annotations)


def test_header_styles(cases):
    matches = match_promoters(read_table(cases / "decimal_comma.csv"), read_fasta(cases / "header_styles.fa"))
    assert matches.indices.tolist() == [0, 1, 2, 3, 4, -1]
    assert matches.notes == ("5 of 6 genes matched a promoter; not matched: dn3",)


@pytest.mark.parametrize(
    ("file", "name", "index"),
    [
        ("bedtools_name.fasta", "gene2", 1),
        ("bedtools_nameOnly.fasta", "gene3", 2),
        ("biomart_export.fasta", "ENSG00000089723.9", 1),
        ("biomart_export.fasta", "ENST00000231524", 2),
        ("rsat_PHO_up800.fasta", "PHO3", 1),
        ("rsat_PHO_up800.fasta", "YBR093c", 2),  # also named as the neighbour of record 1
        ("ucsc_eve_up5000.fasta", "CG2328", 0),
    ],
)
def test_real_headers(shared, file, name, index):
    assert match_promoters(genes(name), read_fasta(shared / "formats" / file)).indices.tolist() == [index]


@pytest.mark.parametrize(
    ("ours", "theirs", "indices"),
    [
        (["NM_000546", "b"], ["hg38_ncbiRefSeq_NM_000546.6", "b"], [0, 1]),
        (["NM_000546", "b"], ["NM_000546_up_1000_chr17_7687491_r", "b"], [0, 1]),
        (["YBR089C", "F52B5.1", "b"], ["YBR089C-A", "F52B5.2", "b"], [-1, -1, 2]),
        (["Dl", "dl"], ["dl"], [-1, 0]),
        (["DL", "b"], ["Dl", "dl", "b"], [-1, 2]),
        (["a", "a"], ["b|a", "a"], [1, 1]),
        (["1", "7157"], ["g|1|7157", "h|1|60"], [-1, 0]),
        (["", "b"], ["", "b"], [-1, 1]),
    ],
)
def test_near_misses(ours, theirs, indices):
    assert match_names(genes(*ours), theirs).indices.tolist() == indices


def test_annotation_is_used_where_ids_fail():
    table = genes("p1", "p2", "p3", Chr=["1", "1", "2"], NAME=["TYR1  biosynthesis", "X /// ACT1", ""])
    matches = match_names(table, ["ACT1", "TYR1", "1"])
    assert matches.indices.tolist() == [1, 0, -1]
    assert "through the column NAME" in matches.notes[0]


def test_several_promoters_of_a_gene():
    matches = match_promoters(genes("g"), Sequences(["g|t1", "g|t2"], ["A", "C"]))
    assert matches.indices.tolist() == [0]
    assert "several promoters" in matches.notes[1]


def test_no_match_shows_a_name_from_each_side():
    with pytest.raises(InputError, match=r"200000_s_at.*YAL001C"):
        match_promoters(genes("200000_s_at"), Sequences(["YAL001C"], ["ACGT"]))


@pytest.mark.parametrize("ending", [".1", "_upstream", "-promoter", "_T01"])
def test_endings_go_when_that_matches_most_genes(ending):
    bare = ["Solyc01g005000", "Solyc01g005010", "Solyc01g005020"]
    longer = [name + ending for name in bare]
    assert match_names(genes(*bare), longer).indices.tolist() == [0, 1, 2]
    assert match_names(genes(*longer), bare).indices.tolist() == [0, 1, 2]


def test_endings_never_go_from_both_sides():
    with pytest.raises(InputError, match="no gene matches"):
        match_names(genes("F52B5.1", "C04F6.1"), ["F52B5.2", "C04F6.3"])


def test_epd_headers_match_by_the_first_promoter_of_each_gene():
    descriptions = ["Tsc22d1_2 :+U EU:NC; range -499 to 100.", "Tsc22d1_1 :+U EU:NC", "Actb_1"]
    promoters = Sequences(["FP000969", "FP000970", "FP000971"], ["A", "C", "G"], descriptions=descriptions)
    assert match_promoters(genes("Tsc22d1", "Actb", "Tsc22d1_2", "FP000971"), promoters).indices.tolist() == [
        1,
        2,
        0,
        2,
    ]


def test_lengths_are_not_taken_for_entrez_ids():
    assert match_names(genes("p", "q", EntrezID=["60", "71"]), ["71", "60"]).indices.tolist() == [1, 0]
    with pytest.raises(InputError, match="no gene matches"):
        match_names(genes("p", "q", Length=["60", "71"]), ["71", "60"])
