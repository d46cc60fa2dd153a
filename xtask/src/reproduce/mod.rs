//! The experiments of the CAFEH and EMS papers, as tables and figures.

mod cafeh;
mod claims;
mod coloc;
mod ems;
mod ems_gtex;
mod figures;
mod loci;
mod methods;
mod results;
pub mod score;
mod traits;

use std::fs;
use std::path::{self, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use locuskit_io::output::TsvWriter;
use locuskit_report::chart::Chart;
use rand::SeedableRng;

use self::claims::Claim;
use self::loci::GenotypePool;
use crate::context::Context;

pub type SeededRng = rand_chacha::ChaCha8Rng;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask reproduce main linked --genotypes cohort.vcf.gz")]
pub struct Args {
    /// The experiments to run [default: all]
    names: Vec<Experiment>,
    /// Genotypes to simulate traits on [default: 838 simulated samples]
    #[arg(long, value_name = "FILE")]
    genotypes: Option<PathBuf>,
    /// A second population for `coloc` [default: one with shorter LD, made from the first]
    #[arg(long, value_name = "FILE", requires = "genotypes")]
    other_genotypes: Option<PathBuf>,
    /// The project of `ems-real` [default: GEUVADIS and height]
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,
    /// The directory for each experiment's tables and figures
    #[arg(long, value_name = "DIR", default_value = "target/reproduce")]
    out: PathBuf,
    /// The seed of all random choices
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The genes of each CAFEH simulation; the paper has 100 [default: 20 to 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    genes: Option<u16>,
    /// Use a small fraction of the genes
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Experiment {
    /// Four traits; 1 to 3 causal variants that explain 1% to 20%
    Main,
    /// Whole cis windows with 5 or 10 causal variants
    Heterogeneity,
    /// 4, 8 and 16 traits
    Traits,
    /// Two groups' causal variants in bands of r²
    Linked,
    /// Two studies, by LD score and across populations
    Coloc,
    /// The EMS on a simulated cohort
    Ems,
    /// The EMS on a real project
    EmsReal,
    /// The EMS on GTEx's labels, reporter assays and UK Biobank's blood traits
    EmsGtex,
}

/// What one experiment runs on, and where it writes.
struct ExperimentContext<'a> {
    context: &'a Context,
    args: &'a Args,
    kind: Experiment,
    directory: PathBuf,
    pool: &'a OnceLock<GenotypePool>,
}

impl ExperimentContext<'_> {
    fn load_pool(&self) -> Result<&GenotypePool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let pool = match &self.args.genotypes {
            Some(path) => GenotypePool::read(path)?,
            None => GenotypePool::simulate(self.args.seed)?,
        };
        Ok(self.pool.get_or_init(|| pool))
    }

    fn select_size(&self, quick: usize, full: usize) -> usize {
        if self.args.quick { quick } else { full }
    }

    fn select_gene_count(&self, quick: usize, full: usize) -> usize {
        self.args.genes.map_or(self.select_size(quick, full), usize::from)
    }

    /// A gene's own random stream, so that results do not depend on the threads.
    fn create_rng(&self, gene: usize) -> SeededRng {
        let mut rng = SeededRng::seed_from_u64(self.args.seed);
        rng.set_stream((gene as u64) << 8 | self.kind as u64);
        rng
    }

    fn create_table(&self, name: &str, columns: &str) -> Result<TsvWriter> {
        let path = self.directory.join(format!("{name}.tsv"));
        Ok(TsvWriter::create(&path, &Vec::from_iter(columns.split(' ')))?)
    }

    fn write_chart(&self, name: &str, chart: Chart) -> Result<()> {
        Ok(fs::write(self.directory.join(format!("{name}.svg")), chart.to_svg())?)
    }

    fn run(&self) -> Result<Vec<Claim>> {
        Ok(match self.kind {
            Experiment::Main => claims::evaluate_main(&cafeh::run_main(self)?),
            Experiment::Heterogeneity => {
                claims::evaluate_heterogeneity(&cafeh::run_heterogeneity(self)?)
            }
            Experiment::Traits => claims::evaluate_traits(&cafeh::run_traits(self)?),
            Experiment::Linked => claims::evaluate_linked(&cafeh::run_linked(self)?),
            Experiment::Coloc => claims::evaluate_coloc(&coloc::run(self)?),
            Experiment::Ems => ems::run_simulated(self)?,
            Experiment::EmsReal => ems::run_real(self)?,
            Experiment::EmsGtex => ems_gtex::run(self)?,
        })
    }
}

/// Runs the experiments, and fails if any of their claims does not hold.
pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (pool, mut failed) = (OnceLock::new(), Vec::new());
    let selected = if args.names.is_empty() { Experiment::value_variants() } else { &args.names };
    for &kind in selected {
        let name = kind.to_possible_value().context("no name")?.get_name().to_owned();
        let directory = path::absolute(args.out.join(&name))?;
        fs::create_dir_all(&directory).with_context(|| directory.display().to_string())?;
        println!("\n-- {name}, into {}", directory.display());
        let experiment = ExperimentContext { context, args, kind, directory, pool: &pool };
        let mut table = experiment.create_table("claims", "claim holds measured")?;
        for Claim { text, holds, measured } in experiment.run().context(name.clone())? {
            println!("{} {text}: {measured}", if holds { "holds:" } else { "FAILS:" });
            table.row(&[&text, &holds, &measured])?;
            failed.extend((!holds).then(|| format!("{name}: {text}")));
        }
        table.finish()?;
    }
    ensure!(failed.is_empty(), "these claims do not hold:\n  {}", failed.join("\n  "));
    Ok(())
}

/// Runs one experiment at its quick size, on simulated genotypes.
pub fn check(context: &Context, kind: Experiment) -> Result<()> {
    let args = Args {
        names: vec![kind],
        genotypes: None,
        other_genotypes: None,
        project: None,
        out: context.temp_path("reproduce"),
        seed: 1,
        genes: None,
        quick: true,
    };
    run(context, &args)
}
