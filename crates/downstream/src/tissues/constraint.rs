//! Gene constraint (Arvanitis et al. 2022, Figures 4B and S17).

use std::path::PathBuf;

use locuskit_analysis::stats::{assign_quantile_groups, run_wilcoxon_test};
use locuskit_io::{Tally, serialize_paths};

use super::classes::GeneClasses;
use crate::inputs::user_table;
use crate::pairs::iter_pairs;
use crate::{Analysis, AnalysisOutput, Result};

const SYMBOL: &str = "?gene symbol gene_symbol gene_name";

/// Whether the classes of genes differ in a score such as pLI.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Constraint {
    /// The classes of genes.
    pub classes: GeneClasses,
    /// A table of genes and their scores, such as gnomAD's.
    #[serde(serialize_with = "serialize_paths")]
    pub scores: PathBuf,
    /// The score's column; by default pLI.
    pub column: Option<String>,
}

impl Analysis for Constraint {
    const NAME: &str = "constraint";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let genes = self.classes.classify(output)?;
        let column =
            self.column.as_ref().map_or("pLI lof.pLI".into(), |name| name.replace(' ', "_"));
        let (mut scores, mut dropped) = (vec![f64::NAN; genes.classes.len()], Tally::default());
        let columns = ([user_table::GENE, SYMBOL, "?canonical"], [column.as_str()]);
        user_table::scan(
            &self.scores,
            columns,
            &mut output.log,
            |[id, symbol, canonical], [score]| {
                let found = [id, symbol]
                    .map(|name| genes.index.find(name))
                    .into_iter()
                    .find(|f| !f.is_empty());
                for &gene in
                    found.filter(|_| !canonical.eq_ignore_ascii_case("false")).unwrap_or(&[])
                {
                    if scores[gene].is_nan() {
                        scores[gene] = score;
                    } else if scores[gene] != score {
                        dropped.add("a gene's second score", || id.into());
                    }
                }
                Ok(())
            },
        )?;
        output.log.record_dropped(&self.scores, &dropped);
        if scores.iter().all(|score| score.is_nan()) {
            return Err(genes.create_unmatched_error(&self.scores));
        }

        // Each class is compared with all the other genes, and with each other class.
        let classes: Vec<usize> = (0..genes.names.len()).collect();
        let against_rest = classes.iter().map(|&class| (class, None));
        let contrasts = against_rest.chain(iter_pairs(&classes).map(|(&a, &b)| (a, Some(b))));
        let tertiles = assign_quantile_groups(&genes.strengths, &[1.0 / 3.0, 2.0 / 3.0]);
        for (class, other) in contrasts {
            let test = |tertile: Option<usize>| {
                let select_scores = |predicate: &dyn Fn(Option<usize>) -> bool| -> Vec<f64> {
                    let in_tertile = (0..scores.len())
                        .filter(|&index| tertile.is_none() || tertiles[index] == tertile);
                    in_tertile
                        .filter(|&index| predicate(genes.classes[index]))
                        .map(|index| scores[index])
                        .collect()
                };
                let is_other = |gene_class| {
                    if other.is_some() { gene_class == other } else { gene_class != Some(class) }
                };
                run_wilcoxon_test(
                    &select_scores(&|gene_class| gene_class == Some(class)),
                    &select_scores(&is_other),
                )
            };
            let name = format!(
                "{} against {}",
                &genes.names[class],
                other.map_or("the rest", |index| &genes.names[index])
            );
            output
                .add_question("score", "The chance that the first gene has the higher score")
                .add(&name, "", test(None));
            for (tertile, strength) in ["weak", "medium", "strong"].into_iter().enumerate() {
                if tertiles.iter().any(Option::is_some) {
                    let heading = "The same in thirds of the genes, by the strength of their eQTLs";
                    output.add_question("by_strength", heading).add(
                        &name,
                        strength,
                        test(Some(tertile)),
                    );
                }
            }
        }
        Ok(())
    }
}
