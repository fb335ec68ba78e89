"""What the usual headings of a table mean."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

_NAMED_THING = (
    "gene|probe|probeset|orf|yorf|locus|transcript|feature|protein|clone|spot|row|target|sample|entrez|ensembl"
)
_ID = re.compile(
    rf"({_NAMED_THING})+s?|({_NAMED_THING})*(ids?|names?|symbol|tag|number|accession)+|idref|identifier|[ug]id|uniqid|index|unnamed0"
)
_ANNOTATION = re.compile(
    r"gweight|gorder|description|annotation|notes?|comments?|genbank|strand|gc(content|percent)|rank"
    r"|cluster|class|group|batch|time(point)?|(gene|transcript|eff|effective)?length"
    r"|mean|average|aveexpr|ttest|.*(stdev|stddev|stderr|nbeads|conflo|confhi|statistics?|teststat|waldstats?)"
)
# These may have the name of a comparison or a sample on either side, as in padj_2h.
_TEST_RESULT = re.compile(
    r"(?<![a-z])(fdr|[pq][\W_]?(val(ue)?s?|adj)|e-?value)(?![a-z])|pvalue|pval$|padj$|base.?mean|lfcse"
)
_T_STATISTIC = re.compile(r"^t[._]\D|[._]t$")  # as limma writes it for several contrasts
_CHROMOSOME = r"(gene)?(chr|chrom|chromosome\w*)|seqnames?"
# Headings that could name samples (B cells, SD medium), and the company in which they do not.
_COMPANIONS = {
    f"{_CHROMOSOME}|strand": rf"{_CHROMOSOME}|(gene|chrom|tx)?(start|end|stop)(bp|position)?|pos|position|width",
    r"aveexpr|adjpval|basemean|fdr": r"stat|lr",
    r"fdr|pvalue": r"logcpm",
    r"aveexpr|adjpval|logcpm": r"t|b|f",
    r"fpvalue": r"a|f",
    r"mean|average": r"sd|se|sem|std|cv|var|variance|median|min|max|sum|total",
    r"tpm": r"numreads|estcounts|expectedcount|fpkm|coverage|isopct",  # one sample, in several units
}
_SAMPLE_LABEL = re.compile(
    r"eweight|eorder|batch|rep|replicate|group|class|condition|dose(.?m|mg.*)?|temperature.?|age"
    r"|time(point|s|min|h|hrs?|d)?|(time|age)?(minutes|hours|days|weeks|years)"
)
_ID_ENDINGS = (" id", "_id", ".id")
_ALSO_SAMPLES = ("sample", "protein", "target")
_NUMBER = re.compile(r"\d(?<![Oo][Gg]\d)\d*")  # but for the base of a logarithm
_PUNCTUATION, _DIGITS = re.compile(r"[\W_]+"), re.compile(r"\d+")


def patterns(headings: Sequence[str]) -> list[str]:
    """The headings with 0 for each number, so that thousands of numbered samples need to be looked at only once.

    >>> patterns(["t15", "log2 s3"])
    ['t0', 'log2 s0']
    """
    return _NUMBER.sub("0", "\0".join(headings)).split("\0")[: len(headings)]


def simplified(heading: str) -> str:
    """A heading without its case, spaces and punctuation.

    >>> simplified("#Gene_ID")
    'geneid'
    """
    return _PUNCTUATION.sub("", heading).lower()


def stem(name: str) -> str:
    """What the names of a series, such as t1 and t2, have in common."""
    return _DIGITS.sub("", name)


def describes_samples(label: str) -> bool:
    """Whether a row with this label is no gene, even if it holds numbers."""
    return bool(_SAMPLE_LABEL.fullmatch(simplified(label)))


def is_id_heading(heading: str) -> bool:
    """Whether a heading is one that goes above names, even if those are numbers."""
    return bool(_ID.fullmatch(simplified(heading))) or heading.lower().endswith(_ID_ENDINGS)


def mark_annotation(headings: Sequence[str]) -> list[bool]:
    """Which columns are no samples, even when they hold numbers or nothing.

    >>> mark_annotation(["Entrez ID", "start", "end"]), mark_annotation(["chr", "start", "t1"])
    ([True, False, False], [True, True, False])
    """
    every = patterns(headings)
    words = {pattern: simplified(pattern) for pattern in set(every)}
    companions = (
        them for company, them in _COMPANIONS.items() if any(map(re.compile(company).fullmatch, words.values()))
    )
    known = re.compile("|".join([_ANNOTATION.pattern, _ID.pattern, *companions]))
    marked = {pattern for pattern, word in words.items() if known.fullmatch(word) and word not in _ALSO_SAMPLES}
    marked |= {pattern for pattern in words if pattern.lower().endswith(_ID_ENDINGS)}
    if _TEST_RESULT.search(" ".join(words).lower()):
        marked |= {pattern for pattern in words if _TEST_RESULT.search(pattern.lower()) or _T_STATISTIC.search(pattern)}
    if {"a", "b"} <= set(words.values()):  # the samples are lettered, so B and F are no statistics
        marked -= set(ascii_uppercase)
    return [pattern in marked for pattern in every]
