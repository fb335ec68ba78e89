# Prints the answers that test_answers_from_r.py stores. Run it from the top folder, with kohonen and clValid installed.
x <- as.matrix(read.delim("data/spellman800.tsv", row.names = 1, check.names = FALSE))
x <- t(scale(t(x)))
x[is.na(x)] <- 0
set.seed(1)
cat("kmeans", kmeans(x, 5, iter.max = 100, nstart = 50)$tot.withinss, "\n")
cat("Lloyd", kmeans(x, x[1:6, ], iter.max = 300, algorithm = "Lloyd")$size, "\n")
if (requireNamespace("kohonen", quietly = TRUE)) for (mode in c("batch", "online")) {
  map <- kohonen::som(x, kohonen::somgrid(5, 6, "rectangular"), rlen = 20, mode = mode)
  cat(mode, mean(sqrt(rowSums((x - map$codes[[1]][map$unit.classif, ])^2))), "\n")
}
if (requireNamespace("clValid", quietly = TRUE)) {
  split <- clValid::sota(x, 1)
  cat("sota sizes", split$totals, "root", split$c.tree[1, 4:8], "\n")
  leaves <- split(seq_len(nrow(x)), clValid::sota(x, 7)$clust)
  cat("sota inertia", sum(sapply(leaves, function(rows) sum(scale(x[rows, ], scale = FALSE)^2))), "\n")
}
