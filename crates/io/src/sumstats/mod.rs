//! QTL and GWAS summary statistics, in any layout.

mod agreement;
mod cells;
mod duplicates;
mod estimate;
mod htp;
mod interpret;
mod metadata;
mod p_value;
mod parse;
mod plan;
mod rvtests;
mod sample_size;
mod spooled;
mod store;
mod underflow;
mod validate;
mod vcf;

use std::path::Path;

use locuskit_core_types::{Chrom, Region, Variant};

use self::estimate::EstimateFields;
use self::metadata::{Sidecar, StudySize};
use self::parse::SumstatsParser;
pub use self::plan::CountedAllele;
use self::plan::{ReadPlan, SampleSize};
use self::sample_size::{StudyCountEvidence, detect_study_count};
pub use self::spooled::{Extent, SpooledSumstats};
use self::store::{RecordGroup, RecordStore};
pub use crate::columns::{ColumnMap, Description};
use crate::columns::{Field, VariantRef};
use crate::table::Table;
use crate::{Result, Tally, Warning};

/// Which columns and rows to read.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The user's column overrides.
    pub columns: ColumnMap,
    /// Only rows in these regions, and rows with no position. A tabix index is used if there is
    /// one.
    pub regions: Option<Vec<Region>>,
    /// Apply `regions` only to a GWAS, so that no phenotype loses part of its window.
    pub keep_phenotypes_whole: bool,
    /// Only rows of these phenotypes, where the file has a column of them. Ensembl IDs match
    /// across versions.
    pub phenotypes: Option<Vec<String>>,
    /// Accept a file whose effect allele is ambiguous, for a use that does not depend on the sign
    /// of effects. Otherwise such a file is an error.
    pub allow_ambiguous_alleles: bool,
}

/// The usable rows of a statistics file, in file order and without duplicates.
#[derive(Clone, Debug)]
pub struct Sumstats {
    store: RecordStore,
    /// For each study, or for the whole file where it names none.
    sizes: Vec<StudySize>,
    /// False if each row's sample size is its study's.
    has_row_sizes: bool,
    frequency_is_minor: bool,
    /// Whether z has the sign of the effect. False for a file of p-values.
    pub signed: bool,
    /// Which allele the effects count.
    pub effect_allele: CountedAllele,
    /// Whether each variant's `reference` is the genome's REF, and not just the other allele.
    pub reference_known: bool,
    /// Whether the file holds only significant or selected rows, and so no whole locus.
    pub significant_only: bool,
    /// The genome build, where the file states it.
    pub build: Option<String>,
    /// The rows dropped, by reason. Rows that the options exclude are not counted.
    pub dropped: Tally,
    /// How the file was read, with any warnings.
    pub description: Description,
}

/// Reads a text, Parquet or GWAS-VCF file of statistics.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Sumstats> {
    let mut scanned = scan(path, options, |_| Ok(()))?;
    scanned.check_usable(path, options)?;
    duplicates::remove_duplicates(&mut scanned.store);
    underflow::estimate_underflowed_rows(&mut scanned.store);
    Ok(scanned.into_sumstats(options))
}

/// A file's rows, before file-level validation.
struct ScannedFile {
    store: RecordStore,
    plan: ReadPlan,
    sidecar: Sidecar,
    preamble: Vec<String>,
}

/// `drain` is called as the store grows, and may remove its rows.
fn scan(
    path: &Path,
    options: &ReadOptions,
    mut drain: impl FnMut(&mut RecordStore) -> Result<()>,
) -> Result<ScannedFile> {
    let mut table = Table::open(path)?;
    let plan = ReadPlan::new(&table, options)?;
    let sidecar = Sidecar::read_for(path)?;
    let is_unfiltered = options.keep_phenotypes_whole && plan.columns.has(Field::Locus);
    let regions = options.regions.as_deref().filter(|_| !is_unfiltered);
    if let Some(regions) = regions {
        table.restrict_to_regions(regions)?;
    }
    let (names, preamble) = (table.names().to_vec(), table.preamble().to_vec());
    let mut requested = plan.columns.used_columns();
    requested.extend(plan.format.into_iter().flat_map(|format| format..names.len()));
    let parser = SumstatsParser::new(&plan, &names, options, regions, sidecar.zero_based);
    let mut store = RecordStore::default();
    table.scan(
        &requested,
        |batch| parser.parse(batch),
        |batch| {
            store.append(batch);
            drain(&mut store)
        },
    )?;
    Ok(ScannedFile { store, plan, sidecar, preamble })
}

impl ScannedFile {
    fn check_usable(&self, path: &Path, options: &ReadOptions) -> Result<()> {
        let is_unfiltered = options.regions.is_none() && options.phenotypes.is_none();
        if is_unfiltered || !self.store.records.is_empty() {
            validate::check_usable(&self.store, path)?;
        }
        // A statistic that the user names is the one to use, whichever test the p-value is from.
        if options.columns.has(self.plan.estimate_fields.precision) {
            return Ok(());
        }
        validate::check_p_agreement(&self.store, &self.plan, path)
    }

    fn into_sumstats(self, options: &ReadOptions) -> Sumstats {
        let Self { mut store, plan, sidecar, preamble } = self;
        let EstimateFields { effect, is_odds_ratio, .. } = plan.estimate_fields;
        let is_log_odds = is_odds_ratio
            || effect == Some(Field::OddsRatio)
            || plan.columns.spec.is_log_odds
            || plan.has_case_groups;
        let conflicts = validate::check_conflicts(&store, &plan);
        let mut description = plan.description;
        description.warnings.extend(conflicts.filter(|_| !options.columns.removes(Field::Locus)));
        let mut has_row_sizes = plan.sample_size != SampleSize::MinorAlleles;
        if let Some(column) = description.get_column(Field::N).map(String::from)
            && !options.columns.has(Field::N)
            && let Some((evidence, max_count)) = detect_study_count(&store, is_log_odds)
        {
            if evidence == StudyCountEvidence::Decisive {
                has_row_sizes = false;
                validate::assign_total_sample_sizes(&mut store);
                description.columns.retain(|entry| entry.0 != Field::N.name());
                description.warnings.push(Warning::StudyCountSkipped { column, max_count });
            } else {
                description.warnings.push(Warning::PossibleStudyCount { column, max_count });
            }
        }
        if plan.sample_size == SampleSize::MinorAlleles {
            validate::assign_median_sample_sizes(&mut store);
            description.warnings.push(Warning::SampleSizeEstimated);
        }
        let is_estimable = effect.is_some() && plan.frequency.is_some();
        description.warnings.extend(validate::collect_warnings(&store, is_estimable));
        let size = |(study, &[cases, controls]): (&String, &[f64; 2])| {
            let stated = match plan.format {
                Some(_) => StudySize::from_vcf_header(&preamble, study),
                None => sidecar.size,
            };
            let size = if cases > 0.0 && controls > 0.0 {
                StudySize { cases, controls, ..stated }
            } else {
                stated
            };
            let is_binary = size.cases > 0.0 || is_log_odds;
            let layout_default = plan.columns.has(Field::Locus).then_some(false);
            StudySize {
                case_control: is_binary.then_some(true).or(size.case_control).or(layout_default),
                ..size
            }
        };
        Sumstats {
            sizes: store.studies.iter().zip(&store.case_counts).map(size).collect(),
            has_row_sizes,
            frequency_is_minor: plan.frequency == Some(Field::Maf),
            signed: plan.estimate_fields.is_signed(),
            effect_allele: plan.effect_allele,
            reference_known: plan.reference_known,
            significant_only: plan.columns.spec.selected || validate::all_significant(&store),
            build: sidecar.build,
            dropped: std::mem::take(&mut store.dropped),
            description,
            store,
        }
    }
}

impl Sumstats {
    /// The number of usable rows.
    pub fn len(&self) -> usize {
        self.store.records.len()
    }

    /// Whether there are no usable rows.
    pub fn is_empty(&self) -> bool {
        self.store.records.is_empty()
    }

    /// The number of rows, dropped or not.
    pub fn n_file_rows(&self) -> usize {
        self.store.n_rows()
    }

    /// Each usable row's index among [all rows](Self::n_file_rows), which is its index in an
    /// unlabelled LD matrix.
    pub fn file_rows(&self) -> Vec<usize> {
        self.store.file_rows().collect()
    }

    /// A row's variant, with the effect allele as `alt`. Unknown parts are empty.
    pub fn variant(&self, row: usize) -> Variant {
        self.store.site(&self.store.records[row]).to_variant()
    }

    /// Whether a row's effect allele is the genome's REF, where a column or its ID gives that.
    pub fn counts_reference(&self, row: usize) -> Option<bool> {
        let record = &self.store.records[row];
        record.counts_reference.or_else(|| {
            let site = self.store.site(record);
            let reference = VariantRef::from_id(site.id).other;
            (!reference.is_empty()).then(|| reference.eq_ignore_ascii_case(site.effect))
        })
    }

    /// A row's second ID, such as the rsID of a file that also has `chr1_100_A_G`; often empty.
    pub fn alias(&self, row: usize) -> &str {
        self.store.alias(&self.store.records[row])
    }

    /// A row's chromosome as the file names it, and its position; empty and 0 where unknown.
    #[inline]
    pub fn position(&self, row: usize) -> (&str, u32) {
        (&self.store.chroms[self.group(row).chrom as usize], self.store.records[row].pos)
    }

    /// The chromosomes as the file names them, in order of appearance.
    pub fn chromosomes(&self) -> impl Iterator<Item = &str> {
        self.store.chroms.iter().map(String::as_str).filter(|chrom| !chrom.is_empty())
    }

    /// Renames a chromosome, for example `23` to `X`.
    pub fn rename_chrom(&mut self, from: &Chrom, to: &Chrom) {
        self.store.chroms.rename(|name| Chrom::new(name) == *from, to.as_str());
    }

    /// The phenotypes, in order of appearance; none for a GWAS.
    pub fn phenotypes(&self) -> &[String] {
        omit_if_unnamed(&self.store.phenotypes)
    }

    /// A row's index into [`phenotypes`](Self::phenotypes).
    #[inline]
    pub fn phenotype(&self, row: usize) -> Option<usize> {
        (!self.phenotypes().is_empty()).then(|| self.group(row).phenotype as usize)
    }

    /// The studies that the file names, by a `study` or `tissue` column or as GWAS-VCF samples.
    pub fn studies(&self) -> &[String] {
        omit_if_unnamed(&self.store.studies)
    }

    /// A row's index into [`studies`](Self::studies).
    #[inline]
    pub fn study(&self, row: usize) -> Option<usize> {
        (!self.studies().is_empty()).then(|| self.group(row).study as usize)
    }

    /// The effect of one effect allele, or its log odds ratio; NaN where only z or p is known.
    #[inline]
    pub fn beta(&self, row: usize) -> f64 {
        if self.se(row).is_nan() { f64::NAN } else { self.store.records[row].effect }
    }

    /// The standard error of [`beta`](Self::beta); NaN where only z or p is known.
    #[inline]
    pub fn se(&self, row: usize) -> f64 {
        self.store.records[row].se
    }

    /// The Wald statistic, always finite; its absolute value unless [`signed`](Self::signed).
    #[inline]
    pub fn z(&self, row: usize) -> f64 {
        self.store.records[row].z()
    }

    /// Whether the row's p-value underflowed and no other column gives its |z|, so that
    /// [`z`](Self::z) is only a lower bound.
    #[inline]
    pub fn is_z_censored(&self, row: usize) -> bool {
        self.store.records[row].is_underflow
    }

    /// The row's sample size, or else its study's; NaN where the file gives neither.
    #[inline]
    pub fn n(&self, row: usize) -> f64 {
        let n = self.store.records[row].n;
        if n.is_nan() { self.sizes[self.group(row).study as usize].n } else { n.into() }
    }

    /// The effect allele's frequency; NaN where unknown, as it is from a minor allele frequency.
    #[inline]
    pub fn frequency(&self, row: usize) -> f64 {
        if self.frequency_is_minor { f64::NAN } else { self.store.records[row].frequency.into() }
    }

    /// The minor allele's frequency; NaN where unknown.
    #[inline]
    pub fn maf(&self, row: usize) -> f64 {
        let frequency = f64::from(self.store.records[row].frequency);
        frequency.min(1.0 - frequency)
    }

    /// The imputation quality (INFO or Rsq), from 0 to 1; NaN where unknown.
    #[inline]
    pub fn imputation_quality(&self, row: usize) -> f64 {
        self.store.records[row].imputation_quality.into()
    }

    /// The numbers of cases and controls in a row's study, where the file gives them.
    pub fn case_counts(&self, row: usize) -> Option<(f64, f64)> {
        let StudySize { cases, controls, .. } = self.sizes[self.group(row).study as usize];
        (cases > 0.0 && controls > 0.0).then_some((cases, controls))
    }

    /// Whether a row's trait is binary, where the file shows it: by odds ratios, case counts or a
    /// stated study type. Molecular phenotypes are taken to be quantitative.
    pub fn is_case_control(&self, row: usize) -> Option<bool> {
        self.sizes[self.group(row).study as usize].case_control
    }

    #[inline]
    fn group(&self, row: usize) -> RecordGroup {
        self.store.groups[self.store.records[row].group as usize]
    }
}

/// A file with no such column has one name, which is empty.
fn omit_if_unnamed(names: &[String]) -> &[String] {
    if names.first().is_some_and(String::is_empty) { &[] } else { names }
}

#[cfg(test)]
mod tests;
