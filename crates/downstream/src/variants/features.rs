//! Functional features by PIP (Wang et al. 2021, Figure 1).

use std::ops::Range;
use std::path::PathBuf;

use locuskit_annotations::{AnnotationSources, GeneModels};
use locuskit_core_types::Variant;
use locuskit_features::{Annotator, Kind};
use locuskit_io::serialize_paths;
use locuskit_numeric::order::quantile;
use locuskit_results::{VariantPip, ViewContent};
use locuskit_runtime::ordered::map_all;

use super::bins::{BinCounts, PIP_BINS, find_pip_bin, is_same_block};
use crate::inputs::{FitCollection, IndexedFit};
use crate::{Analysis, AnalysisOutput, AnalysisWarning, Error, FitInputs, Result};

/// A continuous feature is cut at these quantiles of a sample of the variants.
const TOP_QUANTILES: [(f64, &str); 3] = [(0.9, "top 10%"), (0.99, "top 1%"), (0.999, "top 0.1%")];
const QUANTILE_SAMPLE_SIZE: usize = 20_000;
/// The edges of the bands of distance to the start site, in bases.
const DISTANCE_EDGES: [u32; 6] = [0, 100, 1_000, 10_000, 100_000, u32::MAX];
const BAND_NAMES: [&str; 5] =
    ["under 100 bp", "100 bp to 1 kb", "1 to 10 kb", "10 to 100 kb", "100 kb or more"];

/// Hits and units in each bin of PIP.
type CountsByPip = [(u64, u64); PIP_BINS.len()];

/// How much more often the variant–gene pairs of each PIP have each feature than all pairs do.
#[derive(Clone, Debug, serde::Serialize)]
pub struct FeatureEnrichment {
    /// The fine-mapping. The pairs of all its QTL studies are pooled.
    pub results: FitInputs,
    /// All the variants that were tested, for tables that list only the probable ones.
    #[serde(serialize_with = "serialize_paths")]
    pub variants: Option<PathBuf>,
    /// The genes and tracks.
    pub sources: AnnotationSources,
}

/// Whether the value of a feature is above a threshold.
struct Indicator {
    name: String,
    column: usize,
    threshold: f32,
}

impl Analysis for FeatureEnrichment {
    const NAME: &str = "features";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let log = &mut output.log;
        let mut pips = FitCollection::read(&self.results, ViewContent::PipsAndTested, log)?;
        self.results.warn_of_prior("finemap", log)?;
        let genes = GeneModels::read(self.sources.genes.as_deref(), log)?;
        pips.add_gene_windows(self.variants.as_deref(), &genes, log)?;
        let tracks = self.sources.load_annotator(log)?;
        // Each variant's pairs in each bin.
        let mut pairs: Vec<[u32; PIP_BINS.len()]> =
            count_tested_pairs(&pips)?.into_iter().map(|n| [n, 0, 0, 0, 0]).collect();
        for &VariantPip { variant: index, pip } in
            pips.iter_tissue_fits().flat_map(|fit| &fit.view.pips)
        {
            let counts = &mut pairs[index as usize];
            counts[0] = counts[0].saturating_sub(1);
            counts[find_pip_bin(pip)] += 1;
        }
        let rows =
            pips.variants.iter().zip(&pairs).filter(|(_, counts)| counts.iter().any(|&n| n > 0));
        let mut by_feature = count_by_track(&Vec::from_iter(rows), &tracks)?;
        by_feature.extend(count_by_distance(&pips));

        let findings = |(_, bins): &(String, BinCounts)| {
            Vec::from_iter(bins.0.iter().map(|counts| counts.estimate_enrichment()))
        };
        let findings = map_all(&by_feature, findings);
        if findings.iter().flatten().all(Option::is_none) {
            return Err(Error::NoAnnotatedVariants);
        }
        let mut absent = by_feature
            .iter()
            .zip(&findings)
            .filter(|(_, per_bin)| per_bin.iter().all(Option::is_none));
        if let Some(((name, _), _)) = absent.next() {
            let (feature_count, example) = (1 + absent.count(), name.clone());
            output.log.warn(AnalysisWarning::AbsentFeatures { feature_count, example });
        }
        let question = output.add_question(
            "enrichment",
            "A feature's share of the pairs in a bin of PIP, over its share of all pairs",
        );
        question.set_headline_term(PIP_BINS[PIP_BINS.len() - 1]);
        for ((name, _), findings) in by_feature.iter().zip(findings) {
            for (bin, finding) in PIP_BINS.iter().zip(findings) {
                question.add(name, bin, finding);
            }
        }
        Ok(())
    }
}

/// The number of genes and tissues in which each variant was tested.
pub fn count_tested_pairs(pips: &FitCollection) -> Result<Vec<u32>> {
    pips.studies.require_tissues(1)?;
    let mut differences = vec![0_i64; pips.variants.len() + 1];
    for range in pips.iter_tissue_fits().flat_map(|fit| &fit.view.tested) {
        differences[range.start as usize] += 1;
        differences[range.end as usize] -= 1;
    }
    let mut sum = 0;
    let counts = differences[..pips.variants.len()].iter().map(|difference| {
        sum += difference;
        sum as u32
    });
    let counts: Vec<u32> = counts.collect();
    let probable_count: usize = pips.iter_tissue_fits().map(|fit| fit.view.pips.len()).sum();
    // In a whole locus, a few variants in a thousand have a PIP above 0.01.
    let pair_count = counts.iter().map(|&n| u64::from(n)).sum();
    if pips.is_partial && 10 * probable_count as u64 > pair_count {
        return Err(Error::MissingVariantList { probable_count, pair_count });
    }
    Ok(counts)
}

fn annotate_magnitudes(variants: &[&Variant], tracks: &Annotator) -> Result<ndarray::Array2<f32>> {
    let mut values = tracks.annotate(variants)?;
    for (feature, mut column) in tracks.features().iter().zip(values.columns_mut()) {
        if feature.kind == Kind::Allelic {
            column.mapv_inplace(f32::abs);
        }
    }
    Ok(values)
}

fn create_indicators(variants: &[&Variant], tracks: &Annotator) -> Result<Vec<Indicator>> {
    let sample: Vec<&Variant> =
        variants.iter().copied().step_by(variants.len() / QUANTILE_SAMPLE_SIZE + 1).collect();
    let (values, mut by_feature) = (annotate_magnitudes(&sample, tracks)?, Vec::new());
    for (column, feature) in tracks.features().iter().enumerate() {
        if feature.kind == Kind::Binary {
            by_feature.push(Indicator { name: feature.name.clone(), column, threshold: 0.0 });
            continue;
        }
        let values = values.column(column);
        let thresholds = TOP_QUANTILES.iter().filter_map(|(probability, top)| {
            Some((quantile(values.iter().copied().map(f64::from), *probability)? as f32, top))
        });
        let mut thresholds: Vec<_> = thresholds.collect();
        thresholds.dedup_by_key(|limit| limit.0);
        by_feature.extend(thresholds.into_iter().map(|(threshold, top)| Indicator {
            name: format!("{} ({top})", feature.name),
            column,
            threshold,
        }));
    }
    Ok(by_feature)
}

/// The counts of each indicator. `rows` are the variants, sorted by position, and their pairs in
/// each bin.
fn count_by_track(
    rows: &[(&Variant, &[u32; PIP_BINS.len()])],
    tracks: &Annotator,
) -> Result<Vec<(String, BinCounts)>> {
    let indicators = create_indicators(&Vec::from_iter(rows.iter().map(|row| row.0)), tracks)?;
    let count = |block: &&[(&Variant, &[u32; PIP_BINS.len()])]| -> Result<Vec<CountsByPip>> {
        let values = annotate_magnitudes(&Vec::from_iter(block.iter().map(|row| row.0)), tracks)?;
        let count_indicator = |indicator: &Indicator| {
            let mut by_bin = CountsByPip::default();
            for (&value, (_, pairs)) in values.column(indicator.column).iter().zip(*block) {
                let (is_hit, is_known) =
                    (u64::from(value > indicator.threshold), u64::from(!value.is_nan()));
                for ((hits, units), &n) in by_bin.iter_mut().zip(*pairs) {
                    (*hits, *units) =
                        (*hits + is_hit * u64::from(n), *units + is_known * u64::from(n));
                }
            }
            by_bin
        };
        Ok(indicators.iter().map(count_indicator).collect())
    };
    let blocks: Vec<_> = rows.chunk_by(|a, b| is_same_block(a.0, b.0)).collect();
    let mut by_feature = vec![BinCounts::new(PIP_BINS.len()); indicators.len()];
    for chunk in blocks.chunks(64) {
        for counts in map_all(chunk, count) {
            for (bins, by_bin) in by_feature.iter_mut().zip(counts?) {
                bins.add_cluster(&by_bin);
            }
        }
    }
    Ok(indicators.into_iter().map(|indicator| indicator.name).zip(by_feature).collect())
}

/// Distance belongs to a pair, not to a variant, so here each gene is a cluster.
fn count_by_distance(pips: &FitCollection) -> Vec<(String, BinCounts)> {
    let count = |fits: &&[IndexedFit]| {
        let mut by_band = [[0_u64; PIP_BINS.len()]; BAND_NAMES.len()];
        for fit in fits.iter().filter(|fit| pips.studies.is_tissue(fit.study)) {
            let (Some(tss), Some(Range { start, end })) = (fit.tss, fit.view.get_tested_span())
            else {
                continue;
            };
            let span = &pips.variants[start as usize..end as usize];
            if !span[0].has_position() {
                continue;
            }
            let first = |pos: i64| start + span.partition_point(|v| i64::from(v.pos) < pos) as u32;
            let cumulative_counts = DISTANCE_EDGES.map(i64::from).map(|limit| {
                let (from, to) = (first(i64::from(tss) - limit + 1), first(i64::from(tss) + limit));
                let count_overlap = |range: &Range<u32>| {
                    u64::from(range.end.min(to).saturating_sub(range.start.max(from)))
                };
                fit.view.tested.iter().map(count_overlap).sum::<u64>()
            });
            for (bins, [a, b]) in by_band.iter_mut().zip(cumulative_counts.array_windows()) {
                bins[0] += b - a;
            }
            for &VariantPip { variant: index, pip } in &fit.view.pips {
                let distance = tss.abs_diff(pips.variants[index as usize].pos);
                let bins = &mut by_band[DISTANCE_EDGES[1..BAND_NAMES.len()]
                    .partition_point(|&limit| limit <= distance)];
                bins[0] = bins[0].saturating_sub(1);
                bins[find_pip_bin(pip)] += 1;
            }
        }
        by_band
    };
    let genes: Vec<&[IndexedFit]> = pips.fits.chunk_by(|a, b| a.locus == b.locus).collect();
    let mut by_feature = vec![BinCounts::new(PIP_BINS.len()); BAND_NAMES.len()];
    for by_band in map_all(&genes, count) {
        for (bins, per_bin) in by_feature.iter_mut().zip(by_band) {
            let by_bin: CountsByPip = std::array::from_fn(|bin| {
                (per_bin[bin], by_band.iter().map(|band| band[bin]).sum())
            });
            bins.add_cluster(&by_bin);
        }
    }
    BAND_NAMES.iter().map(|band| format!("tss_distance ({band})")).zip(by_feature).collect()
}
