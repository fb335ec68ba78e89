"""SOTA. Inertia is about each leaf's mean."""

from benchmarks.harness import RCall
from benchmarks.tables import case, gasch, spellman, synthetic


def inertia(found):
    return f"{found.k} leaves, inertia {found.scores['inertia']:.0f}"


def beside_clvalid(table, k, target=3):
    judge = """leaves <- split(seq_len(nrow(x)), result$clust)
        squares <- sapply(leaves, function(rows) sum(scale(x[rows, , drop = FALSE], scale = FALSE)^2))
        sprintf("%d leaves, inertia %.0f", length(leaves), sum(squares))"""
    peer = RCall("R clValid", "clValid", table.load, f"sota(x, {k - 1})", judge)
    return case(f"SOTA, {k} leaves", table, "sota", inertia, peer, target, k=k)


CASES = [
    beside_clvalid(spellman(fill=True), 20, target=30),
    beside_clvalid(synthetic(3, 50, 4, noise=0.5), 3),
    beside_clvalid(synthetic(10, 10_000, 8, noise=0.5), 10),
    beside_clvalid(synthetic(5, 200, 2000, noise=2), 5),
    case("SOTA, choosing the number of leaves", gasch(), "sota", inertia),
]
