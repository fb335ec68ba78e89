"""Self-organising maps of 20 epochs. Diagonal nodes count as adjacent."""

from functools import partial

import numpy as np

from benchmarks.harness import Call, RCall
from benchmarks.tables import case, gasch, synthetic

ERRORS = "distance %.3f, topographic error %.2f"


def errors(found):
    return ERRORS % (found.quantization_error, found.topographic_error)


def somoclu(load, side):
    from somoclu import Somoclu

    values = load()
    singles = np.ascontiguousarray(values, np.float32)

    def call():
        trained = Somoclu(side, side, compactsupport=False)
        trained.train(singles, epochs=20)
        return trained.codebook.reshape(side * side, -1).astype(float)

    def judge(weights):
        squares = (values**2).sum(axis=1)[:, None] - 2 * values @ weights.T + (weights**2).sum(axis=1)
        apart = np.abs(np.diff(np.divmod(np.argsort(squares, axis=1)[:, :2], side))).max(axis=0) > 1
        return ERRORS % (np.sqrt(squares.min(axis=1)).mean(), apart.mean())

    return call, judge


def beside_somoclu(table, side, target=3):
    peer = Call(
        "somoclu", partial(somoclu, table.load, side), "somoclu", (1, 2) if side == 2 else (2,)
    )  # only a tiny map loses by threads
    return case(f"SOM, {side}x{side} map", table, "som", errors, peer, target, grid=(side, side))


def beside_kohonen(table, side, training, target=3):
    call = f'som(x, somgrid({side}, {side}, "rectangular"), rlen = 20, mode = "{training}")'
    judge = f"""w <- result$codes[[1]]; d <- outer(rowSums(x^2), rowSums(w^2), "+") - 2 * x %*% t(w)
        two <- apply(d, 1, order)[1:2, ]; places <- result$grid$pts
        apart <- rowSums((places[two[1, ], ] - places[two[2, ], ])^2)
        sprintf("{ERRORS}", mean(sqrt(apply(d, 1, min))), mean(apart > 2.5))"""
    peer = RCall("R kohonen", "kohonen", table.load, call, judge)
    title = f"SOM, {side}x{side} map, {training} training"
    return case(title, table, "som", errors, peer, target, grid=(side, side), training=training)


CASES = [
    beside_somoclu(gasch(fill=True), 10, target=5),
    beside_kohonen(gasch(fill=True), 10, "batch", target=10),
    beside_kohonen(gasch(fill=True), 10, "online", target=10),
    beside_somoclu(synthetic(3, 50, 4, noise=0.5), 2),
    beside_somoclu(synthetic(20, 200_000, 8, noise=0.7), 6),
    beside_somoclu(synthetic(5, 200, 20_000, noise=2), 3),
    beside_somoclu(synthetic(50, 5000, 50, noise=1), 30),
]
