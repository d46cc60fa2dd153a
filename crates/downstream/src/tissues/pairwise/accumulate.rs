//! The tables and tests of pairwise COLOC. A gene's pairs are not independent, so every test has
//! one value for each gene.

use locuskit_analysis::stats::{
    Counts, Moments, Regression, assign_quantile_groups, run_spearman_test,
};
use locuskit_core_types::{Chrom, Variant};
use locuskit_io::output::TsvWriter;

use super::compare::{GeneComparison, TissuePair};
use crate::inputs::NameInterner;
use crate::tissues::similarity::{MIN_SHARING, TissueGroups, TissueSimilarity};
use crate::{AnalysisOutput, Result};

const MEASURES: [&str; 2] = ["h4", "m_value"];
const THRESHOLDS: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
/// Gene density counts the start sites this near a lead.
const DENSITY_FLANK_BASES: u32 = 1_000_000;

/// One gene's means. An unknown value is NaN.
#[derive(Clone, Copy)]
struct GeneMeans {
    /// The mean of each measure over the pairs.
    pair_means: [f64; 2],
    /// The mean r² over the pairs that share by each measure.
    r2: [f64; 2],
    /// The mean of the lead's m-values over the tissues.
    m_value: f64,
    ld_score: f64,
    /// The number of start sites near the lead.
    gene_density: f64,
    /// The log of the lead's distance to the nearest start site.
    log_tss_distance: f64,
}

pub struct PairwiseAccumulator<'a> {
    studies: &'a NameInterner,
    /// Every gene's start site, in order.
    start_sites: Vec<(Chrom, u32)>,
    pairs: TsvWriter,
    genes: TsvWriter,
    similarities: [TissueSimilarity<'a>; 2],
    /// For each measure and threshold: the pairs that reach it, and their leads' r².
    thresholds: [[(Counts, Moments); THRESHOLDS.len()]; 2],
    /// Each study's H4 in its pairs.
    by_study: Vec<Moments>,
    means: Vec<GeneMeans>,
}

impl<'a> PairwiseAccumulator<'a> {
    pub fn new(
        studies: &'a NameInterner,
        groups: &'a TissueGroups,
        mut start_sites: Vec<(Chrom, u32)>,
        output: &AnalysisOutput,
    ) -> Result<Self> {
        start_sites.sort();
        let gene_columns =
            "locus n_pairs n_shared_h4 n_shared_m mean_h4 lead_variant mean_m_value ld_score";
        Ok(Self {
            studies,
            start_sites,
            pairs: output.create_table("coloc.tsv", "locus study1 study2 h3 h4 m_value lead_r2")?,
            genes: output.create_table("genes.tsv", gene_columns)?,
            similarities: MEASURES.map(|measure| TissueSimilarity::new(measure, studies, groups)),
            thresholds: Default::default(),
            by_study: vec![Moments::default(); studies.len()],
            means: Vec::new(),
        })
    }

    pub fn add(&mut self, GeneComparison { id, pairs, lead }: GeneComparison) -> Result<()> {
        for TissuePair { coloc, m_value, r2 } in &pairs {
            let [a, b] = coloc.studies.map(|study| study as usize);
            self.pairs.row(&[
                &id,
                &&self.studies[a],
                &&self.studies[b],
                &coloc.h3,
                &coloc.h4,
                m_value,
                r2,
            ])?;
            for study in [a, b] {
                self.by_study[study].add(coloc.h4.into());
            }
        }
        let by_measure = [0, 1].map(|measure| {
            let value = |pair: &TissuePair| [pair.coloc.h4.into(), pair.m_value][measure];
            let filter_pairs =
                |threshold: f64| pairs.iter().filter(move |pair| value(pair) >= threshold);
            let mean_r2 =
                |threshold| filter_pairs(threshold).map(|pair| pair.r2).collect::<Moments>().mean();
            for (threshold, (counts, r2)) in
                THRESHOLDS.into_iter().zip(&mut self.thresholds[measure])
            {
                counts.add_cluster([
                    (filter_pairs(threshold).count() as u64, filter_pairs(0.0).count() as u64),
                    (0, 0),
                ]);
                r2.add(mean_r2(threshold));
            }
            let values =
                pairs.iter().map(|pair| (pair.coloc.studies.map(|s| s as usize), value(pair)));
            (self.similarities[measure].add_gene(values), mean_r2(MIN_SHARING))
        });
        // Means near 0 or 1 would otherwise be ranked by their last digits, which depend on power.
        let rounded = |mean: f64| (mean * 1e4).round() / 1e4;
        let [gene_density, log_tss_distance] =
            lead.as_ref().map_or([f64::NAN; 2], |lead| self.measure_neighbourhood(&lead.variant));
        let means = GeneMeans {
            pair_means: by_measure.map(|((mean, _), _)| rounded(mean)),
            r2: by_measure.map(|(_, r2)| r2),
            m_value: lead.as_ref().map_or(f64::NAN, |lead| rounded(lead.mean_m_value)),
            ld_score: lead.as_ref().map_or(f64::NAN, |lead| lead.ld_score),
            gene_density,
            log_tss_distance,
        };
        let [by_h4, by_m] = by_measure
            .map(|((mean, shared), _)| (pairs.is_empty() || !mean.is_nan()).then_some(shared));
        let label = lead.map(|lead| lead.variant.label());
        self.genes.row(&[
            &id,
            &pairs.len(),
            &by_h4,
            &by_m,
            &means.pair_means[0],
            &label,
            &means.m_value,
            &means.ld_score,
        ])?;
        self.means.push(means);
        Ok(())
    }

    /// The gene density at a variant, and the log of its distance to the nearest start site.
    fn measure_neighbourhood(&self, Variant { chrom, pos, .. }: &Variant) -> [f64; 2] {
        let count_before = |pos: u32| {
            self.start_sites
                .partition_point(|(site_chrom, start)| (site_chrom, *start) < (chrom, pos))
        };
        let near = &self.start_sites[count_before(pos.saturating_sub(DENSITY_FLANK_BASES))
            ..count_before(pos.saturating_add(DENSITY_FLANK_BASES))];
        let nearest = near.iter().map(|(_, start)| start.abs_diff(*pos)).min();
        [near.len() as f64, nearest.map_or(f64::NAN, |distance| f64::from(distance).ln_1p())]
    }

    pub fn finish(self, against: Option<usize>, output: &mut AnalysisOutput) -> Result<()> {
        self.pairs.finish()?;
        self.genes.finish()?;
        TissueSimilarity::write_findings(&self.similarities, output)?;
        let mut table = output.create_table(
            "thresholds.tsv",
            "measure threshold n_pairs share lower upper lead_r2",
        )?;
        for (measure, rows) in MEASURES.iter().zip(&self.thresholds) {
            for (threshold, (counts, r2)) in THRESHOLDS.iter().zip(rows) {
                let Some(share) = counts.estimate_proportion() else { continue };
                let n = share.groups[0].map(|group| group.n);
                table.row(&[
                    measure,
                    threshold,
                    &n,
                    &share.estimate,
                    &share.lower,
                    &share.upper,
                    &r2.mean(),
                ])?;
            }
        }
        table.finish()?;
        if let Some(against) = against {
            let question =
                output.add_question("cohort", format!("H4 with {}", &self.studies[against]));
            for study in (0..self.studies.len()).filter(|&study| study != against) {
                question.add(&self.studies[study], "", self.by_study[study].estimate_mean());
            }
        }
        if self.means.iter().any(|gene| !gene.pair_means[1].is_nan()) {
            let rho = run_spearman_test(self.means.iter().map(|gene| gene.pair_means.into()));
            output
                .add_question("m_values", "A gene's mean H4 against its pairs' m-values")
                .add("", "", rho);
        }
        if self.means.iter().any(|gene| !gene.ld_score.is_nan()) {
            add_ld_findings(&self.means, output);
        }
        Ok(())
    }
}

fn add_ld_findings(genes: &[GeneMeans], output: &mut AnalysisOutput) {
    let column = |value: fn(&GeneMeans) -> f64| Vec::from_iter(genes.iter().map(value));
    let mean = |value| column(value).into_iter().collect::<Moments>();
    output
        .add_question("lead_ld", "r² between the leads of tissues that share")
        .add("h4", "", mean(|gene| gene.r2[0]).estimate_mean())
        .add("m_value", "", mean(|gene| gene.r2[1]).estimate_mean())
        .add("h4 less m_value", "", mean(|gene| gene.r2[0] - gene.r2[1]).run_paired_t_test());

    let scores = column(|gene| gene.ld_score);
    let (density, distance) =
        (column(|gene| gene.gene_density), column(|gene| gene.log_tss_distance));
    let quintiles = assign_quantile_groups(&scores, &[0.2, 0.4, 0.6, 0.8]);
    for (measure, y) in
        MEASURES.into_iter().zip([column(|gene| gene.pair_means[0]), column(|gene| gene.m_value)])
    {
        let adjusted = Regression {
            y: &y,
            predictors: &[&scores, &density, &distance],
            ..Regression::default()
        };
        output
            .add_question("ld_score", "Sharing against the lead's LD score")
            .add(measure, "", run_spearman_test(scores.iter().copied().zip(y.iter().copied())))
            .add(
                measure,
                "given gene density and distance to a start site",
                adjusted.estimate_first_slope(),
            );
        let question = output.add_question("ld_quintiles", "Sharing by fifths of the LD score");
        for quintile in 0..5 {
            let values = y
                .iter()
                .zip(&quintiles)
                .filter(|(_, gene_quintile)| **gene_quintile == Some(quintile));
            let mean: Moments = values.map(|(&value, _)| value).collect();
            question.add(measure, &format!("quintile {}", quintile + 1), mean.estimate_mean());
        }
    }
}
