//! `locuskit simulate`.

use std::path::PathBuf;

use locuskit_pipeline::simulate::{self, CohortParams};
use locuskit_pipeline::{Options, SetOptional};

use crate::output::print_line;
use crate::parse::{parse_probability, parse_range};
use crate::summary::FormatLines;

/// Write a simulated cohort of any size: ordinary files, a project file and the truth
///
/// Each option that is omitted has the value of the shape. Those of `small` are in brackets.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    locuskit simulate --shape gtex --out gtex\n  \
    locuskit simulate --samples 150 --causal 1,2 --effect 0.2,0.4 --sharing 0.3 --out power")]
pub struct Args {
    /// The directory for the files
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// The cohort that the other options start from
    #[arg(long, value_enum, default_value_t = ShapeName::Small)]
    shape: ShapeName,
    /// The format of the genotypes
    #[arg(long, value_enum, default_value_t = FormatName::Bed)]
    format: FormatName,
    /// The seed of all random choices
    #[arg(long, default_value_t = Options::default().seed)]
    seed: u64,

    /// The number of genes [200]
    #[arg(long, value_name = "N", help_heading = "Genome")]
    genes: Option<usize>,
    /// The maximum number of chromosomes to spread the genes over [one for each 40 genes, up to 22]
    #[arg(long, value_name = "N", help_heading = "Genome")]
    chromosomes: Option<usize>,
    /// Bases on each side of a TSS that hold the gene's causal variants [150000]
    #[arg(long, value_name = "BASES", help_heading = "Genome")]
    window: Option<u32>,
    /// The mean number of variants in a window [500]
    #[arg(long, value_name = "N", help_heading = "Genome")]
    variants: Option<usize>,
    /// The number of annotation tracks [5]
    #[arg(long, value_name = "N", help_heading = "Genome")]
    tracks: Option<usize>,

    /// The number of donors [400]
    #[arg(long, value_name = "N", help_heading = "Expression")]
    samples: Option<usize>,
    /// The number of tissues [3]
    #[arg(long, value_name = "N", help_heading = "Expression")]
    tissues: Option<usize>,
    /// The sizes of the smallest and the largest tissue [all donors]
    #[arg(long, value_name = "MIN,MAX", value_parser = parse_range::<usize>, help_heading = "Expression")]
    tissue_samples: Option<[usize; 2]>,
    /// The number of covariates, at most one for each five samples [4]
    #[arg(long, value_name = "N", help_heading = "Expression")]
    covariates: Option<usize>,
    /// A list to draw each gene's number of causal variants from [0,0,0,1,1,1,1,2,2,3]
    #[arg(long, value_name = "N,N", value_delimiter = ',', help_heading = "Expression")]
    causal: Option<Vec<usize>>,
    /// A gene's first effect, in standard deviations of noise for one of genotype [0.25,0.55]
    #[arg(long, value_name = "MIN,MAX", value_parser = parse_range::<f64>, help_heading = "Expression")]
    effect: Option<[f64; 2]>,
    /// The probability that an eQTL acts in a tissue other than its own [0.6]
    #[arg(long, value_name = "P", value_parser = parse_probability, help_heading = "Expression")]
    sharing: Option<f64>,

    /// The sample size [20000]
    #[arg(long, value_name = "N", help_heading = "GWAS")]
    gwas_samples: Option<usize>,
    /// A signal's effect, on the scale of --effect [0.05,0.1]
    #[arg(long, value_name = "MIN,MAX", value_parser = parse_range::<f64>, help_heading = "GWAS")]
    gwas_effect: Option<[f64; 2]>,
    /// The fraction of signals that are an eQTL [2/3]
    #[arg(long, value_name = "P", value_parser = parse_probability, help_heading = "GWAS")]
    gwas_shared: Option<f64>,
    /// The fraction of variants that have statistics [0.6]
    #[arg(long, value_name = "P", value_parser = parse_probability, help_heading = "GWAS")]
    gwas_typed: Option<f64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ShapeName {
    /// The demo's cohort
    Small,
    /// 500 genes of 8,000 variants, 838 donors, 49 tissues of 70 to 700 samples, 150 tracks
    Gtex,
    /// One locus of 20,000 variants in 400,000 samples
    Biobank,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    /// PLINK 1
    Bed,
    /// Plain VCF, 16 times as large
    Vcf,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut params = match args.shape {
        ShapeName::Small => CohortParams::default(),
        ShapeName::Gtex => CohortParams::gtex(),
        ShapeName::Biobank => CohortParams::biobank(),
    };
    macro_rules! set {
        ($($option:ident),+) => {
            $(params = params.set_optional(args.$option, CohortParams::$option);)+
        };
    }
    set!(genes, chromosomes, window, variants, tracks);
    set!(samples, tissues, tissue_samples, covariates, causal, effect, sharing);
    set!(gwas_samples, gwas_effect, gwas_shared, gwas_typed);
    let format = match args.format {
        FormatName::Bed => simulate::CohortFormat::Bed,
        FormatName::Vcf => simulate::CohortFormat::Vcf,
    };
    let size = simulate::run(&params.seed(args.seed), format, &args.out)?;
    print_line(size.format_lines().join("\n"));
    print_line(format_args!("The files are in {}; project.toml lists them.", args.out.display()));
    Ok(())
}
