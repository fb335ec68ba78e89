import numpy as np
import pytest

import microarray as ma
from benchmarks.bench_compare import noisy_copies
from microarray.core.sequences import DNA, PROTEIN
from microarray.motif.common.overlaps import correlations
from microarray.motif.comparison import families


@pytest.fixture(scope="module")
def fungi(data):
    return ma.read_motifs(data / "JASPAR2024_CORE_fungi.meme")


def plain_p_value(motif, known, columns):
    """Every offset on each strand, one at a time."""

    def scores(others):
        return np.rint(49 * (1 - np.linalg.norm(motif.matrix[:, None] - others, axis=2) / np.sqrt(2))).astype(int)

    chances = [np.bincount(row, minlength=50) / len(row) for row in scores(columns)]
    medians = np.array([np.searchsorted(row.cumsum(), 0.5) for row in chances])
    offsets = range(1 - motif.width, known.width)
    spans = [np.arange(max(0, -offset), min(motif.width, known.width - offset)) for offset in offsets]
    best = max(
        (table[span, span + offset] - medians[span]).sum()
        for table in (scores(known.matrix), scores(known.matrix[::-1, ::-1]))
        for offset, span in zip(offsets, spans, strict=True)
    )
    log_miss = 0
    for span in spans:
        sums = np.ones(1)
        for position in span:
            sums = np.convolve(sums, chances[position])
        log_miss += 2 * np.log1p(-sums[best + medians[span].sum() :].sum())
    return -np.expm1(log_miss)


def test_p_values_equal_a_plain_computation(fungi):
    columns = np.concatenate([matrix for motif in fungi for matrix in (motif.matrix, motif.matrix[::-1, ::-1])])
    for match in ma.compare(noisy_copies(fungi, 6)[1], fungi, matches=30)[::3]:
        assert match.p_value == pytest.approx(plain_p_value(match.motif, match.known, columns), rel=0.01)


def test_offset_strand_and_overlap(fungi):
    rap1 = next(motif for motif in fungi if motif.description == "RAP1")
    piece = ma.Motif("piece", rap1.matrix[::-1, ::-1][2:], 20)
    match = ma.compare(piece, fungi)[0]
    assert (match.label, match.offset, match.strand, match.overlap) == ("RAP1", 2, "-", rap1.width - 2)
    assert 0.8 < match.correlation < 1
    assert ma.compare(piece, fungi, strand="given")[0].p_value > match.p_value


def test_a_motif_is_named_after_every_near_tie_or_after_nothing(fungi):
    words = (b"AGGGG", b"ACACCCATACAT", b"CAGT")
    stre, rap1, vague = motifs = [ma.Motif("m", np.eye(4)[DNA.encode(word)], 20) for word in words]
    found = ma.compare(motifs, fungi)
    assert found.name_of(stre).startswith("MSN4/")
    assert (found.name_of(rap1), found.name_of(vague)) == ("RAP1", "")


def test_a_short_entry_names_the_sites_that_it_recognises_and_a_long_one_those_within_it(fungi):
    rpn4 = ma.Motif("m", np.eye(4)[DNA.encode(b"GGTGGCAAA")], 20)
    assert ma.compare(rpn4, fungi).name_of(rpn4) == "RPN4"
    matrix = np.random.default_rng(0).dirichlet(np.full(4, 0.1), 30)
    part = ma.Motif("part", matrix[:10], 20)
    found = ma.compare(part, [*fungi, ma.Motif("long", matrix, 20)])
    assert found[0].correlation < 0.7
    assert found.name_of(part) == "long"


def test_a_short_element_is_named_after_a_nearly_identical_pwm(fungi):
    mcb = ma.Motif("m", np.eye(4)[DNA.encode(b"ACGCG")], 20)
    name = ma.compare(mcb, fungi).name_of(mcb)
    assert name.startswith("MBP1") and "?" not in name


def test_random_motifs_seldom_get_a_name(fungi):
    columns, random = np.concatenate([motif.matrix for motif in fungi]), np.random.default_rng(1)
    motifs = [ma.Motif("m", random.choice(columns, 6 + number % 9), 20) for number in range(300)]
    found = ma.compare(motifs, fungi)
    assert sum(bool(found.name_of(motif)) for motif in motifs) < 30


def test_correlations_are_the_best_over_shifts_and_strands(fungi):
    def plain(one, other):
        one, other = one.matrix - 0.25, other.matrix - 0.25
        sums = [np.correlate(one.ravel(), strand.ravel(), "full")[3::4].max() for strand in (other, np.flip(other))]
        return max(sums) / np.linalg.norm(one) / np.linalg.norm(other)

    expected = [[plain(one, other) for other in fungi[:25]] for one in fungi[:25]]
    np.testing.assert_allclose(correlations(fungi[:25]), expected, atol=1e-5)


def test_like_pwms_are_one_family(fungi):
    family = dict(zip([motif.description for motif in fungi], families(fungi).tolist(), strict=True))
    assert family["MSN2"] == family["MSN4"] != family["FKH1"] == family["FKH2"] != family["DOT6"] == family["TOD6"]
    assert all(families(fungi)[founder] == founder for founder in set(family.values()))


def test_a_noisy_copy_finds_its_source_among_three(shared):
    known = ma.read_motifs(shared / "sequences" / "JASPAR2024_CORE_vertebrates.meme")
    sources, copies = noisy_copies(known, 100, seed=5)
    found = ma.compare(copies, known, matches=3)
    assert sum(known[source] in [m.known for m in found[3 * i : 3 * i + 3]] for i, source in enumerate(sources)) >= 95


@pytest.mark.parametrize("size", [2, 178])
def test_motifs_of_random_columns_are_significant_at_about_the_stated_rate(fungi, size):
    columns, random = np.concatenate([motif.matrix for motif in fungi]), np.random.default_rng(0)
    motifs = [ma.Motif(str(number), random.choice(columns, 9), 20) for number in range(60)]
    libraries = [fungi[first : first + size] for first in range(0, 40, size)]
    matches = [match for library in libraries for match in ma.compare(motifs, library, matches=size)]
    assert np.mean([match.p_value < 0.05 for match in matches]) == pytest.approx(0.05, abs=0.025)


def test_a_motif_matches_itself_in_a_library_of_one(fungi):
    wide = ma.Motif("wide", np.random.default_rng(0).dirichlet(np.full(20, 0.2), 120), 9, PROTEIN)
    for motif in (fungi[0], wide):
        assert ma.compare(motif, motif)[0].p_value < 1e-9
    with pytest.raises(ma.InputError, match="protein"):
        ma.compare(wide, fungi)


def test_the_command_gives_the_same_table_on_any_threads(command, data):
    library = data / "JASPAR2024_CORE_fungi.meme"
    one, two = (command("compare", library, library, "--threads", threads).stdout for threads in (1, 2))
    assert one == two
    assert one.splitlines()[1].startswith("MA0265.3\tMA0265.3\tABF1\t")


def test_of_two_matches_with_one_p_value_the_closer_comes_first(fungi):
    matrix = np.eye(4)[DNA.encode(b"TAATTAGC")]
    far, near = (ma.Motif("m", matrix * (1 - blur) + blur / 4, 20) for blur in (0.008, 0.004))
    for library in ([far, near], [near, far]):
        first, second = ma.compare(ma.Motif("query", matrix, 20), [*fungi, *library], matches=2)
        assert (first.known, second.known, first.p_value) == (near, far, second.p_value)
