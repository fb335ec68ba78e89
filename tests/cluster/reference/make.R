# Writes hclust.tsv and mclust.tsv. Run from the project's root: Rscript tests/cluster/reference/make.R
# The stored answers are from R 4.2 and mclust 6.0, on data/spellman800.tsv (see data/README.md for its credit).
suppressMessages(library(mclust))
save <- function(rows, name) write.table(rows, file.path("tests/cluster/reference", name), sep = "\t", quote = FALSE, row.names = FALSE)
x <- as.matrix(read.delim("data/spellman800.tsv", row.names = 1))

# Trees of the genes that have at most ten missing values
y <- x[rowSums(is.na(x)) <= 10, ]
distances <- list(pearson = as.dist(1 - cor(t(y), use = "pairwise.complete.obs")), euclidean = dist(y))
linkages <- c(single = "single", complete = "complete", average = "average", weighted = "mcquitty")
trees <- NULL
for (metric in names(distances)) for (linkage in c(names(linkages), "ward")) {
  tree <- hclust(distances[[metric]], c(linkages, ward = if (metric == "pearson") "ward.D" else "ward.D2")[[linkage]])
  sizes <- paste(sort(table(cutree(tree, 5)), decreasing = TRUE), collapse = " ")
  trees <- rbind(trees, data.frame(linkage, metric, sum_of_heights = sum(tree$height), sizes))
}
save(trees, "hclust.tsv")

# Mixtures of the genes that have all of columns 11 to 18: by EM from the five phases, and by mclust's own search
phases <- read.delim("data/spellman800_phase.tsv", row.names = 1)[rownames(x), 1]
complete <- complete.cases(x[, 11:18])
y <- x[complete, 11:18]
searched <- mclustBIC(y, 1:9, verbose = FALSE)
save(do.call(rbind, lapply(mclust.options("emModelNames"), function(model) {
  fit <- me(y, model, unmap(phases[complete]), control = emControl(tol = c(1e-12, 1e-10), itmax = 5000))
  data.frame(model, parameters = nMclustParams(model, 8, 5), log_likelihood = fit$loglik, best_bic = max(searched[, model], na.rm = TRUE))
})), "mclust.tsv")
