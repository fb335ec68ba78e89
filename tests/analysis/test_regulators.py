"""The search of the whole table: its compiled parts against slow versions, and planted regulators end to end."""

import math
import re
from itertools import product

import numpy as np
import pytest
from scipy import optimize, special, stats

import microarray as ma
from microarray.analysis.regulators import consensus
from microarray.analysis.regulators.association import Association, z_scores_of_sums
from microarray.analysis.regulators.refinement import Refiner
from microarray.analysis.regulators.regions import EITHER, FORWARD, Promoters, Region
from microarray.analysis.regulators.seeds import Screen
from microarray.core.progress import silent
from microarray.motif.common.inputs import encode
from tests.motif.dna import reverse_complement

IUPAC = "-ACMGRSVTWYHKDBN"
GENES, SAMPLES, LENGTH = 1500, 30, 400


def random_promoters(random, count, length):
    return ["".join(letters) for letters in random.choice(list("ACGT"), (count, length))]


def as_regex(pattern):
    return "".join(
        "." if bits == 15 else f"[{''.join(b for i, b in enumerate('ACGT') if bits >> i & 1)}]" for bits in pattern
    )


def slow_counts(texts, pattern, nearest, farthest):
    """Places that match on either strand, by their distance from the end."""
    regex, width = re.compile(f"(?={as_regex(pattern)})"), len(pattern)
    distances = [
        {len(text) - match.start() - width for match in regex.finditer(text)}
        | {match.start() for match in regex.finditer(reverse_complement(text))}
        for text in texts
    ]
    return np.array([sum(nearest <= distance < farthest for distance in each) for each in distances])


def unmasked_promoters(texts):
    encoded = encode(texts, 5)
    return Promoters(encoded.with_codes(encoded.unmasked))


def test_the_p_value_is_that_of_logistic_regression():
    random = np.random.default_rng(0)
    response = random.normal(size=2000)
    sites = (random.random(2000) < special.expit(0.4 * response - 2)).astype(int)

    def loss(fit):
        return np.logaddexp(0, fit[0] + fit[1] * response).sum() - sites @ (fit[0] + fit[1] * response)

    ratio = loss([special.logit(sites.mean()), 0]) - optimize.minimize(loss, [0, 0]).fun
    found = Association(response[:, None], np.empty((2000, 0))).log_p(sites[None], 0)
    assert found[0] == pytest.approx(stats.norm.logsf(math.sqrt(2 * ratio)), rel=0.01)


@pytest.mark.parametrize(("members", "with_site", "both"), [(20, 30, 6), (300, 500, 120), (8, 10, 5)])
def test_for_a_small_group_it_is_near_the_hypergeometric_one(members, with_site, both):
    response, sites = np.arange(3000) < members, np.roll(np.arange(3000) < with_site, members - both)
    found = Association(response[:, None].astype(float), np.empty((3000, 0))).log_p(sites[None].astype(int), 0)
    assert found[0] == pytest.approx(stats.hypergeom.logsf(both - 1, 3000, with_site, members), abs=2)


def test_a_covariate_explains_an_association_away():
    random = np.random.default_rng(0)
    gc = random.normal(size=2000)
    response, sites = gc + random.normal(size=2000), random.poisson(np.exp(0.3 * gc - 1))[None]
    association = Association(response[:, None], np.empty((2000, 0)))
    assert association.log_p(sites, 0)[0] < -10
    association.allow_for(gc)
    assert association.log_p(sites, 0)[0] > -4


def test_tallies_and_allowing_for_covariates_equal_least_squares():
    random = np.random.default_rng(0)
    responses, sites = random.normal(size=(203, 3)), random.poisson(1.5, (4, 203))
    association = Association(responses, np.empty((203, 0)))
    association.allow_for(sites[0], responses[:, 2])
    covariates = np.column_stack([np.ones(203), sites[0], responses[:, 2]])
    left = responses[:, :2] - covariates @ np.linalg.lstsq(covariates, responses[:, :2])[0]
    np.testing.assert_allclose(association.responses, [*(left / left.std(axis=0)).T, np.zeros(203)], atol=1e-5)
    for counts in (sites, sites.astype(np.uint8)):
        tallies, sums, _ = association.tallied(counts, 1)
        assert tallies.tolist() == [np.bincount(row.clip(max=3)).tolist() for row in sites]
        assert sums == pytest.approx(sites.clip(max=3) @ association.responses[1], abs=1e-3)
        assert z_scores_of_sums(tallies, sums) == pytest.approx(association.z_scores(counts)[:, 1], abs=1e-4)


def test_the_shares_of_the_patterns_add_up_to_their_part_of_one():
    """Five letters get a quarter, and half of that has no spacer. Up to five two-base columns take 63/64."""
    patterns = product(consensus.CHOICES[:-1], repeat=5)
    assert sum(math.exp(-consensus.penalty(np.array(each), 1)) for each in patterns) == pytest.approx(63 / 64 / 8)


@pytest.mark.parametrize("word", ["GATAAG", "CAANRCC", "CACGTG"])
def test_matches_and_their_neighbours_equal_a_regular_expression(word):
    random = np.random.default_rng(1)
    texts = [text[: random.integers(20, 200)] for text in random_promoters(random, 150, 200)]
    promoters, pattern = unmasked_promoters(texts), np.array([IUPAC.index(letter) for letter in word], np.uint8)
    association = Association(random.normal(size=(150, 1)), np.empty((150, 0)))
    region = Region(0, 1)
    refiner = Refiner(promoters, association, np.zeros(1))
    tallies, sums = refiner.neighbors_of(pattern, region, 0)
    counts = promoters.by_region(refiner.sites_of(pattern))[promoters.regions.index(region)]
    assert counts.tolist() == slow_counts(texts, pattern, *promoters.span(region)).tolist()
    if word != "CACGTG":  # a palindrome's neighbours may match one place twice
        flank = (len(sums) - len(word)) // 2
        for column, choice in product(range(len(word)), [0, 1, 2, 3, 5]):
            changed = pattern.copy()
            changed[column] = consensus.CHOICES[choice]
            expected = slow_counts(texts, changed, *promoters.span(region)).clip(max=3)
            assert tallies[flank + column, choice] == pytest.approx(np.bincount(expected, minlength=4))
            assert sums[flank + column, choice] == pytest.approx(expected @ association.responses[0], abs=1e-3)


def test_each_seed_has_its_promoters_and_its_z_score():
    random = np.random.default_rng(2)
    texts, responses = random_promoters(random, 600, 60), random.normal(size=(600, 70))
    for promoter in np.argsort(responses[:, 66])[:80]:
        texts[promoter] = texts[promoter][:20] + "GATTACGA" + texts[promoter][28:]
    promoters, association = unmasked_promoters(texts), Association(responses, np.empty((600, 0)))
    seeds = Screen(promoters, association, 2, silent).seeds
    assert {seed.response for seed in seeds if seed.score > 30} == {66}
    for seed in sorted(seeds, key=lambda seed: -seed.score)[:8]:
        has_site = slow_counts(texts, seed.pattern, *promoters.span(seed.region)) > 0
        assert seed.promoters.tolist() == np.flatnonzero(has_site).tolist()
        z = association.z_scores(has_site[None].astype(int))[0, seed.response]
        assert 0.85 * z**2 / 2 < seed.score < 1.01 * z**2 / 2


@pytest.fixture(scope="module")
def study():
    """Three overlapping regulons of 50 genes, under broad programs that decide the clusters."""
    random = np.random.default_rng(3)
    values = random.normal(size=(GENES, 3)) @ random.normal(size=(3, SAMPLES)) + 0.5 * random.normal(
        size=(GENES, SAMPLES)
    )
    texts, truth = random_promoters(random, GENES, LENGTH), {}
    for number, word in enumerate(["TGACCGTA", "CGGNNNNNNNNCCA", "GCAATWCG"]):
        targets, activity = np.arange(50) + 35 * number, random.normal(size=SAMPLES)
        values[targets] += activity
        for gene in targets:
            site = "".join(random.choice(list({"N": "ACGT", "W": "AT"}.get(letter, letter))) for letter in word)
            is_placed = number == 2  # on the gene's strand, close to its start
            start = LENGTH - random.integers(20, 50) if is_placed else random.integers(LENGTH - 80)
            site = site if is_placed or random.random() < 0.5 else reverse_complement(site)
            texts[gene] = texts[gene][:start] + site + texts[gene][start + len(site) :]
        truth[word] = {f"g{gene}" for gene in targets}, activity
    names = [f"g{gene}" for gene in range(GENES)]
    table, promoters = ma.Table(values, names, [f"s{n}" for n in range(SAMPLES)]), dict(zip(names, texts, strict=True))
    sets = {word: sorted(genes) for word, (genes, _) in truth.items()} | {f"set{n}": names[n::9] for n in range(9)}
    decoy = ma.Motif("decoy", np.eye(4)[[0, 3, 1, 2, 2, 0, 3, 3]], 20)
    known = [decoy, ma.Motif("planted", np.eye(4)[[3, 2, 0, 1, 1, 2, 3, 0]], 20)]
    return ma.run(table, promoters, k=4, gene_sets=sets, known=known), truth, table, promoters


def index_of(analysis, genes):
    return max(
        range(len(analysis.motifs)), key=lambda n: len(genes & set(analysis.targets_of(analysis.motifs[n])["gene"]))
    )


def test_each_planted_regulator_is_listed_once_with_its_targets_activity_and_function(study):
    analysis, truth, _, _ = study
    assert len(analysis.motifs) == 3
    activities = np.column_stack(list(analysis.sheets["motif_activity.tsv"].values())[1:])
    functions = analysis.sheets["target_enrichment.tsv"]
    for word, (genes, activity) in truth.items():
        index = index_of(analysis, genes)
        motif = analysis.motifs[index]
        targets = set(analysis.targets_of(motif)["gene"])
        assert len(targets & genes) > 0.85 * len(targets | genes)
        assert np.corrcoef(activities[index], activity)[0, 1] > 0.85
        assert functions["gene_set"][functions.leading(motif.name)[0]] == word
        assert motif in analysis.cluster(analysis.motif_clusters[index] + 1).motifs


def test_the_preferred_positions_and_strand_are_found(study):
    analysis, truth, _, _ = study
    placed, free = (index_of(analysis, truth[word][0]) for word in ("GCAATWCG", "TGACCGTA"))
    details = analysis.motif_details
    assert (details["nearest"][placed], details["farthest"][placed]) == (0, 50)
    assert details["strand"][placed] == "+" and "GCAAT" in analysis.motifs[placed].consensus
    assert (details["strand"][free], details["farthest"][free]) == ("both", LENGTH)


def test_sites_and_targets_can_be_read_off_the_promoters(study):
    analysis, _, _, promoters = study
    for name in ("sites.tsv", "targets.tsv"):
        columns = (analysis.sheets[name][heading] for heading in ("sequence", "start", "end", "strand", "site"))
        for sequence, start, end, strand, site in zip(*columns, strict=True):
            assert promoters[sequence][start - 1 : end] == (site if strand == "+" else reverse_complement(site))


def test_a_library_is_tested_too(study):
    tests = study[0].sheets["known_motifs.tsv"]
    assert list(tests["motif"]) == ["planted", "decoy"]
    assert tests["q_value"][0] < 1e-10 and tests["q_value"][1] > 0.05


def test_shuffled_promoters_give_no_motif(study):
    _, _, table, promoters = study
    shuffled = dict(zip(np.random.default_rng(0).permutation(list(promoters)), promoters.values(), strict=True))
    assert len(ma.run(table, shuffled, k=4).motifs) == 0


def test_a_gene_family_counts_once(study):
    _, _, table, promoters = study
    random = np.random.default_rng(4)
    texts = random_promoters(random, GENES, LENGTH)
    texts[:50] = [texts[0]] * 50  # the first regulon's genes, which are co-expressed
    assert len(ma.run(table, dict(zip(promoters, texts, strict=True)), k=4).motifs) == 0


def test_regions_cover_both_strands_and_each():
    promoters = unmasked_promoters(random_promoters(np.random.default_rng(0), 3, 800))
    assert promoters.bounds.tolist() == [0, 50, 75, 100, 150, 200, 300, 400, 800]
    assert {Region(0, 7, EITHER), Region(2, 2, FORWARD)} <= set(promoters.regions)
    assert np.exp(-promoters.penalties).sum() == pytest.approx(1)


def test_a_large_study_s_jobs_one_at_a_time_give_the_same_result(study, monkeypatch):
    analysis, _, table, promoters = study
    monkeypatch.setattr("microarray.analysis.regulators.search.MAX_SIDE_BY_SIDE", 0)
    again = ma.run(table, promoters, k=4, threads=2)
    assert again.to_frame().equals(analysis.to_frame())
    assert [(motif.p_value, motif.sites) for motif in again.motifs] == [(m.p_value, m.sites) for m in analysis.motifs]
