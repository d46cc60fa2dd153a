//! The analyses of signals across tissues.

use std::path::PathBuf;

use locuskit_pipeline::analyze;

use super::OutputArgs;
use super::inputs::{GeneClassArgs, ResultsArgs};
use crate::commands::ems::AnnotationArgs;
use crate::parse::parse_probability;

#[derive(clap::Subcommand)]
pub enum TissueAnalysis {
    /// Count each gene's signals, in each tissue and over all
    #[command(after_help = "Example:
  locuskit analyze heterogeneity results/cafeh --out heterogeneity")]
    Heterogeneity {
        #[command(flatten)]
        fits: ResultsArgs,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Measure how signals are shared between tissues, and which tissues are alike
    #[command(after_help = "Example:
  locuskit analyze sharing results/cafeh --groups groups.tsv --out sharing")]
    Sharing {
        #[command(flatten)]
        fits: ResultsArgs,
        /// A table of tissue and group
        #[arg(long, value_name = "FILE")]
        groups: Option<PathBuf>,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Compare primary with secondary signals: specificity, sharing and distance
    #[command(after_help = "Example:
  locuskit analyze primary results/cafeh --out primary")]
    Primary {
        #[command(flatten)]
        fits: ResultsArgs,
        /// Gene models, for start sites that the results lack
        #[arg(long, value_name = "FILE")]
        genes: Option<PathBuf>,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Run COLOC between tissues or cohorts, with m-values and LD
    #[command(after_help = "Example:
  locuskit analyze pairwise project.toml --out pairwise")]
    Pairwise {
        /// A project file, tables of statistics or directories of them, or one table of H3 and H4
        #[arg(required = true, value_name = "INPUT")]
        inputs: Vec<PathBuf>,
        /// The column mapping of the tables of statistics, as name=column,…
        #[arg(long, value_name = "MAP")]
        columns: Option<String>,
        /// An LD panel, for tables of statistics
        #[arg(long, value_name = "FILE")]
        genotypes: Option<PathBuf>,
        /// Gene models, for start sites
        #[arg(long, value_name = "FILE")]
        genes: Option<PathBuf>,
        /// A table of tissue and group
        #[arg(long, value_name = "FILE")]
        groups: Option<PathBuf>,
        /// Compare only this study with the others
        #[arg(long, value_name = "NAME")]
        against: Option<String>,
        /// The prior that a variant is causal in both [default: 1e-6]
        #[arg(long, value_name = "X")]
        p12: Option<f64>,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Compare top fine-mapped variants with lead eQTLs in regulatory elements
    #[command(after_help = "Example:
  locuskit analyze elements joint --leads project.toml --project project.toml --out elements")]
    Elements {
        #[command(flatten)]
        fits: ResultsArgs,
        /// A project file, or tables of statistics that hold each gene's lead eQTL
        #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
        leads: Vec<PathBuf>,
        #[command(flatten)]
        tracks: AnnotationArgs,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Test gene sets among highly and poorly colocalizing genes
    #[command(after_help = "Example:
  locuskit analyze gene-sets results/cafeh --sets go.gmt omim.gmt --out gene_sets")]
    GeneSets {
        #[command(flatten)]
        classes: GeneClassArgs,
        /// GMT files
        #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
        sets: Vec<PathBuf>,
        /// Sets with fewer of the genes are not tested
        #[arg(long, value_name = "N", default_value_t = 5)]
        min_size: usize,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Compare highly and poorly colocalizing genes on a score such as pLI
    #[command(after_help = "Example:
  locuskit analyze constraint results/cafeh --scores gnomad.txt.bgz --out constraint")]
    Constraint {
        #[command(flatten)]
        classes: GeneClassArgs,
        /// A table of genes and their scores
        #[arg(long, value_name = "FILE")]
        scores: PathBuf,
        /// The score's column [default: pLI]
        #[arg(long, value_name = "NAME")]
        column: Option<String>,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Find cell-type interaction QTLs, and test them in genes that do not colocalize
    #[command(after_help = "Example:
  locuskit analyze interaction project.toml --proportions cells.tsv --coloc pairwise --out interaction")]
    Interaction {
        /// A project file with phenotypes
        #[arg(value_name = "PROJECT")]
        project: PathBuf,
        /// The study, where the project has several
        #[arg(long, value_name = "NAME")]
        study: Option<String>,
        /// Each sample's proportion of each cell type
        #[arg(long, value_name = "FILE")]
        proportions: PathBuf,
        /// The cell type to test [default: the most abundant]
        #[arg(long, value_name = "NAME")]
        cell_type: Option<String>,
        /// A table of statistics that holds each gene's lead eQTL [default: they are found]
        #[arg(long, value_name = "FILE")]
        leads: Option<PathBuf>,
        /// Rarer leads are not tested
        #[arg(long, value_name = "X", default_value_t = 0.05, value_parser = parse_probability)]
        min_maf: f64,
        /// COLOC's results for the study and another cohort
        #[arg(long, value_name = "RESULTS")]
        coloc: Option<PathBuf>,
        /// That cohort, where the results have several
        #[arg(long, value_name = "NAME", requires = "coloc")]
        against: Option<String>,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Test by mixed models whether GWAS signals are active in fewer tissues
    #[command(after_help = "Example:
  locuskit analyze gwas-sharing results/cafeh --out gwas_sharing")]
    GwasSharing {
        #[command(flatten)]
        fits: ResultsArgs,
        /// A table of tissue and group, to test groups instead of tissues
        #[arg(long, value_name = "FILE")]
        groups: Option<PathBuf>,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Rank tissues by the GWAS loci that colocalize with them, and evaluate the ranking
    #[command(after_help = "Example:
  locuskit analyze target-tissue results/cafeh --ranking ldsc.txt --known known.tsv --out tissues")]
    TargetTissue {
        #[command(flatten)]
        fits: ResultsArgs,
        /// Tables of tissue and p, rank or score, such as stratified LDSC's
        #[arg(long = "ranking", value_name = "FILE", num_args = 1..)]
        rankings: Vec<PathBuf>,
        /// A table of gene, tissue and perhaps gwas
        #[arg(long, value_name = "FILE")]
        known: Option<PathBuf>,
        /// COLOC's results, to evaluate on the known genes too
        #[arg(long, value_name = "RESULTS", requires = "known")]
        coloc: Option<PathBuf>,
        /// Gene models, for symbols
        #[arg(long, value_name = "FILE", requires = "known")]
        genes: Option<PathBuf>,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Compare the calls of CAFEH, COLOC and eCAVIAR
    #[command(after_help = "Example:
  locuskit analyze agreement results/cafeh --coloc pairwise --ecaviar ecaviar --out agreement")]
    Agreement {
        #[command(flatten)]
        fits: ResultsArgs,
        /// COLOC's results
        #[arg(long, value_name = "RESULTS")]
        coloc: Option<PathBuf>,
        /// The results of eCAVIAR, or any PIPs
        #[arg(long, value_name = "RESULTS")]
        ecaviar: Option<PathBuf>,
        #[command(flatten)]
        out: OutputArgs,
    },
    /// Fit a linear model with a random intercept to any table
    #[command(after_help = "Example:
  locuskit analyze mixed-model signals.tsv --response activity --fixed n_tissues --group gwas --out model")]
    MixedModel {
        /// The table
        #[arg(value_name = "TABLE")]
        table: PathBuf,
        /// The column to explain
        #[arg(long, value_name = "COLUMN")]
        response: String,
        /// The columns of numbers that explain it
        #[arg(long, value_name = "COLUMN,COLUMN", value_delimiter = ',', required = true)]
        fixed: Vec<String>,
        /// The column whose values each get a random intercept
        #[arg(long, value_name = "COLUMN")]
        group: String,
        #[command(flatten)]
        out: OutputArgs,
    },
}

impl TissueAnalysis {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Heterogeneity { fits, out } => {
                out.run(analyze::AllelicHeterogeneity { results: fits.into() })
            }
            Self::Sharing { fits, groups, out } => {
                out.run(analyze::Sharing { results: fits.into(), groups })
            }
            Self::Primary { fits, genes, out } => {
                out.run(analyze::Primary { results: fits.into(), genes })
            }
            Self::Pairwise { inputs, columns, genotypes, genes, groups, against, p12, out } => out
                .run(analyze::Pairwise { inputs, columns, genotypes, genes, groups, against, p12 }),
            Self::Elements { fits, leads, tracks, out } => out.run(analyze::Elements {
                results: fits.into(),
                leads,
                sources: tracks.into_sources()?,
            }),
            Self::GeneSets { classes, sets, min_size, out } => {
                out.run(analyze::GeneSets { classes: classes.into(), sets, min_size })
            }
            Self::Constraint { classes, scores, column, out } => {
                out.run(analyze::Constraint { classes: classes.into(), scores, column })
            }
            Self::Interaction {
                project,
                study,
                proportions,
                cell_type,
                leads,
                min_maf,
                coloc,
                against,
                out,
            } => out.run(analyze::Interaction {
                project,
                study,
                proportions,
                cell_type,
                leads,
                min_maf,
                coloc,
                against,
            }),
            Self::GwasSharing { fits, groups, out } => {
                out.run(analyze::GwasSharing { results: fits.into(), groups })
            }
            Self::TargetTissue { fits, rankings, known, coloc, genes, out } => out
                .run(analyze::TargetTissue { results: fits.into(), rankings, known, coloc, genes }),
            Self::Agreement { fits, coloc, ecaviar, out } => {
                out.run(analyze::Agreement { results: fits.into(), coloc, ecaviar })
            }
            Self::MixedModel { table, response, fixed, group, out } => {
                out.run(analyze::MixedModel { table, response, fixed, group })
            }
        }
    }
}
