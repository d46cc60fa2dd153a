# Times susieR's fit alone on every n-th gene of a cohort, with the covariates rotated out.
# Arguments: VCF, phenotype BED, covariates, n. Prints a table with a row for each gene.
suppressMessages({ library(susieR); library(data.table) })
setDTthreads(1)
arguments <- commandArgs(trailingOnly = TRUE)
read_gzipped <- function(path, ...) fread(cmd = paste("gzip -dc", shQuote(path)), ...)

vcf <- read_gzipped(arguments[1], skip = "#CHROM")
samples <- names(vcf)[-(1:9)]
counts <- c("0|0" = 0, "0|1" = 1, "1|0" = 1, "1|1" = 2)
dosages <- vapply(samples, function(id) unname(counts[vcf[[id]]]), numeric(nrow(vcf)))
genes <- read_gzipped(arguments[2])
covariates <- t(as.matrix(read_gzipped(arguments[3])[, ..samples]))

# An orthonormal basis of the intercept and of the covariates' orthogonal complement.
basis <- qr.Q(qr(cbind(1, covariates)), complete = TRUE)[, -seq_len(ncol(covariates) + 1)]
size <- ncol(basis) + 1
rotation <- qr.Q(qr(rep(1, size)), complete = TRUE)[, -1] %*% t(basis)

cat("gene\tvariants\tseconds\tsets\tversion\n")
for (row in seq(1, nrow(genes), by = as.integer(arguments[4]))) {
  x <- rotation %*% t(dosages[abs(vcf$POS - genes$end[row]) <= 1e6, ])
  y <- drop(rotation %*% unlist(genes[row, ..samples]))
  seconds <- system.time(fit <- suppressMessages(susie(x, y, L = 10)))[["elapsed"]]
  cat(genes[[4]][row], ncol(x), seconds, length(fit$sets$cs), format(packageVersion("susieR")), sep = "\t")
  cat("\n")
}
