import pytest

from microarray import InputError
from microarray.io.annotation.sample_sheet import read_groups


@pytest.mark.parametrize(
    "text",
    [
        "a 1\tTreatment\nb\tctl\n",
        '"a 1" Treatment\nb   ctl\n',
        "Our design,\n\nsample,group\na 1,Treatment\nb,ctl\nc,\n",
        '"";"x"\n"a 1";"Treatment"\n"b";"ctl"\n',
        "group\tsample\nTreatment\ta 1\nctl\tb\n",
        "sample,file,replicate,condition\na 1,a.bam,1,Treatment\nb,b.bam,1,ctl\n",
        "array\tcondition\na 1\tTreatment\nb\tctl\n",
    ],
)
def test_layouts(tmp_path, text):
    (tmp_path / "groups").write_text(text)
    assert read_groups(tmp_path / "groups") == {"a 1": "Treatment", "b": "ctl"}


def test_cluster_0_is_no_group_only_in_our_own_file(tmp_path):
    for header, wanted in (("id\tcluster\tfit", {"b": "1"}), ("id\tcluster\tscore", {"a": "0", "b": "1"})):
        (tmp_path / "groups").write_text(f"{header}\na\t0\t\nb\t1\t0.5\n")
        assert read_groups(tmp_path / "groups") == wanted


def test_phases(data):
    groups = read_groups(data / "spellman800_phase.tsv")
    assert (len(groups), len(set(groups.values()))) == (800, 5)


@pytest.mark.parametrize(("text", "message"), [("a\tx\na\ty\n", "line 2: a is put in both"), ("a\nb\n", "two columns")])
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "groups").write_text(text)
    with pytest.raises(InputError, match=message):
        read_groups(tmp_path / "groups")
