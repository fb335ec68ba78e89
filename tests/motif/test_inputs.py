import re

import numpy as np
import pytest

import microarray as ma
from microarray.motif.common.inputs import encode, encode_with_control
from microarray.motif.common.kmers import Shape, code_of
from microarray.motif.common.sites import build_motif
from tests.motif.dna import random_dna, reverse_complement


def counted_texts(texts, **settings):
    search = encode(texts, 5, **settings)
    text = search.alphabet.decode(search.codes)
    return [text[start : end - 1] for start, end in zip(search.offsets, search.offsets[1:], strict=False)]


def test_long_repeats_are_masked_and_real_motifs_survive():
    text = "GCAAAATTTTCG" + "A" * 12 + "CGTC" + "TA" * 7 + "GGCT" + "CAG" * 6 + "TTCGA"
    assert counted_texts([text]) == ["GCAAAATTTTCG" + "N" * 12 + "CGTC" + "N" * 14 + "GGCT" + "N" * 18 + "TTCGA"]


def test_masking_agrees_with_regular_expressions():
    (text,) = random_dna(0, 1, 50_000, gc=0.1)
    expected = list(text)
    for match in re.finditer(r"(?=((.)\2{7,}))|(?=((..)\4{4,}))", text):
        expected[match.start() : match.end(1 if match[1] else 3)] = "N" * len(match[1] or match[3])
    for match in re.finditer(r"(?=((...)\2{4,}))", text):
        expected[match.start() : match.end(1)] = "N" * len(match[1])
    assert counted_texts([text]) == ["".join(expected)]


def test_case_counts_only_on_request():
    assert counted_texts(["ACGTCacgtg"]) == ["ACGTCACGTG"]
    assert counted_texts(["ACGTCacgtg"], mask_lowercase=True) == ["ACGTCNNNNN"]


@pytest.mark.parametrize(("length", "masked"), [(29, 0), (30, 30), (70, 70)])
@pytest.mark.parametrize("turn", [str, reverse_complement])
def test_a_shared_stretch_counts_once(length, masked, turn):
    (stretch,) = random_dna(1, 1, length)
    texts = [f"GTCA{stretch}ATGC", turn(f"TGAC{stretch}CGTA")]
    assert sorted(text.count("N") for text in counted_texts(texts)) == [0, masked]


def mutated(text, seed, substitutions, indels=0.0):
    random = np.random.default_rng(seed)
    letters = [random.choice(list("ACGT".replace(old, ""))) if random.random() < substitutions else old for old in text]
    return "".join(letter * random.choice(3, p=[indels / 2, 1 - indels, indels / 2]) for letter in letters)


@pytest.mark.parametrize(("substitutions", "indels"), [(0.05, 0), (0.1, 0), (0.05, 0.01)])
def test_paralogues_count_once_on_either_strand(substitutions, indels):
    (ancestor,) = random_dna(8, 1, 500)
    family = [mutated(ancestor, seed, substitutions, indels) for seed in range(10)]
    counted = counted_texts(family[:5] + [reverse_complement(text) for text in family[5:]])
    assert 480 < sum(len(text) - text.count("N") for text in counted) < 700
    other_way = counted_texts([reverse_complement(text) for text in family[:5]] + family[5:])
    assert other_way == list(map(reverse_complement, counted))


def test_neither_a_wide_motif_nor_biased_letters_pass_for_copies():
    (word,) = random_dna(9, 1, 50)
    texts = [text + mutated(word, seed, 0.2) for seed, text in enumerate(random_dna(10, 50, 200))]
    assert not len(encode(texts + random_dna(11, 300, 500, gc=0.2), 5).copies.positions)


def test_divergent_promoters_can_both_keep_what_they_share():
    (text,) = random_dna(12, 1, 100)
    whole = encode([text, reverse_complement(text), text], 5, keep_copies=True)
    assert [len(whole.without_copies(either).copies.positions) for either in (True, False)] == [200, 100]


def test_a_paralogue_lists_a_site_unless_it_has_lost_it():
    (text,) = random_dna(13, 1, 300)
    family = [mutated(text[:100], seed, 0.05) + text[100:108] + mutated(text[108:], seed, 0.05) for seed in range(4)]
    whole = encode(family, 8)
    counted = int(np.argmax(whole.codes[whole.offsets[:-1] + 100] < 4))
    moved = whole.take([3, 1, 2, 0], np.array([True, False, False, True])).without_copies()
    starts, reverse = moved.kmers.find(Shape(8), code_of(whole.codes[whole.offsets[counted] + 100 :][None, :8], 4))
    assert [site[:4] for site in build_motif(moved, starts, reverse, 8, 0).sites] == [
        (n, 101, 108, "+") for n in "1234"
    ]

    intact = encode([text, text[:100] + reverse_complement(text[100:108]) + text[108:]], 8)
    start = intact.offsets[:-1][intact.codes[intact.offsets[:-1] + 100] < 4] + 100
    assert len(build_motif(intact, start, np.array([False]), 8, 0).sites) == 1


def test_threads_change_nothing_in_a_large_input():
    stretches = random_dna(6, 300, 45)
    texts = [text + stretches[number % 300] for number, text in enumerate(random_dna(7, 800, 1000, gc=0.2))]
    one, three = (encode(texts, 5, threads=threads) for threads in (1, 3))
    assert np.count_nonzero(one.codes != one.every_copy) > 500 * 40
    np.testing.assert_array_equal(one.codes, three.codes)
    np.testing.assert_array_equal(one.background.transitions[2], three.background.transitions[2])


def test_protein_copies_count_once():
    stretch = "MKVLWAALLVTFLAGCQAKVEQAVETEPEPELRQ"
    assert sorted(text.count("X") for text in counted_texts([f"H{stretch}D", f"Y{stretch}S"])) == [0, len(stretch)]


def test_the_counted_copy_depends_on_neither_order_nor_strand():
    (stretch,) = random_dna(2, 1, 40)
    texts = [text[:20] + stretch + text[20:] for text in random_dna(3, 8, 50)]
    turned = counted_texts([reverse_complement(text) for text in reversed(texts)])
    assert counted_texts(texts) == [reverse_complement(text) for text in reversed(turned)]


def test_sites_are_listed_in_true_copies_only():
    (stretch,), (other,) = random_dna(4, 1, 50), random_dna(5, 1, 50)
    other = other[:20] + stretch[10:18] + other[28:]
    texts = {"a": stretch, "b": "GG" + reverse_complement(stretch), "c": other, "d": other}
    search = encode(texts, 8)
    is_first = search.codes[10] < 4
    start = 10 if is_first else search.offsets[1] + 34
    motif = build_motif(search, np.array([start]), np.array([not is_first]), 8, -3.0)
    assert [site[:4] for site in motif.sites] == [("a", 11, 18, "+"), ("b", 35, 42, "-")]
    assert {site.site for site in motif.sites} == {motif.consensus} == {stretch[10:18]}


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        ([], {}, "no sequences"),
        (["ACG"], {}, "longest has length 3"),
        (["A" * 50], {}, "letters in a row"),
        (["ACGTAC"], {"control": ["MKWLEEFHI"]}, "control is protein"),
        (["ACGTAC"], {"control": []}, "no control sequences"),
        (["MKWLEEFHI"], {"strand": "both"}, "no second strand"),
    ],
)
def test_unusable_input_is_refused(texts, settings, message):
    with pytest.raises(ma.InputError, match=message):
        encode_with_control(texts, 5, **settings)


def test_genes_are_matched_as_promoters_are_and_the_rest_are_the_control():
    names = ["YAL001C::chrI:1-9(+)", "YAL001C::chrI:5-9(+)", "YAL002W", "YAL003W", "YAL004W"]
    promoters = ma.Sequences(names, random_dna(0, 5, 50))
    searched, control = encode_with_control(promoters, 5, genes=["gene", "yal001c", "YAL003W", "YAL003W"])
    assert (searched.source.names, control.source.names) == ([names[0], "YAL003W"], ["YAL002W", "YAL004W"])
    assert searched.notes[0] == "2 of 3 genes matched a promoter; not matched: gene"
    assert "2 other sequences" in searched.procedure[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"genes": ["x"]}, "no gene matches"),
        ({"genes": ["1", "2"]}, "none is left"),
        ({"genes": "genes.txt"}, "list of one or more"),
        ({"genes": []}, "list of one or more"),
        ({"genes": ["1"], "control": ["ACGTAC"]}, "cannot go with a control"),
    ],
)
def test_unusable_genes_are_refused(settings, message):
    with pytest.raises(ma.MicroarrayError, match=message):
        encode_with_control(random_dna(0, 2, 50), 5, **settings)


def test_without_a_control_the_null_is_named():
    searched, _ = encode_with_control(random_dna(0, 20, 50), 5)
    for text in (searched.notes[-1], searched.procedure[0]):
        assert "Markov chain of order 1, the highest" in text
        assert "--genes" in text
