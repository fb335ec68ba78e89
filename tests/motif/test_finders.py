"""What all four matrix finders must do."""

import numpy as np
import pytest

import microarray as ma
from tests.motif import dna
from tests.motif.finding import FINDERS, WORD, holds, letters, planted, turned


@pytest.fixture(params=FINDERS)
def finder(request):
    return getattr(ma, request.param)


def test_rap1_leads_in_ribosomal_promoters(finder, data):
    motif = finder(ma.read_fasta(data / "rp60_up800.fa"))[0]
    assert holds(motif, "CA[CT]CC[AG]TACA")
    assert motif.p_value < 1e-30


def test_both_halves_of_crp_at_the_default_widths(finder, data):
    motif = finder(ma.read_fasta(data / "crp0.fa"))[0]
    assert holds(motif, "GTGA.{6}TCA")
    assert motif.p_value < 0.05


def test_rpn4_leads_in_proteasome_promoters_at_any_thread_count(finder, data):
    one, two = (finder(ma.read_fasta(data / "proteasome_up800.fa"), threads=threads)[0] for threads in (1, 2))
    assert holds(one, "GGTGGCAA")
    assert (one.sites, one.p_value, one.scores) == (two.sites, two.p_value, two.scores)


@pytest.mark.parametrize(
    ("name", "settings", "word", "sites"),
    [
        ("soft_masked", {}, WORD, 15),
        ("soft_masked", {"mask_lowercase": True}, WORD, 15),
        ("poly_a", {}, WORD, 20),
        ("rna", {}, "UGACCGUAGC", 20),
        ("biomart_unavailable", {}, WORD, 10),
        ("protein_stops", {}, "WCHYMFDP", 15),
    ],
)
def test_awkward_inputs(finder, cases, name, settings, word, sites):
    motif = finder(ma.read_fasta(cases / f"{name}.fa"), **settings)[0]
    assert holds(motif, f"^{word}$")
    assert sum(site.site == motif.consensus for site in motif.sites) == sites
    assert motif.p_value < 1e-10


def test_sites_on_both_strands(finder, cases):
    sites = finder(ma.read_fasta(cases / "both_strands.fa"))[0].sites
    assert [(site.start, site.end) for site in sites] == [(31, 40)] * 20
    assert sum(site.strand == "+" for site in sites) == 10


def test_short_sequences_are_skipped_by_name(finder, cases):
    found = finder(ma.read_fasta(cases / "short_and_empty.fa"), 10)
    assert found[0].site_count == 13
    assert [site.start for site in found[0].sites if site.sequence == "exact"] == [1]
    assert any("tiny" in note for note in found.notes)


def test_copies_give_no_motif(finder, cases):
    assert finder(ma.read_fasta(cases / "duplicate_sequences.fa"))[0].p_value > 0.05


def test_order_and_strand_of_the_input_do_not_matter(finder, data):
    texts = list(ma.read_fasta(data / "crp0.fa").texts)
    changed = [turned(text) if number % 3 else text for number, text in enumerate(texts[::-1])]
    first, second = finder(texts, 16)[0], finder(changed, 16)[0]
    np.testing.assert_array_equal(first.matrix, second.matrix)
    for site in second.sites:
        read = changed[int(site.sequence) - 1][site.start - 1 : site.end]
        assert site.site == (read if site.strand == "+" else turned(read))


def test_each_motif_is_sought_after_erasing_the_last(finder):
    halves = planted([WORD] * 15, 40, 1)[0], planted(["GGCATATCCAAC"] * 15, 40, 2)[0]
    found = finder(list(map(str.__add__, *halves)), motifs=3)
    assert holds(found[0], "GGCATATCCAAC")
    assert holds(found[1], f"^{WORD}$")
    assert [motif.p_value < 0.05 for motif in found] == [True, True, False]


def test_random_sequences_give_nothing_significant(finder):
    found = finder(planted([""] * 10, 200, 0, "AATTCG")[0], 10)
    assert found[0].p_value > 0.05
    assert "null sets" in found.procedure[-1]


@pytest.mark.parametrize("name", ["greedy", "gibbs"])
def test_the_sites_follow_the_number_of_sequences_with_the_motif(name):
    for count in (22, 23, 26, 60, 99, 100):
        found = getattr(ma, name)(planted([WORD + "ATC"] * count + [""] * (100 - count), 40)[0], 13)
        assert found[0].site_count == count
        assert any(f"({'OOPS' if count == 100 else 'ZOOPS'}), which is likelier" in note for note in found.notes)


def test_every_choice_is_told_and_the_polish_can_be_left_out(finder):
    texts = planted([WORD] * 15, 250)[0]
    polished, plain = finder(texts), finder(texts, polish=False)
    assert holds(plain[0], WORD)
    for told in (" ".join(polished.notes), " ".join(polished.procedure)):
        assert all(words in told for words in ("taken to have", "(polish)", "width was chosen", "chain of order 0"))
    assert "polish" not in " ".join(plain.notes + plain.procedure)


def test_a_stretch_of_low_complexity_does_not_lead(finder):
    random = np.random.default_rng(0)
    rich = planted([letters(random, 22, "AAAAAAAAAAGC") for _ in range(60)], 60, 1)[0]
    texts = list(map(str.__add__, rich, planted([WORD] * 15 + [""] * 45, 40, 2)[0]))
    assert holds(finder(texts, background_order=0)[0], WORD)


def test_a_small_control_proves_little():
    texts, control = planted([WORD] * 20 + [""] * 80, 40)[0], planted([""] * 4, 45, 1)[0]
    assert ma.em_motif(texts, 10, control=control)[0].p_value > 0.05


def test_a_control_discounts_what_it_shares(finder):
    common = planted(["CATTGGACTTAG"] * 160, 60, 1)[0]
    texts = list(map(str.__add__, common[:40], planted([WORD] * 25 + ["A"] * 15, 40, 2)[0]))
    control = list(map(str.__add__, common[40:], planted([""] * 120, 46, 3)[0]))
    found = finder(texts, control=control, motifs=3)
    assert holds(found[0], WORD)
    assert 25 <= found[0].site_count <= 27
    assert found[0].p_value < 1e-6
    assert not any(holds(motif, "TGGACT") for motif in found)
    assert [motif.p_value < 0.05 for motif in found] == [True] * (len(found) - 1) + [False]


def test_with_a_control_a_tract_may_be_the_motif():
    texts = dna.random_dna(0, 600, 400)
    texts[40:100] = dna.planted(texts[40:100], "AAAAGAAA")
    assert holds(ma.em_motif(texts[:100], control=texts[100:])[0], "AAAAGAAA")


def test_a_short_motif_is_proved_by_its_second_sites():
    once = dna.planted(dna.random_dna(0, 20, 150), "GATAAG")
    twice, padded = (
        [a + b for a, b in zip(once, after, strict=True)]
        for after in (dna.planted(dna.random_dna(1, 20, 150), "GATAAG"), dna.random_dna(1, 20, 150))
    )
    double, single = (ma.em_motif(texts, 6, start="GATAAG")[0].scores["evidence"] for texts in (twice, padded))
    assert double > single + 20 * (np.log(2) + 0.5)  # two chances at one site would give only ln 2 in each sequence


def test_a_rare_motif_in_a_large_input_at_any_thread_count(finder):
    texts = dna.random_dna(0, 5200, 100)
    texts[:40] = dna.planted(texts[:40], WORD + "ATTC")
    one, two = (finder(texts, threads=threads) for threads in (1, 2))
    assert holds(one[0], f"^{WORD}ATTC$")
    assert 40 <= one[0].site_count <= 42
    assert (one[0].sites, one[0].scores) == (two[0].sites, two[0].scores)
    assert any("of the 5,200 sequences" in note for note in one.notes)


def test_a_narrow_motif_that_the_background_half_learns(finder):
    motif = finder(dna.planted(dna.random_dna(1, 500, 30), "GCTA"), 4)[0]
    assert holds(motif, "GCTA")
    assert motif.p_value < 1e-10


def test_one_sequence(finder):
    found = finder(["".join(planted([WORD] * 12, 300)[0])], 10)
    assert holds(found[0], WORD)


@pytest.mark.parametrize("width", [4, 50])
def test_narrow_and_wide(finder, width):
    random = np.random.default_rng(3)
    word = "GCTA" if width == 4 else letters(random, width)
    sites = [
        "".join(letters(random, 1) if width > 4 and random.random() < 0.2 else at for at in word) for _ in range(30)
    ]
    assert holds(finder(planted(sites, 30)[0], width)[0], word)


@pytest.mark.parametrize("texts", [["ACGTAC"], ["ACGTACG", "ACGTTCA"], ["NNNNNNNNACGTGCANAC", "NNNNNNNN", ""]])
def test_the_least_input_gives_a_motif_and_a_note(finder, texts):
    found = finder(texts, motifs=3)
    assert min(motif.p_value for motif in found) > 0.01
    assert found.notes[-1].endswith("of the 3 asked for")


def test_progress_reaches_its_end(finder):
    calls = []
    finder(planted([WORD] * 5)[0], 10, motifs=2, progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1][1] == calls[-1][2]


def test_too_wide_a_motif_is_refused(finder):
    with pytest.raises(ma.LimitError, match="100 wide at most"):
        finder(["ACGT" * 50], 101)


@pytest.mark.parametrize("name", ["greedy", "em", "gibbs", "gibbs-motif"])
def test_commands_write_their_files(command, cases, tmp_path, name):
    command("motif", name, cases / "both_strands.fa", "--width", 10, "-o", "out")
    assert len((tmp_path / "out" / "sites.tsv").read_text().splitlines()) == 21
