//! The simulations of Arvanitis et al. (2022): traits in two groups, each with its own causal variants.

use anyhow::{Result, ensure};
use locuskit_cafeh::{CafehParams, Learned};
use rand::RngExt;
use rayon::prelude::*;

use super::loci::{Extent, GenotypeLocus};
use super::methods::{Method, gather_statistics};
use super::results::{DesignCell, ExperimentResults};
use super::score::Counts;
use super::traits::{DEFAULT_R2_RANGE, SimulatedTrait, draw_causal_variants};
use super::{ExperimentContext, SeededRng, figures};

/// One cell of an experiment.
#[derive(Clone, Copy)]
struct Design {
    traits: usize,
    /// Causal variants of each trait.
    causal: usize,
    /// The fraction of each trait's variance that they explain.
    explained: f64,
    /// The range of r² between any two of them, in either group.
    r2: (f64, f64),
}

/// For the experiments that vary only how traits share, without the searches: those take
/// most of the time, and fit one trait at a time as SuSiE does.
const FAST_METHODS: [Method; 8] = {
    use Method::*;
    [Default, FixedPriors, CafehG, CafehS, Susie, SusieSs, Ecaviar, Coloc]
};
const MAIN_DESIGN: Design = Design { traits: 4, causal: 1, explained: 0.1, r2: DEFAULT_R2_RANGE };

impl Design {
    fn draw_traits<'a>(
        &self,
        locus: &'a GenotypeLocus,
        rng: &mut SeededRng,
    ) -> Result<Option<Vec<SimulatedTrait<'a>>>> {
        let Some(causal) = draw_causal_variants(locus, None, 2 * self.causal, self.r2, rng) else {
            return Ok(None);
        };
        let draw_trait = |_| {
            let group = &causal[usize::from(rng.random::<bool>()) * self.causal..][..self.causal];
            SimulatedTrait::simulate(locus, group, self.explained, rng)
        };
        (0..self.traits).map(draw_trait).collect::<Result<_>>().map(Some)
    }
}

/// Four traits, with 1 to 3 causal variants that explain 1% to 20%.
pub fn run_main(experiment: &ExperimentContext<'_>) -> Result<ExperimentResults> {
    let create_cell = |causal: usize, explained: f64| {
        (
            [causal.to_string(), format!("{}%", 100.0 * explained)],
            Design { causal, explained, ..MAIN_DESIGN },
        )
    };
    let cells = (1..=3)
        .flat_map(|causal| [0.01, 0.05, 0.1, 0.2].map(|fraction| create_cell(causal, fraction)));
    let gene_count = experiment.select_gene_count(5, 40);
    run_designs(
        experiment,
        ["causal", "explained"],
        cells.collect(),
        gene_count,
        &Method::ALL,
        Extent::Nearest,
    )
}

/// Whole cis windows, with 5 or 10 causal variants that explain 20%.
pub fn run_heterogeneity(experiment: &ExperimentContext<'_>) -> Result<ExperimentResults> {
    let create_cell =
        |causal: usize| ([causal.to_string()], Design { causal, explained: 0.2, ..MAIN_DESIGN });
    run_designs(
        experiment,
        ["causal"],
        [5, 10].map(create_cell).into(),
        experiment.select_gene_count(2, 20),
        &Method::ALL,
        Extent::Cis,
    )
}

/// 4, 8 and 16 traits, with 1 to 3 causal variants that explain 5%.
pub fn run_traits(experiment: &ExperimentContext<'_>) -> Result<ExperimentResults> {
    let create_cell = |traits: usize, causal: usize| {
        (
            [traits, causal].map(|n| n.to_string()),
            Design { traits, causal, explained: 0.05, ..MAIN_DESIGN },
        )
    };
    let cells = [4, 8, 16]
        .into_iter()
        .flat_map(|traits| [1, 2, 3].map(|causal| create_cell(traits, causal)));
    run_designs(
        experiment,
        ["traits", "causal"],
        cells.collect(),
        experiment.select_gene_count(4, 30),
        &FAST_METHODS,
        Extent::Nearest,
    )
}

/// One causal variant for each group, the two in bands of r².
pub fn run_linked(experiment: &ExperimentContext<'_>) -> Result<ExperimentResults> {
    let create_cell =
        |r2: (f64, f64)| ([format!("{}–{}", r2.0, r2.1)], Design { r2, ..MAIN_DESIGN });
    let cells = [(0.0, 0.5), (0.5, 0.7), (0.7, 0.9)].map(create_cell);
    run_designs(
        experiment,
        ["r2"],
        cells.into(),
        experiment.select_gene_count(15, 100),
        &FAST_METHODS,
        Extent::Nearest,
    )
}

fn run_designs<const N: usize>(
    experiment: &ExperimentContext<'_>,
    factors: [&'static str; N],
    cells: Vec<([String; N], Design)>,
    gene_count: usize,
    methods: &[Method],
    extent: Extent,
) -> Result<ExperimentResults> {
    let pool = experiment.load_pool()?;
    let draw_gene = |gene: usize, visit: &mut Visitor<'_>| {
        let rng = &mut experiment.create_rng(gene);
        let locus = pool.extract_locus(pool.draw_centre(rng)?, extent)?;
        cells.iter().try_for_each(|(levels, design)| match design.draw_traits(&locus, rng)? {
            Some(traits) => visit(levels, &traits),
            None => Ok(()),
        })
    };
    let results = compare_methods(&factors, methods, gene_count, &draw_gene)?;
    results.write_tables(experiment)?;
    figures::write_curves(experiment, &results)?;
    figures::write_factor_charts(experiment, &results)?;
    Ok(results)
}

/// Takes the levels of a cell's factors, and the traits that were drawn for it at one gene.
pub type Visitor<'a> = dyn FnMut(&[String], &[SimulatedTrait<'_>]) -> Result<()> + 'a;

/// Scores the methods on what `draw_gene` draws. It is called twice for each gene, since the default
/// model first learns from them all, as one run of `locuskit cafeh` would.
pub fn compare_methods(
    factors: &[&'static str],
    methods: &[Method],
    gene_count: usize,
    draw_gene: &(dyn Fn(usize, &mut Visitor<'_>) -> Result<()> + Sync),
) -> Result<ExperimentResults> {
    let first_pass = |gene| {
        let mut statistics = Vec::new();
        draw_gene(gene, &mut |_, traits| {
            gather_statistics(traits).map(|locus| statistics.push(locus))
        })?;
        Ok(statistics)
    };
    let statistics: Vec<Vec<_>> =
        (0..gene_count).into_par_iter().map(first_pass).collect::<Result<_>>()?;
    let statistics: Vec<_> = statistics.into_iter().flatten().collect();
    ensure!(!statistics.is_empty(), "no locus has variants in the LD that the design needs");
    let learned = CafehParams::default().learned(Learned::from_loci(&statistics)).check()?;

    let second_pass = |gene| {
        let mut all_counts = Vec::new();
        draw_gene(gene, &mut |levels, traits| {
            for &method in methods {
                let counts = Counts::from_output(&method.fit(traits, &learned)?, traits);
                all_counts.push(DesignCell { levels: levels.to_vec(), method, counts });
            }
            Ok(())
        })?;
        Ok(all_counts)
    };
    let all_counts: Vec<Vec<_>> =
        (0..gene_count).into_par_iter().map(second_pass).collect::<Result<_>>()?;
    Ok(ExperimentResults::new(factors, methods, all_counts.into_iter().flatten()))
}
