import microarray as ma
from tests.motif.finding import BEST_CRP_RATIO, crp_sites, finds_lipocalin_blocks


def test_crp_sites_for_nine_seeds_in_ten(data):
    assert sum(crp_sites(data, ma.gibbs, seed=seed)[1] >= 17 for seed in range(10)) >= 9


def test_crp_likelihood_ratio_for_nine_seeds_in_ten(data):
    motifs = (crp_sites(data, ma.gibbs, background_order=0, seed=seed)[0] for seed in range(10))
    assert sum(motif.scores["log_likelihood_ratio"] >= BEST_CRP_RATIO for motif in motifs) >= 9


def test_lipocalin_blocks(data):
    assert finds_lipocalin_blocks(data, ma.gibbs)
