//! The simulations of COLOC in Arvanitis et al. (2022): by LD score, and across populations.
//!
//! The paper's pairs all share their causal variants. Here each has a control that shares none, so
//! that false positives are measured too.

use anyhow::Result;
use locuskit_report::chart::{Chart, Panel, Series};
use rayon::prelude::*;

use super::ExperimentContext;
use super::cafeh::{Visitor, compare_methods};
use super::loci::{Extent, GenotypePool};
use super::methods::Method;
use super::results::ExperimentResults;
use super::traits::{DEFAULT_R2_RANGE, SimulatedTrait, draw_causal_variants};

const METHODS: [Method; 4] = [Method::Default, Method::CafehG, Method::Susie, Method::Coloc];
const CAUSAL_COUNTS: [usize; 3] = [1, 2, 5];
const VARIANCE_EXPLAINED: f64 = 0.1;
/// The mean number of bases that a sample of the derived population copies from one source sample.
const MEAN_SEGMENT_LENGTH: f64 = 20_000.0;

pub fn run(experiment: &ExperimentContext<'_>) -> Result<ExperimentResults> {
    let (pool, gene_count) = (experiment.load_pool()?, experiment.select_gene_count(5, 50));
    let other = experiment.args.other_genotypes.as_deref().map(GenotypePool::read).transpose()?;
    let draw_scored_centre = |gene| {
        let centre = pool.draw_centre(&mut experiment.create_rng(gene))?;
        Ok((pool.extract_locus(centre, Extent::Cis)?.compute_ld_score(), centre))
    };
    let mut centres: Vec<(f64, usize)> =
        (0..gene_count).into_par_iter().map(draw_scored_centre).collect::<Result<_>>()?;
    centres.sort_by(|a, b| a.0.total_cmp(&b.0));

    let draw_gene = |rank: usize, visit: &mut Visitor<'_>| {
        let rng = &mut experiment.create_rng(gene_count + rank);
        let locus = pool.extract_locus(centres[rank].1, Extent::Cis)?;
        let same = locus.resample(f64::INFINITY, rng)?;
        let other = match &other {
            Some(other) => other.extract_matching_locus(&locus)?,
            None => locus.resample(MEAN_SEGMENT_LENGTH, rng)?,
        };
        for count in CAUSAL_COUNTS {
            let Some(causal) =
                draw_causal_variants(&locus, Some(locus.centre), 2 * count, DEFAULT_R2_RANGE, rng)
            else {
                continue;
            };
            for (population, second) in
                [("same people", &locus), ("same population", &same), ("other population", &other)]
            {
                let levels =
                    [(1 + 5 * rank / gene_count).to_string(), count.to_string(), population.into()];
                for second_causal in causal.chunks(count) {
                    let first = SimulatedTrait::simulate(
                        &locus,
                        &causal[..count],
                        VARIANCE_EXPLAINED,
                        rng,
                    )?;
                    visit(
                        &levels,
                        &[
                            first,
                            SimulatedTrait::simulate(
                                second,
                                second_causal,
                                VARIANCE_EXPLAINED,
                                rng,
                            )?,
                        ],
                    )?;
                }
            }
        }
        Ok(())
    };
    let results =
        compare_methods(&["ld_quintile", "causal", "people"], &METHODS, gene_count, &draw_gene)?;
    results.write_tables(experiment)?;
    experiment.write_chart("sharing", create_chart(&results))?;
    Ok(results)
}

/// The fraction of pairs that pass the paper's threshold of 0.5, by each factor.
fn create_chart(results: &ExperimentResults) -> Chart {
    let panel = |factor: &str, shared: bool| {
        let title = if shared { "Pairs that share: found" } else { "Pairs that do not: called" };
        let levels = results.list_levels(factor);
        let panel =
            Panel::new(title).x(super::figures::get_factor_label(factor)).y("Fraction above 0.5");
        METHODS.into_iter().fold(panel.categories(levels.clone()), |panel, method| {
            let fractions = levels.iter().map(|level| {
                let sharing = results.sum_counts(method, &[(factor, level)]).sharing;
                let (called, all) =
                    (sharing.count_calls_between(0.5, 1.0), sharing.count_all_calls());
                if shared {
                    called.true_count / all.true_count
                } else {
                    called.false_count / all.false_count
                }
            });
            panel.series(Series::bars(method.name(), fractions))
        })
    };
    let row = |shared| results.factors.iter().map(move |factor| panel(factor, shared));
    Chart::new(row(true).chain(row(false))).title("Colocalization of two studies")
}
