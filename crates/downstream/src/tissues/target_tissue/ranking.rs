//! The counts of loci against another method's ranking of the tissues.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use locuskit_analysis::stats::{Regression, adjust_benjamini_hochberg, run_spearman_test};
use locuskit_io::Tally;

use super::{LocusCounts, RULES};
use crate::inputs::{StudyRegistry, user_table};
use crate::{AnalysisOutput, Error, InvalidRow, Result};

const P_VALUE: &str = "?coefficient_p_value p p_value pval";
/// A tissue is enriched if its p-value passes at this false discovery rate among its GWAS's.
const MAX_FDR: f64 = 0.05;

/// The rank of one tissue. A value that the table lacks is NaN.
#[derive(Clone, Copy)]
struct TissueRank {
    /// Larger is better.
    score: f64,
    log_p: f64,
}

pub fn compare_rankings(
    paths: &[PathBuf],
    studies: &StudyRegistry,
    locus_counts: &[LocusCounts],
    output: &mut AnalysisOutput,
) -> Result<()> {
    let mut entries = BTreeMap::new();
    for path in paths {
        read_ranking(path, studies, &mut entries, output)?;
    }
    for (index, rule) in RULES.iter().enumerate() {
        let (mut y, mut is_enriched, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for gwas_loci in locus_counts {
            let ranked = gwas_loci.tissues.iter().filter_map(|&study| {
                Some((
                    gwas_loci.counts[index][study] as f64,
                    *entries.get(&[gwas_loci.gwas, study])?,
                ))
            });
            let (counts, entries): (Vec<f64>, Vec<TissueRank>) = ranked.unzip();
            let rho = run_spearman_test(
                counts.iter().zip(&entries).map(|(&count, entry)| (count, entry.score)),
            );
            output.add_question("ranking", "Colocalized loci against the supplied ranking").add(
                &studies.names[gwas_loci.gwas],
                rule.name(),
                rho,
            );
            let log_q_values =
                adjust_benjamini_hochberg(&Vec::from_iter(entries.iter().map(|entry| entry.log_p)));
            is_enriched.extend(log_q_values.iter().map(|log_q| {
                if log_q.is_nan() { f64::NAN } else { (log_q.exp() < MAX_FDR).into() }
            }));
            y.extend(counts);
            groups.resize(y.len(), gwas_loci.gwas as u32);
        }
        if is_enriched.iter().any(|value| !value.is_nan()) {
            let model = Regression {
                y: &y,
                predictors: &[&is_enriched],
                groups: &groups,
                n_absorbed_covariates: 0,
            };
            output
                .add_question("enriched", "Colocalized loci, in enriched tissues less in others")
                .add("", rule.name(), model.estimate_first_slope());
        }
    }
    Ok(())
}

/// Adds a table's entries by GWAS and tissue. Without a column of GWAS, the file's name gives it.
fn read_ranking(
    path: &Path,
    studies: &StudyRegistry,
    entries: &mut BTreeMap<[usize; 2], TissueRank>,
    output: &mut AnalysisOutput,
) -> Result<()> {
    let (names, all_gwas) = (&studies.names, studies.require_gwas()?);
    let by_name = names.find_similar(&path.file_prefix().unwrap_or_default().to_string_lossy());
    let file_gwas = if let [only] = all_gwas[..] { Some(only) } else { by_name };
    let (previous_count, mut dropped) = (entries.len(), Tally::default());
    let columns = ([user_table::TISSUE, "?gwas trait phenotype"], [P_VALUE, "?rank", "?score"]);
    user_table::scan(path, columns, &mut output.log, |[tissue, gwas], [p, rank, score]| {
        InvalidRow::check_probability("the p-value", p)?;

        let gwas = if gwas.is_empty() {
            Some(file_gwas.ok_or(InvalidRow::GwasColumnOrFileNameRequired)?)
        } else {
            names.find_similar(gwas)
        };
        let score = [-p, -rank, score].into_iter().find(|value| !value.is_nan());
        match (gwas.zip(names.find_similar(tissue)), score) {
            (None, _) => dropped.add("a tissue or GWAS that the results lack", || tissue.into()),
            (_, None) => dropped.add("no p, rank or score", || tissue.into()),
            (Some(key), Some(score)) => {
                if entries.insert(key.into(), TissueRank { score, log_p: p.ln() }).is_some() {
                    return Err(InvalidRow::DuplicateRank { tissue: tissue.into() });
                }
            }
        }
        Ok(())
    })?;
    output.log.record_dropped(path, &dropped);
    if entries.len() == previous_count {
        return Err(Error::NoRankedStudies { path: path.into(), studies: names.to_list() });
    }
    Ok(())
}
