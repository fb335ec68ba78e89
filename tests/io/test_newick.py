import io

import numpy as np
from Bio import Phylo

from microarray.core.tree import Dendrogram
from microarray.io.tree.newick import write_newick
from tests.core.test_tree import chain


def newick(tree, **keywords):
    out = io.StringIO()
    write_newick(tree, out, **keywords)
    return out.getvalue()


def test_lengths_and_inner_names():
    tree = Dendrogram(np.array([[2, 0, 0.5, 2], [1, 3, 2, 3]]), "abc")
    assert newick(tree) == "(b:2,(c:0.5,a:0.5):1.5);\n"
    assert newick(tree, inner_names=["x", "root"]) == "(b:2,(c:0.5,a:0.5)x:1.5)root;\n"


def test_an_inversion_gives_no_negative_length():
    assert newick(Dendrogram(np.array([[0, 1, 1, 2], [2, 3, 0.9, 3]]), "abc")) == "(c:1,(a:1,b:1):0);\n"


def test_names_come_back():
    names = ["a b", "tA(UGC)A", "x:1,y;", "1007_s_at", "37°C", "5'UTR"]
    tree = Phylo.read(io.StringIO(newick(Dendrogram(chain(6).linkage, names))), "newick")
    assert [leaf.name for leaf in tree.get_terminals()] == names


def test_a_deep_chain_and_a_lone_leaf():
    assert newick(chain(20_000)).startswith("(" * 19_999 + "1:1,2:1):1,3:2)")
    assert newick(Dendrogram(np.empty((0, 4)), ["a"])) == "a;\n"
