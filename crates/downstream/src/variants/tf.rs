//! Transcription factors and tissue-specific eQTLs (Wang et al. 2021, Figures 5b to 5d).

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use locuskit_analysis::stats::Moments;
use locuskit_annotations::AnnotationSources;
use locuskit_io::annotations::{AnnotationKind, SadScores};
use locuskit_io::matrix::{self, LabelledMatrix};
use locuskit_io::table::Table;
use locuskit_io::{Tally, gct, serialize_paths};
use locuskit_results::ViewContent;
use locuskit_runtime::RunLog;
use rustc_hash::{FxHashMap, FxHashSet};

use super::specific::iter_causal_eqtls;
use crate::inputs::{FitCollection, StudyRegistry};
use crate::{Analysis, AnalysisOutput, Error, FitInputs, Result};

/// A factor is specific to the tissue in which it is highest, if that is this many standard
/// deviations above its mean.
const MIN_STANDARD_DEVIATIONS: f64 = 2.0;
/// With fewer tissues, no value can be that many standard deviations above the mean.
const MIN_TISSUES: usize = 6;
/// Its controls are the tissues in which it is this many times lower.
const CONTROL_FOLD_CHANGE: f64 = 10.0;
const SYMBOL: [&str; 6] =
    ["hgnc_symbol", "symbol", "gene_symbol", "gene_name", "description", "gene"];

/// Whether the eQTLs that are specific to a tissue score higher than those of control tissues on
/// the features of the transcription factors that are specific to it.
#[derive(Clone, Debug, serde::Serialize)]
pub struct TranscriptionFactors {
    /// The fine-mapping.
    pub results: FitInputs,
    /// Scores or motif matches. A feature belongs to the factor whose symbol is a word of its name.
    pub sources: AnnotationSources,
    /// Genes by tissues, in transcripts per million.
    #[serde(serialize_with = "serialize_paths")]
    pub tpm: PathBuf,
    /// The symbols of the transcription factors.
    #[serde(serialize_with = "serialize_paths")]
    pub factors: PathBuf,
}

/// The tissue that a factor is specific to, and its controls.
struct Specificity {
    tissue: usize,
    controls: Vec<usize>,
}

impl Analysis for TranscriptionFactors {
    const NAME: &str = "tf";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let log = &mut output.log;
        let pips = FitCollection::read(&self.results, ViewContent::Pips, log)?;
        pips.studies.require_tissues(2)?;
        let factors = find_specific_factors(
            &self.tpm,
            &read_factors(&self.factors, log)?,
            &pips.studies,
            log,
        )?;
        let (tracks, labels) =
            (self.sources.load_annotator(log)?, read_target_labels(&self.sources)?);
        let chosen = tracks.features().iter().enumerate().filter_map(|(column, feature)| {
            let label = feature.name.rsplit_once(':').and_then(|(_, id)| labels.get(id));
            let name = label
                .map_or_else(|| feature.name.clone(), |label| format!("{} {label}", feature.name));
            // A symbol may hold a hyphen, as NKX2-1 does, or follow one, as in eGFP-SPI1.
            let words = name.split(|c: char| !c.is_alphanumeric() && c != '-');
            let mut words = words.flat_map(|word| [word].into_iter().chain(word.split('-')));
            let factor = words.find_map(|word| factors.get_key_value(&word.to_uppercase()))?;
            Some((column, name.clone(), factor))
        });
        let chosen: Vec<_> = chosen.collect();
        if chosen.is_empty() {
            return Err(Error::NoFactorFeatures { factor_count: factors.len() });
        }

        // A variant counts once in a tissue, however many genes it acts on.
        let specific =
            iter_causal_eqtls(&pips).flat_map(|(_, eqtls)| eqtls).filter(|eqtl| eqtl.is_specific);
        let specific: BTreeSet<(usize, usize)> =
            specific.map(|eqtl| (eqtl.variant, eqtl.study)).collect();
        let variants: Vec<_> = specific.iter().map(|&(index, _)| &pips.variants[index]).collect();
        let columns: Vec<usize> = chosen.iter().map(|feature| feature.0).collect();
        let values = tracks.select_columns(&columns).annotate(&variants)?;
        let mut table = output.create_table("features.tsv", "feature factor study controls")?;
        let names = &pips.studies.names;
        for ((_, name, (symbol, Specificity { tissue, controls })), values) in
            chosen.iter().zip(values.columns())
        {
            let control_names: Vec<&str> = controls.iter().map(|&study| &names[study]).collect();
            table.row(&[name, symbol, &&names[*tissue], &control_names.join(",")])?;
            let compute_moments = |tissues: &[usize]| -> Moments {
                let mut rows: Vec<_> = specific
                    .iter()
                    .zip(values)
                    .filter(|((_, study), _)| tissues.contains(study))
                    .collect();
                rows.dedup_by_key(|((variant, _), _)| *variant);
                rows.into_iter().map(|(_, value)| f64::from(value.abs())).collect()
            };
            output
                .add_question("tf", "The size of a factor's score: eQTLs specific to its tissue, less to its controls")
                .add(&names[*tissue], name, compute_moments(&[*tissue]).run_welch_t_test(&compute_moments(controls)));
        }
        Ok(table.finish()?)
    }
}

/// The labels of SAD files' targets, by their IDs.
fn read_target_labels(sources: &AnnotationSources) -> Result<FxHashMap<String, String>> {
    let mut labels = FxHashMap::default();
    for track in &sources.tracks {
        if AnnotationKind::from_path(&track.path)? == AnnotationKind::Sad {
            let file = SadScores::open(&track.path)?;
            labels.extend(
                file.target_ids().iter().cloned().zip(file.target_labels().iter().cloned()),
            );
        }
    }
    Ok(labels)
}

/// One symbol a line, or a table with a column of symbols and perhaps `Is TF?`.
fn read_factors(path: &Path, log: &mut RunLog) -> Result<FxHashSet<String>> {
    let table = Table::open(path)?;
    let column = if table.names().len() == 1 { 0 } else { table.require_column(&SYMBOL)? };
    // A list's first line may have been taken for a header.
    let (first, is_tf_column) =
        (table.names()[column].to_uppercase(), table.find_column(&["is_tf"]));
    let symbols = table.map_rows(&[column, is_tf_column.unwrap_or(column)], |row| {
        let is_factor =
            is_tf_column.is_none_or(|index| !row.text(index).eq_ignore_ascii_case("no"));
        Ok(is_factor.then(|| row.text(column).to_uppercase()))
    })?;
    log.record_input(path, &Tally::default())?;
    Ok(symbols.into_iter().flatten().chain([first]).collect())
}

/// The tissue-specific factors. Specificity is assessed among all the table's tissues, whether or
/// not they were fine-mapped.
fn find_specific_factors(
    path: &Path,
    factors: &FxHashSet<String>,
    studies: &StudyRegistry,
    log: &mut RunLog,
) -> Result<FxHashMap<String, Specificity>> {
    let LabelledMatrix { rows, columns, values } = read_tpm(path)?;
    log.record_input(path, &Tally::default())?;
    let study = |name: &String| studies.names.find_similar(name).filter(|&s| studies.is_tissue(s));
    let column_studies: Vec<Option<usize>> = columns.iter().map(study).collect();
    if column_studies.iter().flatten().count() < 2 || columns.len() < MIN_TISSUES {
        return Err(Error::TooFewTpmColumns {
            path: path.into(),
            required: MIN_TISSUES,
            studies: studies.names.to_list(),
        });
    }
    let specific = rows.iter().zip(values.rows()).filter_map(|(labels, levels)| {
        let name =
            labels.iter().map(|label| label.to_uppercase()).find(|name| factors.contains(name))?;
        let (moments, max_level) =
            (levels.iter().copied().collect::<Moments>(), levels.fold(0.0, |a, &b| b.max(a)));
        let select_studies = |predicate: &dyn Fn(f64) -> bool| -> Vec<Option<usize>> {
            levels
                .iter()
                .zip(&column_studies)
                .filter(|(level, _)| predicate(**level))
                .map(|(_, &study)| study)
                .collect()
        };
        let controls: Vec<usize> = select_studies(&|level| level * CONTROL_FOLD_CHANGE < max_level)
            .into_iter()
            .flatten()
            .collect();
        let is_outlier =
            max_level - moments.mean() > MIN_STANDARD_DEVIATIONS * moments.variance().sqrt();
        match select_studies(&|level| level == max_level)[..] {
            [Some(tissue)] if is_outlier && !controls.is_empty() => {
                Some((name, Specificity { tissue, controls }))
            }
            _ => None,
        }
    });
    Ok(specific.collect())
}

/// A GCT file, or a table whose labels end with the column of symbols.
fn read_tpm(path: &Path) -> Result<LabelledMatrix> {
    Ok(match gct::read(path)? {
        Some(matrix) => matrix,
        None => {
            matrix::read(path, 1 + Table::open_labelled(path)?.find_column(&SYMBOL).unwrap_or(0))?
        }
    })
}
