import pandas as pd
import pytest

from microarray import InputError
from microarray.core.sequences import ALPHABETS, Sequences, as_sequences, guess_alphabet


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        (["N" * 5000 + "ACGT"], "dna"),
        (["acgt" + "X" * 50 + "--"], "dna"),
        (["ACGTRYACGTSWKM"], "dna"),
        (["ACGU" * 10, "T"], "rna"),
        (["GAGAGSGAGAGSGAGAGYEL"], "protein"),  # silk is mostly the letters of bases
        (["ACGT"] * 200 + ["MKVLEFHIRD" * 100] * 200, "protein"),
        ([], "dna"),
    ],
)
def test_guess_alphabet(texts, name):
    assert guess_alphabet(texts).name == name


@pytest.mark.parametrize("container", [dict, pd.Series])
def test_names_are_kept_and_white_space_is_not(container):
    sequences = as_sequences(container({"a": "AC GT\n", "b": "NNA"}))
    assert (sequences.names, sequences.texts) == (["a", "b"], ["ACGT", "NNA"])
    assert sequences.codes.tolist() == [0, 1, 2, 3, 4, 4, 4, 0, 4]


@pytest.mark.parametrize("data", ["ACGT", b"ACGT", None, [b"ACGT"], ["ACGT", None], [">a\nACGT"], ["ACGé"]])
def test_other_things_are_refused(data):
    with pytest.raises(InputError):
        as_sequences(data)


@pytest.mark.parametrize("alphabet", ALPHABETS.values(), ids=ALPHABETS)
def test_codes_equal_those_of_one_letter_at_a_time(alphabet):
    texts = ["".join(map(chr, range(128))), "", "acgu" * 40 + "T", "AéC"]
    expected = alphabet.encode("*".join([*texts, ""]).encode("ascii", "replace"))
    assert Sequences(list("abcd"), texts, alphabet).codes.tolist() == expected.tolist()
    assert not len(Sequences([], [], alphabet).codes)
