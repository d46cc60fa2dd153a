//! CAFEH, COLOC and eCAVIAR under the rules of Arvanitis et al. (2022; Figures 3B and S2).

use std::path::PathBuf;

use locuskit_analysis::stats::{Counts, compute_cohens_kappa};
use locuskit_io::serialize_paths;
use locuskit_results::ViewContent;

use crate::inputs::{
    ColocRule, ColocTable, FitCollection, IndexedFit, NameInterner, SignalCollection,
};
use crate::pairs::iter_pairs;
use crate::{Analysis, AnalysisOutput, Error, FitInputs, Result};

/// eCAVIAR calls a pair if one variant has at least this PIP in both studies.
const SHARED_PIP: f32 = 0.5;

/// How often the methods call the same pairs of studies colocalized. The pairs are those with an
/// H3 + H4 of 0.5 or more or, without COLOC, those in which the joint fit gives both a signal.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Agreement {
    /// Joint fits.
    pub results: FitInputs,
    /// COLOC's results.
    #[serde(serialize_with = "serialize_paths")]
    pub coloc: Option<PathBuf>,
    /// The results of eCAVIAR, or any PIPs.
    #[serde(serialize_with = "serialize_paths")]
    pub ecaviar: Option<PathBuf>,
}

/// Two methods' calls.
#[derive(Clone, Copy, Default)]
struct CallComparison {
    /// The pairs called by both methods, by only the first, by only the second, and by neither.
    cells: [u64; 4],
    counts: Counts,
}

impl Analysis for Agreement {
    const NAME: &str = "agreement";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let log = &mut output.log;
        let signals = SignalCollection::read(&self.results, log)?;
        let (studies, names) = (&signals.studies, &signals.studies.names);
        let coloc = self.coloc.as_ref().map(|path| ColocTable::read(path, log)).transpose()?;
        let read = |path: &PathBuf| {
            FitCollection::read(&FitInputs::from_path(path), ViewContent::Pips, log)
        };
        let ecaviar = self.ecaviar.as_ref().map(read).transpose()?;
        let match_studies = |other_names: &NameInterner| {
            Vec::from_iter(other_names.iter().map(|name| names.find_similar(name)))
        };
        let coloc_studies =
            coloc.as_ref().map(|table| match_studies(&table.studies)).unwrap_or_default();
        let ecaviar_studies =
            ecaviar.as_ref().map(|pips| match_studies(&pips.studies.names)).unwrap_or_default();

        let mut methods = Vec::from(["cafeh_any", "cafeh_top", "cafeh_all"]);
        methods.extend(
            coloc.as_ref().map(|_| "coloc").into_iter().chain(ecaviar.as_ref().map(|_| "ecaviar")),
        );
        let method_indices: Vec<usize> = (0..methods.len()).collect();
        let mut shares = vec![Counts::default(); methods.len()];
        let mut comparisons = vec![CallComparison::default(); iter_pairs(&method_indices).count()];
        let mut table = output
            .create_table("calls.tsv", &format!("locus study1 study2 {}", methods.join(" ")))?;
        for gene in &signals.genes {
            let is_included = |study: usize| studies.is_tissue(study) || studies.is_gwas(study);
            let (active_studies, mut fits) =
                (gene.list_active_studies(is_included), vec![None; names.len()]);
            for fit in ecaviar.iter().flat_map(|pips| pips.get_gene_fits(&gene.id)) {
                if let Some(study) = ecaviar_studies[fit.study] {
                    fits[study] = Some(fit);
                }
            }
            let pairs: Vec<([usize; 2], Option<bool>)> = match &coloc {
                None => {
                    iter_pairs(&active_studies).map(|(a, b)| ([a.study, b.study], None)).collect()
                }
                Some(table) => Vec::from_iter(
                    table.get_gene_pairs(&gene.id).unwrap_or(&[]).iter().filter_map(|pair| {
                        let is_fitted = |&study: &usize| {
                            is_included(study) && gene.fitted.binary_search(&study).is_ok()
                        };
                        let [a, b] = pair
                            .studies
                            .map(|study| coloc_studies[study as usize].filter(is_fitted));
                        Some(([a?, b?], Some(pair.is_shared())))
                    }),
                ),
            };
            // The number of pairs with each pattern of calls, in which each method is one bit.
            let mut patterns = vec![0; 1 << methods.len()];
            for (pair, by_coloc) in pairs {
                let by_ecaviar = fits[pair[0]].zip(fits[pair[1]]).map(has_shared_variant);
                if ecaviar.is_some() && by_ecaviar.is_none() {
                    continue;
                }
                let [a, b] =
                    pair.map(|study| active_studies.binary_search_by_key(&study, |c| c.study).ok());
                let by_rule = ColocRule::ALL.map(|rule| {
                    a.zip(b).is_some_and(|(a, b)| {
                        rule.is_satisfied(&active_studies[a], &active_studies[b])
                    })
                });
                let calls: Vec<u32> =
                    by_rule.into_iter().chain(by_coloc).chain(by_ecaviar).map(u32::from).collect();
                patterns[calls.iter().rev().fold(0, |bits, &call| 2 * bits + call as usize)] += 1;
                let labels = [gene.id.as_str(), &names[pair[0]], &names[pair[1]]];
                table.row(&Vec::from_iter(
                    labels.iter().map(|x| x as _).chain(calls.iter().map(|x| x as _)),
                ))?;
            }
            let count = |mask: usize, bits: usize| -> u64 {
                patterns
                    .iter()
                    .enumerate()
                    .filter(|(pattern, _)| pattern & mask == bits)
                    .map(|(_, count)| count)
                    .sum()
            };
            for (method, share) in shares.iter_mut().enumerate() {
                share.add_cluster([(count(1 << method, 1 << method), count(0, 0)), (0, 0)]);
            }
            for ((a, b), comparison) in iter_pairs(&method_indices).zip(&mut comparisons) {
                let (a, b) = (1 << a, 1 << b);
                let cells = [a | b, a, b, 0].map(|bits| count(a | b, bits));
                for (sum, cell) in comparison.cells.iter_mut().zip(cells) {
                    *sum += cell;
                }
                comparison.counts.add_cluster([
                    (cells[0], cells[0] + cells[1]),
                    (cells[2], cells[2] + cells[3]),
                ]);
            }
        }
        table.finish()?;
        if shares[0].estimate_proportion().is_none() {
            return Err(Error::NoComparablePairs { studies: names.to_list() });
        }

        let question = output
            .add_question("colocalized", "Pairs of studies that each method calls colocalized");
        for (method, share) in methods.iter().zip(&shares) {
            question.add(method, "", share.estimate_proportion());
        }
        let mut table = output
            .create_table("agreement.tsv", "method1 method2 both only1 only2 neither kappa")?;
        for ((&a, &b), CallComparison { cells, counts }) in
            iter_pairs(&method_indices).zip(comparisons)
        {
            let [both, first, second, neither] = &cells;
            table.row(&[
                &methods[a],
                &methods[b],
                both,
                first,
                second,
                neither,
                &compute_cohens_kappa(cells),
            ])?;
            // CAFEH's three rules imply one another, which needs no test.
            if b >= ColocRule::ALL.len() {
                let heading =
                    "The second method's odds of a call, with the first's call against without";
                output.add_question("agreement", heading).add(
                    methods[a],
                    methods[b],
                    counts.odds_ratio(),
                );
            }
        }
        Ok(table.finish()?)
    }
}

fn has_shared_variant((a, b): (&IndexedFit, &IndexedFit)) -> bool {
    a.view
        .pips
        .iter()
        .any(|entry| entry.pip >= SHARED_PIP && b.view.get_pip(entry.variant) >= SHARED_PIP)
}
