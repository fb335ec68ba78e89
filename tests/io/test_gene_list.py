import pytest

from microarray.core.errors import InputError
from microarray.io.annotation.gene_list import read_gene_list


@pytest.mark.parametrize(
    "text",
    [
        "ACT1\nYAL001C\nTUB2",
        "\ufeff# my genes\r\n ACT1 \r\n\r\nYAL001C\r\nTUB2\r\nACT1\r\n",
        "ACT1, YAL001C; TUB2\n",
        "ACT1 YAL001C\nTUB2\n",
        "ACT1\tYAL001C\tTUB2\n",
        "ACT1\tactin, beta\nYAL001C\t\nTUB2\ttubulin\n",
        '"ACT1",0.1\n"YAL001C",0.2\n,\nTUB2,3\n',
        "ACT1,binds MYO2,1\nYAL001C,,2\nTUB2,tubulin,3\n",
        " ACT1\n YAL001C\n TUB2\n",
        "ACT1 0.1\nYAL001C 0.2\nTUB2 0.3\n",
        '"1","ACT1"\n"2","YAL001C"\n"3","TUB2"\n',
        "Gene ID\nACT1\nYAL001C\nTUB2\n",
        "My report\n\nlogFC,gene\n1.5,ACT1\n2,YAL001C\n-1.5,TUB2\n",
        "1.5\tACT1\n2.5\tYAL001C\n-1.5\tTUB2\n",
        '"gene" "p"\n"7" "ACT1" 0.1\n"9" "YAL001C" 0.2\n"4" "TUB2" 0.3\n',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    (path := tmp_path / "genes.txt").write_text(text, newline="")
    assert read_gene_list(path) == ["ACT1", "YAL001C", "TUB2"]


@pytest.mark.parametrize(("text", "message"), [("# nothing\n", "names no gene"), (">ACT1\nACGT\n", "FASTA")])
def test_other_files_are_refused(tmp_path, text, message):
    (path := tmp_path / "genes.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gene_list(path)
