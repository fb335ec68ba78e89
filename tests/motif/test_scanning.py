import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import microarray as ma
from microarray.core.sequences import DNA, PROTEIN
from microarray.motif.scanning import windows_above


def random_motif(width, alphabet=DNA):
    matrix = np.random.default_rng(width).dirichlet(np.full(alphabet.size, 0.4), width)
    return ma.Motif(f"w{width}", matrix, 20, alphabet)


def plain_scan(motif, texts, p_value):
    """Every window scored by NumPy against an even background, with p-values from the whole distribution."""
    size = motif.alphabet.size
    steps = np.rint(1000 * np.log2((motif.matrix * 20 + 0.1 / size) / 20.1 * size)).astype(int)
    lowest, chances = steps.min(axis=1).sum(), np.ones(1)
    for row in steps - steps.min(axis=1, keepdims=True):
        chances = sum(np.pad(chances, (step, row.max() - step)) for step in row) / size
    tails = chances[::-1].cumsum()[::-1]
    sites = {}
    for number, text in enumerate(texts, 1):
        codes = motif.alphabet.encode(text.encode() + b"*" * motif.width)
        windows = sliding_window_view(codes, motif.width)
        starts = np.flatnonzero((windows < size).all(axis=1))
        for strand, matrix in [("+", steps), ("-", steps[::-1, ::-1])][: 1 + (size == 4)]:
            scores = matrix[np.arange(motif.width), windows[starts]].sum(axis=1)
            for place in np.flatnonzero(tails[scores - lowest] <= p_value):
                sites[str(number), starts[place] + 1, strand] = (scores[place] / 1000, tails[scores[place] - lowest])
    return sites


@pytest.mark.parametrize(
    ("width", "alphabet", "p_value"),
    [(1, DNA, 0.3), (2, DNA, 0.1), (7, DNA, 1e-3), (12, DNA, 1e-3), (33, DNA, 1e-2), (5, PROTEIN, 1e-3)],
)
def test_the_sites_are_those_of_a_plain_scan(width, alphabet, p_value):
    random = np.random.default_rng(1)
    letters = list(alphabet.letters * 20 + alphabet.letters.lower() + "X")
    lengths = (0, 1, width, 4095, 300_000 if width == 12 else 9000, 40)
    texts = ["".join(random.choice(letters, length)) for length in lengths]
    motif = random_motif(width, alphabet)
    expected = plain_scan(motif, texts, p_value)
    hits = ma.scan(motif, texts, p_value=p_value, background="even")
    assert len(hits) == len(expected) > 0
    assert hits[-2:] == list(hits)[-2:]
    found = [(hit.score, hit.p_value) for hit in hits]
    np.testing.assert_allclose(found, [expected[hit.sequence, hit.start, hit.strand] for hit in hits], rtol=1e-9)


def test_p_values_sum_the_chances_of_all_words_as_good():
    words = list(map("".join, itertools.product("ACGT", repeat=5)))
    background = np.array([0.4, 0.1, 0.2, 0.3])
    motif = ma.Motif("m", random_motif(5).matrix, 20, background=background)
    hits = list(ma.scan(motif, words, p_value=1, background="motif", strand="given"))
    assert [hit.site for hit in hits] == words
    scores = np.array([hit.score for hit in hits])
    chances = np.array([background[DNA.encode(word.encode())].prod() for word in words])
    np.testing.assert_allclose([hit.p_value for hit in hits], [chances[scores >= score].sum() for score in scores])


def test_the_default_background_keeps_false_sites_at_their_rate_in_skewed_sequence():
    text = "".join(np.random.default_rng(0).choice(list("ACGT"), 200_000, p=[0.35, 0.15, 0.15, 0.35]))
    rich = ma.Motif("rich", np.random.default_rng(0).dirichlet([4, 0.3, 0.3, 4], 12), 20)
    assert len(ma.scan(rich, [text], p_value=1e-3)) == pytest.approx(400, rel=0.25)


def test_reverse_sites_are_read_along_the_motif_and_lower_case_can_be_masked():
    motif = ma.Motif("m", np.eye(4)[DNA.encode(b"GATAAGGC")], 20)
    assert ma.scan(motif, ["AAgccttatcAA"])[0][2:5] == (3, 10, "-")
    assert ma.scan(motif, ["AAgccttatcAA"])[0].site == "GATAAGGC"
    assert not ma.scan(motif, ["AAgccttatcAA"], mask_lowercase=True)


def test_a_motif_too_short_for_the_threshold_is_named():
    assert "w4" in ma.scan(random_motif(4), ["ACGT" * 9]).notes[0]


@pytest.mark.parametrize(
    "motif",
    ["motifs.meme", random_motif(4, PROTEIN), random_motif(301), ma.Motif("m", np.full((3, 4), np.nan), 1)],
    ids=["text", "protein", "wide", "nan"],
)
def test_unusable_motifs_are_refused(motif):
    with pytest.raises(ma.MicroarrayError):
        ma.scan(motif, ["ACGTACGT"])


def test_the_command_writes_the_same_sites_as_a_table_and_as_bed(command, data):
    arguments = ("scan", data / "JASPAR2024_CORE_fungi.meme", data / "rp60_up800.fa", "--p-value", "1e-6")
    table = command(*arguments, "--threads", 1).stdout
    assert command(*arguments, "--threads", 2).stdout == table
    rows = [line.split("\t") for line in table.splitlines()[1:]]
    bed = [line.split("\t") for line in command(*arguments, "--format", "bed").stdout.splitlines()]
    assert len(rows) > 10
    assert [[line[3], line[0], str(int(line[1]) + 1), line[2], line[5]] for line in bed] == [row[:5] for row in rows]


def test_windows_above_a_score_are_those_of_a_plain_scan():
    random = np.random.default_rng(0)
    log_odds, codes = random.normal(size=(7, 4)).round(2), random.integers(4, size=3000).astype(np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(codes, 7)
    every = np.column_stack([matrix[np.arange(7), windows].sum(axis=1) for matrix in (log_odds, np.flip(log_odds))])
    starts, reverse, scores = windows_above(log_odds, 2.005, codes, True)
    assert np.array_equal(np.column_stack([starts, reverse]), np.argwhere(every > 2.005))
    assert scores == pytest.approx(every[every > 2.005])
