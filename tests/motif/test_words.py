import itertools

import numpy as np
import pytest

from microarray.core.sequences import DNA, PROTEIN, Sequences, as_sequences
from microarray.motif._strings.chances import MarkovNull, exact_log_misses, window_chances
from microarray.motif._strings.counting import segments_of
from microarray.motif._strings.words import Family
from microarray.motif.common.background import Background, fit_background
from tests.motif.dna import random_dna, reverse_complement


def holds(text, word, family):
    """The slow, obvious way."""
    windows = [text[start : start + len(word)] for start in range(len(text) - len(word) + 1)]
    return any(
        sum(wanted not in (letter, "N") for wanted, letter in zip(strand, window, strict=True)) <= family.mismatches
        for window in windows
        for strand in ([word, reverse_complement(word)] if family.both_strands else [word])
        if "N" not in window
    )


def chain(order, both_strands=False):
    codes = as_sequences([f"{text}ATATCAAAT" for text in random_dna(0, 50, 40, 0.4)]).codes
    return fit_background(codes, DNA, order, both_strands=both_strands)


def enumerated_chance(background, word, family, length):
    texts = ["".join(letters) for letters in itertools.product("ACGT", repeat=length)]
    chances = np.exp(background.word_log_probabilities(DNA.encode("".join(texts).encode()).reshape(-1, length)))
    return chances[[holds(text, word, family) for text in texts]].sum()


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("shape", [(4, 0, 0), (5, 1, 0), (6, 1, 0), (6, 0, 4)])
def test_counts_match_a_plain_search(shape, both_strands):
    texts = [text[: 3 + i % 40] + "N" + text[45:] for i, text in enumerate(random_dna(1, 150, 60))]
    sequences, family = as_sequences(texts), Family(4, both_strands, *shape)
    rows = np.column_stack([np.arange(150) // 100, 2 + np.arange(150) % 3])
    counts = segments_of(sequences.codes, sequences.offsets, 4, np.arange(150)).count_words([family], 1, rows=rows)
    for word in np.random.default_rng(0).choice(len(family.vocabulary.values), 10):
        holders = [holds(text, DNA.decode(family.pattern(family.vocabulary.values[word])), family) for text in texts]
        assert counts[family][:, word].tolist() == np.bincount(rows[holders].ravel(), minlength=5).tolist()


def test_protein_counts_allow_a_mismatch():
    sequences, family = Sequences("abc", ["MWCHK", "WAHY", "WAAY"], PROTEIN), Family(20, False, 3, 1)
    counts = segments_of(sequences.codes, sequences.offsets, 20, np.arange(3)).count_words([family], 1)
    assert counts[family][0, PROTEIN.encode(b"WCH") @ np.array([400, 20, 1])] == 2


def test_published_chances_of_atc():
    uniform = Background((np.full((1, 4), 0.25),))
    fitted = fit_background(DNA.encode(b"AAACCCGTTCGAC"), DNA, 1, both_strands=False)
    for background, expected in (uniform, [0.15625, 0.707123, 0.901853]), (fitted, [0.230769, 0.882212, 0.991267]):
        log_misses = exact_log_misses(background, Family(4, False, 3, 1), np.array([int("031", 4)]))
        assert -np.expm1(log_misses[0, [3, 8, 13]]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("word", "order"), [("ATAT", 2), ("AACA", 0), ("CGA", 3), ("TTGA", 1)])
@pytest.mark.parametrize(("both_strands", "mismatches"), [(False, 0), (True, 0), (True, 1)])
def test_automaton_matches_enumeration(word, order, both_strands, mismatches):
    background, family = chain(order), Family(4, both_strands, len(word), mismatches)
    log_misses = exact_log_misses(background, family, np.array([int(word.translate(str.maketrans("ACGT", "0123")), 4)]))
    assert -np.expm1(log_misses[0, 6]) == pytest.approx(enumerated_chance(background, word, family, 6))


@pytest.mark.parametrize("family", [Family(4, False, 5, 1), Family(4, True, 6), Family(4, True, 4, spacer=2)])
def test_window_chances_match_enumeration(family):
    background, word = chain(2, family.both_strands), 37
    text = DNA.decode(family.pattern(family.vocabulary.values[word]))
    expected = enumerated_chance(background, text, family, family.span)
    assert window_chances(background, family)[word] == pytest.approx(expected)


def test_spaced_pairs_are_about_as_common_as_expected():
    sequences, family = as_sequences(random_dna(2, 4000, 300)), Family(4, True, 6, spacer=11)
    counts = segments_of(sequences.codes, sequences.offsets, 4, np.arange(4000)).count_words([family], 1)[family][0]
    log_misses = MarkovNull(Background((np.full((1, 4), 0.25),))).log_misses(family, np.arange(len(counts)))
    expected = -4000 * np.expm1(log_misses[:, -1] + (300 - 48) * (log_misses[:, -1] - log_misses[:, -2]))
    assert 0.97 < counts.sum() / expected.sum() <= 1.002
