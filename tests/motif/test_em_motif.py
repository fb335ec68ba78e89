import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import microarray as ma
from microarray.motif._em_motif._expectation import Expectation
from microarray.motif._em_motif._placings import Placings
from microarray.motif._em_motif.two_blocks import Blocks
from microarray.motif.common.inputs import encode
from microarray.motif.common.pwm._evidence import ColumnPrior
from microarray.motif.common.pwm.priors import Kind
from microarray.motif.common.pwm.target import Target
from microarray.motif.em_motif import em_motif_in_groups
from tests.motif.dna import random_dna
from tests.motif.finding import (
    BEST_CRP_RATIO,
    WORD,
    crp_sites,
    every_window,
    finds_lipocalin_blocks,
    holds,
    letters,
    places,
    planted,
    start_from,
    target_of,
    turned,
    window_table,
)

WEAKER = "CATGGACT"


def listing(target, pwm, model, pseudocounts):
    """Lawrence and Reilly's EM. Returns each sequence's best window, and its probability of having a site."""
    sites, owners, indicators, background = window_table(target, len(pwm))
    expected, previous, settled = 1, -np.inf, False
    for iteration in range(51):
        fraction = 1 if model == "one" else (expected + 0.5) / (len(target) + 1)
        odds = (indicators * pwm).sum(axis=2).prod(axis=1) / background / np.bincount(owners)[owners]
        likelihoods = 1 - fraction + fraction * np.bincount(owners, odds)
        posteriors = fraction * odds / likelihoods[owners]
        if settled or iteration == 50:
            best = [sites[owners == each][odds[owners == each].argmax()] for each in range(len(target))]
            return np.array(best), np.bincount(owners, posteriors)
        counts, expected = np.tensordot(posteriors, indicators, 1) + pseudocounts, posteriors.sum()
        pwm = np.where(counts > 1, counts - 0.5, counts**2 / 2)  # near exp(digamma(counts)), as in variational Bayes
        pwm /= pwm.sum(axis=1, keepdims=True)
        settled, previous = abs(np.log(likelihoods).sum() - previous) < 1e-6 * target.size, np.log(likelihoods).sum()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", ["one", "zero-or-one"])
def test_the_result_is_that_of_the_listing(monkeypatch, model, seed):
    texts, start = planted([WEAKER] * 6 + [""] * 6, 40, seed)[0], np.random.default_rng(seed).dirichlet([3] * 4, 8)
    start_from(monkeypatch, "em_motif", start, np.array([0]), Kind(ColumnPrior(np.full((1, 4), 0.75)), 0))
    motif = ma.em_motif(texts, 8, sites=model, strand="given", background_order=0, polish=False)[0]
    target = target_of(texts, 8)
    sites, posteriors = listing(target, start, model, 0.75)
    assert [(site.sequence, site.start) for site in motif.sites] == places(target, sites[posteriors >= 0.5])
    if model != "one":
        assert sorted(site.posterior for site in motif.sites) == pytest.approx(np.sort(posteriors[posteriors >= 0.5]))


def test_any_number_of_sites_are_summed_over_all_arrangements():
    target, pwm = target_of(["ACGTACGGA", "CGTAC"], 3, "both"), np.random.default_rng(0).dirichlet([1] * 4, 3)
    sites, _, indicators, background = window_table(target, 3)
    odds = (indicators * pwm).sum(axis=2).prod(axis=1) / background * 0.2 / 0.8 / 2
    arrangements = [[]]
    for row in range(len(sites)):
        arrangements += [
            [*rows, row] for rows in arrangements if not rows or sites[row] // 2 >= sites[rows[-1]] // 2 + 3
        ]
    weights = np.array([odds[rows].prod() for rows in arrangements])
    counts = np.average([indicators[rows].sum(axis=0) for rows in arrangements], axis=0, weights=weights)
    np.testing.assert_allclose(Expectation(target.windows(3), True).step(pwm, 0.2)[2], counts)


@pytest.mark.parametrize("known", [{"palindrome": True}, {"start": "TGTGANNNNNNTCACA"}])
def test_knowing_more_does_not_hurt(data, known):
    sequences, control = ma.read_fasta(data / "crp0.fa"), random_dna(0, 300, 105, gc=0.4)
    searched = ma.em_motif(sequences, control=control)[0]
    assert ma.em_motif(sequences, control=control, **known)[0].p_value < min(3 * searched.p_value, 1e-3)


def test_many_groups_share_their_null_sets():
    texts = random_dna(0, 300, 100)
    texts[:8] = planted([WORD + "ATTC"] * 8, 86)[0]
    groups = [np.arange(8), np.arange(8, 14), np.arange(14, 24)]
    first, *others = em_motif_in_groups(
        encode(texts, 6, keep_copies=True), groups, range(12, 25), 2, executor=ThreadPoolExecutor(1)
    )
    assert holds(first, WORD)
    assert [site.sequence for site in first.sites] == list("12345678")
    assert first.p_value < 1e-4
    assert all(other is None or other.p_value > 0.01 for other in others)


def test_crp_with_one_site_each(data):
    assert crp_sites(data, ma.em_motif, sites="one")[1] >= 17
    motif = crp_sites(data, ma.em_motif, sites="one", background_order=0)[0]
    assert motif.scores["log_likelihood_ratio"] >= BEST_CRP_RATIO


def test_crp_with_any_number(data):
    motif, found, false = crp_sites(data, ma.em_motif, sites="any")
    assert found >= 20
    assert false <= 1
    assert motif.p_value < 0.01


def test_lipocalin_blocks(data):
    assert finds_lipocalin_blocks(data, ma.em_motif)


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        ("CTCF_500.fa", "CC[AC][CT]CT[AG][CG]TGG"),
        ("KLF1_500bp.fa", "CC[AC]CACCC"),
        ("GABPA_top1000.fa", "CCGGAAGT"),
        ("FOXA1_top1000.fa", "TGTTTAC"),
        ("REST_top1000.fa", "TCAGCACC"),
        ("USF1_all.fa.gz", "CACGTGAC"),
    ],
)
def test_chip_peaks(shared, file, pattern):
    assert holds(ma.em_motif(ma.read_fasta(shared / "sequences" / file))[0], pattern)


@pytest.fixture
def two_motifs():
    return list(map(str.__add__, planted([WORD] * 20, 40, 1)[0], planted([WEAKER] * 15 + [""] * 5, 40, 2)[0]))


@pytest.mark.parametrize(
    "start", ["CAYGGNCT", ["CATGGACA", "GATGGACT"], ma.Motif("m", np.eye(4)[[1, 0, 3, 2, 2, 0, 1, 3]], 9)]
)
def test_a_start_is_refined_in_place_of_a_search(two_motifs, start):
    assert ma.em_motif(two_motifs, start=start)[0].consensus == WEAKER


@pytest.mark.parametrize(("start", "width"), [("ATGGAC", "6:12"), ("NNCATGGACTNN", 8)])
def test_a_start_of_another_width(two_motifs, start, width):
    assert ma.em_motif(two_motifs, width, start=start)[0].consensus == WEAKER


@pytest.mark.parametrize(
    "content",
    [
        None,
        ">a\nCATGGACA\n>b 2\nGATGGACT\n",
        "CATGGACT\n",
        "0 9 0 0 0 9 0 0\n9 0 0 0 0 0 9 0\n0 0 0 9 9 0 0 0\n0 0 9 0 0 0 0 9\n",
    ],
)
def test_the_command_reads_a_start(command, tmp_path, two_motifs, content):
    (tmp_path / "in.fa").write_text("".join(f">s{number}\n{text}\n" for number, text in enumerate(two_motifs)))
    (tmp_path / "start.txt").write_text(content or "")
    assert WEAKER in command("motif", "em", "in.fa", "--start", "start.txt" if content else WEAKER).stderr


def test_a_start_file_is_recorded_with_its_checksum(command, cases, tmp_path):
    (tmp_path / "start.txt").write_text(WORD)
    command("motif", "em", cases / "both_strands.fa", "--start", "start.txt", "-o", "out")
    record = json.loads((tmp_path / "out" / "run.json").read_text())
    assert record["parameters"]["start"] == "start.txt"
    assert record["inputs"][1] == {"name": "start.txt", "sha256": hashlib.sha256(WORD.encode()).hexdigest()}


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"start": "CAT!G"}, ma.InputError, "'!'"),
        ({"start": ["CATG", "CAT"]}, ma.InputError, "one length"),
        ({"start": ""}, ma.InputError, "2 letters"),
        ({"start": []}, ma.InputError, "must be a consensus"),
        ({"start": 3}, ma.ParameterError, "consensus"),
        ({"gap": 3, "sites": "any"}, ma.ParameterError, "two blocks"),
        ({"gap": 3, "width": 9, "palindrome": True}, ma.ParameterError, "even"),
        ({"gap": 80}, ma.LimitError, "span"),
    ],
)
def test_bad_settings(two_motifs, settings, error, words):
    with pytest.raises(error, match=words):
        ma.em_motif(two_motifs, **settings)


def test_a_palindrome(data):
    motif = ma.em_motif(ma.read_fasta(data / "crp0.fa"), palindrome=True)[0]
    np.testing.assert_allclose(motif.matrix, motif.matrix[::-1, ::-1])
    assert holds(motif, "TGTGA......TCACA")


@pytest.mark.parametrize("width", [12, "10:14"])
def test_two_blocks_with_a_variable_gap(width):
    random = np.random.default_rng(0)
    sites = [f"TTGACA{letters(random, 15 + number % 5)}TATAAT" for number in range(30)]
    texts, starts = planted([turned(site) if number % 2 else site for number, site in enumerate(sites)] + [""] * 5, 60)
    motif = ma.em_motif(texts, width, gap="15:19")[0]
    assert holds(motif, "^TTGACA.{15,19}TATAAT$")
    assert [(site.start, site.end + 1) for site in motif.sites] == [
        (start, start + len(site)) for start, site in zip(starts, sites, strict=False)
    ]
    assert motif.p_value < 1e-30


@pytest.mark.parametrize("piece", [7, 1000])
def test_two_blocks_are_summed_as_a_plain_loop_sums_them(piece):
    random, gaps = np.random.default_rng(0), (0, 2, 5)
    texts = [letters(random, 30) + "N" + letters(random, 16), letters(random, 25), "ACGTA"]
    pieces = encode(texts, 5).in_pieces(piece)
    target = Target(pieces, pieces.probabilities, (7,))
    blocks = Blocks(random.dirichlet([1] * 4, 2), random.dirichlet([1] * 4, 5), np.array([0.2, 0.5, 0.3]), 2)
    matrix, placed = np.vstack(blocks[:2]), [[] for _ in range(len(target))]
    for index, gap in enumerate(gaps):
        columns = np.r_[:2, 2 + gap : 7 + gap]
        for site, owner, codes, _ in every_window(target, 7 + gap):
            chances = target.probabilities[site // 2 :][: 7 + gap][:: 1 - site % 2 * 2][columns]
            odds = blocks.spacer_priors[index] * (matrix[np.arange(7), codes[columns]] / chances).prod()
            placed[owner].append((odds, site, index, codes[columns]))
    counts, gap_counts, log_likelihood = np.zeros((7, 4)), np.zeros(3), 0
    placings = Placings(target, 2, 5, gaps)
    for sites, *best in zip(placed, *placings.best(blocks), strict=True):
        if room := sum(index == 0 for _, _, index, _ in sites):
            likelihood = 0.4 + 0.6 * sum(site[0] for site in sites) / room
            log_likelihood += np.log(likelihood)
            for odds, _, index, codes in sites:
                counts[np.arange(7), codes] += 0.6 * odds / room / likelihood
                gap_counts[index] += 0.6 * odds / room / likelihood
            _, site, index, _ = max(sites, key=lambda site: site[0])
            assert best == [site, gaps[index]]
    for fast, plain in zip(placings.expect(blocks, 0.6), (log_likelihood, counts, gap_counts), strict=False):
        np.testing.assert_allclose(fast, plain)


def test_a_stronger_motif_is_not_crowded_out_by_a_sharper_one():
    random = np.random.default_rng(5)
    loose = letters(random, 24)
    sites = ["".join(letters(random, 1) if random.random() < 0.35 else at for at in loose) for _ in range(400)]
    texts = map(str.__add__, planted(sites, 80, 1)[0], planted([WORD] * 300 + [""] * 100, 80, 2)[0])
    assert holds(ma.em_motif(list(texts))[0], loose[2:-2])


def test_two_blocks_find_nothing_in_random_sequences():
    assert ma.em_motif(planted([""] * 20)[0], 10, gap="2:8")[0].p_value > 0.05
