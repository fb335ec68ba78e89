import sys

import numpy as np
import pytest
from scipy.special import xlogy

import microarray as ma
from tests.motif.finding import WORD, crp_sites, planted, target_of, window_table, without_null_sets


def listing(target, width, beam):
    """Hertz and Stormo's search. Returns the log likelihood ratio of the best alignment."""
    _, owners, indicators, background = window_table(target, width)

    def ratio(rows):  # the number of sites times their information content
        counts = indicators[list(rows)].sum(axis=0)
        return xlogy(counts, counts / len(rows)).sum() - np.log(background[list(rows)]).sum()

    saved = [frozenset([row]) for row in range(len(owners))]
    for _ in range(len(target) - 1):
        children = {
            max((parent | {row} for row in np.flatnonzero(~np.isin(owners, owners[list(parent)]))), key=ratio)
            for parent in saved
        }
        saved = sorted(children, key=ratio)[-beam:]
    return ratio(saved[-1])


def test_the_result_is_that_of_the_listing(monkeypatch):
    without_null_sets(monkeypatch)
    monkeypatch.setattr(sys.modules[ma.greedy.__module__], "first_alignments", lambda *_: [])
    settings, ratios = {"sites": "one", "strand": "given", "background_order": 1, "polish": False}, []
    for seed in range(3):
        texts = planted([""] * 6, 18, seed)[0]
        for beam in (1, 12):
            ratios.append(ma.greedy(texts, 7, beam=beam, **settings)[0].scores["log_likelihood_ratio"])
            assert ratios[-1] == pytest.approx(listing(target_of(texts, 7, order=1), 7, beam))
    assert sum(ratios[1::2]) > sum(ratios[::2])


def test_the_worked_example():
    motif = ma.greedy(["ACTGA", "TAGCG", "CTTGC"], 4, strand="given")[0]
    assert [site.site for site in motif.sites] == ["CTGA", "TAGC", "TTGC"]


def test_crp_sites(data):
    motif, found, _ = crp_sites(data, ma.greedy)
    assert motif.site_count == 18
    assert found >= 17


def test_the_sequences_past_the_last_cycle_join_the_alignment():
    texts = planted([WORD] * 70 + [""] * 30)[0]
    assert [ma.greedy(texts, 10, sites=sites, polish=False)[0].site_count for sites in ("one", None)] == [100, 70]
