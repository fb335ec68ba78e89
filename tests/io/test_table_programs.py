"""Tables with the headings that other programs write, and invented values: each gives its samples, or a clear stop."""

import io
import re

import numpy as np
import pytest

from microarray import InputError, read_table

ROWS, SAMPLES = 120, ["WT_1", "WT_2", "KO_1", "KO_2"]


def table_like(layout):
    """Each column is `heading=kind`. One with {} is repeated for each sample. A star marks the expected values."""
    random = np.random.default_rng(0)
    levels = random.normal(size=ROWS)

    def expression(mean, spread=2):
        return np.exp(mean + spread * levels + random.normal(0, 0.3, ROWS))

    kinds = {
        "id": lambda: [f"g{row}" for row in range(ROWS)],
        "text": lambda: random.choice(["P", "A", "M"], ROWS),
        "count": lambda: random.poisson(expression(4)),
        "level": lambda: expression(2).round(3),
        "log": lambda: np.log2(expression(6)).round(3),
        "intensity": lambda: (expression(18) * (random.random(ROWS) > 0.1)).round(),
        "few": lambda: random.poisson(expression(1.5, 0.7)) + 1,
        "p": lambda: (random.random(ROWS) ** 3).round(5),
        "signed": lambda: random.normal(0, 1.5, ROWS).round(3),
        "ratio": lambda: random.lognormal(0, 0.7, ROWS).round(3),
        "percent": lambda: random.uniform(2, 80, ROWS).round(1),
        "length": lambda: random.lognormal(7.5, 0.8, ROWS).round().astype(int),
        "place": lambda: random.integers(1, 10**8, ROWS),
        "one": lambda: [1] * ROWS,
        "empty": lambda: [""] * ROWS,
    }
    columns, expected = [], []
    for column in layout.split("|"):
        heading, _, kind = column.rpartition("=")
        names = (
            [heading.format(name, number) for number, name in enumerate(SAMPLES, 1)] if "{" in heading else [heading]
        )
        columns += [[name, *kinds[kind.rstrip("*")]()] for name in names]
        expected += names * kind.endswith("*")
    return io.StringIO("".join("\t".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))), expected


PROGRAMS = {
    "featureCounts": "Geneid=id|Chr=text|Start=place|End=place|Strand=text|Length=length|gene_name=id|{}.bam=count*",
    "RSEM": "gene_id=id|length=length|effective_length=length|expected_count=level|TPM=level*|FPKM=level",
    "StringTie": "Gene ID=id|Gene Name=id|Reference=text|Strand=text|Start=place|End=place|Coverage=level|FPKM=level"
    "|TPM=level*",
    "Ballgown": "t_id=id|chr=few|strand=text|start=place|end=place|t_name=id|num_exons=few|length=length|cov.{}=level"
    "|FPKM.{}=level*",
    "Cuffdiff": "tracking_id=id|length=empty|coverage=empty|{}_FPKM=level*|{}_conf_lo=level|{}_conf_hi=level"
    "|{}_status=text",
    "HOMER repeats": "Transcript/RepeatID (cmd=analyzeRepeats.pl rna mm10)=id|chr=text|start=place|end=place"
    "|strand=text|Length=length|Copies=one|Annotation/Divergence=text|tags/{}/ (2104.0 total)=level*",
    "HOMER peaks": "PeakID=id|Chr=text|Start=place|End=place|Peak Score=level|Focus Ratio/Region Size=p"
    "|Distance to TSS=place|Entrez ID=place|{} Tag Count in given bp (91.0 Total, normalization factor = 1.1)=level*",
    "DESeq2": "=id|baseMean=level|log2FoldChange=signed|lfcSE=p|stat=signed|pvalue=p|padj=p|{}=level*",
    "SARTools": "Id=id|{}=count*|norm.{}=count|baseMean=level|FoldChange=ratio|log2FoldChange=signed|stat=signed"
    "|pvalue=p|padj=p|dispGeneEst=p|dispFit=p|dispMAP=p|dispersion=p|betaConv=text|maxCooks=ratio",
    "edgeR": "genes=id|logFC=signed|unshrunk.logFC=signed|logCPM=log|PValue=p|FDR=p|{}=log*",
    "Trinity": "=id|sampleA=text|sampleB=text|logFC=signed|logCPM=log|PValue=p|FDR=p|{}=level*",
    "limma": "ID=id|logFC=signed|CI.L=signed|CI.R=signed|AveExpr=log|t=signed|P.Value=p|adj.P.Val=p|B=signed|{}=log*",
    "limma, all contrasts": "ID=id|A=log|Coef.{}=signed*|t.{}=signed|p.value.{}=p|F=level|F.p.value=p|Res.{}=one",
    "Expression Atlas": "Gene ID=id|Gene Name=id|g1_g{1}.p-value=p|g1_g{1}.log2foldchange=signed*",
    "GTEx": "id=place|Name=id|Description=id|Adipose - Subcutaneous=level*|Brain - Frontal Cortex (BA9)=level*"
    "|Cells - EBV-transformed lymphocytes=level*|Whole Blood=level*",
    "GenomeStudio": "PROBE_ID=id|{}.AVG_Signal=level*|{}.MIN_Signal=level|{}.MAX_Signal=level|{}.Detection Pval=p"
    "|{}.NARRAYS=one|{}.ARRAY_STDEV=empty|{}.BEAD_STDERR=level|{}.Avg_NBEADS=few|GI=place|PROBE_START=length",
    "Affymetrix": "Probe Set=id|{}_Stat Pairs=few|{}_Stat Pairs Used=few|{}_Signal=level*|{}_Detection=text"
    "|{}_Detection p-value=p",
    "Affymetrix TAC": "ID=id|KO Avg (log2)=log|WT Avg (log2)=log|KO Standard Deviation=ratio"
    "|WT Standard Deviation=ratio|Fold Change=signed|P-val=p|{}.CEL Signal=log*",
    "GeneSpring": "ProbeName=id|FC ([KO] vs [WT])=signed|FC (abs)=ratio|[{}](raw)=level*|[{}](normalized)=signed",
    "Agilent": "ProbeName=id|Row=few|Col=few|ControlType=one|{} gProcessedSignal=level*|{} gIsWellAboveBG=one",
    "NanoString": "Probe Name=id|Accession #=id|Class Name=text|% Samples above Threshold=percent|Avg Count=level"
    "|Min Count=level|Max Count=level|%CV=percent|StdDev=level|20200101_{}.RCC=level*",
    "CLC": "Name=id|{} - Total counts=count|{} - RPKM=level|{} - TPM=level*|{} - CPM=level",
    "Novogene": "gene_id=id|{}_count=count*|{}_fpkm=level|KOvsWT_KO=level|KOvsWT_WT=level|KOvsWT_log2FoldChange=signed",
    "BGI": "GeneID=id|Length=length|{}_Read_Count=count*|{}_FPKM=level|log2Ratio(KO/WT)=signed|Probability=p",
    "BGI, one unit": "GeneID=id|Length=length|{}=log*|log2Ratio(KO/WT)=signed|Probability=p",
    "Macrogen": "Gene_ID=id|KO/WT.fc=signed|KO/WT.logCPM=log|KO/WT.raw.pval=p|N_{}=log|{}_Read_Count=count*",
    "MaxQuant": "Protein IDs=id|Number of proteins=few|Peptides {}=few|Razor + unique peptides {}=few"
    "|Sequence coverage {} [%]=percent|Fraction average=one|Fraction {1}=few|Intensity=intensity|Intensity {}=intensity"
    "|iBAQ {}=intensity|LFQ intensity {}=intensity*|MS/MS count {}=few|Reverse=empty",
    "MaxQuant, TMT": "Protein IDs=id|Reporter intensity corrected {1}=intensity*|Reporter intensity {1}=intensity"
    "|Reporter intensity count {1}=few",
    "Perseus": "T: Protein IDs=id|{}=log*|N: Peptides=few|N: Score=level|N: Student's T-test Difference KO_WT=signed",
    "FragPipe": "Protein=id|Protein Length=length|Protein Probability=p|Combined Total Peptides=few"
    "|{} Spectral Count=few|{} Intensity=intensity|{} MaxLFQ Intensity=intensity*",
    "Spectronaut": "PG.ProteinGroups=id|PG.MolecularWeight=length|PG.Qvalue=p|[{1}] {0}.raw.PG.Quantity=intensity*"
    "|[{1}] {0}.raw.PG.NrOfPrecursorsIdentified=few|[{1}] {0}.raw.PG.RunEvidenceCount=few"
    "|[{1}] {0}.raw.PG.IBAQ=intensity"
    "|[{1}] {0}.raw.PG.Cscore=percent",
    "DIA-NN": "Protein.Group=id|Genes=id|N.Sequences=few|N.Proteotypic.Sequences=few|D:\\raw\\{}.raw=intensity*",
    "DIA-NN, precursors": "Protein.Group=id|Proteotypic=one|Precursor.Charge=few|D:\\data\\{}.mzML=intensity*",
    "Proteome Discoverer": "Accession=id|Sum PEP Score=level|Coverage [%]=percent|# PSMs=few|# AAs=length"
    "|calc. pI=percent|Abundance Ratio: (KO) / (WT)=ratio|Abundances (Grouped): WT=intensity"
    "|Abundances (Grouped): KO=intensity|Abundance: F{1}: Sample, {0}=intensity*"
    "|Abundances (Normalized): F{1}: Sample, {0}=intensity|Abundances Count: F{1}: Sample, {0}=few",
    "Progenesis": "Accession=id|Peptide count=few|Unique peptides=few|Confidence score=level|Anova (p)=p"
    "|Max fold change=ratio|Power=p|Mass=length|{}=intensity*",
    "PEAKS": "Accession=id|-10lgP=level|Coverage (%)=percent|Area {}=intensity*|#Spec {}=few|Avg. Mass=length",
    "Seurat": "gene=id|p_val=p|avg_log2FC=signed|pct.1=p|pct.2=p|p_val_adj=p|{}=level*",
    "folders named like quantities": "gene=id|results/norm/{}.counts=count*",
    "values that sound like E-values": "gene=id|Baseline value=log*|Peak value=log*|Late value=log*",
}


@pytest.mark.parametrize("program", PROGRAMS)
def test_samples_are_found(program):
    text, expected = table_like(PROGRAMS[program])
    assert read_table(text).column_names == expected


@pytest.mark.parametrize(
    ("layout", "offer"),
    [
        (
            "id=id|Ratio H/L normalized {}=ratio|Ratio H/L count {}=few|Intensity L {}=intensity",
            "Ratio H/L normalized *",
        ),
        ("id=id|{}=log|{}.Bkg=length", "*.Bkg"),
    ],
)
def test_the_choice_is_offered(layout, offer):
    with pytest.raises(InputError, match=f"(?s)say which are the samples.*{re.escape(offer)}"):
        read_table(table_like(layout)[0])


@pytest.mark.parametrize("keys", ["Run\tProtein.Group", "Protein.Group\tRun"])
def test_a_long_report_with_missing_pairs(keys):
    random = np.random.default_rng(0)
    pairs = [(f"run{run}", f"P{protein}") for run in range(6) for protein in range(40) if random.random() < 0.7]
    rows = [
        "\t".join([*(pair if keys[0] == "R" else pair[::-1]), *map(str, random.lognormal([9, 9, 3]))]) for pair in pairs
    ]
    with pytest.raises(InputError, match="this table is long"):
        read_table(io.StringIO("\n".join([f"{keys}\tPG.Quantity\tPG.Normalised\tRT", *rows])))


@pytest.mark.parametrize("corner", ["Reporter REF", '"Reporter\nREF"', '"Gene\nID"', ""])
def test_two_header_lines(corner):
    rows = "".join(f"g{row}\t{row}.5\t0.0{row}\t{row}.25\t0.1{row}\n" for row in range(5, 9))
    text = f"Scan REF\tT0\tT0\tT2\tT2\n{corner}\tVALUE\tDetection p-value\tVALUE\tDetection p-value\n{rows}"
    assert read_table(io.StringIO(text)).column_names == ["T0", "T2"]
