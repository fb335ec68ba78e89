"""The k-mer counter, against counting by hand."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from microarray.core.sequences import as_sequences
from microarray.motif.common.kmers import KmerCounter, Shape
from tests.motif.dna import random_dna, reverse_complement

TEXTS = [text[: 2 + i % 50].replace("ACG", "ANG") for i, text in enumerate(random_dna(0, 149, 60))]
TEXTS += random_dna(1, 1, 2500)  # longer than the buffer of codes


def counter_of(texts, both_strands):
    sequences = as_sequences(texts)
    return KmerCounter(sequences.codes, sequences.offsets, sequences.alphabet.size, both_strands)


def kmers_in(text, shape):
    windows = [text[i : i + shape.span] for i in range(len(text) - shape.span + 1)]
    half = shape.k // 2
    return [window[:half] + window[half + shape.spacer :] for window in windows if "N" not in window]


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("shape", [Shape(1), Shape(3), Shape(4), Shape(4, 5), Shape(4, 28), Shape(4, 29)])
def test_every_count_is_that_of_the_texts(shape, both_strands):
    counter, every = counter_of(TEXTS, both_strands), list(map("".join, product("ACGT", repeat=shape.k)))
    forms = [{kmer, reverse_complement(kmer)} if both_strands else {kmer} for kmer in every]
    found = [Counter(kmers_in(text, shape)) for text in TEXTS]
    matches = np.array([[sum(counts[form] for form in pair) for pair in forms] for counts in found])

    codes = counter.codes(shape)
    assert [every[code] for code in codes[codes >= 0]] == [kmer for text in TEXTS for kmer in kmers_in(text, shape)]
    assert counter.windows(shape).tolist() == [counts.total() for counts in found]
    assert np.array_equal(counter.totals(shape), matches.sum(axis=0))
    assert np.array_equal(counter.sequences_with(shape), (matches > 0).sum(axis=0))
    starts, reverse = counter.find(shape, np.array([1]))
    assert len(starts) == matches[:, 1].sum()
    assert np.array_equal(codes[starts] != 1, reverse)


@pytest.mark.parametrize("both_strands", [False, True])
def test_sequences_are_counted_by_group_and_with_a_mismatch(both_strands):
    every = list(map("".join, product("ACGT", repeat=4)))
    distances = (np.array([list(kmer) for kmer in every])[:, None] != [list(kmer) for kmer in every]).sum(axis=2)
    strands = [text + "N" + reverse_complement(text) if both_strands else text for text in TEXTS]
    has = np.array([np.isin(every, kmers_in(text, Shape(4))) for text in strands]) @ (distances <= 1)
    groups, kmers = np.column_stack([np.arange(150) % 3, 3 + np.arange(150) // 100]), np.int32([200, 7, 27])
    counts = counter_of(TEXTS, both_strands).sequences_with(Shape(4), kmers, mismatch=True, groups=groups)
    assert np.array_equal(counts, [has[(groups == group).any(axis=1)][:, kmers].sum(axis=0) for group in range(5)])


def test_protein_is_counted_in_its_own_alphabet():
    counts = counter_of(["MKVLMKV", "WMKVF", "MKEFF"], False).sequences_with(Shape(3))
    assert counts[(10 * 20 + 8) * 20 + 17] == 2  # MKV
    assert counts.sum() == 4 + 3 + 3
    assert counter_of(["MKEFV"], False).codes(Shape(2, 3))[0] == 10 * 20 + 17  # M...V


def test_a_shape_longer_than_the_input_has_no_match():
    assert not counter_of(["ACG"], True).totals(Shape(6, 20)).any()
