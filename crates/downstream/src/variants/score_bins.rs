//! Variants of interest by the percentile of a score (Wang et al. 2021, Figures 3 and S5).

use std::path::{Path, PathBuf};

use locuskit_analysis::stats::{assign_quantile_groups, run_clustered_wilcoxon_test};
use locuskit_core_types::catalogue::site;
use locuskit_core_types::{Text, Variant, normalize_gene_id};
use locuskit_features::VariantIndex;
use locuskit_io::features::{self, FeatureTable};
use locuskit_io::serialize_paths;
use locuskit_results::rows::EmsScoresRow;
use locuskit_results::{ResultsReader, StepKind, resolve_step_path};
use locuskit_runtime::RunLog;
use ndarray::Array2;
use rayon::prelude::*;

use super::bins::{BinUnit, add_bin_findings, downsample, list_blocks};
use crate::inputs::{HitIndex, HitList};
use crate::{Analysis, AnalysisOutput, AnalysisWarning, Error, Result};

const BIN_QUANTILES: [f64; 6] = [0.5, 0.8, 0.9, 0.95, 0.99, 0.999];
const BIN_LABELS: [&str; 7] = ["0-50", "50-80", "80-90", "90-95", "95-99", "99-99.9", "99.9-100"];

/// How well each score finds the variants of interest.
#[derive(Clone, Debug, serde::Serialize)]
pub struct ScoreBins {
    /// Tables of variants, and perhaps genes, whose columns of numbers are scores. The first
    /// one's rows are the variants that are evaluated.
    #[serde(serialize_with = "serialize_paths")]
    pub scores: Vec<PathBuf>,
    /// The columns to evaluate; all of them if empty.
    pub only: Vec<String>,
    /// The variants of interest.
    pub hits: HitList,
    /// Give each variant its largest score over genes, even if the hits name genes.
    pub by_variant: bool,
}

/// A table of scores, with its rows in order of variant and gene.
struct ScoreTable {
    variants: Vec<Variant>,
    /// The gene of each row, if the table has a column of them.
    loci: Option<Vec<Text>>,
    /// The name of each column of `values`.
    names: Vec<String>,
    values: Array2<f32>,
    /// The indices of the rows, sorted.
    order: Vec<usize>,
}

impl ScoreTable {
    fn read(path: &Path, log: &mut RunLog) -> Result<Self> {
        let mut scores = match ResultsReader::find(&resolve_step_path(path, "ems")?)? {
            Some(reader) if reader.record().step == StepKind::EmsTrain => {
                Self::read_held_out(&reader, log)?
            }
            // `ems score` identifies variants as its input did, so its table is read as a user's.
            Some(reader) => Self::read_table(&reader.get_path::<EmsScoresRow>(), log)?,
            None => Self::read_table(path, log)?,
        };
        let mut order: Vec<usize> = (0..scores.variants.len()).collect();
        order.par_sort_by_key(|&row| (site(&scores.variants[row]), scores.get_gene(row)));
        scores.order = order;
        Ok(scores)
    }

    fn read_held_out(reader: &ResultsReader, log: &mut RunLog) -> Result<Self> {
        let (mut variants, mut loci, mut values) = (Vec::new(), Vec::new(), Vec::new());
        reader.scan::<EmsScoresRow>(|row| {
            variants.push(row.to_variant());
            loci.push(row.locus.into());
            values.push([row.ems as f32, row.ems_normalized as f32]);
            Ok(())
        })?;
        reader.log_input::<EmsScoresRow>(log)?;
        let names = vec!["ems".into(), "ems_normalized".into()];
        Ok(Self { variants, loci: Some(loci), names, values: values.into(), order: Vec::new() })
    }

    fn read_table(path: &Path, log: &mut RunLog) -> Result<Self> {
        let FeatureTable { variants, loci, names, values, dropped, .. } = features::read(path)?;
        log.record_input(path, &dropped)?;
        let variants = variants.ok_or_else(|| Error::NoVariantColumn { path: path.into() })?;
        Ok(Self { variants, loci, names, values, order: Vec::new() })
    }

    fn get_gene(&self, row: usize) -> Option<&str> {
        self.loci.as_ref().map(|genes| normalize_gene_id(&genes[row]))
    }

    /// Each variant's rows, or each pair's.
    fn group_rows(&self, by_gene: bool) -> Vec<&[usize]> {
        let key = |row: usize| (site(&self.variants[row]), self.get_gene(row).filter(|_| by_gene));
        self.order.chunk_by(|&a, &b| key(a) == key(b)).collect()
    }

    /// For each column, the largest value of each of these variants, for its gene if it has one.
    fn look_up_scores(&self, requested: &[(&Variant, Option<&str>)]) -> Vec<Vec<f64>> {
        let groups = self.group_rows(false);
        let variant_index = VariantIndex::new(Vec::from_iter(
            groups.iter().map(|rows| self.variants[rows[0]].clone()),
        ));
        let rows = |&(variant, gene): &(&Variant, Option<&str>)| -> Vec<usize> {
            let rows = variant_index
                .find(variant)
                .map_or(&[][..], |(index, _)| groups[index])
                .iter()
                .copied();
            rows.filter(|&row| gene.zip(self.get_gene(row)).is_none_or(|(a, b)| a == b)).collect()
        };
        let rows: Vec<Vec<usize>> = requested.par_iter().map(rows).collect();
        let column = |values: ndarray::ArrayView1<'_, f32>| {
            Vec::from_iter(rows.iter().map(|rows| {
                f64::from(rows.iter().fold(f32::NAN, |max, &row| max.max(values[row])))
            }))
        };
        self.values.columns().into_iter().map(column).collect()
    }
}

impl Analysis for ScoreBins {
    const NAME: &str = "score-bins";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let hits = HitIndex::read(&self.hits, &mut output.log)?;
        let tables = self
            .scores
            .iter()
            .map(|path| ScoreTable::read(path, &mut output.log))
            .collect::<Result<Vec<_>>>()?;
        let first = tables.first().ok_or(Error::NoScores)?;
        let by_gene = !self.by_variant && first.loci.is_some() && hits.has_genes();
        output.log.set("unit", if by_gene { "variant and gene" } else { "variant" });
        let groups = first.group_rows(by_gene);
        let pair = |index: usize| {
            (
                &first.variants[groups[index][0]],
                first.get_gene(groups[index][0]).filter(|_| by_gene),
            )
        };
        let unit = |index: usize| {
            let (variant, gene) = pair(index);
            Some(BinUnit { variant, is_hit: hits.classify_variant(variant, gene)?, index })
        };
        let units = (0..groups.len()).into_par_iter().filter_map(unit).collect();
        let units = downsample(units, &self.hits).map_err(|error| match by_gene {
            true => Error::MatchByGene(error.into()),
            false => error,
        })?;

        let requested: Vec<_> = units.iter().map(|unit| pair(unit.index)).collect();
        let mut scores: Vec<(String, Vec<f64>)> = Vec::new();
        for (table, number) in tables.iter().zip(1..) {
            for (name, values) in table.names.iter().zip(table.look_up_scores(&requested)) {
                if self.only.is_empty() || self.only.contains(name) {
                    let is_taken = scores.iter().any(|(existing, _)| existing == name);
                    scores.push((
                        if is_taken { format!("{name}.{number}") } else { name.clone() },
                        values,
                    ));
                }
            }
        }
        if let Some(name) =
            self.only.iter().find(|&name| scores.iter().all(|(existing, _)| existing != name))
        {
            return Err(Error::UnknownScore { name: name.clone() });
        }
        let blocks = list_blocks(&units);
        for (name, values) in &scores {
            let missing_count = values.iter().filter(|value| value.is_nan()).count();
            if missing_count > 0 {
                output.log.warn(AnalysisWarning::MissingScores {
                    score: name.clone(),
                    missing_count,
                    variant_count: units.len(),
                });
            }
            let [hits, others] = [true, false].map(|kind| {
                let all = blocks
                    .iter()
                    .zip(0..)
                    .flat_map(|(block, number)| block.clone().map(move |index| (index, number)));
                Vec::from_iter(
                    all.filter(|&(index, _)| units[index].is_hit == kind)
                        .map(|(index, block)| (values[index], block)),
                )
            });
            output.add_question("auc", "The chance that a hit outscores another variant").add(
                name,
                "",
                run_clustered_wilcoxon_test(&hits, &others),
            );
        }
        let columns: Vec<_> = scores
            .iter()
            .map(|(name, values)| (name.as_str(), assign_quantile_groups(values, &BIN_QUANTILES)))
            .collect();
        add_bin_findings(&units, &columns, &BIN_LABELS, output);
        Ok(())
    }
}
