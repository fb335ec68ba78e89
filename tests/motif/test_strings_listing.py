"""Tompa's string method, written out plainly."""

from itertools import product

import numpy as np
import pytest

import microarray as ma
from tests.motif.dna import planted, random_dna


def probability_of_match(t, start, transitions, length):
    """Step 2. A state holds the last letter, and the mismatches (up to 2) of each prefix of t with what was read."""
    states = {(None, (2,) * (len(t) - 1)): 1.0}
    for _ in range(length):
        following = {}
        for ((last, prefixes), mass), letter in product(states.items(), range(4)):
            *longer, whole = (
                min(before + (letter != wanted), 2) for before, wanted in zip((0, *prefixes), t, strict=True)
            )
            if whole > 1:  # otherwise the probability is absorbed
                step = start[letter] if last is None else transitions[last, letter]
                following[letter, tuple(longer)] = following.get((letter, tuple(longer)), 0) + mass * step
        states = following
    return 1 - sum(states.values())


def string_method(sequences, width):
    """For each k-mer: the sequences that hold it with at most one substitution, their expected number, and z."""
    pairs = np.zeros((4, 4))
    np.add.at(pairs, (sequences[:, :-1], sequences[:, 1:]), 1)
    start, transitions = np.bincount(sequences.ravel()) / sequences.size, pairs / pairs.sum(axis=1, keepdims=True)
    windows, table = np.lib.stride_tricks.sliding_window_view(sequences, width, axis=1), {}
    for t in product(range(4), repeat=width):
        held = ((windows != t).sum(axis=2) <= 1).any(axis=1).sum()  # step 1
        p = probability_of_match(t, start, transitions, sequences.shape[1])  # step 2
        z = (held - len(sequences) * p) / np.sqrt(len(sequences) * p * (1 - p))  # step 3
        table["".join("ACGT"[letter] for letter in t)] = held, len(sequences) * p, z
    return table


def test_strings_is_the_listing():
    texts = planted(random_dna(0, 40, 9, 0.4), "GACT") + random_dna(1, 60, 9, 0.4)
    table = string_method(np.array([["ACGT".index(letter) for letter in text] for text in texts]), 4)
    found = ma.strings(texts, 4, mismatches=1, strand="given", background_order=1, polish=False)

    listed, best = found.sheets["words.tsv"], max(table, key=lambda kmer: table[kmer][2])
    ours = np.column_stack([listed[column] for column in ("sequences", "expected", "z")])
    assert ours == pytest.approx(np.array([table[kmer] for kmer in listed["word"]]))
    assert listed["word"][:10] == sorted(table, key=lambda kmer: -table[kmer][2])[:10]
    matches = [
        (str(number), start + 1)
        for number, text in enumerate(texts, 1)
        for start in range(6)
        if sum(map(str.__ne__, text[start:], best)) <= 1
    ]
    assert [site[:2] for site in found[0].sites] == matches


def test_the_last_step_is_named_and_can_be_left_out():
    texts = planted(random_dna(2, 20, 100), "TGACCGTAGCAT")
    merged, plain = ma.strings(texts)[0], ma.strings(texts, polish=False)
    assert merged.consensus == "TGACCGTAGCAT" and plain[0].p_value == merged.p_value
    assert plain[0].width <= 8
    assert "last step" not in " ".join(plain.notes + plain.procedure)
    assert all("last step" in " ".join(told) for told in (ma.strings(texts).notes, ma.strings(texts).procedure))
