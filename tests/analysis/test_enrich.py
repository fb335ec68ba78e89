import numpy as np
import pytest

import microarray as ma
from microarray.analysis.regulators.association import Association
from microarray.analysis.regulators.known import KnownMotifs
from microarray.analysis.regulators.regions import Promoters
from microarray.io.annotation.gene_groups import read_gene_groups
from microarray.motif.common.inputs import encode

GENES = [f"g{number}" for number in range(800)]
SITE = "TGACGCATCA"


def motif(name, word):
    return ma.Motif(name, 0.88 * np.eye(4)[["ACGT".index(base) for base in word]] + 0.03, 50)


def dna(random, length, gc=0.5):
    return "".join(random.choice(list("ACGT"), length, p=[(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2]))


def with_site(text, start, site=SITE):
    return text[:start] + site + text[start + len(site) :]


LIBRARY = [motif(f"random{seed}", dna(np.random.default_rng(seed), 8)) for seed in range(40)]
LIBRARY += [motif("gc", "GCGGCCGG"), motif("shorter", SITE[:-2]), motif("planted", SITE)]


@pytest.fixture(scope="module")
def promoters():
    random = np.random.default_rng(1)
    return {gene: dna(random, 300) for gene in GENES}


@pytest.fixture(scope="module")
def planted(promoters):
    return promoters | {gene: with_site(promoters[gene], 9 * place) for place, gene in enumerate(GENES[:25])}


def significant(found):
    return list(found.to_frame().query("q_value < 0.05")["motif"])


def test_a_planted_motif_leads_its_family(planted):
    found = ma.enrich(GENES[:40], known=LIBRARY, promoters=planted)
    assert significant(found) == ["planted", "shorter"]
    first, second = found.to_frame()[:2].itertuples()
    assert (first.family, second.family, first.cluster_size, first.measured) == ("planted", "planted", 40, 800)
    assert 23 <= first.overlap <= first.promoters_with_site
    assert first.fold == pytest.approx(first.overlap / 40 / (first.promoters_with_site / 800))


def test_each_of_several_groups_is_tested(planted):
    groups = {"without": GENES[100:140], "with": GENES[:40], "unknown": ["x"]}
    results = [ma.enrich(groups, known=LIBRARY, promoters=planted, threads=threads).to_frame() for threads in (1, 2)]
    assert results[0].equals(results[1])
    assert len(results[0]) == 3 * len(LIBRARY)
    assert set(results[0].query("q_value < 0.05")["cluster"]) == {"with"}


def test_the_background_limits_the_promoters(planted):
    found = ma.enrich(GENES[:40], known=LIBRARY, promoters=planted, background=GENES[:300])
    assert set(found.known_motifs["measured"]) == {300}


def test_random_lists_give_uniform_or_larger_p_values(promoters):
    random = np.random.default_rng(0)
    groups = {number: random.choice(GENES, size, replace=False) for number, size in enumerate([5, 20, 100] * 20)}
    p_values = np.array(ma.enrich(groups, known=LIBRARY, promoters=promoters).known_motifs["p_value"])
    assert 0.01 < (p_values < 0.05).mean() < 0.06
    assert (p_values < 0.001).mean() < 0.003


@pytest.mark.parametrize("bias", ["length", "composition", "copies"])
def test_a_bias_of_the_listed_promoters_is_no_enrichment(promoters, bias):
    random = np.random.default_rng(2)
    shared = with_site(dna(random, 80), 35)
    make = {
        "length": lambda: dna(random, 900),
        "composition": lambda: dna(random, 300, gc=0.7),
        "copies": lambda: with_site(dna(random, 300), 100, shared),
    }[bias]
    biased = promoters | {gene: make() for gene in GENES[:80]}
    assert significant(ma.enrich(GENES[:60], known=LIBRARY, promoters=biased)) == []


def test_a_motif_goes_with_its_response_its_sign_and_its_range():
    random = np.random.default_rng(3)
    texts = [dna(random, 800) for _ in GENES]
    texts = [with_site(text, 650 if place < 40 else 30) if place < 200 else text for place, text in enumerate(texts)]
    responses = random.normal(size=(800, 3))
    responses[:40, 1] -= 3
    laid_out = Promoters(encode(texts, 1))
    known = KnownMotifs(LIBRARY, laid_out)
    best = known.tests(Association(responses, laid_out.composition()), np.ones(3, bool))[0]
    assert (LIBRARY[best.motif].name, best.response, best.sign) in {("planted", 1, -1), ("shorter", 1, -1)}
    assert laid_out.bounds[best.region.last + 1] < 700
    assert np.count_nonzero(known.counts(best)) == best.with_site


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "nothing to test"),
        ({"known": LIBRARY}, "go together"),
        ({"known": LIBRARY, "promoters": {"g0": "ACGTTGCAAGT"}}, "no other promoters"),
        ({"known": LIBRARY, "promoters": {"other": "ACGTTGCAAGT"}}, "no gene matches"),
        ({"known": LIBRARY, "promoters": {"g0": "MKVLEFILPQ", "g1": "MKVLEFILPW"}}, "protein"),
    ],
)
def test_what_cannot_be_tested_is_refused(keywords, message):
    with pytest.raises(ma.MicroarrayError, match=message):
        ma.enrich(["g0"], **keywords)


UP_AND_DOWN = {"up": ("a", "b"), "down": ("c", "d")}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("list.txt", "a\nb\n\nc\n", ["a", "b", "c"]),
        ("scores.tsv", "a\t1.5\nb\t1.5\nc\t1.5\nd\t2.5\n", ["a", "b", "c", "d"]),
        ("symbols.tsv", "a\tA1\nb\tB1\nc\tC1\n", ["a", "b", "c"]),
        ("bare.tsv", "a\tup\nb\tup\nc\tdown\nd\tdown\n", UP_AND_DOWN),
        ("headed.tsv", "ORF\tchange\na\tup\nb\tup\nc\tdown\nd\tdown\n", UP_AND_DOWN),
        ("r.csv", '"","Group","gene"\n"1","up","a"\n"2","up","b"\n"3","down","c"\n"4","down","d"\n', UP_AND_DOWN),
        ("sets.gmt", "up\tna\ta\tb\ndown\tna\tc\td\n", UP_AND_DOWN),
        ("clusters.tsv", "id\tcluster\tfit\tnote\na\t1\t0.9\t\nb\t0\t\tconstant\n", {"a": 1, "b": -1}),
    ],
)
def test_lists_and_groups_are_told_apart(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert read_gene_groups(tmp_path / name) == expected
