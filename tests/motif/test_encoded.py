"""Encoded sequences keep track of where their letters came from."""

import numpy as np

from microarray.motif.common.inputs import encode
from microarray.motif.common.kmers import Shape
from microarray.motif.common.sites import site_letters
from tests.motif.dna import random_dna, reverse_complement

TEXTS = [text[: 40 + 7 * i] for i, text in enumerate(random_dna(0, 12, 120))]


def test_a_site_is_traced_back_through_any_rearrangement():
    whole = encode(TEXTS, 6)
    moved = whole.in_content_order().take([7, 2, 5, 0], np.array([True, False, True, False])).in_pieces(25)
    starts = np.flatnonzero(moved.kmers.codes(Shape(6)) >= 0)
    reverse = starts % 3 == 0
    traced = site_letters(whole.codes, *moved.in_source(starts, reverse, 6), 6)
    assert len(moved) > 4
    assert np.array_equal(traced, site_letters(moved.codes, starts, reverse, 6))


def test_content_order_ignores_the_order_and_strands_given():
    other = [reverse_complement(text) if i % 2 else text for i, text in enumerate(TEXTS[::-1])]
    assert np.array_equal(encode(TEXTS, 6).in_content_order().codes, encode(other, 6).in_content_order().codes)


def test_copies_are_masked_within_a_subset_alone():
    whole = encode([*TEXTS, TEXTS[3]], 6)
    for twin in (3, 12):
        assert np.array_equal(whole.take([0, twin]).without_copies().codes, encode([TEXTS[0], TEXTS[3]], 6).codes)
    assert (whole.take([3, 12]).without_copies().codes < 4).sum() == len(TEXTS[3])


def test_erasing_sites_leaves_the_original_whole():
    whole = encode(TEXTS, 6)
    erased = whole.without_sites(np.array([2, 50]), np.array([3, 1]))
    assert np.flatnonzero(erased.codes != whole.codes).tolist() == [2, 3, 4, 50]
