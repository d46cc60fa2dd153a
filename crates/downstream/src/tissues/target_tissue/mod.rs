//! The tissues through which a GWAS acts (Arvanitis et al. 2022, Figures 5C, 5D and S18).

mod known;
mod ranking;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use locuskit_analysis::stats::Counts;
use locuskit_core_types::{Chrom, Variant};
use locuskit_io::serialize_paths;
use locuskit_numeric::ranks::compute_midranks;

use crate::inputs::{ColocRule, SignalCollection};
use crate::{Analysis, AnalysisOutput, Error, FitInputs, Result};

const RULES: [ColocRule; 2] = [ColocRule::Any, ColocRule::Top];
/// A GWAS locus is a lead and the weaker ones within this many bases.
const LOCUS_FLANK_BASES: u32 = 500_000;

/// Ranks tissues by the number of each GWAS's loci that colocalize with them.
#[derive(Clone, Debug, serde::Serialize)]
pub struct TargetTissue {
    /// Joint fits of tissues and GWAS.
    pub results: FitInputs,
    /// Tables that rank the tissues, such as stratified LDSC's.
    #[serde(serialize_with = "serialize_paths")]
    pub rankings: Vec<PathBuf>,
    /// A table of genes and the tissues in which they are known to act.
    #[serde(serialize_with = "serialize_paths")]
    pub known: Option<PathBuf>,
    /// COLOC's results for the GWAS and the tissues, to evaluate on the known genes too.
    #[serde(serialize_with = "serialize_paths")]
    pub coloc: Option<PathBuf>,
    /// Gene models, for symbols.
    #[serde(serialize_with = "serialize_paths")]
    pub genes: Option<PathBuf>,
}

/// One GWAS's loci.
struct LocusCounts {
    gwas: usize,
    locus_count: usize,
    /// For each rule and study, the loci that colocalize.
    counts: [Vec<usize>; 2],
    /// The tissues that were fitted at any of them.
    tissues: BTreeSet<usize>,
}

impl Analysis for TargetTissue {
    const NAME: &str = "target-tissue";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let signals = SignalCollection::read_with_repeats(&self.results, &mut output.log)?;
        let names = &signals.studies.names;
        signals.studies.require_tissues(2)?;
        let locus_counts: Vec<LocusCounts> = signals
            .studies
            .require_gwas()?
            .into_iter()
            .map(|gwas| count_loci(&signals, gwas))
            .collect();
        if locus_counts.iter().all(|counts| counts.locus_count == 0) {
            return Err(Error::NoGwasSignals);
        }
        let mut table = output.create_table(
            "tissues.tsv",
            "gwas rule rank study n_colocalized n_loci share lower upper",
        )?;
        for LocusCounts { gwas, locus_count, counts, tissues } in &locus_counts {
            for (rule, counts) in RULES.iter().zip(counts) {
                let mut order = Vec::from_iter(tissues.iter().copied());
                order.sort_by_key(|&study| std::cmp::Reverse(counts[study]));
                let ranks = compute_midranks(&Vec::from_iter(
                    order.iter().map(|&study| -(counts[study] as f64)),
                ));
                for (&study, rank) in order.iter().zip(ranks) {
                    let share =
                        Counts::independent([(counts[study] as u64, *locus_count as u64), (0, 0)])
                            .estimate_proportion();
                    let [estimate, lower, upper] =
                        share.map_or([f64::NAN; 3], |s| [s.estimate, s.lower, s.upper]);
                    table.row(&[
                        &&names[*gwas],
                        &rule.name(),
                        &rank,
                        &&names[study],
                        &counts[study],
                        locus_count,
                        &estimate,
                        &lower,
                        &upper,
                    ])?;
                    if counts[study] == counts[order[0]] && counts[study] > 0 {
                        output
                            .add_question(
                                "first_tissue",
                                "The tissue that colocalizes with most of a GWAS's loci",
                            )
                            .add(
                                &names[*gwas],
                                &format!("{} by {}", &names[study], rule.name()),
                                share,
                            );
                    }
                }
            }
        }
        table.finish()?;
        if !self.rankings.is_empty() {
            ranking::compare_rankings(&self.rankings, &signals.studies, &locus_counts, output)?;
        }
        if let Some(path) = &self.known {
            known::evaluate_known_genes(self, path, &signals, output)?;
        }
        Ok(())
    }
}

/// A signal that lies in several genes' windows counts once, and colocalizes with a tissue if it
/// does at any of those genes.
fn count_loci(signals: &SignalCollection, gwas: usize) -> LocusCounts {
    let genes = signals
        .genes
        .iter()
        .filter_map(|gene| Some((gene, gene.list_active_studies(|study| study == gwas).pop()?)));
    let mut genes: Vec<_> = genes.collect();
    genes.sort_by(|a, b| b.1.strength.total_cmp(&a.1.strength));
    let (mut loci, mut tissues) = (GwasLoci::default(), BTreeSet::new());
    let mut found = [BTreeSet::new(), BTreeSet::new()];
    for (gene, gwas_signals) in genes {
        let locus_indices: Vec<usize> = gwas_signals
            .leads
            .iter()
            .map(|&lead| loci.assign_locus(&signals.leads[lead], &gene.id))
            .collect();
        tissues.extend(gene.fitted.iter().filter(|&&study| signals.studies.is_tissue(study)));
        for tissue in signals.list_active_tissues(gene) {
            let shared = gwas_signals
                .signals
                .iter()
                .zip(&locus_indices)
                .filter(|(signal, _)| tissue.signals.contains(signal));
            found[0].extend(shared.map(|(_, &locus)| (tissue.study, locus)));
            found[1].extend(
                ColocRule::Top
                    .is_satisfied(&gwas_signals, &tissue)
                    .then_some((tissue.study, locus_indices[0])),
            );
        }
    }
    let count = |found: BTreeSet<(usize, usize)>| {
        Vec::from_iter(
            (0..signals.studies.names.len())
                .map(|study| found.range((study, 0)..(study + 1, 0)).count()),
        )
    };
    LocusCounts { gwas, locus_count: loci.0.len(), counts: found.map(count), tissues }
}

/// The index of each GWAS locus, by the position of its strongest lead.
#[derive(Default)]
struct GwasLoci(BTreeMap<(Chrom, u32), usize>);

impl GwasLoci {
    /// The index of the locus of `lead`, which is added if none is near. A lead without a position
    /// is identified by its ID, or else by its gene.
    fn assign_locus(&mut self, lead: &Variant, gene: &str) -> usize {
        let name = || Chrom::new(if lead.id.is_empty() { gene } else { &lead.id });
        let create_key = |pos| (if lead.has_position() { lead.chrom.clone() } else { name() }, pos);
        let near = self.0.range(
            create_key(lead.pos.saturating_sub(LOCUS_FLANK_BASES))
                ..=create_key(lead.pos.saturating_add(LOCUS_FLANK_BASES)),
        );
        let nearest =
            near.min_by_key(|((_, pos), _)| pos.abs_diff(lead.pos)).map(|(_, &locus)| locus);
        nearest.unwrap_or_else(|| {
            self.0.insert(create_key(lead.pos), self.0.len());
            self.0.len() - 1
        })
    }
}
