//! Variants of interest by PIP, under each prior (Wang et al. 2021, Figures 4c and S9).

use std::path::PathBuf;

use locuskit_annotations::GeneModels;
use locuskit_features::VariantIndex;
use locuskit_io::serialize_paths;
use locuskit_results::{VariantPip, ViewContent};
use rayon::prelude::*;

use super::bins::{BinUnit, PIP_BINS, add_bin_findings, downsample, find_pip_bin};
use super::features::count_tested_pairs;
use crate::inputs::{FitCollection, HitIndex, HitList};
use crate::{Analysis, AnalysisOutput, Error, FitInputs, Result};

/// Whether variants with a higher PIP are more often variants of interest. Each variant has its
/// largest PIP over genes and tissues.
#[derive(Clone, Debug, serde::Serialize)]
pub struct PipBins {
    /// A path for each prior. The variants that the first tested are evaluated.
    pub results: FitInputs,
    /// All the variants that were tested, for a first table that lists only the probable ones.
    #[serde(serialize_with = "serialize_paths")]
    pub variants: Option<PathBuf>,
    /// The variants of interest.
    pub hits: HitList,
}

impl Analysis for PipBins {
    const NAME: &str = "pip-bins";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let (log, paths) = (&mut output.log, &self.results.paths);
        let hits = HitIndex::read(&self.hits, log)?;
        let path = paths.first().ok_or(Error::NoResults)?;
        let mut first =
            FitCollection::read(&self.results.with_path(path), ViewContent::PipsAndTested, log)?;
        first.add_gene_windows(self.variants.as_deref(), &GeneModels::default(), log)?;
        let tested = count_tested_pairs(&first)?;
        let unit = |index: usize| {
            let variant = &first.variants[index];
            Some(BinUnit { variant, is_hit: hits.classify_variant(variant, None)?, index })
        };
        let units =
            (0..tested.len()).into_par_iter().filter(|&index| tested[index] > 0).filter_map(unit);
        let units = downsample(units.collect(), &self.hits)?;

        let bins = |pips: &FitCollection| {
            let mut max_pips = vec![0.0_f32; pips.variants.len()];
            for &VariantPip { variant: index, pip } in
                pips.iter_tissue_fits().flat_map(|fit| &fit.view.pips)
            {
                max_pips[index as usize] = max_pips[index as usize].max(pip);
            }
            let variant_index = VariantIndex::new(&pips.variants);
            let found: Vec<_> = units.iter().map(|unit| variant_index.find(unit.variant)).collect();
            let bin = |found: &Option<(usize, f32)>| {
                Some(found.map_or(0, |(index, _)| find_pip_bin(max_pips[index])))
            };
            found.iter().any(Option::is_some).then(|| Vec::from_iter(found.iter().map(bin)))
        };
        let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
        let mut columns = Vec::new();
        for (name, path) in names.iter().zip(paths) {
            let unit_bins = if columns.is_empty() {
                bins(&first)
            } else {
                bins(&FitCollection::read(&self.results.with_path(path), ViewContent::Pips, log)?)
            };
            let disjoint = || Error::DisjointVariants { path: path.clone() };
            columns.push((name.as_str(), unit_bins.ok_or_else(disjoint)?));
        }
        add_bin_findings(&units, &columns, &PIP_BINS, output);
        Ok(())
    }
}
