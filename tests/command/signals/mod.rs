//! GWAS signals: `signals.tsv`, a GWAS's own loci, and the routes that need no genotypes.

mod files;
mod ld_directory;
mod project;
