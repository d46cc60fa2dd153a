# Times the coloc package on tables that are already loaded.
# Prints, for ABF and then for signals, the pairs done in a second and the first pair's H4.
suppressMessages({
  library(coloc)
  library(data.table)
})

print_rate <- function(pair_count, fit_pairs) {
  invisible(capture.output(seconds <- system.time(h4 <- suppressWarnings(fit_pairs()))[["elapsed"]]))
  cat(pair_count / seconds, h4[[1]], "\n")
}

read_datasets <- function(file, by) {
  lapply(head(split(fread(file), by = by), 20), function(rows) {
    list(beta = rows$beta, varbeta = rows$se^2, snp = rows$variant, type = "quant", sdY = 1)
  })
}
genes <- read_datasets("qtl.tsv", "gene_id")
studies <- read_datasets("gwas.tsv", "study")
print_rate(length(genes) * length(studies), function() {
  sapply(genes, function(a) sapply(studies, function(b) coloc.abf(a, b)$summary[["PP.H4.abf"]]))
})

read_signals <- function(file) {
  traits <- lapply(head(split(fread(file), by = "molecular_trait_id"), 3), function(rows) {
    t(as.matrix(rows[, -1], rownames = "variant"))
  })
  do.call(rbind, traits)
}
first <- read_signals("eqtl.tsv")
second <- read_signals("pqtl.tsv")
print_rate(nrow(first) * nrow(second), function() coloc.bf_bf(first, second)$summary$PP.H4.abf)
