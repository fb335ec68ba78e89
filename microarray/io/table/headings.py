"""What the usual headings of a table mean."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_NAMED_THING = (
    "gene|probe|probeset|orf|yorf|locus|transcript|feature|protein|clone|spot|row|target|sample|entrez|ensembl"
)
_ID = re.compile(
    rf"({_NAMED_THING})+s?|({_NAMED_THING})*(ids?|names?|symbol|tag|number|accession)+|idref|identifier|[ug]id|uniqid|index|unnamed0"
)
_ANNOTATION = re.compile(
    r"gweight|gorder|description|annotation|notes?|comments?|genbank|strand|gc(content|percent)|rank"
    r"|cluster|class|group|batch|time(point)?|(gene|transcript|eff|effective)?length"
    r"|mean|average|aveexpr|ttest|.*(stdev|stddev|stderr|nbeads|conflo|confhi|statistics?|teststat|waldstats?|evalue)"
)
# These may have the name of a comparison or a sample on either side, as in padj_2h.
_TEST_RESULT = re.compile(r"(?<![a-z])(fdr|[pq][\W_]?(val(ue)?s?|adj))(?![a-z])|pvalue|pval$|padj$|base.?mean|lfcse")
_FOLD_CHANGE = re.compile(r"l(og\d*|\d)fc|foldchange|^lfc$|^coef")
_T_STATISTIC = re.compile(r"^t[._]\D|[._]t$")  # as limma writes it for several contrasts
_CHROMOSOME = r"(gene)?(chr|chrom|chromosome\w*)|seqnames?"
# Headings that could name samples (B cells, SD medium), and the company in which they do not.
_COMPANIONS = {
    _CHROMOSOME: rf"{_CHROMOSOME}|(gene|chrom|tx)?(start|end|stop)(bp|position)?|pos|position|width",
    r"aveexpr|adjpval|basemean|fdr": r"stat|lr",
    r"fdr|pvalue": r"logcpm",
    r"aveexpr|adjpval|logcpm": r"t|b|f",
    r"mean|average": r"sd|se|sem|std|cv|var|variance|median|min|max|sum|total",
    r"tpm": r"numreads|estcounts|expectedcount|fpkm|coverage|isopct",  # one sample, in several units
}
_SAMPLE_LABEL = re.compile(
    r"eweight|eorder|batch|rep|replicate|group|class|condition|dose(.?m|mg.*)?|temperature.?|age"
    r"|time(point|s|min|h|hrs?|d)?|(time|age)?(minutes|hours|days|weeks|years)"
)
_ALSO_SAMPLES = ("sample", "protein", "target")

# The words that say which quantity a column holds. Of several units for the same samples, the earliest is used.
_COUNTS = ("count", "readcount", "rawcount", "read", "numread")
UNITS = ("lfq", "corrected", "intensity", "signal", "abundance", *_COUNTS, "tpm", "fpkm", "rpkm", "cpm", "rpm", "ibaq")
SUMMARIES = frozenset({"mean", "average", "avg", "median", "fold change"})
_RAW = frozenset({"raw", "expected", "est", "num"})
_PROCESSED = "norm normalized normalised scaled estimate log log2 vst rlog tmm ratio value"
# These may also be in a sample's name (SD medium, total RNA), so they only support other evidence.
# The first kind rise and fall with the expression, as another sample would.
STATISTICS = frozenset({"sd", "se", "sem", "std", "var", "variance", "dispersion", "cv", "error", "sum", "min", "max"})
_SUSPECT = STATISTICS.union(
    """n stat score zscore detection call flag probability confidence total fc vs membership correlation length len size
    width start end stop position pos chr bp kb gc mw kda weight mass pi coverage percent peptide psm msms spectral
    unique exon narray entrez taxon""".split()  # noqa: SIM905
)
_QUANTITIES = {
    word + ending: word for word in (*UNITS, *SUMMARIES, *_RAW, *_PROCESSED.split(), *_SUSPECT) for ending in ("", "s")
}
_ONE_WORD = re.compile(r"\d (min(?! signal)|percent)\b|ms ms|max lfq")  # 10 min is part of a sample's name
_NUMBER = re.compile(r"\d(?<![Oo][Gg]\d)\d*")  # but for the base of a logarithm
_WORD, _HUMP, _DIGITS = re.compile(r"[^\W_]+"), re.compile(r"[A-Z](?<=[a-z]{2}.)"), re.compile(r"\d+")


class Heading(NamedTuple):
    """A heading, taken apart."""

    text: str
    quantity: tuple[str, ...]  # the words that name one
    sample: str  # the other words
    series: str  # what it has in common with its replicates or time points

    @property
    def words(self) -> set[str]:
        """Those that name the sample."""
        return set(self.sample.split())

    @property
    def suggests_annotation(self) -> bool:
        """Whether it has a word such as Score or SD."""
        return not _SUSPECT.isdisjoint(self.quantity)

    @property
    def is_numbered(self) -> bool:
        """Whether it has a digit, as replicates and time points do."""
        return bool(_DIGITS.search(self.text))

    @property
    def has_unit(self) -> bool:
        """Whether it has a word such as FPKM or intensity."""
        return any(word in UNITS for word in self.quantity)

    @property
    def says_counts(self) -> bool:
        """Whether it names counts of reads, and no normalized ones."""
        return bool(words := set(self.quantity) - _RAW) and words.issubset(_COUNTS)


def patterns(headings: Sequence[str]) -> list[str]:
    """The headings with 0 for each number, so that thousands of numbered samples need to be looked at only once.

    >>> patterns(["t15", "log2 s3"])
    ['t0', 'log2 s0']
    """
    return _NUMBER.sub("0", "\0".join(headings)).split("\0")[: len(headings)]


def parsed(heading: str) -> Heading:
    """The sample and the quantity that a heading names.

    >>> parsed("LFQ intensity wt_2")[1:]
    (('lfq', 'intensity'), 'wt 2', 'lfq intensity wt')
    """
    text = " ".join(_WORD.findall(_HUMP.sub(r" \g<0>", heading).lower()))
    words = _ONE_WORD.sub(lambda match: match[0].replace(" ", "").removeprefix("max"), text).split()
    quantity = tuple([_QUANTITIES[word] for word in words if word in _QUANTITIES])
    sample = " ".join([word for word in words if word not in _QUANTITIES])
    if _FOLD_CHANGE.search("".join(words)):
        quantity, sample = ("fold change",), heading
    return Heading(heading, quantity, sample, " ".join(stem(text).split()))


def simplified(heading: str) -> str:
    """A heading without its case, spaces and punctuation.

    >>> simplified("#Gene_ID")
    'geneid'
    """
    return "".join(_WORD.findall(heading)).lower()


def stem(name: str) -> str:
    """What the names of a series, such as t1 and t2, have in common."""
    return _DIGITS.sub("", name)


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
    every = patterns(headings)
    headings = list(set(every))
    words = list(map(simplified, headings))
    is_lettered = {"a", "b"} <= set(words)
    companions = (them for company, them in _COMPANIONS.items() if any(map(re.compile(company).fullmatch, words)))
    has_tests = bool(_TEST_RESULT.search(" ".join(headings).lower()))
    known = re.compile("|".join([_ANNOTATION.pattern, *companions]))
    marks = {
        heading: (bool(known.fullmatch(word)) and not (is_lettered and len(word) == 1 and heading.isupper()))
        or (has_tests and bool(_TEST_RESULT.search(heading.lower()) or _T_STATISTIC.search(heading)))
        or (is_id_heading(heading) and word not in _ALSO_SAMPLES)
        for heading, word in zip(headings, words, strict=True)
    }
    return [marks[pattern] for pattern in every]
