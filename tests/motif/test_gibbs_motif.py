import itertools
from collections import Counter

import numpy as np
import pytest

import microarray as ma
from microarray.motif.common.pwm.alignment import Alignment
from microarray.motif.gibbs_motif import Chain
from tests.motif.finding import WORD, crp_sites, holds, letters, places, planted, start_from, target_of, window_table


def listing(target, width, expected, pseudocounts, sweeps, random, first):
    """Neuwald's site step, with every column active. Returns each window, and the fraction of sweeps that had it."""
    sites, _, indicators, background = window_table(target, width)
    is_site, times = np.isin(sites, first), np.zeros(len(sites))
    for _ in range(sweeps):
        for row in range(len(sites)):
            is_site[row] = False
            if not is_site[np.abs(sites - sites[row]) < 2 * width].any():
                prior = (is_site.sum() + 4 * expected) / (len(sites) + 4 * len(sites))
                pwm = (indicators[is_site].sum(axis=0) + pseudocounts * target.frequencies) / (
                    is_site.sum() + pseudocounts
                )
                odds = prior / (1 - prior) * (indicators[row] * pwm).sum(axis=1).prod() / background[row]
                is_site[row] = random.random() < odds / (1 + odds)
        times += is_site
    return sites, times / sweeps


def test_the_posteriors_are_those_of_the_listing(monkeypatch):
    copies = [WORD] * 6 + ["TGACCGTTTC", "TCACCGAAGC", "AGACGGTACC", "TGTCAGTAGA", "GGACCTTATC", "TAACCATTGC"]
    texts = [f"N{copy}N" + letters(np.random.default_rng(seed), 12) for seed, copy in enumerate(copies)]
    target = target_of(texts, 10)
    sites, _, indicators, _ = window_table(target, 10)
    exact = sites[
        [target.sequences.alphabet.decode(each.argmax(axis=1).astype(np.uint8)) == WORD for each in indicators]
    ]
    module = start_from(monkeypatch, "gibbs_motif", indicators[0], exact)
    monkeypatch.setattr(module, "fitted_pseudocounts", lambda *_: 0.5)
    settings = {"expected": 6, "columns": 10, "restarts": 1, "strand": "given", "background_order": 0, "polish": False}
    ours = {(site.sequence, site.start): site.posterior for site in ma.gibbs_motif(texts, 10, **settings)[0].sites}
    sites, posteriors = listing(target, 10, 6, 0.5, 600, np.random.default_rng(0), exact)
    theirs = {places(target, site[None])[0]: posterior for site, posterior in zip(sites, posteriors, strict=True)}
    assert {place for place, posterior in theirs.items() if posterior > 0.6} <= ours.keys()
    assert any(0.6 < posterior < 0.9 for posterior in theirs.values())
    assert ours == pytest.approx({place: theirs[place] for place in ours}, abs=0.12)


def test_the_column_step_draws_columns_in_proportion_to_their_likelihood():
    target = target_of(["ACGT", "ACGA", "ATCT", "CCGG"], 4)
    first = Alignment(2 * target.sequences.offsets[:-1], 4, columns=np.arange(2))
    chain, visits = Chain(target, first, 4, np.zeros(target.size, bool), np.random.default_rng(0)), Counter()
    for _ in range(3000):
        chain.column_step(keep_count=True)
        visits[tuple(np.flatnonzero(chain.active))] += 1 / 3000
    pairs = list(itertools.combinations(range(4), 2))
    weights = np.exp(chain.column_ratios(0)[pairs].sum(axis=1))
    np.testing.assert_allclose([visits[pair] for pair in pairs], weights / weights.sum(), atol=0.04)


def test_crp_sites_for_nine_seeds_in_ten(data):
    runs = [crp_sites(data, ma.gibbs_motif, seed=seed) for seed in range(10)]
    assert sum(found >= 20 and false <= 1 for _, found, false in runs) >= 9
    assert all(0.5 <= site.posterior <= 1 for site in runs[0][0].sites)


def test_protein_repeats(shared):
    motif = ma.gibbs_motif(ma.read_fasta(shared / "sequences" / "farntrans5.fa"))[0]
    assert holds(motif, "GGF.G.P")
    assert motif.site_count >= 20


@pytest.mark.parametrize("settings", [{}, {"columns": 10}, {"width": 14, "columns": 10, "expected": 25}])
def test_a_gapped_motif(settings):
    random = np.random.default_rng(1)
    texts, starts = planted([f"TGA{letters(random, 2)}CCGT{letters(random, 2)}AGC" for _ in range(25)], 150)
    motif = ma.gibbs_motif(texts, **settings)[0]
    assert holds(motif, "^TGA..CCGT..AGC$")
    assert [site.start for site in motif.sites] == starts
    if settings:
        assert len({site.score for site in motif.sites}) == 1  # the gaps do not count


@pytest.mark.parametrize("other", ["TGACCGTTCA", "TGTCCGAAGG", "CATTGGACTTAG"])
def test_motifs_that_share_most_letters_stay_apart(other):
    texts = list(map(str.__add__, planted([WORD] * 15, 40, 1)[0], planted([other] * 15, 40, 2)[0]))
    found = ma.gibbs_motif(texts, motifs=2)
    assert [[motif.site_count for motif in found if holds(motif, word)] for word in (WORD, other)] == [[15], [15]]


def test_motifs_never_share_letters():
    texts = planted([WORD + "CATTGGACTT"] * 12)[0]
    found = ma.gibbs_motif(texts, 10, motifs=2, expected=[12, 12])
    covered = [(site.sequence, at) for motif in found for site in motif.sites for at in range(site.start, site.end + 1)]
    assert len(found) == 2
    assert len(covered) == len(set(covered))


def test_a_high_expected_count_admits_weaker_sites(data):
    few, many = (crp_sites(data, ma.gibbs_motif, expected=count)[0].site_count for count in (2, 100))
    assert few < many


@pytest.mark.parametrize("settings", [{"expected": [3, 4]}, {"width": 8, "columns": 9}])
def test_settings_that_contradict_each_other(settings):
    with pytest.raises(ma.ParameterError):
        ma.gibbs_motif(["ACGTTGCAAC"], **settings)
