"""What the usual headings of a table mean."""

import re
from collections.abc import Sequence

_NAMED_THING = (
    "gene|probe|probeset|orf|yorf|locus|transcript|feature|protein|clone|spot|row|target|sample|entrez|ensembl"
)
_ID = re.compile(
    rf"({_NAMED_THING})+s?|({_NAMED_THING})*(ids?|names?|symbol|tag|number|accession)|idref|identifier|[ug]id|uniqid|index|unnamed0"
)
_ANNOTATION = re.compile(
    r"gweight|gorder|description|annotation|notes?|comments?|genbank|strand|gc(content|percent)|rank"
    r"|cluster|class|group|batch|time(point)?|(gene|transcript|eff|effective)?length"
    r"|mean|average|aveexpr|ttest|.*(stdev|stddev|stderr|nbeads|conflo|confhi)"
)
# These may have the name of a comparison or a sample on either side, as in padj_2h.
_TEST_RESULT = re.compile(r"(?<![a-z])(fdr|[pq][\W_]?(val(ue)?s?|adj))(?![a-z])|pvalue|pval$|padj$|basemean|lfcse")
_FOLD_CHANGE = re.compile(r"l(og2?|2)fc|foldchange|^lfc$")
_CHROMOSOME = r"chr|chrom|chromosome\w*|seqnames?"
# Headings that could name samples (B cells, SD medium), and the company in which they do not.
_COMPANIONS = {
    _CHROMOSOME: rf"{_CHROMOSOME}|(gene|chrom|tx)?(start|end|stop)(bp|position)?|pos|position|width",
    r"aveexpr|adjpval|basemean|fdr": r"stat|lr|logcpm",
    r"aveexpr|adjpval|logcpm": r"t|b|f",
    r"mean|average": r"sd|se|sem|std|cv|var|variance|median|min|max|sum|total",
    r"tpm": r"numreads|estcounts|expectedcount|fpkm|coverage|isopct",  # one sample, in several units
}
_SAMPLE_LABEL = re.compile(
    r"eweight|eorder|batch|rep|replicate|group|class|condition|dose(.?m|mg.*)?|temperature.?|age"
    r"|time(point|s|min|h|hrs?|d)?|(time|age)?(minutes|hours|days|weeks|years)"
)
_ALSO_SAMPLES = ("sample", "protein", "target")


def simplified(heading: str) -> str:
    """A heading without its case, spaces and punctuation.

    >>> simplified("#Gene_ID")
    'geneid'
    """
    return (heading if heading.isalnum() else re.sub(r"[\W_]", "", heading)).lower()


def stem(name: str) -> str:
    """What the names of a series, such as t1 and t2, have in common."""
    return re.sub(r"\d", "", name)


def describes_samples(label: str) -> bool:
    """Whether a row with this label is no gene, even if it holds numbers."""
    return bool(_SAMPLE_LABEL.fullmatch(simplified(label)))


def is_id_heading(heading: str) -> bool:
    """Whether a heading is one that goes above names, even if those are numbers."""
    return bool(_ID.fullmatch(simplified(heading))) or heading.lower().endswith((" id", "_id", ".id"))


def mark_annotation(headings: Sequence[str]) -> list[bool]:
    """Which columns are no samples, even when they hold numbers or nothing.

    >>> mark_annotation(["Entrez ID", "start", "end"]), mark_annotation(["chr", "start", "t1"])
    ([True, False, False], [True, True, False])
    """
    words = list(map(simplified, headings))
    is_lettered = {"a", "b"} <= set(words)
    companions = (them for company, them in _COMPANIONS.items() if any(map(re.compile(company).fullmatch, words)))
    known = re.compile("|".join([_ANNOTATION.pattern, *companions]))
    return [
        (bool(known.fullmatch(word)) and not (is_lettered and len(word) == 1 and heading.isupper()))
        or bool(_TEST_RESULT.search(heading.lower()))
        or (is_id_heading(heading) and word not in _ALSO_SAMPLES)
        for heading, word in zip(headings, words, strict=True)
    ]


def is_fold_change(heading: str) -> bool:
    """Whether a column compares samples, as logFC and log2FoldChange_2h do."""
    return bool(_FOLD_CHANGE.search(simplified(heading)))
