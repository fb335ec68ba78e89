"""The k-mer search, as a whole process against STREME."""

import re
from functools import partial

from benchmarks.harness import DATA, MICROARRAY, Case, Program

SEQUENCES = DATA / "sequences"


def significant_words(meme_text):
    """The commonest letters of each motif, on both strands, if its E field is below 0.05."""
    for expectation, rows in re.findall(r"E= *(\S+)\n((?: +\d.*\n)+)", meme_text):
        columns = [list(map(float, row.split())) for row in rows.splitlines()]
        word = "".join("ACGT"[column.index(max(column))] for column in columns)
        if float(expectation) < 0.05:
            yield from (word, word[::-1].translate(str.maketrans("ACGT", "TGCA")))


def judge(known, folder, output):
    words = " ".join(significant_words(output))
    return ", ".join(name for name, pattern in known.items() if re.search(pattern, words)) or "none"


def one_set(name, known, target=2):
    path, verdict = SEQUENCES / name, partial(judge, known)
    streme = ["streme", "--p", path, "--dna", "--nmotifs", 3, "--text"]
    return Case(
        f"motif strings, {name}, 3 motifs",
        Program("microarray", [*MICROARRAY, "motif", "strings", path, "--motifs", 3], verdict),
        [Program("STREME", streme, verdict, threads=(1,))],
        target,
    )


CASES = [
    one_set("KLF1_500bp.fa", {"KLF1": "CC[AC]CACCC"}, target=10),
    one_set("GABPA_top1000.fa", {"GABPA": "CCGGAAGT"}),
    one_set("rp60_up800.fa", {"Rap1": "A[CT]CC[AG]TAC"}),
]
