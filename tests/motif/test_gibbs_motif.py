import dataclasses

import numpy as np
import pytest

import microarray as ma
from microarray.motif.gibbs_motif import MotifSampler
from tests.motif.finding import WORD, crp_sites, holds, letters, planted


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


@pytest.mark.parametrize("control", [None, planted([""] * 60, seed=3)[0]])
def test_the_p_value_is_that_of_the_final_sites(monkeypatch, control):
    def move_off_the_motif(self, text, alignments):
        return [dataclasses.replace(each, sites=text.bounds[:-1] * 2, posteriors=None) for each in alignments]

    texts = planted([WORD] * 20)[0]
    assert ma.gibbs_motif(texts, 10, control=control)[0].p_value < 1e-3
    monkeypatch.setattr(MotifSampler, "conclude", move_off_the_motif)
    assert ma.gibbs_motif(texts, 10, control=control)[0].p_value > 0.05


def test_a_high_expected_count_admits_weaker_sites(data):
    few, many = (crp_sites(data, ma.gibbs_motif, expected=count)[0].site_count for count in (2, 100))
    assert few < many


@pytest.mark.parametrize("settings", [{"expected": [3, 4]}, {"width": 8, "columns": 9}])
def test_settings_that_contradict_each_other(settings):
    with pytest.raises(ma.ParameterError):
        ma.gibbs_motif(["ACGTTGCAAC"], **settings)
