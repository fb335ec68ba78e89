import microarray as ma
from tests.motif.dna import planted, random_dna
from tests.motif.finding import BEST_CRP_RATIO, WORD, crp_sites, finds_lipocalin_blocks


def test_crp_sites_for_nine_seeds_in_ten(data):
    assert sum(crp_sites(data, ma.gibbs, seed=seed)[1] >= 17 for seed in range(10)) >= 9


def test_crp_likelihood_ratio_for_nine_seeds_in_ten(data):
    motifs = (crp_sites(data, ma.gibbs, background_order=0, seed=seed)[0] for seed in range(10))
    assert sum(motif.scores["log_likelihood_ratio"] >= BEST_CRP_RATIO for motif in motifs) >= 9


def test_one_site_each_in_very_many_sequences():
    motif = ma.gibbs(planted(random_dna(0, 6000, 30), WORD), 10)[0]
    assert motif.site_count == 6000
    assert sum(site.site == motif.consensus for site in motif.sites) > 5990  # a few run into masked repeats


def test_lipocalin_blocks(data):
    assert finds_lipocalin_blocks(data, ma.gibbs)
