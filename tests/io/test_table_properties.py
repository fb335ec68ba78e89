"""Seeded properties: what is written reads back the same, and any bytes give a result or a clear error."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microarray import InputError, Table, read_fasta, read_gene_sets, read_motifs, read_table, write_table
from microarray.io.annotation.sample_sheet import read_groups

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
names = st.text("abXY019 ,;.\"'-_|é毖", min_size=1, max_size=6).map(str.strip).filter(lambda name: name.strip(' ,;"'))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file"


@st.composite
def tables(draw):
    rows, columns = draw(st.integers(1, 6)), draw(st.integers(1, 5))

    def several(elements, count):
        return st.lists(elements, min_size=count, max_size=count)

    def annotations(count):
        return draw(st.dictionaries(names, several(names | st.just(""), count), max_size=2))

    def weights(count):
        return draw(st.none() | several(st.floats(0, 10), count))

    values = draw(several(several(st.floats() | st.integers(-5, 500), columns), rows))
    row_names, column_names = draw(several(names, rows)), draw(several(names, columns))
    return Table(
        values, row_names, column_names, annotations(rows), annotations(columns), weights(rows), weights(columns)
    )


@pytest.mark.parametrize("format", ["tsv", "gct"])
@seeded
@given(table=tables())
def test_round_trip(path, format, table):
    write_table(table, path, format)
    copy = read_table(path)
    np.testing.assert_array_equal(copy.values, table.values)
    assert (copy.row_names, copy.column_names) == (table.row_names, table.column_names)
    assert copy.column_annotations == table.column_annotations
    assert copy.row_annotations == table.row_annotations or (format == "gct" and not table.row_annotations)
    for written, read in ((table.row_weights, copy.row_weights), (table.column_weights, copy.column_weights)):
        assert written is None or written.tolist() == read.tolist()


@seeded
@given(content=st.binary() | st.text('\t\n\r,; "#>1.-eNA').map(str.encode))
def test_arbitrary_bytes(path, content):
    path.write_bytes(content)
    for reader in (read_table, read_fasta, read_motifs, read_gene_sets, read_groups):
        try:
            result = reader(path)
        except InputError as error:
            assert error.source == str(path)
        else:
            assert np.size(result.values) if reader is read_table else len(result)


SAMPLES = [
    (read_table, "gene\tNAME\tGWEIGHT\t0\t10\nEWEIGHT\t\t\t1\t1\na\tx\t1\t1.5\t2\nb\ty\t1\tNA\t3\nTotal\t\t\t1\t2\n"),
    (read_table, 'A title\n\n"";"a";"b"\n"1";1,5;2\n"2";3;-4,25\n\nend of it\n'),
    (read_table, "1 2 3\n4 5 6\n7 8.5 9\n"),
    (read_table, "#1.3\n2\t2\t1\t1\nid\tx\ta\tb\ntime\t\t0\t1\ng\tx\t1\t2\nh\ty\t3\t4\n"),
    (read_table, '!Sample_title\t"a"\t"b"\n!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\np\t1\t2\n!table_end\n'),
    (read_fasta, ">a b\nACGT\n1 acgt\n>c\nSequence unavailable\n>d\nNN-*\n"),
    (read_motifs, "MEME version 4\nALPHABET= ACGT\nMOTIF a b\nletter-probability matrix: w= 2\n1 0 0 0\n0 .5 .5 0\n"),
    (read_motifs, ">a b\nA [ 1 2 ]\nC [ 0 1 ]\nG [ 3 0 ]\nT [ 0 1 ]\n>c\nPos A C G T\n1 1 2 3 4\n"),
    (read_motifs, "ID a\nP0 A C G T\n01 1 2 3 4 N\n02 4 0 0 0 A\nXX\n//\n"),
    (read_groups, "sample,group\na,x\nb,y\n"),
]


@pytest.mark.parametrize(("reader", "text"), SAMPLES)
def test_damaged_files_never_crash(path, reader, text):
    random = np.random.default_rng(0)
    pieces = ["", "", "\t", "\n", " ", ",", '"', "#", "0", "-", "x", "1e999", "\t\t\t", "\n\n"]
    readable = 0
    for _ in range(300):
        damaged = text
        for _ in range(random.integers(1, 5)):
            start = random.integers(len(damaged) + 1)
            damaged = damaged[:start] + random.choice(pieces) + damaged[start + random.geometric(0.3) - 1 :]
        path.write_text(damaged)
        with contextlib.suppress(InputError):
            reader(path)
            readable += 1
    assert 0 < readable < 300
