import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import microarray as ma
from microarray.report.contents import contents_of
from microarray.report.figures.canvas import figure_of
from microarray.report.figures.catalog import catalog
from microarray.report.page import page as page_of

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = ["</script><script>document.title='x'</script>", "<img src=x onerror=\"document.title='x'\">", "<!--&lt;"]


@pytest.fixture
def browse(tmp_path):
    """Opens a page in Chromium, and gives the value of some JavaScript in it."""
    if not BROWSER:
        pytest.skip("needs Chromium")

    def evaluate(page, expression):
        probe = f"""<script>
            const rows = () => [...document.querySelectorAll("#found tr")].slice(1)
                .map((row) => [...row.cells].map((cell) => cell.textContent));
            const type = (text) => {{ query.value = text; query.dispatchEvent(new Event("input")); return rows(); }};
            document.body.textContent = JSON.stringify({expression});
        </script>"""
        (tmp_path / "probed.html").write_bytes(page.read_bytes() + probe.encode())
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
        command = [BROWSER, *options, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probed.html").as_uri()]
        plain = os.environ | {"LD_PRELOAD": ""}  # the browser hangs under `make sanitize`'s runtime
        shown = subprocess.check_output(command, stderr=subprocess.DEVNULL, encoding="utf-8", env=plain, timeout=120)
        return json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown, re.DOTALL)[1]))

    return evaluate


def test_the_page_of_a_run_opens_offline_and_finds_genes(command, data, tmp_path, browse):
    phases = [line.split("\t") for line in (data / "spellman800_phase.tsv").read_text().splitlines()[1:]]
    (tmp_path / "sets").write_text("\t".join(["G1 genes", "", *(gene for gene, phase in phases if phase == "G1")]))
    inputs = ["--promoters", data / "spellman800_promoters.fa.gz", "--known", data / "JASPAR2024_CORE_fungi.meme"]
    command("run", data / "spellman800.tsv", *inputs, "--gene-sets", "sets", "-k", 5, "--seed", 7, "-o", "out")
    page = tmp_path / "out" / "report.html"
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)"', page.read_text()))

    clusters = dict(line.split("\t")[:2] for line in (tmp_path / "out" / "clusters.tsv").read_text().splitlines())
    motif, gene, start, *_ = (tmp_path / "out" / "sites.tsv").read_text().splitlines()[1].split("\t")
    seen = browse(
        page,
        f"""{{
            sections: [...document.querySelectorAll("section")].map((section) => section.id),
            summary: document.querySelector("#regulators tr + tr").textContent,
            methods: document.querySelector("#methods").textContent,
            gene: type("{gene.lower()}")[0],
            nothing: type("no such gene"),
            members: (document.querySelector("#cluster-1 button").click(), rows().length),
            targets: (document.querySelector("#motif-1 button").click(), rows().map((row) => row[0])),
            fits: document.documentElement.scrollWidth <= innerWidth,
            brokenLinks: [...document.links].filter((link) => !document.querySelector(link.hash)).length,
        }}""",
    )
    assert "G1 genes" in seen["summary"] and "MBP1" in seen["summary"]
    assert seen["sections"][:5] == ["regulators", "known", "clusters", "heat_map", "modules"]
    assert all(part in seen["methods"] for part in ("Tavazoie", "Hyvärinen", "Gupta", "k = 5", "seed = 7"))
    found = ma.load(tmp_path / "out")
    for part in (found, found.clustering, found.ica, found.motifs, found.enrichment):
        assert all(sentence in seen["methods"] for sentence in part.procedure)
    assert sorted(seen["targets"]) == sorted(found.targets_of(motif)["gene"])
    assert [ax.get_ylabel() for ax in ma.plot_regulators(found, found.motifs[:1]).axes] == ["bits", "activity", "sites"]
    assert seen["gene"][:2] == [gene, clusters[gene]]
    assert f"{motif} at {start} " in " ".join(seen["gene"])
    assert seen["members"] == list(clusters.values()).count("1")
    assert (seen["nothing"], seen["fits"], seen["brokenLinks"]) == ([], True, 0)


def test_names_from_files_stay_text(tmp_path, browse):
    names = [*MARKUP, *(f"gene{number}" for number in range(21))]
    values = np.random.default_rng(0).normal(size=(24, 3)) + np.repeat([[9, 0, 0], [0, 0, 9]], [6, 18], axis=0)
    found = ma.kmeans(ma.Table(values, names, MARKUP, {MARKUP[1]: names}, notes=tuple(MARKUP)), 2)
    ma.write_report(found, tmp_path / "page.html", enrichment=ma.enrichment(found, dict.fromkeys(MARKUP, names[:6])))
    seen = browse(
        tmp_path / "page.html",
        """[type("<").map((row) => row[0]), document.title, document.scripts.length, document.images.length,
            document.querySelector(".summary .name").textContent]""",
    )
    assert seen == [MARKUP, "Expression clusters: k-means", 3, 1, MARKUP[0]]  # the one image is the heat map


def test_a_motif_page_says_what_is_not_significant_and_escapes_names(tmp_path):
    random = np.random.default_rng(0)
    sequences = {name: "".join(random.choice(list("ACGT"), 90)) for name in MARKUP}
    ma.write_report(ma.strings(sequences), tmp_path / "page.html", sequences=sequences)
    text = (tmp_path / "page.html").read_text()
    assert (
        "not significant" in text
        and "Markov chain" in text[: text.index("<h2>Notes")]
        and "Sites in each sequence" in text
    )
    assert "<img" not in text and "<!--" not in text and text.count("</script>") == 2


def test_figures_are_files_and_the_page_can_be_left_out(command, data, tmp_path):
    command("motif", "strings", data / "crp0.fa", "--motifs", 1, "--figures", "svg", "--no-report", "-o", "out")
    figures = sorted(path.name for path in (tmp_path / "out" / "figures").iterdir())
    assert figures == ["logo_motif1.svg", "site_map.svg", "sites_motif1.svg"]
    assert not (tmp_path / "out" / "report.html").exists()
    assert "-o DIR" in command("motif", "strings", data / "crp0.fa", "--figures", "svg", status=2).stderr


def test_a_cluster_command_tests_gene_sets_and_repeats_its_page(command, cases, tmp_path):
    table = ma.read_table(cases / "unlogged.tsv")
    (tmp_path / "sets").write_text("\t".join(["rising", "", *(name for name in table.row_names if "up" in name)]))
    for threads in (1, 2):
        arguments = ["-k", 2, "--gene-sets", "sets", "--stability", 3, "--threads", threads, "-o", threads]
        assert "rising (cluster" in command("cluster", "kmeans", cases / "unlogged.tsv", *arguments).stderr
    assert (tmp_path / "1" / "report.html").read_bytes() == (tmp_path / "2" / "report.html").read_bytes()
    assert "\trising\t\t40\t40\t40\t" in (tmp_path / "1" / "enrichment.tsv").read_text()


def test_run_writes_the_files_of_its_method(command, data, tmp_path):
    promoters = data / "spellman800_promoters.fa.gz"
    command(
        "run", data / "spellman800.tsv", "--promoters", promoters, "--cluster", "hierarchical", "-k", 3, "-o", "out"
    )
    assert {"tree.cdt", "tree.nwk", "report.html"} < {path.name for path in (tmp_path / "out").iterdir()}


def test_the_first_screen_says_if_few_genes_had_a_promoter(data, tmp_path):
    table, promoters = ma.read_table(data / "spellman800.tsv"), ma.read_fasta(data / "spellman800_promoters.fa.gz")
    ma.write_report(ma.run(table, promoters.take(range(200)), k=3, search="clusters"), tmp_path / "page.html")
    assert "Only 200 of the 800 genes had a promoter" in (tmp_path / "page.html").read_text().split("<section")[0]


def test_a_study_without_promoters_has_symbols_and_checks_but_no_motifs(study, tmp_path):
    ma.write_report(ma.run(study, group="strain", search="clusters"), tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text()
    assert re.findall(r'<section id="(\w+)"', text) == ["clusters", "heat_map", "checks", "notes", "methods"]
    assert re.search(r'class="genes">Sym[456]\d, ', text) and '"Sym119"' in text
    assert "ranked by fold change" in text and "k-means" not in text
    assert "at 5% FDR" in text and "--changing" not in text.split('id="methods"')[1].split("</section>")[0]


def test_modules_and_gene_lists_have_their_own_reports(command, data, tmp_path):
    sets, promoters = data / "spellman800_phases.gmt", data / "spellman800_promoters.fa.gz"
    command("cluster", "ica", data / "spellman800.tsv", "--gene-sets", sets, "-o", "modules")
    command("enrich", sets, "--known", data / "JASPAR2024_CORE_fungi.meme", "--promoters", promoters, "-o", "known")
    for name, word in (("modules", "Activity across the samples"), ("known", "MBP1")):
        first = (tmp_path / name / "report.html").read_text().split("<section")[1]
        assert first.startswith(f' id="{name}"') and word in first


@pytest.mark.parametrize("name", ["run", "som", "sota", "em", "flexico", "hierarchical-samples", "model-based"])
def test_a_released_folder_gets_what_can_be_drawn(name):
    found = ma.load(Path(__file__).parent.parent / "store/released" / name)
    text, figures = page_of(contents_of(found)).decode(), catalog(contents_of(found))
    assert ("heat_map" in figures) == ('id="heat_map"' in text) == ("hierarchical" in name)
    assert ("<svg" in text or name == "flexico") and not re.search(r"\bnan\b", text)
    assert figure_of(figures.get("profiles") or figures["logo_motif1"]).axes


def test_the_page_needs_no_slow_import(tmp_path):
    script = """import sys, microarray as ma
ma.write_report(ma.kmeans([[1, 2], [2, 1]], 2), "page.html")
assert not {"matplotlib", "scipy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_stress_response_is_named_and_explained(shared, data, tmp_path):
    found = ma.run(
        ma.read_table(shared / "expression" / "gasch6152.tsv.gz"),
        ma.read_fasta(shared / "sequences" / "yeast_upstream800.fa.gz"),
        k=20,
        known=ma.read_motifs(data / "JASPAR2024_CORE_fungi.meme"),
        gene_sets=ma.read_gene_sets(shared / "expression" / "sgd_go_slim.gmt"),
    )
    ma.write_report(found, tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text()
    rap1 = next(row for row in text.split('<tr id="motif-') if ">RAP1</b>" in row)
    assert "cytoplasmic translation" in rap1 and len(text) < 5e6


def test_the_search_table_gives_way_to_keep_the_page_small(tmp_path, monkeypatch):
    names = [f"gene{row}" for row in range(100)]
    table = ma.Table(
        np.random.default_rng(0).normal(size=(100, 4)), names, list("abcd"), {"Role": ["kinase" * 9] * 100}
    )
    for room, kept, note in [(3000, True, "leaves out: Role"), (500, False, "too many names")]:
        monkeypatch.setattr("microarray.report.lookup.MAX_CHARACTERS", room)
        ma.write_report(ma.kmeans(table, 2), tmp_path / "page.html")
        text = (tmp_path / "page.html").read_text()
        assert (note in text, "gene99" in text, "kinase" in text) == (True, kept, False)
