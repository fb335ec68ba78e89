import json
import re
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from Bio import motifs as bio_motifs

import microarray as ma
from benchmarks import score
from microarray.methods import CLUSTER_METHODS
from tests.planted import planted, same_partition

WORDS = ["TGACCGTA", "CATTGGCG", None]
BASES = {"A": "A", "C": "C", "G": "G", "T": "T", "R": "AG", "Y": "CT", "W": "AT", "S": "CG", "K": "GT", "M": "AC"}


def holds(motif, word):
    """The word can be read off the consensus, on one strand."""
    letters = [BASES.get(letter, "") for letter in motif.consensus]
    strands = word, word[::-1].translate(str.maketrans("ACGT", "TGCA"))
    return any(
        all(base in allowed for base, allowed in zip(strand, letters[start:], strict=False))
        for strand in strands
        for start in range(len(letters) - len(word) + 1)
    )


@pytest.fixture(scope="module")
def inputs():
    """Three clusters of 50, two of which have a word in every promoter."""
    values, labels = planted(3, 150, 16, noise=0.2)
    random = np.random.default_rng(1)
    promoters = {}
    for row, label in enumerate(labels):
        text, place = "".join(random.choice(list("ACGT"), 120)), random.integers(110)
        promoters[f"g{row}"] = text[:place] + (WORDS[label] or text[place : place + 8]) + text[place + 8 :]
    return ma.Table(values, list(promoters), list("abcdefghijklmnop")), promoters, labels


def check_planted(analysis, labels):
    for label, word in enumerate(WORDS[:2]):
        cluster = np.bincount(analysis.clustering.labels[labels == label] + 1).argmax() - 1
        assert holds(analysis.motifs_of(cluster)[0], word)


@pytest.mark.parametrize("cluster", CLUSTER_METHODS)
def test_every_clustering_method(inputs, cluster):
    if cluster == "ica":  # groups of a third of the genes each are no modules
        assert len(ma.run(*inputs[:2], cluster=cluster).motifs) == 2
        return
    check_planted(ma.run(*inputs[:2], k=3, cluster=cluster), inputs[2])


@pytest.mark.parametrize("motif", ["greedy", "em", "gibbs", "gibbs_motif"])
def test_every_finder(inputs, motif):
    check_planted(ma.run(*inputs[:2], k=3, motif=motif, width=8), inputs[2])


@pytest.mark.parametrize("cluster", ["kmeans", "hierarchical"])
def test_k_is_chosen(inputs, cluster):
    assert ma.run(*inputs[:2], cluster=cluster).clustering.k == 3


def test_settings_reach_their_own_step(inputs):
    analysis = ma.run(*inputs[:2], k=3, motif="gibbs", width=8, restarts=2, motif_restarts=3, most_variable=120)
    assert analysis.clustering.provenance.settings["restarts"] == 2
    assert analysis.motifs.provenance.settings["restarts"] == 3
    assert len(analysis.clustering.labels) == 120
    with pytest.raises(ma.ParameterError, match="grid: not a setting"):
        ma.run(*inputs[:2], grid=(2, 2))


def test_an_executor_gives_the_same_result(inputs):
    with ProcessPoolExecutor(2) as executor:
        remote = ma.run(*inputs[:2], motif="em", width=8, stability=3, executor=executor)
    local = ma.run(*inputs[:2], motif="em", width=8, stability=3)
    assert np.array_equal(remote.clustering.labels, local.clustering.labels)
    assert [(motif.p_value, motif.sites) for motif in remote.motifs] == [(m.p_value, m.sites) for m in local.motifs]


def test_no_match_shows_a_name_from_each_side(inputs):
    with pytest.raises(ma.InputError, match=r"g0.*YAL001C"):
        ma.run(inputs[0], {"YAL001C": "ACGTACGTAC"}, k=3)


def test_no_structure_gives_no_motif(inputs):
    table = ma.Table(np.random.default_rng(0).normal(size=(150, 16)), inputs[0].row_names, inputs[0].column_names)
    analysis = ma.run(table, inputs[1])
    assert (analysis.clustering.k, len(analysis.motifs)) == (1, 0)


def test_probes_of_one_gene_count_once(inputs):
    table = inputs[0]
    twice = ma.Table(np.r_[table.values, table.values], [*table.row_names] * 2, table.column_names)
    once, doubled = (ma.run(each, inputs[1], k=3).motifs for each in (table, twice))
    assert [np.log(motif.p_value) for motif in doubled] == pytest.approx(
        [np.log(each.p_value) for each in once], rel=0.05
    )


def test_the_cell_cycle(data):
    analysis = ma.run(ma.read_table(data / "spellman800.tsv"), ma.read_fasta(data / "spellman800_promoters.fa.gz"), k=5)
    phases = dict(line.split("\t") for line in (data / "spellman800_phase.tsv").read_text().splitlines())
    g1 = max(range(5), key=lambda cluster: sum(phases[gene] == "G1" for gene in analysis.clustering.members(cluster)))
    assert holds(analysis.motifs_of(g1)[0], "ACGCG")
    assert any(holds(motif, "TAAACA") for cluster in {0, 1, 2, 3, 4} - {g1} for motif in analysis.motifs_of(cluster))


def test_the_stress_response_with_nothing_chosen(shared, data):
    analysis = ma.run(
        ma.read_table(shared / "expression/gasch6152.tsv.gz"),
        ma.read_fasta(shared / "sequences/yeast_upstream800.fa.gz"),
        known=ma.read_motifs(data / "JASPAR2024_CORE_fungi.meme"),
        gene_sets=ma.read_gene_sets(shared / "expression/sgd_go_slim.gmt"),
    )
    elements = score.read_elements("yeast")
    known = {score.name_of(motif.matrix, elements) for motif in analysis.motifs} - {None}
    assert len(known) >= max(22, len(analysis.motifs) / 2)
    for word in ["CTCATCG", "AAATTTT", "AGGGG", "GGTGGCAA"]:
        assert any(holds(motif, word) for motif in analysis.motifs), word
    rap1 = ["ACCCATAC", "ACCCGTAC", "ATCCATAC", "ATCCGTAC"]  # AYCCRTAC
    assert any(holds(motif, word) for motif in analysis.motifs for word in rap1)
    found = zip(map(analysis.known_name, analysis.motifs), analysis.motif_clusters, strict=True)
    clusters = {name: cluster for names, cluster in found for name in names.split("/")}
    assert "RPN4" in clusters
    terms = [analysis.enrichment["description"][row] for row in analysis.enrichment.significant(clusters["RAP1"])]
    assert any("ribosome" in term for term in terms[:4])


def test_the_command_writes_the_same_files_on_one_thread_and_two(command, data, tmp_path):
    inputs = [data / "spellman800.tsv", "--promoters", data / "spellman800_promoters.fa.gz", "-k", 5]
    for threads in (1, 2):
        assert "750 of 800 genes matched" in command("run", *inputs, "--threads", threads, "-o", threads).stderr
    one, two = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "12")
    assert one == two
    assert set(one) >= {"clusters.tsv", "centers.tsv", "motifs.tsv", "motifs.meme", "sites.tsv", "report.html"}
    assert re.match(r"motif\tconsensus\twidth\tsites\tinformation\tp_value\tcluster\t", one["motifs.tsv"].decode())
    with (tmp_path / "1/motifs.meme").open() as stream:
        assert len(bio_motifs.parse(stream, "minimal")) == one["motifs.tsv"].count(b"\n") - 1


def test_the_command_takes_the_options_of_its_methods(command, data):
    inputs = [data / "spellman800.tsv", "--promoters", data / "spellman800_promoters.fa.gz", "--no-report", "-o", "out"]
    assert "--grid" in command("run", *inputs, "--grid", "2x2", status=2).stderr
    assert "4 clusters" in command("run", *inputs, "--grid", "2x2", "--cluster", "som").stderr
    assert "--genome" in command("run", data / "spellman800.tsv", "--genome", data / "crp0.fa", status=2).stderr


def test_the_command_starts_em_from_a_file_and_records_what_it_sought(command, inputs, tmp_path):
    ma.write_table(inputs[0], tmp_path / "t.tsv")
    (tmp_path / "p.fa").write_text("".join(f">{name}\n{text}\n" for name, text in inputs[1].items()))
    (tmp_path / "sites.txt").write_text("TGACCGTA\nTGACCGTT\n")
    finder = ["--motif", "em", "--motif-start", "sites.txt"]
    done = command("run", "t.tsv", "--promoters", "p.fa", "-k", 3, *finder, "-o", "out")
    assert "TGACCGTA" in done.stderr
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert (record["parameters"]["motifs"], record["parameters"]["motif_start"]) == (3, "sites.txt")
    assert record["inputs"][-1]["name"] == "sites.txt"


def test_the_survey_route_alone_lists_each_clusters_own_motifs(inputs):
    analysis = ma.run(*inputs[:2], k=3, search="clusters")
    check_planted(analysis, inputs[2])
    assert analysis.modules is None
    assert all(origin.startswith("cluster") for origin in analysis.motif_details["found_by"])


def test_without_promoters_there_are_clusters_modules_and_functions(command, data, tmp_path):
    done = command(
        "run", data / "spellman800.tsv", "-k", 5, "--gene-sets", data / "spellman800_phases.gmt", "-o", "out"
    )
    assert "No motif was sought" in done.stderr
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names >= {"clusters.tsv", "modules.gmt", "enrichment.tsv", "module_enrichment.tsv", "report.html"}
    assert "motifs.tsv" not in names


@pytest.mark.parametrize("form", ["list", "numbers", "names"])
def test_the_users_own_clusters(inputs, form):
    table, promoters, labels = inputs
    given = {
        "list": labels,
        "numbers": {name: str(label + 1) for name, label in zip(table.row_names, labels, strict=True)},
        "names": {name: "abc"[label] for name, label in zip(table.row_names[::-1], labels[::-1], strict=True)},
    }[form]
    analysis = ma.run(table, promoters, labels=given)
    assert same_partition(analysis.clustering.labels, labels)
    assert form == "names" or np.array_equal(analysis.clustering.labels, labels)
    check_planted(analysis, labels)
    with pytest.raises(ma.ParameterError, match="labels"):
        ma.run(table, promoters, k=3, labels=given)


def test_an_earlier_clusters_file_serves_as_labels(command, inputs, tmp_path):
    values = inputs[0].values.copy()
    values[0] = 1
    ma.write_table(ma.Table(values, inputs[0].row_names, inputs[0].column_names), tmp_path / "t.tsv")
    first = command("cluster", "kmeans", "t.tsv", "-k", 3).stdout
    (tmp_path / "clusters.tsv").write_text(first)
    second = command("run", "t.tsv", "--labels", "clusters.tsv").stdout
    assert [line.split("\t")[:2] for line in second.splitlines()] == [
        line.split("\t")[:2] for line in first.splitlines()
    ]


@pytest.mark.parametrize("search", ["all", "clusters"])
@pytest.mark.parametrize("cluster", ["kmeans", "adaptive"])
def test_promoters_are_tested_only_against_other_promoters(data, cluster, search):
    """Real promoters differ from any Markov chain, so a lone cluster that was tested against one would have motifs."""
    promoters = ma.read_fasta(data / "spellman800_promoters.fa.gz").take(range(300))
    values = (
        planted(1, 60, 20, strays=240)[0] if cluster == "adaptive" else np.random.default_rng(0).normal(size=(300, 20))
    )
    values[0] = 1  # an unassigned gene
    table = ma.Table(values, promoters.names, list("abcdefghijklmnopqrst"))
    assert len(ma.run(table, promoters, cluster=cluster, search=search).motifs) == 0
