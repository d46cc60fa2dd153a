//! The joint model and its baselines on simulated loci with known truth, against its targets.

mod call_block;
mod cohort;
mod families;
mod founders;
mod locus;
mod methods;
mod metrics;
mod project;
mod random;
mod targets;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use rayon::prelude::*;

use self::families::Family;
use self::founders::FounderPanel;
use self::locus::ScenarioLocus;
use self::methods::{LocusEstimates, ScenarioMethod};
use crate::context::Context;
use crate::reproduce::score::Counts;

const GEUVADIS_VCF: &str = "data/geuvadis/genotypes.chr22.vcf.gz";

#[derive(clap::Args)]
#[command(after_help = "The binary is $LOCUSKIT_BINARY, or else a release build.\n\n\
    Example:\n  cargo xtask scenarios --families mash,linked --methods cafeh,finemap")]
pub struct Args {
    /// The families of loci, each of which is one project
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "main,linked,many,overlap,null,colocboost,colocboost_weak,mash,mixed,gwas_eqtl,gwas_eqtl_clustered"
    )]
    families: Vec<Family>,
    /// The seed of each family's first locus. Models are tuned on seeds below 1000
    #[arg(long, default_value_t = 1000)]
    first_seed: u32,
    /// The number of loci in each family
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=20_000))]
    loci: u32,
    /// The methods to score. With both cafeh and sampler, their disagreement is printed too
    #[arg(long, value_delimiter = ',', default_value = "cafeh")]
    methods: Vec<ScenarioMethod>,
    /// Another locuskit binary, whose scores are printed beside those of each method but sampler
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// A gzipped VCF of phased calls [default: GEUVADIS chr22 under $LOCUSKIT_SHARED if it is
    /// there, and otherwise simulated haplotypes]
    #[arg(long, value_name = "FILE")]
    haplotypes: Option<PathBuf>,
    /// Also print a row for each sub-design of a family
    #[arg(long)]
    strata: bool,
    /// Keep each family's inputs and results in this directory
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The threads of each command [default: all cores]
    #[arg(long)]
    threads: Option<usize>,
}

fn format_name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let binary = context.build_binary()?;
    let panel = load_founders(context, args)?;
    let seeds = u64::from(args.first_seed)..u64::from(args.first_seed) + u64::from(args.loci);
    println!("Seeds {} to {}. {}", seeds.start, seeds.end - 1, metrics::TABLE_HEADER);

    let (mut disagreements, mut missed, mut target_count) = (Vec::new(), Vec::new(), 0);
    for &family in &args.families {
        let (name, temp_directory) = (format_name(&family), tempfile::tempdir()?);
        let directory = args.out.as_deref().unwrap_or(temp_directory.path()).join(&name);
        fs::create_dir_all(&directory)?;
        let loci = seeds.clone().into_par_iter().map(|seed| family.simulate(&panel, seed));
        let loci = loci.collect::<Result<Vec<_>>>().context(name.clone())?;
        project::write_genotypes(&loci, &directory)?;

        let (mut results, mut compared) = (Vec::new(), Vec::new());
        for &method in &args.methods {
            let label = format_name(&method);
            project::write_project(&loci, method.get_input(), &label, &directory)?;
            let project = directory.join(format!("{label}.toml"));
            let fit = |binary: &Path, output: &str| {
                method.fit(binary, &project, &loci, &directory.join(output), args.threads)
            };
            let estimates = fit(binary, &label)?;
            results.push((method, print_scores(&name, &label, &loci, &estimates, args.strata)));
            if matches!(method, ScenarioMethod::Cafeh | ScenarioMethod::Sampler) {
                compared.push(estimates);
            }
            if let Some(baseline) = &args.baseline
                && method != ScenarioMethod::Sampler
            {
                let estimates = fit(baseline, &format!("{label}.baseline"))?;
                print_scores(&name, &format!("{label}, baseline"), &loci, &estimates, args.strata);
            }
        }
        if let [first, second] = &compared[..] {
            disagreements
                .push(format!("| {name} | {} |", metrics::format_disagreement(first, second)));
        }
        for target in targets::evaluate_targets(family, &results) {
            target_count += 1;
            if !target.is_met {
                missed.push(format!("{name}: {}", target.description));
            }
        }
    }
    if !disagreements.is_empty() {
        println!(
            "\nOf the values that cafeh or sampler puts above 0.1, those that differ by over 0.1:"
        );
        println!("\n| Family | PIP | `p_any` |\n|---|---|---|\n{}", disagreements.join("\n"));
    }
    ensure!(missed.is_empty(), "missed:\n  {}", missed.join("\n  "));
    println!("\nAll {target_count} targets that apply to these methods are met.");
    Ok(())
}

/// Loads the founder haplotypes, and prints their source.
fn load_founders(context: &Context, args: &Args) -> Result<FounderPanel> {
    let geuvadis = Some(context.shared_path(GEUVADIS_VCF)).filter(|path| path.exists());
    let (panel, source) = match args.haplotypes.clone().or(geuvadis) {
        Some(path) => {
            let source = path.display().to_string();
            (FounderPanel::read(&path).context(source.clone())?, source)
        }
        None => (FounderPanel::simulate()?, "the generator of `locuskit simulate`".into()),
    };
    println!(
        "{} founder haplotypes of {} variants, from {source}.",
        panel.count_haplotypes(),
        panel.0.len()
    );
    Ok(panel)
}

/// Prints one method's rows, and returns its counts over all loci.
fn print_scores(
    family: &str,
    method: &str,
    loci: &[ScenarioLocus],
    estimates: &[LocusEstimates],
    prints_strata: bool,
) -> Counts {
    let counts = Vec::from_iter(
        loci.iter().zip(estimates).map(|(locus, estimates)| metrics::count_locus(locus, estimates)),
    );
    let total = metrics::sum_counts(&counts);
    println!("{}", metrics::format_row(family, method, &total));
    let strata = BTreeSet::from_iter(loci.iter().map(|locus| &locus.stratum));
    if prints_strata && strata.len() > 1 {
        for stratum in strata {
            let selected = loci.iter().zip(&counts).filter(|(locus, _)| locus.stratum == *stratum);
            let sum = metrics::sum_counts(selected.map(|(_, counts)| counts));
            println!("{}", metrics::format_row(&format!("{family}: {stratum}"), method, &sum));
        }
    }
    total
}
