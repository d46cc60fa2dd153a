//! The fine-mapping that a model is trained or evaluated on.

use std::path::{Path, PathBuf};

use locuskit_annotations::GeneModels;
use locuskit_core_types::{Region, Variant, normalize_gene_id};
use locuskit_dataset::read_tested_variants;
use locuskit_ems::LabelSet;
use locuskit_features::{VariantIndex, merge_variants};
use locuskit_io::columns::ColumnMap;
use locuskit_results::{FineMapped, FitRecord};
use locuskit_runtime::RunLog;
use rustc_hash::FxHashMap;

use super::is_fitted_qtl;
use crate::Result;
use crate::error::EmsStepError;
use crate::fits::published::read_uniform_fits;

/// The files of the fine-mapping.
#[derive(Clone, Debug, Default)]
pub struct FitInputs {
    /// One or two results directories or tables of PIPs. A table may hold two methods.
    pub results: Vec<PathBuf>,
    /// The columns of a table.
    pub columns: ColumnMap,
    /// A table of all the variants that were tested, for results that list only the probable ones.
    pub variants: Option<PathBuf>,
    /// The bases on each side of a gene in which those variants were tested.
    pub window: u32,
    /// The PIP under which a pair is a negative, if not the paper's.
    pub negative_pip: Option<f64>,
}

/// The results of one method, and what else labels their pairs.
pub(crate) struct LabelledFits {
    pub(super) results: FineMapped,
    pub(super) second_method: Option<SecondMethod>,
    pub(super) negative_pip: f64,
}

/// Another method's PIPs by gene and study, in ascending order of index in the first's catalogue.
pub(super) struct SecondMethod(FxHashMap<(String, String), Vec<(u32, f64)>>);

impl LabelledFits {
    pub fn read(inputs: &FitInputs, genes: &GeneModels, log: &mut RunLog) -> Result<Self> {
        let mut methods = Vec::new();
        for path in &inputs.results {
            methods.extend(read_uniform_fits(path, &inputs.columns, log)?);
        }
        if !(1..=2).contains(&methods.len()) {
            return Err(EmsStepError::MethodCount { count: methods.len() }.into());
        }
        let (mut results, path) = (methods.remove(0), &inputs.results[0]);
        let negative_pip = inputs.negative_pip.unwrap_or(LabelSet::NEGATIVE_PIP);
        if !FineMapped::is_at(path) && results.records.iter().all(|r| r.signals.is_empty()) {
            for record in &mut results.records {
                let posterior = LabelSet::create_label_posterior(record.posterior().pip);
                record.set_posterior(&record.tested_variants(), &posterior, None, 0.0);
            }
        }
        match (&inputs.variants, FineMapped::is_at(path)) {
            (Some(_), true) => return Err(EmsStepError::VariantsWithDirectory.into()),
            (Some(all), _) => {
                add_unlisted(&mut results, read_tested_variants(all, log)?, genes, inputs.window)
            }
            (None, false) => check_negatives(&results, path, negative_pip)?,
            (None, true) => {}
        }
        let second_method =
            methods.pop().map(|other| SecondMethod::new(&results, other)).transpose()?;
        Ok(Self { results, second_method, negative_pip })
    }
}

impl SecondMethod {
    fn new(first: &FineMapped, mut other: FineMapped) -> Result<Self> {
        other.records.retain(is_fitted_qtl);
        // Two runs of one study each are of the same study, whatever their names.
        let find_only_study = |records: &[FitRecord]| {
            let mut names =
                records.iter().filter(|record| is_fitted_qtl(record)).map(|record| &record.study);
            names.next().filter(|first| names.all(|name| name == *first)).cloned()
        };
        let renamed = find_only_study(&other.records).and(find_only_study(&first.records));
        let index = VariantIndex::new(&first.catalogue);
        let convert_record = |record: FitRecord| {
            let reindex = |&(j, pip): &(u32, f64)| {
                Some((index.find(&other.catalogue[j as usize])?.0 as u32, pip))
            };
            let mut pips: Vec<(u32, f64)> = record.pips.iter().filter_map(reindex).collect();
            pips.sort_by_key(|row| row.0);
            (
                (
                    normalize_gene_id(&record.locus.id).to_owned(),
                    renamed.clone().unwrap_or(record.study),
                ),
                pips,
            )
        };
        let second = Self(other.records.into_iter().map(convert_record).collect());
        match first.records.iter().any(|record| second.get_pips(record).is_some()) {
            true => Ok(second),
            false => Err(EmsStepError::DisjointMethods.into()),
        }
    }

    /// Its PIPs at the first method's locus; none if it did not fit that.
    pub fn get_pips(&self, record: &FitRecord) -> Option<&[(u32, f64)]> {
        self.0
            .get(&(normalize_gene_id(&record.locus.id).into(), record.study.clone()))
            .map(Vec::as_slice)
    }
}

/// A table that lists only probable variants has no negatives, and no loci to compare a set with.
fn check_negatives(results: &FineMapped, path: &Path, negative_pip: f64) -> Result<()> {
    let pips = || results.records.iter().flat_map(|record| &record.pips);
    if 20 * pips().filter(|&&(_, pip)| pip < negative_pip).count() >= pips().count() {
        return Ok(());
    }
    Err(EmsStepError::MissingNegatives { path: path.into(), negative_pip }.into())
}

/// Makes each locus hold every variant of its window, with a PIP of 0 where it was not listed. A
/// locus that is no known gene keeps the span of its listed variants.
fn add_unlisted(
    results: &mut FineMapped,
    mut tested: Vec<Variant>,
    genes: &GeneModels,
    window: u32,
) {
    // Of two IDs for one site the catalogue keeps the first.
    tested.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    let listed = std::mem::take(&mut results.catalogue);
    let index = VariantIndex::new(&listed);
    tested.retain(|variant| index.find(variant).is_none());
    let (all, new_indices) = merge_variants(vec![listed, tested]);
    for record in &mut results.records {
        let tested_indices: Vec<u32> =
            record.tested_variants().into_iter().map(|j| new_indices[j as usize]).collect();
        record.reindex(|j| new_indices[j as usize]);
        let Some(span) = record.locus.window.take() else {
            record.set_tested(tested_indices);
            continue;
        };
        let gene = genes
            .find_all_indices(&record.locus.id)
            .map(|index| &genes[index])
            .find(|gene| gene.region.chrom == span.chrom);
        let tss_window = gene
            .map(|gene| Region { start: gene.tss, end: gene.tss, ..span.clone() }.widened(window));
        let region = tss_window.map_or(span.clone(), |tss_window| Region {
            start: tss_window.start.min(span.start),
            end: tss_window.end.max(span.end),
            ..tss_window
        });
        record.set_tested(locuskit_core_types::catalogue::find_index_range(&all, &region));
        record.locus.window = Some(region);
    }
    results.catalogue = all;
}
