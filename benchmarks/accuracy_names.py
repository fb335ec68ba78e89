"""How often `compare` names a motif rightly, and a random one at all: `python -m benchmarks.accuracy_names`."""

import numpy as np

import microarray as ma
from benchmarks.bench_compare import noisy_copies
from benchmarks.harness import DATA
from microarray.motif.comparison import families

MOTIFS = 175  # of each kind


def random_matrices(library: ma.Motifs, random: np.random.Generator) -> dict[str, list[np.ndarray]]:
    columns, widths = np.concatenate([motif.matrix for motif in library]), random.integers(6, 15, MOTIFS)
    return {
        "Random columns of the library": [random.choice(columns, width) for width in widths],
        "Random k-mers": [np.eye(4)[random.integers(4, size=width)] for width in widths],
    }


def main() -> None:
    print("| Library | Motifs | Named | With a question mark | Named after the source's family |")
    print("| --- | --- | ---: | ---: | ---: |")
    for group in ("fungi", "vertebrates"):
        library = ma.read_motifs(DATA / "sequences" / f"JASPAR2024_CORE_{group}.meme")
        family_of = dict(zip(library, families(library).tolist(), strict=True))
        sources, copies = noisy_copies(library, MOTIFS)
        kinds = {"Noisy copies": copies} | {
            kind: [ma.Motif("random", matrix, 20) for matrix in matrices]
            for kind, matrices in random_matrices(library, np.random.default_rng(0)).items()
        }
        for kind, motifs in kinds.items():
            found = ma.compare(motifs, library)
            names = [found.name_of(motif) for motif in motifs]
            doubtful = np.mean(["?" in name for name in names])
            right = [
                any(family_of[match.known] == family_of[library[source]] for match in found.closest(motif))
                for motif, source in zip(motifs, sources, strict=True)
            ]
            last = f"{np.mean(right):.0%}" if motifs is copies else ""
            print(f"| {group} | {kind} | {np.mean(list(map(bool, names))) - doubtful:.0%} | {doubtful:.0%} | {last} |")


if __name__ == "__main__":
    main()
