//! Colocalization at genes whose tissue is known.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use locuskit_analysis::stats::Counts;
use locuskit_annotations::GeneModels;
use locuskit_io::Tally;

use super::{RULES, TargetTissue};
use crate::inputs::{ColocTable, GeneNameIndex, SignalCollection, user_table};
use crate::{AnalysisOutput, Error, InvalidRow, Result};

const METHODS: [&str; 3] = ["cafeh_any", "cafeh_top", "coloc"];
const STRATA: [&str; 3] = ["all genes", "with an eQTL there", "without an eQTL there"];

pub fn evaluate_known_genes(
    analysis: &TargetTissue,
    path: &Path,
    signals: &SignalCollection,
    output: &mut AnalysisOutput,
) -> Result<()> {
    let names = &signals.studies.names;
    let coloc =
        analysis.coloc.as_ref().map(|path| ColocTable::read(path, &mut output.log)).transpose()?;
    let coloc_names = coloc.iter().flat_map(|table| table.studies.iter());
    let coloc_studies: Vec<Option<usize>> =
        coloc_names.map(|name| names.find_similar(name)).collect();
    if let Some(path) = analysis
        .coloc
        .as_ref()
        .filter(|_| !coloc_studies.iter().flatten().any(|&s| signals.studies.is_gwas(s)))
    {
        return Err(Error::NoGwasComparisons { path: path.clone() });
    }
    let methods = &METHODS[..RULES.len() + usize::from(coloc.is_some())];
    let mut table = output
        .create_table("known.tsv", "gwas locus gene method has_eqtl in_known n_colocalized")?;
    let mut found = [[Counts::default(); STRATA.len()]; METHODS.len()];
    let mut against_others = [Counts::default(); METHODS.len()];
    for ([index, gwas], known) in read_known_tissues(analysis, path, signals, output)? {
        let (gene, is_tissue) =
            (&signals.genes[index], |study: &usize| signals.studies.is_tissue(*study));
        let (tissues, gwas_signals) = (
            signals.list_active_tissues(gene),
            gene.list_active_studies(|study| study == gwas).pop(),
        );
        let has_eqtl = tissues.iter().any(|tissue| known.contains(&tissue.study));
        for (method, name) in methods.iter().enumerate() {
            let called: Vec<usize> = match RULES.get(method) {
                Some(rule) => {
                    let shared = tissues.iter().filter(|tissue| {
                        gwas_signals
                            .as_ref()
                            .is_some_and(|gwas_signals| rule.is_satisfied(gwas_signals, tissue))
                    });
                    shared.map(|tissue| tissue.study).collect()
                }
                None => {
                    let pairs = coloc
                        .iter()
                        .flat_map(|table| table.get_gene_pairs(&gene.id).unwrap_or(&[]));
                    let pairs = pairs
                        .filter(|pair| pair.is_shared())
                        .map(|pair| pair.studies.map(|s| coloc_studies[s as usize]));
                    pairs
                        .filter(|pair| pair.contains(&Some(gwas)))
                        .flatten()
                        .flatten()
                        .filter(is_tissue)
                        .collect()
                }
            };
            let known_call_count = called.iter().filter(|study| known.contains(study)).count();
            table.row(&[
                &&names[gwas],
                &gene.id,
                &gene.symbol,
                name,
                &has_eqtl,
                &(known_call_count > 0),
                &called.len(),
            ])?;
            for stratum in [0, 2 - usize::from(has_eqtl)] {
                found[method][stratum].add_cluster([(u64::from(known_call_count > 0), 1), (0, 0)]);
            }
            let tested: BTreeSet<&usize> =
                gene.fitted.iter().filter(|s| is_tissue(s)).chain(&called).collect();
            let known_count = tested.iter().filter(|study| known.contains(study)).count();
            let groups = [
                (known_call_count, known_count),
                (called.len() - known_call_count, tested.len() - known_count),
            ];
            against_others[method].add_cluster(groups.map(|(hits, n)| (hits as u64, n as u64)));
        }
    }
    for (method, name) in methods.iter().enumerate() {
        let question =
            output.add_question("known", "Known genes that colocalize in their known tissue");
        for (stratum, counts) in STRATA.iter().zip(found[method]) {
            question.add(name, stratum, counts.estimate_proportion());
        }
        output
            .add_question(
                "known_against_others",
                "Colocalizing in the known tissue, against in another",
            )
            .add(name, "", against_others[method].odds_ratio());
    }
    Ok(table.finish()?)
}

/// The known tissues, by the indices of the gene and of the GWAS.
fn read_known_tissues(
    analysis: &TargetTissue,
    path: &Path,
    signals: &SignalCollection,
    output: &mut AnalysisOutput,
) -> Result<BTreeMap<[usize; 2], BTreeSet<usize>>> {
    let (names, all_gwas) = (&signals.studies.names, signals.studies.require_gwas()?);
    let gene_names = GeneNameIndex::new(
        &signals.genes,
        &GeneModels::read(analysis.genes.as_deref(), &mut output.log)?,
    );
    let (mut known, mut dropped) = (BTreeMap::<_, BTreeSet<usize>>::new(), Tally::default());
    user_table::scan(
        path,
        ([user_table::GENE, user_table::TISSUE, "?gwas trait"], []),
        &mut output.log,
        |[gene, tissue, gwas], []| {
            let gwas = match (gwas, &all_gwas[..]) {
                ("", &[only]) => Some(only),
                ("", _) => {
                    return Err(InvalidRow::GwasColumnRequired);
                }
                _ => names.find_similar(gwas),
            };
            // Of a gene's several fits, the one with this GWAS counts.
            let has_gwas = |index: &&usize| {
                gwas.is_some_and(|gwas| signals.genes[**index].fitted.contains(&gwas))
            };
            match (
                gene_names.find(gene).iter().find(has_gwas).zip(gwas),
                names.find_similar(tissue),
            ) {
                (Some((&index, gwas)), Some(tissue)) => {
                    known.entry([index, gwas]).or_default().insert(tissue);
                }
                (None, _) => {
                    dropped.add("a gene that was not fitted with the GWAS", || gene.into())
                }
                (_, None) => dropped.add("a tissue that the results lack", || tissue.into()),
            }
            Ok(())
        },
    )?;
    output.log.record_dropped(path, &dropped);
    match dropped.0.iter().next().filter(|_| known.is_empty()) {
        Some((reason, count)) => {
            Err(Error::NoUsableRows { path: path.into(), reason, example: count.first.clone() })
        }
        None => Ok(known),
    }
}
