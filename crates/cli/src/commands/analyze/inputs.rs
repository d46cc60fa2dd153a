//! The arguments that several analyses share.

use std::path::PathBuf;

use locuskit_pipeline::analyze::{FitInputs, GeneClasses, HitList};

use crate::parse::parse_probability;

/// Fine-mapping results.
#[derive(clap::Args)]
pub struct ResultsArgs {
    /// Results directories, published tables, or directories of tables
    #[arg(required = true, value_name = "RESULTS")]
    paths: Vec<PathBuf>,
    /// The QTL studies to keep [default: all]
    #[arg(long, alias = "tissue", value_name = "NAME,NAME", value_delimiter = ',')]
    study: Vec<String>,
    /// The studies of a table that are GWAS
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    gwas: Vec<String>,
    /// The column mapping of a table of PIPs, as name=column,…
    #[arg(long, value_name = "MAP")]
    columns: Option<String>,
}

impl From<ResultsArgs> for FitInputs {
    fn from(ResultsArgs { paths, study, gwas, columns }: ResultsArgs) -> Self {
        Self { paths, columns, gwas, studies: study }
    }
}

/// Classes of genes.
#[derive(clap::Args)]
pub struct GeneClassArgs {
    #[command(flatten)]
    fits: ResultsArgs,
    /// Gene models, for symbols and to keep only protein-coding genes
    #[arg(long, value_name = "FILE")]
    genes: Option<PathBuf>,
    /// The tissues in which a gene needs a signal, and that share the top one in a highly
    /// colocalizing gene [default: 20 of every 49]
    #[arg(long, value_name = "N")]
    min_tissues: Option<usize>,
    /// In a poorly colocalizing gene, fewer tissues share it [default: 10 of every 49]
    #[arg(long, value_name = "N")]
    poorly_below: Option<usize>,
}

impl From<GeneClassArgs> for GeneClasses {
    fn from(GeneClassArgs { fits, genes, min_tissues, poorly_below }: GeneClassArgs) -> Self {
        Self { results: fits.into(), genes, min_tissues, poorly_below }
    }
}

/// Variants of interest.
#[derive(clap::Args)]
pub struct HitArgs {
    /// The variants of interest: fine-mapping results, an assay's table of p-values, or a list
    #[arg(long, value_name = "FILE")]
    hits: PathBuf,
    /// The studies of those results to take [default: the QTL studies, or else the GWAS]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    hit_study: Vec<String>,
    /// The PIP, from 0.01, that makes a fine-mapped variant a hit
    #[arg(long, value_name = "X", default_value_t = 0.9, value_parser = parse_probability)]
    hit_pip: f64,
    /// A list of the variants that could have been hits [default: an assay's rows, or all]
    #[arg(long, value_name = "FILE")]
    assayed: Option<PathBuf>,
    /// Predicted consequences, to exclude coding and splice variants
    #[arg(long, value_name = "FILE")]
    consequences: Option<PathBuf>,
    /// The hits and a random sample of the other variants make this many; 0 keeps all
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    downsample: usize,
    /// The seed of that sample
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl From<HitArgs> for HitList {
    fn from(
        HitArgs { hits, hit_study, hit_pip, assayed, consequences, downsample, seed }: HitArgs,
    ) -> Self {
        Self {
            path: hits,
            studies: hit_study,
            min_pip: hit_pip,
            tested: assayed,
            consequences,
            downsample,
            seed,
        }
    }
}
