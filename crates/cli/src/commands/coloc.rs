//! `locuskit coloc`.

use std::path::PathBuf;

use locuskit_pipeline::coloc::{self, ColocJob, ColocMethod, Settings, SideOptions};

use crate::common::CommonArgs;
use crate::output::print_output;
use crate::parse::{parse_positive, parse_probability};

/// Test pairs of traits for colocalization, and rank the genes of each GWAS signal
#[derive(clap::Args)]
#[command(after_help = "Examples:
  locuskit coloc eqtls.tsv.gz gwas.tsv.gz --out coloc
  locuskit coloc tissues/ ldl.vcf.gz t2d.tsv.gz --genes genes.gtf --out coloc
  locuskit coloc credible_sets/ ldl.vcf.gz --out coloc
  locuskit coloc eqtl.lbf_variable.tsv.gz pqtl.lbf_variable.tsv.gz --out coloc
  locuskit coloc project.toml --method susie --out coloc

A is usually the QTL study and B the GWAS. H4 is the posterior probability of a shared causal variant.
Then `locuskit report coloc` writes an HTML report, and `locuskit view coloc GENE` draws one locus.")]
pub struct Args {
    /// A table of statistics or credible sets, a directory of tables, a results directory or a
    /// project file
    #[arg(value_name = "A")]
    first: PathBuf,
    /// What to compare A with; without it, A's own studies are compared
    #[arg(value_name = "B")]
    second: Vec<PathBuf>,
    /// The method [default: abf for statistics, susie for Bayes factors or results, clpp for PIPs]
    #[arg(long, value_enum)]
    method: Option<ColocMethodName>,
    /// The prior probability that a variant is causal for A alone [default: 1e-4]
    #[arg(long, value_name = "P")]
    p1: Option<f64>,
    /// The prior probability that a variant is causal for B alone [default: 1e-4]
    #[arg(long, value_name = "P")]
    p2: Option<f64>,
    /// The prior probability that a variant is causal for both [default: 1e-5, and 5e-6 for susie]
    #[arg(long, value_name = "P")]
    p12: Option<f64>,
    /// The standard deviation of every quantitative trait [default: estimated]
    #[arg(long, value_name = "X", value_parser = parse_positive)]
    sdy: Option<f64>,
    /// List the shared variants and the sensitivity to p12 of pairs with this H4 or more
    #[arg(long, value_name = "P", default_value_t = Settings::default().min_h4, value_parser = parse_probability)]
    min_h4: f64,
    /// Against a large GWAS, read several QTL files whole, and not only around its signals
    #[arg(long)]
    all_regions: bool,
    #[command(flatten)]
    sides: SideArgs,
    #[command(flatten)]
    ld: LdArgs,
    #[command(flatten)]
    genes: GeneArgs,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ColocMethodName {
    Abf,
    Susie,
    Ecaviar,
    Clpp,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TraitType {
    Quant,
    Cc,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What the files do not state (1 is A, 2 is B)")]
struct SideArgs {
    /// Columns of A that are not recognised, as in beta=EFFECT,pos=3
    #[arg(long, value_name = "MAP")]
    columns1: Option<String>,
    /// The same for B
    #[arg(long, value_name = "MAP")]
    columns2: Option<String>,
    /// Whether A is quantitative, or case-control with effects as log odds ratios
    #[arg(long, value_enum, value_name = "TYPE", conflicts_with_all = ["cases1", "sdy1"])]
    type1: Option<TraitType>,
    /// The same for B
    #[arg(long, value_enum, value_name = "TYPE", conflicts_with_all = ["cases2", "sdy2"])]
    type2: Option<TraitType>,
    /// The sample size of A
    #[arg(long, value_name = "N", value_parser = parse_positive)]
    n1: Option<f64>,
    /// The sample size of B
    #[arg(long, value_name = "N", value_parser = parse_positive)]
    n2: Option<f64>,
    /// The number of cases in A
    #[arg(long, value_name = "N", value_parser = parse_positive, requires = "controls1")]
    cases1: Option<f64>,
    /// The number of cases in B
    #[arg(long, value_name = "N", value_parser = parse_positive, requires = "controls2")]
    cases2: Option<f64>,
    /// The number of controls in A
    #[arg(long, value_name = "N", value_parser = parse_positive, requires = "cases1")]
    controls1: Option<f64>,
    /// The number of controls in B
    #[arg(long, value_name = "N", value_parser = parse_positive, requires = "cases2")]
    controls2: Option<f64>,
    /// The standard deviation of A, if it is quantitative
    #[arg(long, value_name = "X", value_parser = parse_positive, conflicts_with = "cases1")]
    sdy1: Option<f64>,
    /// The same for B
    #[arg(long, value_name = "X", value_parser = parse_positive, conflicts_with = "cases2")]
    sdy2: Option<f64>,
    /// Prior weights for B's variants; --prior is for A's
    #[arg(long, value_name = "FILE")]
    prior2: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "LD, to fine-map statistics first")]
struct LdArgs {
    /// A matrix of signed correlations, or a directory with one for each region, for both sides
    #[arg(long, value_name = "FILE", conflicts_with = "genotypes")]
    ld: Option<PathBuf>,
    /// Another matrix for B
    #[arg(long, value_name = "FILE")]
    ld2: Option<PathBuf>,
    /// An LD panel (VCF, BCF, PLINK, BGEN)
    #[arg(long, value_name = "FILE")]
    genotypes: Option<PathBuf>,
    /// The sample size of the LD panel
    #[arg(long, value_name = "B", conflicts_with = "ld_in_sample")]
    ld_samples: Option<usize>,
    /// The LD comes from each study's own samples, so take it as exact
    #[arg(long)]
    ld_in_sample: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Genes")]
struct GeneArgs {
    /// Gene models, for gene symbols. With --method clpp, each GWAS credible set is also assigned
    /// a gene
    #[arg(long, value_name = "GTF")]
    genes: Option<PathBuf>,
    /// The results of `reweight` on the QTL studies, to assign genes with those PIPs as well
    #[arg(long, value_name = "RESULTS")]
    reweighted: Option<PathBuf>,
    /// Predicted consequences, such as VEP's, that state which variants are coding
    #[arg(long, value_name = "FILE")]
    consequences: Option<PathBuf>,
    /// Known causal genes, to evaluate the assigned ones [default: genes with a fine-mapped coding
    /// variant]
    #[arg(long, value_name = "FILE")]
    known_genes: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args {
        first,
        second,
        method,
        p1,
        p2,
        p12,
        sdy,
        min_h4,
        all_regions,
        sides,
        ld,
        genes,
        common,
    } = args;
    let GeneArgs { genes, reweighted, consequences, known_genes } = genes;
    let method = method.map(|method| match method {
        ColocMethodName::Abf => ColocMethod::Abf,
        ColocMethodName::Susie => ColocMethod::Susie,
        ColocMethodName::Ecaviar => ColocMethod::Ecaviar,
        ColocMethodName::Clpp => ColocMethod::Clpp,
    });
    let is_binary = |kind: Option<TraitType>| kind.map(|kind| kind == TraitType::Cc);
    let sides = [
        SideOptions {
            columns: sides.columns1,
            n: sides.n1,
            cases_and_controls: sides.cases1.zip(sides.controls1),
            case_control: is_binary(sides.type1),
            sdy: sides.sdy1,
            ld: ld.ld.clone(),
            prior: None,
        },
        SideOptions {
            columns: sides.columns2,
            n: sides.n2,
            cases_and_controls: sides.cases2.zip(sides.controls2),
            case_control: is_binary(sides.type2),
            sdy: sides.sdy2,
            ld: ld.ld2.or(ld.ld),
            prior: sides.prior2,
        },
    ];
    let settings = Settings {
        method,
        p1,
        p2,
        p12,
        sdy,
        min_h4,
        genes,
        reweighted,
        consequences,
        known_genes,
        all_regions,
    };
    let LdArgs { genotypes, ld_samples, ld_in_sample, .. } = ld;
    let job = ColocJob { first, second, sides, genotypes, ld_samples, ld_in_sample, settings };
    let output = coloc::run(&job, &common.to_options(), &common.out)?;
    print_output(&output, &common.out);
    Ok(())
}
