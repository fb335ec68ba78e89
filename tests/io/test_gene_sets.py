import io

import pytest

from microarray import InputError, enrichment, read_gene_sets


def test_real_files(shared):
    hallmarks, kegg = (read_gene_sets(shared / "formats" / name) for name in ("hallmark_v7.gmt", "enrichr_kegg.gmt"))
    assert (len(hallmarks), len(hallmarks["HALLMARK_HYPOXIA"])) == (50, 200)
    assert next(iter(kegg.values()))[0] == "CSGALNACT2"  # after an empty description


def test_padding_weights_and_repeats(tmp_path):
    (tmp_path / "sets").write_text('"cycle, G1"\tstart\tCLN1,1.0\tCLN2,-0.5\tCLN1,1\tCLN2,1e-05\t\t\n\nother\t\tNA\n')
    sets = read_gene_sets(tmp_path / "sets")
    assert sets == {"cycle, G1": ("CLN1", "CLN2"), "other": ("NA",)}
    assert sets.descriptions == {"cycle, G1": "start", "other": ""}


@pytest.mark.parametrize(
    ("text", "message"),
    [("a\nb\n", "line 1: expected GMT"), ("CLN1\tG1\n", "no set has a gene"), ("a\tx\tb\na\ty\tc\td\te\n", "line 2")],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "sets").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gene_sets(tmp_path / "sets")


SETS = {
    f"GO:000010{n}": [f"{word}{i}" for i in range(size)]
    for n, (word, size) in enumerate([("up", 6), ("dn", 8), ("pk", 7)])
}
PAIRS = [(term, gene) for term, genes in SETS.items() for gene in genes]
LABELS = {gene: term for term, gene in PAIRS}


def columns(*lists):
    return [[some[row] if row < len(some) else "" for some in lists] for row in range(max(map(len, lists)))]


def gaf(term, identifier, symbol, synonyms, qualifier="involved_in"):
    return [
        "DB",
        identifier,
        symbol,
        qualifier,
        term,
        "REF:1",
        "IEA",
        "",
        "P",
        "",
        synonyms,
        "gene",
        "t:1",
        "2020",
        "DB",
    ]


FORMS = {
    "GMT": [[term, "na", *genes] for term, genes in SETS.items()],
    "GMT with a title": [["My sets"], *([term, "", *genes] for term, genes in SETS.items())],
    "GMT without descriptions": [[term, *genes] for term, genes in SETS.items()],
    "padded GMT": [[term, "BP", *genes, "", ""][:10] for term, genes in SETS.items()],
    "GMX": columns(*([term, "about", *genes] for term, genes in SETS.items())),
    "GMX with empty descriptions": columns(*([term, "", *genes] for term, genes in SETS.items())),
    "GMX without descriptions": columns(*([term, *genes] for term, genes in reversed(SETS.items()))),
    "term and gene": [["term", "gene"], *PAIRS],
    "gene and term": [pair[::-1] for pair in PAIRS],
    "term and genes": [[term, "/".join(genes)] for term, genes in SETS.items()],
    "BioMart": [
        ["Gene stable ID", "Transcript stable ID", "GO term accession", "GO term name", "GO domain", "Gene name"],
        *(
            [f"E{gene}", f"T{gene}{n}", term, f"about {term[-1]}", "process", gene]
            for term, gene in PAIRS
            for n in "ab"
        ),
        ["Ex", "Tx", "", "", "", "x"],
    ],
    "gene2go": [
        *(["9606", gene, term, "IEA", "enables"] for term, gene in PAIRS),
        ["9606", "dn0", "GO:0000100", "IDA", "NOT enables"],
    ],
    "GAF by symbol": [
        ["!gaf-version: 2.2"],
        *(gaf(term, f"X{gene}", gene, "") for term, gene in PAIRS),
        gaf("GO:0000100", "Xdn0", "dn0", "", "NOT|involved_in"),
    ],
    "GAF by id": [gaf(term, gene, f"S{gene}", "") for term, gene in PAIRS],
    "GAF by synonym": [gaf(term, f"X{gene}", f"S{gene}", f"old|{gene}") for term, gene in PAIRS],
}


def members(rows, separator="\t"):
    found = enrichment(LABELS, read_gene_sets(io.StringIO("\n".join(map(separator.join, rows)))))
    rows = zip(found["gene_set"], found["genes"], found["overlap"], found["set_size"], strict=True)
    return {name: sorted(genes.split(",")) for name, genes, overlap, size in rows if overlap == size}, found


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_sets(form, separator):
    sets, found = members(FORMS[form], separator)
    assert sets == SETS
    assert ("ancestor" in str(found.notes)) == form.startswith("GAF")
    assert form != "BioMart" or found["description"][0] == "about 0"


@pytest.mark.parametrize("separator", ["\t", ";", ", "])
def test_a_gene_may_list_its_terms(separator):
    sets = read_gene_sets(io.StringIO("".join(f"{gene}\t{term}{separator}GO:0008150\n" for term, gene in PAIRS)))
    assert {name: list(genes) for name, genes in sets.items()} == SETS | {"GO:0008150": list(LABELS)}


def test_terms_in_words_and_regulons():
    for names in (["cell cycle, G1", "wall", "stress"], ["up0", "dn0", "pk0"]):
        named = dict(zip(names, SETS.values(), strict=True))
        assert members([name, gene] for name, genes in named.items() for gene in genes)[0] == named
        assert members([name, name, *genes] for name, genes in named.items())[0] == named


def test_edits_to_the_sets_are_kept():
    sets = read_gene_sets(io.StringIO("\n".join(map("\t".join, FORMS["GMT"]))))
    del sets["GO:0000100"]
    assert "GO:0000100" not in enrichment(LABELS, sets)["gene_set"]


def test_a_semicolon_separates_terms_only_where_each_gene_has_one_row():
    assert list(read_gene_sets(io.StringIO("a\tx; y\nb\tx; y\nc\tx; y\n"))) == ["x", "y"]
    assert list(read_gene_sets(io.StringIO("x;y\ta\nx;y\tb\nx;y\tc\nz\ta\nz\tb\n"))) == ["x;y", "z"]
