# The analyses of `cargo xtask check analyze`, done again in R. Writes r.tsv.
suppressMessages({ library(data.table); library(lme4) })
rows <- list()
add_row <- function(analysis, group, term, estimate, p = NA, p_bh = NA) {
  rows[[length(rows) + 1]] <<- data.table(analysis, group, term, estimate, p, p_bh)
}

signals <- fread("cafeh/primary/signals.tsv")
for (tissue in unique(signals$study)) {
  fit <- suppressMessages(lmer(n_tissues ~ I(rank > 1) + (1 | locus), signals[study == tissue]))
  add_row("primary:n_tissues", tissue, "NA", fixef(fit)[2])
}

genes <- fread("cafeh/gene-sets/genes.tsv")
genes[is.na(class), class := "neither"]
for (line in strsplit(readLines("gtex/gene_sets/sets.gmt"), "\t")) {
  in_set <- factor(genes$gene %in% line[-(1:2)], c(TRUE, FALSE))
  test <- fisher.test(table(factor(genes$class == "highly", c(TRUE, FALSE)), in_set))
  add_row("gene-sets:gene_sets", "highly", line[1], test$estimate, test$p.value)
}
scores <- merge(genes, fread(cmd = "gzip -dc gtex/gnomad*"), by = "gene")
x <- scores[class == "highly", pLI]
y <- scores[class != "highly", pLI]
test <- suppressWarnings(wilcox.test(x, y))
add_row("constraint:score", "highly against the rest", "NA", test$statistic / length(x) / length(y), test$p.value)

genes <- fread("cafeh/pairwise/genes.tsv")
test <- cor.test(genes$ld_score, genes$mean_m_value, method = "spearman", exact = FALSE)
add_row("pairwise:ld_score", "m_value", "NA", test$estimate, test$p.value)

leads <- fread("cafeh/interaction/findings.tsv")[question == "interaction"]
vcf <- fread(cmd = "gzip -dc gtex/gtex_v8.vcf.gz", skip = "#CHROM")
bed <- fread(cmd = "gzip -dc gtex/*matrices/Whole_Blood*")
cells <- fread("gtex/cibersort.txt")
samples <- cells$Mixture
covariates <- t(as.matrix(fread(Sys.glob("gtex/*covariates/Whole_Blood*"))[, ..samples]))
tests <- t(mapply(function(gene, variant) {
  y <- unlist(bed[bed[[4]] == gene, ..samples])
  g <- c("0/0" = 0, "0/1" = 1, "1/1" = 2)[unlist(vcf[ID == variant, ..samples])]
  coef(summary(lm(y ~ covariates + cells$Monocytes + g * cells$Neutrophils)))["g:cells$Neutrophils", ]
}, leads$group, leads$term))
add_row("interaction:interaction", leads$group, leads$term, tests[, 1], tests[, 4], p.adjust(tests[, 4], "BH"))

fwrite(rbindlist(rows), "r.tsv", sep = "\t", na = "NA", quote = FALSE)
