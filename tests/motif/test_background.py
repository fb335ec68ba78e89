import itertools

import numpy as np
import pytest

from microarray.core.sequences import DNA, PROTEIN, as_sequences
from microarray.motif.common.background import fit_background
from tests.motif.dna import random_dna, reverse_complement


def fitted(texts, order=None, both_strands=False):
    sequences = as_sequences(texts)
    return fit_background(sequences.codes, sequences.alphabet, order, both_strands=both_strands)


def test_transitions_are_counted_within_sequences():
    background = fitted(["AACG", "TACNC"], order=1)
    assert background.frequencies == pytest.approx([3 / 8, 3 / 8, 1 / 8, 1 / 8])
    assert background.transitions[1][:2] == pytest.approx(np.array([[1 / 3, 2 / 3, 0, 0], [0, 0, 1, 0]]), abs=1e-5)


@pytest.mark.parametrize(("length", "order"), [(30, 0), (100, 1), (400, 2), (40_000, 2)])
def test_order_is_lower_for_small_input(length, order):
    assert fitted(random_dna(0, 10, length)).order == order


def test_protein_has_order_zero():
    assert fitted([PROTEIN.letters * 1000]).order == 0


@pytest.mark.parametrize("threads", [1, 7])
def test_probabilities_match_the_definition(threads):
    texts = random_dna(1, 20, 300, gc=0.3)
    background, expected = fitted(texts, order=2), []
    for codes in (DNA.encode(text.encode()) for text in texts):
        for position, letter in enumerate(codes):
            context = codes[max(position - 2, 0) : position]
            expected.append(background.transitions[len(context)][int("0" + "".join(map(str, context)), 4), letter])
        expected.append(1)
    assert background.probabilities(as_sequences(texts).codes, threads) == pytest.approx(expected)


@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_both_strands_get_the_same_probability(order):
    background = fitted([f"AAC{text}GG" for text in random_dna(2, 300, 12, gc=0.3)], order, both_strands=True)
    words = ["".join(letters) for letters in itertools.product("ACGT", repeat=5)]
    forward, backward = (
        background.log_probabilities(DNA.encode("".join(strand).encode()).reshape(-1, 5))
        for strand in (words, map(reverse_complement, words))
    )
    assert forward == pytest.approx(backward, abs=1e-5)
    assert np.exp(forward).sum() == pytest.approx(1)
