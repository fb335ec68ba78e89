import numpy as np
import pytest
from Bio import SeqIO

from microarray import InputError, read_fasta


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return read_fasta(tmp_path / "file", **settings)

    return read


def test_agrees_with_biopython(shared):
    paths = sorted((shared / "formats").glob("*.fasta"))
    assert paths
    for path in paths:
        sequences = read_fasta(path)
        expected = [(record.id, str(record.seq)) for record in SeqIO.parse(path, "fasta")]
        assert list(zip(sequences.names, sequences.texts, strict=True)) == expected


@pytest.mark.parametrize(
    "text",
    [
        ">a one\nACGTac\n>b\nGGNN",
        "My promoters\n\n> a\tone \nACG \n\nTac\n  >b\n; a comment\nGG NN\n",
        ">a one\n  1 ACGT ac\n//\n\ufeff>b\nGGNN 4\n",
    ],
)
def test_layouts(read, text):
    sequences = read(text)
    assert (sequences.names, sequences.descriptions, sequences.texts) == (["a", "b"], ["one", ""], ["ACGTac", "GGNN"])


@pytest.mark.parametrize(
    ("file", "alphabet", "count", "note"),
    [
        ("rna.fa", "rna", 20, ""),
        ("protein_stops.fa", "protein", 15, ""),
        ("biomart_unavailable.fa", "dna", 10, "3 records skipped (no sequence): ENSG00000000011"),
        ("short_and_empty.fa", "dna", 14, "1 record skipped (no sequence): empty"),
        ("duplicate_sequences.fa", "dna", 22, "1 sequence name repeated: s1"),
    ],
)
def test_cases(cases, file, alphabet, count, note):
    sequences = read_fasta(cases / file)
    assert (sequences.alphabet.name, len(sequences)) == (alphabet, count)
    assert note in "".join(sequences.notes)


def test_mixed_alphabets_need_the_option(read):
    text = f">gene\n{'ACGT' * 30}\n>enzyme\n{'MKVLEF' * 20}\n"
    with pytest.raises(InputError, match=r"enzyme looks like protein.*`alphabet`"):
        read(text)
    assert read(text, alphabet="protein").alphabet.name == "protein"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nACGT\n\n>b\nAC\nACG>c\n", "line 6, column 4: '>'"),
        (">a\nAC7GT\n", "line 2, column 3: '7'"),
        ("@read\nACGT\n+\nIIII\n", "line 1: not FASTA"),
        ("ACGT" * 10 + "\n>b\nACGT\n", "line 1: not FASTA"),
        (">a\n>b\n", "no record holds a sequence"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("block", [100, 2**18])
def test_lines_of_any_lengths_are_joined(read, monkeypatch, block):
    monkeypatch.setattr("microarray.io.source._BLOCK", block)
    random = np.random.default_rng(0)
    widths = [[60] * 9, [130] * 4 + [7], *(random.choice([0, 1, 3, 7, 64, 65], 40) for _ in range(30))]
    records = [["".join(random.choice(list("ACGT"), width)) for width in some] for some in widths]
    text = "".join(f">s{number}\n" + "\n".join(lines) + "\n" for number, lines in enumerate(records))
    assert read(text).texts == list(map("".join, records))
    with pytest.raises(InputError, match=f"line {len(text.splitlines()) + 1}, column 2"):
        read(text + "A%\n")
