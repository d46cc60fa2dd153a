//! The loci of a table of statistics, each with one causal variant.

use std::path::Path;

use locuskit_coloc::scale::{EffectScale, ParameterSyntax, TraitDeclaration};
use locuskit_coloc::signal::GwasSignal;
use locuskit_coloc::statistics::TraitStatistics;
use locuskit_core_types::{Chrom, Region};
use locuskit_dataset::regions::{RegionSet, SUGGESTIVE_Z};
use locuskit_io::project::DEFAULT_WINDOW;
use locuskit_io::sumstats::Sumstats;
use locuskit_numeric::tails::log_chi_square_1;

use crate::trait_file::get_table_effect;
use crate::{Error, Result};

/// A trait's scale is inferred from a systematic sample of at least this many rows.
const SCALE_SAMPLE_ROWS: usize = 1 << 15;
/// A trait without positions is one locus if it has at most this many variants.
const MAX_UNPLACED_VARIANTS: usize = 100_000;

/// What the user states about the traits of a file of statistics.
#[derive(Clone, Copy, Debug)]
pub struct TraitDescription {
    /// The sample size.
    pub n: Option<f64>,
    /// The numbers of cases and of controls.
    pub cases_and_controls: Option<(f64, f64)>,
    /// Whether the trait is binary.
    pub case_control: Option<bool>,
    /// The standard deviation of a quantitative trait.
    pub sdy: Option<f64>,
    /// How an error names these parameters.
    pub syntax: ParameterSyntax,
    /// The bases on each side of a GWAS's lead variant.
    pub flank: u32,
}

impl Default for TraitDescription {
    fn default() -> Self {
        let (n, cases_and_controls, case_control, sdy) = Default::default();
        let (syntax, flank) = (ParameterSyntax::Arguments, DEFAULT_WINDOW / 2);
        Self { n, cases_and_controls, case_control, sdy, syntax, flank }
    }
}

/// One locus of a GWAS.
pub(crate) struct SingleCausalLocus {
    /// Its rows of the table, in ascending order.
    pub rows: Vec<u32>,
    /// The log Bayes factor of each.
    pub log_factors: Vec<f64>,
    pub signal: GwasSignal,
}

impl TraitDescription {
    /// The declaration of the trait that `row` of `table` belongs to.
    pub fn declare(&self, table: &Sumstats, row: usize) -> TraitDeclaration {
        TraitDeclaration {
            case_control: self.case_control.or(table.is_case_control(row)),
            cases_and_controls: self.cases_and_controls.or(table.case_counts(row)),
            sdy: self.sdy,
            significant_only: table.significant_only,
            syntax: self.syntax,
        }
    }

    /// The statistics in `rows` of `table`.
    pub fn gather_statistics(
        &self,
        table: &Sumstats,
        rows: impl Iterator<Item = u32> + Clone,
    ) -> TraitStatistics {
        let n = self.n.or(self.cases_and_controls.map(|(cases, controls)| cases + controls));
        let rows = || rows.clone().map(|row| row as usize);
        TraitStatistics {
            z: rows().map(|row| table.z(row)).collect(),
            se: rows().map(|row| table.se(row)).collect(),
            maf: rows().map(|row| table.maf(row)).collect(),
            n: rows().map(|row| n.unwrap_or_else(|| table.n(row))).collect(),
            weights: None,
        }
    }

    /// The scale of the trait in `rows` of the file `path`; `None` if they are no whole locus.
    pub(crate) fn infer_scale(
        &self,
        path: &Path,
        table: &Sumstats,
        rows: &[u32],
    ) -> Result<Option<EffectScale>> {
        let Some(&first) = rows.first() else { return Ok(None) };
        let sample = rows.iter().copied().step_by((rows.len() / SCALE_SAMPLE_ROWS).max(1));
        match self
            .gather_statistics(table, sample)
            .infer_scale(&self.declare(table, first as usize))
        {
            Ok(scale) => Ok(Some(scale)),
            Err(error) if error.is_incomplete_locus() && !table.significant_only => Ok(None),
            Err(source) => Err(Error::Abf { path: path.into(), source }),
        }
    }

    /// The loci of the GWAS `study` in `rows` of `table`: one around each suggestive variant that is
    /// the strongest within `flank` bases, so that no locus contains the peak of another.
    pub(crate) fn find_loci(
        &self,
        study: &str,
        table: &Sumstats,
        rows: &[u32],
        scale: EffectScale,
    ) -> Vec<SingleCausalLocus> {
        let get_abs_z = |row: u32| table.z(row as usize).abs();
        let to_site = |&row: &u32| {
            let (chrom, pos) = table.position(row as usize);
            (Chrom::new(chrom), pos, row)
        };
        let create_locus = |rows: Vec<u32>, window| {
            let log_factors =
                self.gather_statistics(table, rows.iter().copied()).compute_log_factors(scale);
            let signal = GwasSignal::new(study, &log_factors, |j| {
                (table.variant(rows[j] as usize), get_table_effect(table, rows[j] as usize))
            })?;
            let max_z = rows.iter().map(|&row| get_abs_z(row)).fold(0.0, f64::max);
            let signal = GwasSignal { log_p: log_chi_square_1(max_z * max_z), window, ..signal };
            Some(SingleCausalLocus { rows, log_factors, signal })
        };
        let mut peaks =
            Vec::from_iter(rows.iter().filter(|&&row| get_abs_z(row) > SUGGESTIVE_Z).map(to_site));
        let is_placed =
            |(chrom, pos, _): &(Chrom, u32, u32)| *pos > 0 && !chrom.as_str().is_empty();
        if !peaks.iter().any(is_placed) {
            let is_locus = !peaks.is_empty() && rows.len() <= MAX_UNPLACED_VARIANTS;
            return Vec::from_iter(is_locus.then(|| create_locus(rows.into(), None)).flatten());
        }
        peaks.retain(is_placed);
        peaks.sort();
        let mut windows = Vec::new();
        for (index, (chrom, pos, row)) in peaks.iter().enumerate() {
            let window =
                Region { chrom: chrom.clone(), start: *pos, end: *pos }.widened(self.flank);
            let is_near = |peak: &&(Chrom, u32, u32)| window.contains(&peak.0, peak.1);
            let (mut before, mut after) = (
                peaks[..index].iter().rev().take_while(is_near),
                peaks[index + 1..].iter().take_while(is_near),
            );
            if before.all(|peak| get_abs_z(peak.2) < get_abs_z(*row))
                && after.all(|peak| get_abs_z(peak.2) <= get_abs_z(*row))
            {
                windows.push(window);
            }
        }
        let covered = RegionSet::new(windows.clone());
        let mut sites = Vec::from_iter(
            rows.iter().map(to_site).filter(|site| covered.contains(&site.0, site.1)),
        );
        sites.sort();
        let select_window = |window: Region| {
            let start =
                sites.partition_point(|site| (&site.0, site.1) < (&window.chrom, window.start));
            let inside = sites[start..].iter().take_while(|site| window.contains(&site.0, site.1));
            let mut rows = Vec::from_iter(inside.map(|site| site.2));
            rows.sort_unstable();
            create_locus(rows, Some(window))
        };
        windows.into_iter().filter_map(select_window).collect()
    }
}
