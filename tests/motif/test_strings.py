import re

import numpy as np
import pytest

import microarray as ma
from tests.motif.dna import planted, random_dna, reverse_complement

WORD = "TGACCGTAGC"


def shows(motif, pattern):
    return any(re.search(pattern, strand) for strand in (motif.consensus, reverse_complement(motif.consensus)))


def test_ribosome_site_comes_first(shared):
    sequences = ma.read_fasta(shared / "sequences" / "ecoli_K12_up20.fa")
    assert "AGGAG" in ma.strings(sequences)[0].consensus
    words = ma.strings(sequences, 7, mismatches=1, strand="given", background_order=1).sheets["words.tsv"]
    assert words["word"][:2] == ["TCAGGAG", "TAAGGAG"]
    assert words["sequences"][:2] == pytest.approx([538, 643], abs=1)
    assert words["z"][:2] == pytest.approx([40, 38], abs=1)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("KLF1_500bp", "CC[AM]C[AR]CCC"), ("GABPA_top1000", "CCGGAAGT"), ("REST_top1000", "TCAGCACC.*GGACAG")],
)
def test_chip_motifs(shared, name, pattern):
    assert shows(ma.strings(ma.read_fasta(shared / "sequences" / f"{name}.fa"))[0], pattern)


@pytest.mark.parametrize(("name", "pattern"), [("rp60", "ACCC[AR]TACA"), ("proteasome", "GGTGGCAA")])
def test_yeast_motifs_come_once(data, name, pattern):
    first, *others = ma.strings(ma.read_fasta(data / f"{name}_up800.fa"), motifs=3)
    assert shows(first, pattern) and first.p_value < 1e-6
    assert len(others) == 2 and all(motif.p_value > 1e-4 for motif in others)


def test_expected_count_extends_exactly_to_long_and_broken_sequences():
    texts = [text[:100] + "N" + text[100 : 150 + 9 * i] for i, text in enumerate(random_dna(0, 30, 500))]
    found = ma.strings(planted(texts, "ACCGTT"), 6, mismatches=0, strand="given", background_order=0)
    words, (a, c, g, t) = found.sheets["words.tsv"], found[0].background
    chances = []
    for text in planted(texts, "ACCGTT"):
        misses = [1.0] * 6  # a word that cannot overlap itself has this recurrence
        while len(misses) <= len(text):
            misses.append(misses[-1] - a * c * c * g * t * t * misses[-6])
        chances.append(1 - np.prod([misses[len(part)] for part in text.split("N")]))
    chances = np.array(chances)
    assert (words["word"][0], words["sequences"][0]) == ("ACCGTT", 30)
    assert words["expected"][0] == pytest.approx(chances.sum(), rel=2e-3)
    assert words["z"][0] == pytest.approx((30 - chances.sum()) / np.sqrt(chances @ (1 - chances)), rel=2e-3)


@pytest.mark.parametrize("settings", [{}, {"width": 17}, {"spacer": 11}])
def test_spaced_pair(settings):
    pair = "CGG" + "N" * 11 + "CCG"
    found = ma.strings(planted(random_dna(1, 30, 500, 0.4), pair), **settings)
    assert found.sheets["words.tsv"]["word"][0] == pair
    assert shows(found[0], "^CGG.{11}CCG$") and found[0].site_count >= 30


def test_motif_whose_every_site_has_a_mismatch():
    random = np.random.default_rng(2)
    texts = []
    for index, text in enumerate(random_dna(2, 60, 100)):
        site = list("GACCGTAG")
        site[index % 8] = random.choice([base for base in "ACGT" if base != site[index % 8]])
        texts += planted([text], "".join(site), seed=index)
    found = ma.strings(texts)
    assert found[0].consensus == "GACCGTAG" and found.sheets["words.tsv"]["mismatches"][0] == 1


@pytest.mark.parametrize("width", [4, 9, 12, 50])
def test_width_is_kept_and_sites_are_true(width):
    texts = planted(random_dna(3, 20, 150), WORD)
    motif = ma.strings(texts, width)[0]
    assert motif.width == width and motif.site_count == len(motif.sites) > 10
    for site in motif.sites:
        letters = texts[int(site.sequence) - 1][site.start - 1 : site.end]
        assert site.site == (letters if site.strand == "+" else reverse_complement(letters))


def test_five_sites_are_enough_to_widen_a_word():
    assert shows(ma.strings(planted(random_dna(3, 5, 500), WORD + "ATTCGA"))[0], WORD + "ATTCGA")


def test_one_long_sequence_counts_as_its_pieces():
    found = ma.strings(["".join(planted(random_dna(3, 100, 2000), WORD))])
    assert shows(found[0], f"^{WORD}$") and found[0].p_value < 1e-20
    assert sum(site.site == found[0].consensus for site in found[0].sites) >= 100
    assert "each piece of up to 1,000" in found.notes[-1]


def test_several_motifs():
    texts = planted(planted(random_dna(4, 40, 300), WORD), "CATTGCCA", seed=1)
    found = ma.strings(texts, motifs=2)
    assert [motif.name for motif in found] == ["motif1", "motif2"] and found[0].p_value <= found[1].p_value
    assert {motif.consensus for motif in found} == {WORD, "CATTGCCA"}


@pytest.mark.parametrize(
    ("name", "settings", "consensus", "sites"),
    [
        ("soft_masked", {}, WORD, 15),
        ("soft_masked", {"mask_lowercase": True}, WORD, 15),
        ("rna", {}, "UGACCGUAGC", 20),
        ("short_and_empty", {"width": 10}, WORD, 13),
        ("poly_a", {}, WORD, 20),
        ("biomart_unavailable", {}, WORD, 10),
        ("protein_stops", {}, "WCHYMFDP", 15),
    ],
)
def test_cases(cases, name, settings, consensus, sites):
    first, second = ma.strings(ma.read_fasta(cases / f"{name}.fa"), motifs=2, **settings)
    assert (first.consensus, first.site_count) == (consensus, sites)
    assert {site.strand for site in first.sites} == {"+"}
    assert second.p_value > 0.05


def test_short_sequences_are_named(cases):
    sequences = ma.read_fasta(cases / "short_and_empty.fa")
    found = ma.strings(sequences, 10)
    assert all(re.search(f": .*{name}", "\n".join(sequences.notes + found.notes)) for name in ("tiny", "empty"))
    assert found[0].sites[-1][:3] == ("exact", 1, 10)


def test_copies_make_no_motif(cases):
    found = ma.strings(ma.read_fasta(cases / "duplicate_sequences.fa"))
    assert found[0].p_value > 0.05


def test_a_repeated_name_is_reported_once(command, cases):
    told = command("motif", "strings", cases / "duplicate_sequences.fa").stderr.splitlines()
    assert [line for line in told if "s1" in line] == ["Note: 1 sequence name repeated: s1"]


def test_sites_on_both_strands(cases):
    (motif,) = ma.strings(ma.read_fasta(cases / "both_strands.fa"))
    assert shows(motif, f"^{WORD}$")
    assert sorted(site[1:4] for site in motif.sites) == [(31, 40, "+")] * 10 + [(31, 40, "-")] * 10


def test_order_strand_and_threads_change_nothing(data):
    texts = ma.read_fasta(data / "rp60_up800.fa").texts
    one, two = (ma.strings(texts, motifs=2, threads=threads) for threads in (1, 2))
    assert [motif.sites for motif in one] == [motif.sites for motif in two] and one.sheets == two.sheets
    turned = ma.strings([reverse_complement(text) for text in reversed(texts)], motifs=2)
    assert turned.sheets["words.tsv"]["word"] == one.sheets["words.tsv"]["word"]
    for motif, other in zip(one, turned, strict=True):
        assert any(np.array_equal(motif.matrix, matrix) for matrix in (other.matrix, np.flip(other.matrix)))


@pytest.mark.parametrize("control", [None, (120, 0.35), (200, 0.55)])
def test_few_false_motifs(control):
    def p_value(seed):
        others = control and random_dna(100 + seed, 100, *control)
        return ma.strings(random_dna(seed, 50, 200, 0.35), (5, 6), control=others, polish=False)[0].p_value

    p_values = np.array([p_value(seed) for seed in range(40)])
    assert (p_values < 0.05).sum() <= 5
    if control != (200, 0.55):  # so unlike a control calls for a margin
        assert (p_values < 0.5).sum() >= 5


def test_control_hides_what_both_sets_have():
    texts = planted(planted(random_dna(5, 40, 300, 0.4), WORD), "CATTGCCA", seed=1)
    first, second = ma.strings(texts, control=planted(random_dna(6, 100, 250, 0.5), WORD), motifs=2)
    assert first.consensus == "CATTGCCA" and first.p_value < 1e-6 and second.p_value > 0.05


def test_genes_are_searched_against_the_rest(command, tmp_path):
    texts = planted(random_dna(7, 120, 200), WORD)
    texts[:30] = planted(texts[:30], "CATTGCCA", seed=1)
    (tmp_path / "all.fa").write_text("".join(f">G{number}\n{text}\n" for number, text in enumerate(texts)))
    (tmp_path / "genes.txt").write_text("".join(f"g{number}\n" for number in range(30)))
    done = command("motif", "strings", "all.fa", "--genes", "genes.txt", "--strand", "given")
    assert "motif1: CATTGCCA" in done.stderr and "Markov" not in done.stderr
    assert "strands: +\n" in done.stdout


def test_paralogues_make_no_motif(shared):
    family, control = (
        ma.read_fasta(shared.parent / "faults" / "defaults" / name)
        for name in ("family10.fa", "family10_control.fa.gz")
    )
    assert ma.strings(family, control=control)[0].p_value > 0.05


def test_spacer_must_fit():
    with pytest.raises(ma.ParameterError, match="wider than the width"):
        ma.strings(random_dna(0, 5, 50), 8, spacer=11)


def test_command_writes_words(command, data, tmp_path):
    control = data / "rp60_up800.fa"
    done = command("motif", "strings", data / "proteasome_up800.fa", "--control", control, "-o", "out")
    assert "GGTGGCAA" in done.stderr
    assert (tmp_path / "out" / "words.tsv").read_text().startswith("word\tsequences\texpected\tz\t")


@pytest.mark.parametrize("seed", range(8))
def test_a_few_sequences_of_unlike_lengths_prove_nothing(seed):
    lengths = np.random.default_rng(seed).integers(6, 150, 7)
    texts = [text[:length] for text, length in zip(random_dna(seed, 7, 150), lengths, strict=True)]
    found = ma.strings(texts[:4], 4, mismatches=1, control=texts[4:])
    assert min(found.sheets["words.tsv"]["p_value"]) > 0.05
