import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import bernoulli, norm, zscore
from sklearn.metrics import adjusted_rand_score

import microarray as ma
from benchmarks.bench_flexico import planted
from microarray.cluster._flexico._annealing import Chain
from microarray.cluster._flexico.mixture import Mixture
from microarray.io.flexico_input import read_flexico
from tests.cluster.test_flexico_listing import obvious_score
from tests.planted import as_sets

BLOCKS = np.arange(200) // 10


def like_the_demo():
    """Invented rows that share with the original's demo all that its published scores depend on.

    The demo has 20 blocks of 10 rows. Its binary values are constant within a block, with these numbers of blocks of
    ones. The mean log variance of its continuous columns is -9.399 within blocks, and -0.115 over all the rows.
    """
    random, blocks_of_ones = (
        np.random.default_rng(0),
        [8, 11, 10, 11, 11, 8, 6, 10, 9, 6, 7, 8, 10, 8, 11, 12, 9, 15, 9, 10],
    )
    within, overall = np.exp([-9.39904916713803, -0.1146501835095882])
    bits = random.permuted(np.arange(20)[:, None] < blocks_of_ones, axis=0)
    noise, centers = zscore(random.normal(size=(20, 10, 20)), axis=1, ddof=1), zscore(random.normal(size=(20, 20)))
    return bits[BLOCKS], within**0.5 * noise.reshape(200, 20) + ((199 * overall - 180 * within) / 200) ** 0.5 * centers[
        BLOCKS
    ]


def test_the_scores_that_the_original_program_gives():
    bits, numbers = like_the_demo()

    def score(**settings):
        return ma.flexico(bits, numbers, "AIC", em_iterations=0, **settings).score

    assert score(score="published", max_temperatures=0) == pytest.approx(43079.255585, abs=1e-5)
    assert score(score="published", max_temperatures=0, start="divisive") == pytest.approx(16347.359188, abs=1e-5)
    assert score(score="published") == pytest.approx(-24086.779112, abs=1e-5)
    assert score() == pytest.approx(-23008.315493, abs=1e-5)


@pytest.mark.parametrize("layout", ["cli", "gui"])
def test_the_demo_gives_its_blocks_for_ten_seeds(shared, layout):
    demo = read_flexico(shared / f"flexico/demo_input_{layout}.txt")
    for seed in range(10):
        assert list(ma.flexico(demo.binary, demo.continuous, **demo.settings | {"seed": seed}).labels) == list(BLOCKS)


@pytest.mark.parametrize("start", ["agglomerative", "divisive"])
def test_a_thousand_planted_rows(shared, start):
    data = read_flexico(shared / "flexico/planted1000_input_cli.txt")
    found = ma.flexico(data.binary, data.continuous, start=start)
    assert adjusted_rand_score(np.loadtxt(shared / "flexico/planted1000_labels.txt"), found.labels) >= 0.99


@pytest.mark.parametrize("start", ["agglomerative", "divisive"])
def test_twenty_thousand_planted_rows(start):
    bits, numbers, labels = planted(20_000)
    found = ma.flexico(bits, numbers, start=start, chains=1)
    assert found.k == 10
    assert adjusted_rand_score(labels, found.labels) >= 0.99


@pytest.mark.parametrize("weighted", [True, False])
def test_incremental_scores_match_the_obvious_one(weighted):
    values = np.hstack(planted(60, k=3, missing=0.25)[:2])
    values[:5, 25] = 7  # a variance on the floor
    chain = Chain(Mixture(values, 20, 2.5, weighted), np.arange(60))
    for step, temperature in enumerate([1e4, 1000, 300, 30]):
        assert chain.propose_moves(temperature, 300, 0.5, 0, step) > 0
        chain.sweep()
        assert chain.score() == pytest.approx(obvious_score(values, 20, chain.labels(), 2.5, weighted), rel=1e-8)


def test_the_rejections_that_copies_share_change_no_move():
    bits, numbers, labels = planted(60, k=3, missing=0.1)
    mixture = Mixture(np.hstack([bits, numbers]), 20, 2.5, True)
    start = Chain(mixture, labels)
    for stream, temperature in enumerate([0.1, 0.1, 20, 20, 100]):
        copy, fresh = start.copy(), Chain(mixture, labels)
        accepted = [chain.propose_moves(temperature, 500, 0.25, 0, stream) for chain in (copy, fresh)]
        assert (accepted[0], copy.score()) == (accepted[1], fresh.score())


@pytest.mark.parametrize("scale", [1e-4, 1, 1e7, 1e80])
def test_the_score_keeps_its_digits_at_any_scale(scale):
    bits, numbers, labels = planted(60, k=3, missing=0.1)
    values = np.hstack([bits, scale * numbers])
    expected = obvious_score(values, 20, labels, 2.5, True)
    assert Mixture(values, 20, 2.5, True).score(labels) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("criterion", "penalty"),
    [
        *{"AIC": 2, "AIC2": 2, "AIC2.5": 2.5, "AIC3": 3, "AIC4": 4, "AIC5": 5}.items(),
        *{"HQC": 2 * np.log(np.log(50)), "BIC": np.log(50), "CAIC": np.log(50) + 1}.items(),
    ],
)
def test_the_criteria(criterion, penalty):
    bits, numbers, _ = planted(50, k=2)
    found = ma.flexico(bits, numbers, criterion, max_temperatures=5)
    assert found.score == pytest.approx(obvious_score(np.hstack([bits, numbers]), 20, found.labels, penalty, True))


def test_em_matches_the_obvious_posteriors_and_keeps_its_limit():
    bits, numbers, _ = planted(300, k=3, missing=0.6)
    found = ma.flexico(bits, numbers, em_iterations=2, chains=1)
    assert len(found.refinements) == 3
    assert np.diff([step.log_likelihood for step in found.refinements]).min() > 0
    weights, means, variances = found.refinements[-1].modules
    densities = np.log(weights) + np.nansum(bernoulli.logpmf(bits[:, None], means[:, :20]), axis=2)
    densities += np.nansum(norm.logpdf(numbers[:, None], means[:, 20:], np.sqrt(variances)), axis=2)
    assert found.memberships == pytest.approx(np.exp(densities - logsumexp(densities, axis=1, keepdims=True)))


@pytest.mark.parametrize("kinds", [(True, False), (False, True), (True, True)])
def test_either_kind_alone_and_missing_values(kinds):
    *tables, labels = planted(400, k=3, missing=0.1)
    found = ma.flexico(*(table if used else None for table, used in zip(tables, kinds, strict=True)), chains=1)
    assert adjusted_rand_score(labels, found.labels) > 0.9


def test_threads_and_resuming_change_nothing_and_seeds_do():
    numbers, checkpoints = np.random.default_rng(0).normal(size=(150, 6)), []
    settings = {"continuous": numbers, "criterion": "AIC", "max_temperatures": 130, "start_temperature": 8}
    whole = ma.flexico(**settings, threads=2, on_checkpoint=checkpoints.append)
    assert len(checkpoints) > 3
    for other in (ma.flexico(**settings, threads=1), ma.flexico(**settings, resume=checkpoints[2])):
        assert (other.score, other.memberships.tobytes()) == (whole.score, whole.memberships.tobytes())
    assert ma.flexico(**settings, seed=1).score != whole.score
    with pytest.raises(ma.InputError, match="cannot resume with seed 1"):
        ma.flexico(**settings, seed=1, resume=checkpoints[2])
    with pytest.raises(ma.InputError, match="other data"):
        ma.flexico(**settings | {"continuous": numbers + 1}, resume=checkpoints[2])


def test_tables_are_joined_by_name():
    binary = ma.Table([[1], [0], [1]], ["c", "a", "extra"], ["bound"])
    continuous = ma.Table([[1.5], [2.5], [3.5]], ["a", "b", "c"], ["level"])
    found = ma.flexico(binary, continuous, max_temperatures=1)
    assert list(found.table.row_names) == ["a", "b", "c", "extra"]
    np.testing.assert_array_equal(found.table.values, [[0, 1.5], [np.nan, 2.5], [1, 3.5], [1, np.nan]])
    assert found.table.notes == ("no binary values for 1 row: b", "no continuous values for 1 row: extra")


def test_standardizing_leaves_the_bits_alone():
    bits, numbers, _ = planted(30, k=2)
    values = ma.flexico(bits, 5 * numbers + 2, standardize=True, max_temperatures=1).table.values
    np.testing.assert_array_equal(values[:, :20], bits)
    assert values[:, 20:].std(axis=1, ddof=1) == pytest.approx(1)


def test_pure_noise_is_one_cluster(cases):
    assert ma.flexico(continuous=ma.read_table(cases / "pure_noise.tsv")).k == 1


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ((None, None), "needs binary data"),
        (([[0, 2]], None), "must be 0, 1 or missing, and 1 has 2 in 2"),
        (([[0], [1]], [[0.5]]), "has 2 rows"),
        ((ma.Table([[0]], ["a"], ["x"]), ma.Table([[0.5]], ["b"], ["y"])), "share no row name"),
        ((ma.Table([[0], [1]], ["a", "a"], ["x"]), ma.Table([[0.5]], ["a"], ["y"])), "names repeat: a"),
    ],
)
def test_bad_tables_are_named(tables, message):
    with pytest.raises(ma.InputError, match=message):
        ma.flexico(*tables)


def test_a_crowd_of_small_clusters_that_no_halving_would_separate():
    bits, numbers, labels = planted(6000, k=60)
    found = ma.flexico(bits, numbers, start="divisive", chains=1)
    assert found.k == 60
    assert adjusted_rand_score(labels, found.labels) > 0.98


@pytest.mark.parametrize("rows", [2, 5, 21, 30])
def test_a_sweep_may_leave_one_cluster(rows):
    for seed in range(10):
        numbers = np.random.default_rng(seed).normal(size=(rows, 5))
        found = ma.flexico(continuous=numbers, chains=1, seed=seed, moves=1, max_temperatures=300)
        assert found.score == pytest.approx(obvious_score(numbers, 0, found.labels, np.log(rows), True))


def test_clusters_that_only_share_a_rounded_value_are_pointed_out():
    numbers = np.random.default_rng(0).normal(scale=0.5, size=(200, 4)).round()
    assert "coarsely rounded" in ma.flexico(continuous=numbers, chains=1).notes[0]


def test_a_tall_table_keeps_no_splinters_between_overlapping_clusters():
    random = np.random.default_rng(0)
    labels = random.integers(5, size=40_000)
    numbers = 1.5 * random.normal(size=(5, 8))[labels] + random.normal(size=(40_000, 8))
    one, two = (ma.flexico(continuous=numbers, chains=1, threads=threads) for threads in (1, 2))
    assert one.k == 5
    assert one.memberships.tobytes() == two.memberships.tobytes()


@pytest.mark.parametrize("score", ["published", "weighted"])
def test_the_likelihood_never_falls_during_em(score):
    for seed in range(40):  # a short run leaves tiny clusters, whose variances cannot be estimated
        bits, numbers, _ = planted(30, k=3, missing=0.2 * (seed % 2), seed=seed)
        settings = {"score": score, "max_temperatures": 3, "start": ("divisive", "agglomerative")[seed % 4 // 2]}
        found = ma.flexico(bits[:, :4], numbers[:, :5], "AIC", **settings)
        gains = np.diff([step.log_likelihood for step in found.refinements])
        assert gains.min() >= 0
        mixture, modules = Mixture(found.table.values, 4, 2, True), found.refinements[-1].modules
        last, sums = mixture.e_step(modules, 1)
        assert mixture.e_step(mixture.m_step(sums, modules), 1)[0].log_likelihood > last.log_likelihood - 1e-6


@pytest.mark.parametrize("score", ["published", "weighted"])
def test_no_clusters_differ_only_by_rounding_error(score):
    numbers = np.random.default_rng(0).normal(10, size=(200, 2))
    found = ma.flexico(None, numbers, "AIC", score=score, standardize=True, chains=1)
    assert as_sets(found.labels) == as_sets(numbers.argmax(axis=1))


def test_the_procedure_says_how_the_search_went():
    bits, numbers, _ = planted(100, k=2)
    short, whole = ma.flexico(bits, numbers, moves=2, max_temperatures=5), ma.flexico(bits, numbers, chains=1)
    assert "which was its limit" in short.procedure[0] and "for each row" in short.procedure[1]
    assert "100 cool ones" in whole.procedure[0] and "for each row" not in whole.procedure[1]
