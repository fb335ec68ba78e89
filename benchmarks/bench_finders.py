"""The motif finders beside MEME, STREME and ELPH, as whole processes, on known and on planted motifs."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import DATA, MICROARRAY, Case, Measurement, Program

SEQUENCES = DATA / "sequences"
BASES, RESIDUES = "ACGT", "ACDEFGHIKLMNPQRSTVWY"
MATRIX_FINDERS = ("em", "greedy", "gibbs", "gibbs-motif")
FINDERS = ("strings", *MATRIX_FINDERS)


class Known(NamedTuple):
    """A file of the reference data, and a pattern for the motif that it is known for."""

    name: str
    pattern: str
    letters: str = BASES

    @property
    def path(self) -> Path:
        return SEQUENCES / self.name

    def write(self, folder: Path) -> None:
        """It is there already."""


class Planted(NamedTuple):
    """Random sequences, with a word in so many places, on either strand. `kept` of its letters are left as they are."""

    name: str
    shape: tuple[int, int]
    word: str  # a dot is a gap
    sites: int
    kept: float = 0.9
    letters: str = BASES

    @property
    def pattern(self) -> str:
        """Over three quarters of the word in a row."""
        length = 3 * len(self.word) // 4 + 1
        return "|".join(self.word[start : start + length] for start in range(len(self.word) - length + 1))

    @property
    def path(self) -> Path:
        """As seen from a program's own folder."""
        return Path("..", "planted.fa")

    def write(self, folder: Path) -> None:
        random, size = np.random.default_rng(self.shape), len(self.letters)
        codes = random.integers(size, size=self.shape)
        slots = codes.reshape(max(self.sites, len(codes)), -1)
        word = np.array([self.letters.find(letter) for letter in self.word])
        for slot in random.choice(len(slots), self.sites, replace=False):
            is_kept = (random.random(len(word)) < self.kept) & (word >= 0)
            site, start = (
                np.where(is_kept, word, random.integers(size, size=len(word))),
                random.integers(slots.shape[1] - len(word) + 1),
            )
            slots[slot, start : start + len(word)] = 3 - site[::-1] if size == 4 and random.random() < 0.5 else site
        rows = np.frombuffer(self.letters.encode(), np.uint8)[codes]
        (folder / "planted.fa").write_bytes(b"".join(b">s%d\n%b\n" % each for each in enumerate(map(bytes, rows))))


Input = Known | Planted


@dataclass
class Finder(Program):
    """A program that needs its input written. It is measured once, however many cases it is the peer in."""

    given: Input | None = None
    measured: Measurement | None = None

    def measure(self, threads: int, folder: Path) -> Measurement:
        if self.measured is None:
            self.given.write(folder)
            self.measured = super().measure(threads, folder)
        return self.measured


def verdict(given: Input, matrix: list[list[float]]) -> str:
    """Whether a matrix's commonest letters hold the motif, and those letters."""
    word = "".join(given.letters[row.index(max(row))] for row in matrix)
    strands = f"{word} {word[::-1].translate(str.maketrans('ACGT', 'TGCA'))}" if given.letters == BASES else word
    shown = word if len(word) <= 24 else f"{word[:21]}..."
    if given is NOTHING:
        return f"best: {shown}"
    return f"{'found' if re.search(given.pattern, strands) else 'missed'}: {shown or 'no motif'}"


def judge_meme_format(given: Input, _: Path, output: str) -> str:
    """By the first matrix."""
    table = re.search(r"^letter-probability.*\n((?:[ \t]*[\d.]+[\d. \te-]+\n)+)", output, re.MULTILINE)
    return verdict(given, [list(map(float, row.split())) for row in table[1].splitlines()] if table else [])


def judge_elph(given: Input, _: Path, output: str) -> str:
    """ELPH's matrix has a row for each base."""
    rows = re.findall(r"^[acgt] +([\d. ]+)$", output, re.MULTILINE)[:4]
    return verdict(given, [list(map(float, column)) for column in zip(*map(str.split, rows), strict=True)])


def meme(given: Input, *options: object) -> Finder:
    alphabet = ["-dna", "-revcomp", "-markov_order", 2] if given.letters == BASES else ["-protein"]
    command = ["meme", given.path, *alphabet, "-text", "-nostatus", *options]
    return Finder("MEME", command, partial(judge_meme_format, given), threads=(1,), given=given)


def elph(given: Input, width: int) -> Finder:
    command = ["elph", given.path, f"LEN={width}", "-s", 1]
    return Finder("ELPH", command, partial(judge_elph, given), threads=(1,), given=given)


def streme(given: Input, *options: object, motifs: int = 1, reader: str = 'cat "$0"') -> Finder:
    """`reader` is a shell command that turns the file into STREME's input."""
    alphabet = "--dna" if given.letters == BASES else "--protein"
    script = f'{reader} > input.fa && streme --p input.fa {alphabet} --nmotifs {motifs} --text "$@"'
    command = ["sh", "-c", script, given.path, *options]
    return Finder("STREME", command, partial(judge_meme_format, given), ["streme"], threads=(1,), given=given)


def cases(
    methods: tuple[str, ...], given: Input, options: list[object], *peers: Finder, target: float = 3
) -> list[Case]:
    """A case for each method, on the same input and against the same peers. Its name tells of any subsample."""
    setting = " ".join(each.name if isinstance(each, Path) else str(each) for each in options)

    def name(method: str) -> str:
        samples = ["our starting points come from a sample"] * (given in LARGE and method != "strings")
        samples += [f"STREME searches {SAMPLE[1]:,} bases" for peer in peers if SAMPLE[0] in peer.command]
        told = f" ({'; '.join(samples)})" if samples else ""
        return f"motif {method}, {given.name}, {setting}".removesuffix(", ") + told

    return [
        Case(
            name(method),
            Finder(
                "microarray",
                [*MICROARRAY, "motif", method, given.path, *options],
                partial(judge_meme_format, given),
                given=given,
            ),
            peers,
            target,
            needs_data=isinstance(given, Known),
        )
        for method in methods
    ]


RAP1, GABPA = Known("rp60_up800.fa", "ACCC[AG]TACA"), Known("GABPA_top1000.fa", "CCGGAAGT")
KLF1 = Known("KLF1_500bp.fa", "CC[AC]CACCC")
CONTROL = SEQUENCES / "FOXA1_top1000.fa"

WORD = "TGACCGTAGCAT"
FEW = Planted("5 sequences of 2,000", (5, 2000), WORD + "TCGA", 5, 0.97)
MANY = Planted("50,000 sequences of 100", (50_000, 100), WORD, 25_000)
LONG = Planted("one sequence of 5 Mbp", (1, 5_000_000), WORD, 2500)
PROTEINS = Planted("200 proteins of 300", (200, 300), "WCHYMFDPKG", 160, 0.8, RESIDUES)
NARROW = Planted("5,000 sequences of 30", (5000, 30), "GCTA", 5000, 1)
WIDE = Planted("100 sequences of 300", (100, 300), WORD + "TCGAGGCTTAACGATCCAGTTGCACTAGGATCATGCCA", 100, 0.7)
SPACED = Planted("500 sequences of 200", (500, 200), "TTGACA.......TATAAT", 300)
NOTHING = Planted("30 sequences of 500 with no motif", (30, 500), WORD, 0)
FAINT = Planted("30 sequences of 500 with a faint motif", (30, 500), WORD[:8], 10, 1)  # which takes 24 null sets
LARGE = KLF1, MANY, LONG, NARROW

SAMPLE = ["--totallength", 500_000]  # STREME takes minutes over the whole
IN_PIECES = """tail -1 "$0" | fold -w 1000 | awk '{print ">" NR; print}'"""  # STREME and MEME refuse it whole
MEME_ON_RAP1, STREME_ON_GABPA, STREME_ON_KLF1 = meme(RAP1, "-w", 13), streme(GABPA), streme(KLF1)
CASES = [
    *cases(("em",), RAP1, ["--width", 13], MEME_ON_RAP1, target=20),
    *cases(("greedy", "gibbs-motif"), RAP1, ["--width", 13], MEME_ON_RAP1, target=10),
    *cases(("gibbs",), RAP1, ["--width", 13], elph(RAP1, 13), target=20),
    *cases(FINDERS, RAP1, [], streme(RAP1)),
    *cases(FINDERS, NOTHING, [], streme(NOTHING)),
    *cases(("strings", "em"), FAINT, [], streme(FAINT)),
    *cases(MATRIX_FINDERS, GABPA, ["--width", 11], streme(GABPA, "--w", 11)),
    *cases(("em",), KLF1, [], STREME_ON_KLF1),
    *cases(("strings",), KLF1, [], STREME_ON_KLF1, target=10),
    *cases(FINDERS, FEW, [], streme(FEW)),
    *cases(FINDERS, MANY, [], streme(MANY, *SAMPLE)),
    *cases(FINDERS, LONG, [], streme(LONG, *SAMPLE, reader=IN_PIECES)),
    *cases(FINDERS, PROTEINS, [], streme(PROTEINS)),
    *cases(FINDERS, NARROW, ["--width", 4], streme(NARROW, "--w", 4)),
    *cases(FINDERS, WIDE, ["--width", 50], elph(WIDE, 50)),  # STREME stops at 30
    *cases(("em",), GABPA, ["--sites", "one"], STREME_ON_GABPA),
    *cases(("em",), GABPA, ["--sites", "any"], STREME_ON_GABPA),
    *cases(("strings",), GABPA, ["--mismatches", 0], STREME_ON_GABPA),
    *cases(("strings",), GABPA, ["--mismatches", 1, "--width", 10], STREME_ON_GABPA),
    *cases(FINDERS, GABPA, ["--control", CONTROL], streme(GABPA, "--n", CONTROL)),
    *cases(FINDERS, GABPA, ["--motifs", 3], streme(GABPA, motifs=3)),
    *cases(("em",), SPACED, ["--gap", "5:9"], streme(SPACED, "--maxw", 24)),  # no peer varies a gap
]
