//! How many of a simulated cohort's causal variants and shared genes were found.

use locuskit_coloc::ranking::SHARING_THRESHOLD;
use locuskit_core_types::StudyKind;
use locuskit_results::rows::ColocGenesRow;
use locuskit_results::{FineMapped, ResultsDir, ResultsReader};
use locuskit_simulate::SimulatedCohort;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::Result;

/// A gene, a tissue and a variant, by name.
type EqtlKey<'a> = (&'a str, &'a str, &'a str);

/// The simulated signals, and how many of them were found.
#[derive(Clone, Debug, Serialize)]
pub struct TruthRecovery {
    /// Causal variants, counted once for each tissue that they act in.
    pub eqtls: usize,
    /// For `finemap`, `reweight` and `cafeh`.
    pub steps: Vec<StepRecovery>,
    /// Genes that share a causal variant with the GWAS.
    pub shared_genes: usize,
    /// Those that were reported as shared.
    pub shared_found: usize,
    /// Other genes that were reported as shared.
    pub shared_wrongly: usize,
}

/// One step's fine-mapping of the tissues.
#[derive(Clone, Debug, Default, Serialize)]
pub struct StepRecovery {
    /// The step's directory.
    pub step: &'static str,
    /// Causal variants in a credible set.
    pub in_sets: usize,
    /// Causal variants with a PIP above 0.9.
    pub pinpointed: usize,
    /// Credible sets.
    pub sets: usize,
    /// Sets with no causal variant.
    pub false_sets: usize,
}

impl TruthRecovery {
    pub(super) fn measure(cohort: &SimulatedCohort, out: &ResultsDir) -> Result<Self> {
        let SimulatedCohort { genes, tissues, variants, truth, .. } = cohort;
        let mut eqtls = FxHashSet::default();
        for eqtl in &truth.eqtls {
            let (gene, variant) =
                (genes[eqtl.gene].id.as_str(), variants[eqtl.variant].id.as_str());
            let active = tissues.iter().zip(&eqtl.effects).filter(|(_, effect)| **effect != 0.0);
            eqtls.extend(active.map(|(tissue, _)| (gene, tissue.name.as_str(), variant)));
        }
        let measure_step =
            |step| Ok(StepRecovery::measure(step, &FineMapped::read(&out.file(step))?, &eqtls));

        let in_gwas = |variant| truth.gwas.iter().any(|signal| signal.variant == variant);
        let shared = truth.eqtls.iter().filter(|eqtl| in_gwas(eqtl.variant));
        let shared: FxHashSet<&String> = shared.map(|eqtl| &genes[eqtl.gene].id).collect();
        let mut called = Vec::new();
        ResultsReader::open(&out.file("coloc"))?.scan::<ColocGenesRow>(|gene| {
            called.extend((gene.score > SHARING_THRESHOLD).then(|| gene.locus.to_owned()));
            Ok(())
        })?;
        let shared_found = called.iter().filter(|locus| shared.contains(locus)).count();
        Ok(Self {
            eqtls: eqtls.len(),
            steps: ["finemap", "reweight", "cafeh"]
                .into_iter()
                .map(measure_step)
                .collect::<Result<_>>()?,
            shared_genes: shared.len(),
            shared_found,
            shared_wrongly: called.len() - shared_found,
        })
    }
}

impl StepRecovery {
    fn measure(step: &'static str, fits: &FineMapped, eqtls: &FxHashSet<EqtlKey<'_>>) -> Self {
        let mut recovery = Self { step, ..Self::default() };
        for record in fits.records.iter().filter(|record| record.kind == StudyKind::Qtl) {
            let is_causal = |&variant: &u32| {
                let id = &fits.catalogue[variant as usize].id;
                eqtls.contains(&(&record.locus.id, &record.study, id))
            };
            let sets = || record.signals.iter().map(|signal| &signal.set);
            recovery.sets += sets().count();
            recovery.false_sets += sets().filter(|set| !set.iter().any(is_causal)).count();
            recovery.in_sets +=
                sets().flatten().filter(|j| is_causal(j)).collect::<FxHashSet<_>>().len();
            recovery.pinpointed +=
                record.pips.iter().filter(|(j, pip)| *pip > 0.9 && is_causal(j)).count();
        }
        recovery
    }
}
