//! Parses table rows into records.

use std::ops::RangeInclusive;

use locuskit_core_types::{Chrom, Region, normalize_gene_id};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ReadOptions;
use super::agreement::is_p_inconsistent;
use super::cells::{StatisticCells, TableCells};
use super::estimate::EffectEstimate;
use super::htp::HtpCells;
use super::plan::{CountedAllele, ReadPlan, SampleSize};
use super::rvtests::{GroupedCells, is_variant_term};
use super::store::{Anomaly, RecordStore, SumstatsRecord};
use super::vcf::VcfSampleCells;
use crate::columns::{Field, VariantRef};
use crate::table::{Batch, UNKNOWN_LINE};
use crate::{DropReason, Result};

/// An imputation quality is a ratio of variances, so its estimate can exceed 1.
const QUALITY_RANGE: RangeInclusive<f64> = 0.0..=2.0;

/// Regions as sorted disjoint ranges, for each chromosome.
struct MergedRegions(FxHashMap<Chrom, Vec<(u32, u32)>>);

impl MergedRegions {
    fn new(regions: &[Region]) -> Self {
        let mut regions: Vec<_> = regions.iter().collect();
        regions.sort();
        let mut by_chrom = FxHashMap::<_, Vec<(u32, u32)>>::default();
        for region in regions {
            let ranges = by_chrom.entry(region.chrom.clone()).or_default();
            match ranges.last_mut() {
                Some((_, end)) if region.start <= *end => *end = region.end.max(*end),
                _ => ranges.push((region.start, region.end)),
            }
        }
        Self(by_chrom)
    }

    fn contains(&self, site: &VariantRef<'_>) -> bool {
        let ranges = self.0.get(&Chrom::new(site.chrom)).map_or(&[][..], Vec::as_slice);
        let next = ranges.partition_point(|&(_, end)| end < site.pos);
        ranges.get(next).is_some_and(|&(start, _)| start <= site.pos)
    }
}

pub(super) struct SumstatsParser<'a> {
    plan: &'a ReadPlan,
    /// The table's column names.
    names: &'a [String],
    regions: Option<MergedRegions>,
    phenotypes: Option<FxHashSet<&'a str>>,
    zero_based: bool,
}

impl<'a> SumstatsParser<'a> {
    pub fn new(
        plan: &'a ReadPlan,
        names: &'a [String],
        options: &'a ReadOptions,
        regions: Option<&[Region]>,
        zero_based: bool,
    ) -> Self {
        let phenotypes = options.phenotypes.as_ref().filter(|_| plan.columns.has(Field::Locus));
        Self {
            plan,
            names,
            regions: regions.map(MergedRegions::new),
            phenotypes: phenotypes.map(|ids| ids.iter().map(|id| normalize_gene_id(id)).collect()),
            zero_based,
        }
    }

    pub fn parse(&self, batch: &Batch<'_>) -> Result<RecordStore> {
        let columns = &self.plan.columns;
        let mut store = RecordStore::default();
        store.records.reserve(batch.len());
        store.text.reserve(batch.len() * 20);
        for row in batch.rows() {
            let phenotype = columns.text(&row, Field::Locus);
            if self
                .phenotypes
                .as_ref()
                .is_some_and(|requested| !requested.contains(normalize_gene_id(phenotype)))
            {
                continue;
            }
            if let Some(test) = columns.get(Field::Test).filter(|&test| {
                !is_additive(row.text(test))
                    && !is_variant_term(columns.spec.layout, row.text(test))
            }) {
                store.anomalies.add(Anomaly::NonAdditiveTerm, || row.describe(test));
                continue;
            }
            let Some(mut site) = columns.parse_site(&row)? else {
                store.drop_row(DropReason::UnidentifiedVariant, || columns.describe_site(&row));
                continue;
            };
            site.pos = site.pos.saturating_add(u32::from(self.zero_based && site.has_position()));
            if self
                .regions
                .as_ref()
                .is_some_and(|regions| site.has_position() && !regions.contains(&site))
            {
                continue;
            }
            if matches!(self.plan.effect_allele, CountedAllele::Minor) {
                (site.other, site.effect) = ("", "");
            }
            let cells = TableCells(columns, row);
            let study = columns.text(&row, Field::Study);
            let required = [
                (Field::Locus, phenotype, DropReason::MissingPhenotype),
                (Field::Study, study, DropReason::MissingStudy),
                (Field::EffectAllele, site.effect, DropReason::MissingAllele),
                (Field::OtherAllele, site.other, DropReason::MissingAllele),
            ];
            let missing =
                required.iter().find(|(field, text, _)| text.is_empty() && columns.has(*field));
            // A sample of the rows is enough to check the p-values.
            let check_p =
                !(2_000..UNKNOWN_LINE).contains(&row.line()) || row.line().is_multiple_of(61);
            if let Some(&(field, _, reason)) = missing {
                store.drop_row(reason, || cells.describe(field));
            } else if let Some(format) = self.plan.format {
                for (allele, effect) in site.effect.split(',').enumerate() {
                    for column in format + 1..self.names.len() {
                        let entry = VcfSampleCells::new(row, format, column, allele);
                        let id = if site.id.is_empty() { entry.id } else { site.id };
                        let site = VariantRef { id, effect, ..site };
                        self.add(&mut store, &entry, &site, [&self.names[column], ""], check_p)?;
                    }
                }
            } else if self.plan.is_htp {
                self.add(&mut store, &HtpCells(cells), &site, [study, phenotype], check_p)?;
            } else if self.plan.has_case_groups {
                self.add(&mut store, &GroupedCells(cells), &site, [study, phenotype], check_p)?;
            } else {
                self.add(&mut store, &cells, &site, [study, phenotype], check_p)?;
            }
        }
        Ok(store)
    }

    #[inline]
    fn add(
        &self,
        store: &mut RecordStore,
        cells: &impl StatisticCells,
        site: &VariantRef<'_>,
        [study, phenotype]: [&str; 2],
        check_p: bool,
    ) -> Result<()> {
        let ReadPlan { estimate_fields, sample_size, frequency, .. } = *self.plan;
        let (effect, se, is_underflow) = match estimate_fields.estimate(cells)? {
            EffectEstimate::Usable { effect, se, underflowed } => {
                if underflowed {
                    store.anomalies.add(Anomaly::PValueUnderflow, || {
                        cells.describe(estimate_fields.precision)
                    });
                }
                (effect, se, underflowed)
            }
            EffectEstimate::Unusable(reason, field) => {
                store.drop_row(reason, || cells.describe(field));
                return Ok(());
            }
        };
        let (mut alt_count, mut alleles) = (f64::NAN, f64::NAN);
        if sample_size == SampleSize::Alleles || frequency == Some(Field::AlleleCount) {
            (alt_count, alleles) =
                (cells.number(Field::AlleleCount)?, cells.number(Field::AlleleNumber)?);
            if alt_count > alleles {
                store
                    .anomalies
                    .add(Anomaly::AlleleCountsSwapped, || cells.describe(Field::AlleleCount));
                (alt_count, alleles) = (alleles, alt_count);
            }
        }
        let frequency = match frequency {
            Some(Field::AlleleCount) => alt_count / alleles,
            Some(field) => cells.number(field)?,
            None => f64::NAN,
        };
        let frequency = if (0.0..=1.0).contains(&frequency) { frequency } else { f64::NAN };
        let (cases, controls) = (cells.number(Field::Cases)?, cells.number(Field::Controls)?);
        let n = match sample_size {
            SampleSize::Stated => cells.number(Field::N)?,
            SampleSize::CasesAndControls => cases + controls,
            SampleSize::Alleles => alleles / 2.0,
            SampleSize::MinorAlleles => {
                (cells.number(Field::MinorCount)? / (2.0 * frequency.min(1.0 - frequency))).round()
            }
        };
        let n = if n > 0.0 && n < 1e12 { n } else { f64::NAN };
        // A column named INFO may hold a VCF's annotations instead, which is not an error.
        let quality = cells.number(Field::ImputationQuality).unwrap_or(f64::NAN);
        let quality = if QUALITY_RANGE.contains(&quality) { quality } else { f64::NAN };
        let record = SumstatsRecord {
            effect,
            se,
            text: store.push_site_text(site, cells.text(Field::Alias)),
            n: n as f32,
            frequency: frequency as f32,
            imputation_quality: quality.clamp(0.0, 1.0) as f32,
            is_underflow,
            counts_reference: if self.plan.reference_known {
                Some(false)
            } else {
                let reference = Some(cells.text(Field::Ref)).filter(|allele| !allele.is_empty());
                reference.map(|allele| allele.eq_ignore_ascii_case(site.effect))
            },
            pos: site.pos,
            group: store.intern_group(study, phenotype, site.chrom),
        };
        if cases > 0.0 {
            store.count_cases(
                record.group,
                [cases, if controls.is_nan() { n - cases } else { controls }],
            );
        }
        if check_p && let Some(disagrees) = is_p_inconsistent(cells, estimate_fields, record.z()) {
            store.p_checks[usize::from(disagrees)] += 1;
            if let (true, Some(p)) = (disagrees, estimate_fields.p) {
                store.anomalies.add(Anomaly::PValueMismatch, || {
                    format!("{}, but z = {:.3}", cells.describe(p), record.z())
                });
            }
        }
        store.records.push(record);
        Ok(())
    }
}

/// PLINK and REGENIE also write rows for covariates, dominance and interactions.
fn is_additive(test: &str) -> bool {
    const MODEL_SUFFIXES: [&str; 8] =
        ["WGR", "LR", "LOG", "FIRTH", "SPA", "POISSON", "COX", "CONDTL"];
    let mut parts = test.split('-');
    test == "ADD"
        || parts.next().is_some_and(|term| term.eq_ignore_ascii_case("ADD"))
            && parts.all(|part| MODEL_SUFFIXES.iter().any(|name| part.eq_ignore_ascii_case(name)))
}
