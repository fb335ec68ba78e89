import numpy as np
import pytest
from Bio import motifs as biopython

from microarray import InputError, read_motifs
from microarray.io.motif.meme_writer import write_meme

COUNTS = np.array([[8, 0, 1, 1], [0, 10, 0, 0], [2, 3, 0, 5]])
MEME = "MEME version 4\n\nMOTIF m\nletter-probability matrix: w= 3 nsites= 10\n.8 0 .1 .1\n0 1 0 0\n.2 .3 0 .5\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return read_motifs(tmp_path / "file")

    return read


@pytest.mark.parametrize(
    ("file", "format"),
    [
        ("JASPAR2024_first20.jaspar", "jaspar"),
        ("SRF_raw.pfm", "pfm"),
        ("transfac.dat", "transfac"),
        ("MA0056.1.transfac", "transfac"),
        ("rsat_stat5.tf", "transfac"),
        ("minimal_dna.meme", "minimal"),
        ("minimal_rna.meme", "minimal"),
    ],
)
def test_agrees_with_biopython(shared, file, format):
    with (shared / "formats" / file).open() as handle:
        expected = biopython.parse(handle, format, strict=False)
    rounding = 0.05 if format == "minimal" else 1e-12  # Biopython makes whole counts of frequencies
    for ours, theirs in zip(read_motifs(shared / "formats" / file), expected, strict=True):
        counts = np.array([theirs.counts[letter] for letter in ours.alphabet.letters]).T
        np.testing.assert_allclose(ours.matrix, counts / counts.sum(axis=1, keepdims=True), atol=rounding)


@pytest.mark.parametrize(
    ("file", "shape", "sites", "first"),
    [
        ("meme.txt", (22, 4), 17, 0.304),
        ("streme.txt", (11, 4), 764, 0.171),
        ("minimal_protein.meme", (26, 20), 5, 0.071),
    ],
)
def test_output_of_the_meme_suite(shared, file, shape, sites, first):
    motif, _ = read_motifs(shared / "formats" / file)
    assert (motif.matrix.shape, motif.site_count) == (shape, sites)
    assert motif.background[0] == pytest.approx(first, abs=1e-3)


def test_sparse_header(cases):
    motifs = read_motifs(cases / "sparse_header.meme")
    assert [(motif.name, motif.width, motif.site_count) for motif in motifs] == [("one", 4, 20), ("two", 4, 12)]
    np.testing.assert_allclose(motifs[0].matrix.sum(axis=1), 1)


@pytest.mark.parametrize(
    "text",
    [
        MEME,
        MEME.replace(" ", "\xa0"),
        "8 0 2\n0 10 3\n1 0 0\n1 0 5\n",
        "8 0 1 1\n0 10 0 0\n2 3 0 5\n",
        ">m\nT [1 0 5]\nG [1 0 0]\nC [0 10 3]\nA [8 0 2]\n",
        "a | 8 0 2\nc | 0 10 3\ng | 1 0 0\nt | 1 0 5\n",
        "Pos\tA\tC\tG\tT\n1\t8\t0\t1\t1\n2\t0\t10\t0\t0\n3\t2\t3\t0\t5\n",
        "ID m\nP0 A C T G\n01 8 0 1 1 A\n02 0 10 0 0 C\n03 2 3 5 0 N\n//\n",
    ],
)
def test_one_matrix_in_many_forms(read, text):
    (motif,) = read(text)
    np.testing.assert_allclose(motif.matrix, COUNTS / 10)
    assert motif.site_count == 10


@pytest.mark.parametrize("turned", [False, True])
def test_square_matrix_is_turned_by_its_sums(read, turned):
    counts = np.vstack([COUNTS, [9, 1, 0, 0]])
    text = "\n".join(" ".join(map(str, row)) for row in (counts.T if turned else counts))
    np.testing.assert_allclose(read(text)[0].matrix, counts / 10)


def test_round_trip(data, tmp_path):
    motifs = read_motifs(data / "JASPAR2024_CORE_fungi.meme")
    with (tmp_path / "copy").open("w") as out:
        write_meme(motifs, out)
    assert len(motifs) == 178
    for motif, copy in zip(motifs, read_motifs(tmp_path / "copy"), strict=True):
        assert (copy.name, copy.site_count) == (motif.name, motif.site_count)
        np.testing.assert_allclose(copy.matrix, motif.matrix, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MEME.replace("w= 3", "w= 4"), "line 4: motif m should have 4 positions, and has 3"),
        (MEME.replace("0 1 0 0", "0 1 0"), "line 6: expected 4 numbers"),
        (MEME.replace("0 1 0 0", "0 0 0 0"), "position 2 of motif m has only zeros"),
        ("1 -2 3\n0 1 1\n1 1 1\n1 1 1\n", "line 1: expected the counts"),
        (">m\nA [1 2]\nC [1 2]\nG [1 2]\n", "'ACG' are not those of DNA"),
        (">promoter\nACGTACGT\n", "line 2"),
        ("MEME version 4\n", "no motif"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


BY_POSITION = "0.8\t0\t0.1\t0.1\n0\t1\t0\t0\n0.2\t0.3\t0\t0.5\n"
BY_LETTER = "A:\t0.8\t0\t0.2\nC:\t0\t1\t0.3\nG:\t0.1\t0\t0\nT:\t0.1\t0\t0.5\n"
SCORES = BY_LETTER.replace("0.", "-0.")
CISBP = "TF\tT1\nTF Name\t{0}\nGene\tG1\nMotif\tM{0}\nFamily\tbZIP\nPos\tA\tC\tG\tT\n"
LIBRARIES = {
    "HOMER": ">ACTG\t{0}\t6.5\t-1.2e+03\t0\tT:100.0(20.00%),B:50.0(2.00%),P:1e-50\n" + BY_POSITION,
    "CIS-BP": CISBP + "".join(f"{n}\t{row}\n" for n, row in enumerate(BY_POSITION.splitlines(), 1)) + "\n\n",
    "UniPROBE": "{0}\n" + BY_LETTER + "\n",
    "UniPROBE with a seed": "Protein: {0}\tSeed k-mer: ACT\tEnrichment Score: 0.49\n" + BY_LETTER,
    "UniPROBE with scores": f"Gene: {{0}}\n\nEnrichment score matrix\n\n{SCORES}\nEnergy matrix for enoLOGOS\n\n"
    f"PO\t1\t2\t3\n{SCORES}\nProbability matrix\n\n{BY_LETTER}",
    "HOCOMOCO": ">{0}\n" + BY_POSITION,
    "HOCOMOCO without marks": "{0}\n" + BY_POSITION,
    "HOCOMOCO's log-odds": ">{0}\n" + "".join(" ".join(map(str, row)) + "\n" for row in np.log(COUNTS * 0.4 + 1e-4)),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_libraries(read, library):
    names = ["Fos(bZIP)/Cell", "Gata1"]
    motifs = read("".join(map(LIBRARIES[library].format, names)))
    assert [motif.name for motif in motifs] == [motif.description or motif.name for motif in motifs] == names
    np.testing.assert_allclose([motif.matrix for motif in motifs], [COUNTS / 10] * 2, atol=1e-3)
    assert ("log-odds" in str(motifs.notes)) == ("log-odds" in library)


def test_cisbp_with_empty_and_repeated_factors(read):
    full = LIBRARIES["CIS-BP"].format("Fos")
    motifs = read(full + CISBP.format("Jun") + full.replace("MFos", "M2"))
    assert [(motif.name, motif.description) for motif in motifs] == [("Fos_MFos", "Fos"), ("Fos_M2", "Fos")]
    assert motifs.notes == ("1 motif skipped (no matrix in the file)",)


def test_other_scores_and_typing_errors_are_refused(read):
    with pytest.raises(InputError, match=r"log-odds.*file of counts"):
        read(">m\n" + SCORES)
    with pytest.raises(InputError, match="line 2: expected the counts"):
        read(BY_POSITION.replace("0\t1", "O\t1"))


def test_the_strands_of_a_meme_file_are_kept(read):
    texts = (MEME.replace("\n\n", f"\n{strands}\n") for strands in ("strands: +", "strands: + -", ""))
    assert [read(text)[0].both_strands for text in texts] == [False, True, True]
