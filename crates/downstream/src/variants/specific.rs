//! Tissue-specific putative causal eQTLs (Wang et al. 2021, Figure S14).

use locuskit_analysis::stats::Counts;
use locuskit_results::{VariantPip, ViewContent};

use crate::inputs::{CONFIDENT_PIP, FitCollection, IndexedFit};
use crate::pairs::iter_pairs;
use crate::{Analysis, AnalysisOutput, FitInputs, Result};

/// A specific eQTL's PIP is under this in every other tissue.
const MAX_OTHER_TISSUE_PIP: f32 = 0.1;

/// The variant–gene pairs with a PIP above 0.9 in one tissue and under 0.1 in all the others, and
/// the pairs of them that are close together, on one gene, in two tissues.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SpecificEqtls {
    /// The fine-mapping.
    pub results: FitInputs,
    /// The maximum distance between the two variants of a pair, in bases.
    pub within: u32,
}

/// A putative causal eQTL.
#[derive(Clone, Copy, Debug)]
pub struct CausalEqtl {
    pub study: usize,
    pub variant: usize,
    pub pip: f32,
    pub is_specific: bool,
}

/// Each gene, and its putative causal eQTLs.
pub fn iter_causal_eqtls(pips: &FitCollection) -> impl Iterator<Item = (&str, Vec<CausalEqtl>)> {
    pips.fits.chunk_by(|a, b| a.locus == b.locus).map(|fits| {
        let tissues = || fits.iter().filter(|fit| pips.studies.is_tissue(fit.study));
        let confident = tissues().flat_map(|fit| {
            fit.view
                .pips
                .iter()
                .filter(|entry| entry.pip > CONFIDENT_PIP)
                .map(move |entry| (fit, entry))
        });
        let eqtl = |(fit, &VariantPip { variant, pip }): (&IndexedFit, _)| {
            let is_specific = tissues().all(|other| {
                other.study == fit.study || other.view.get_pip(variant) < MAX_OTHER_TISSUE_PIP
            });
            CausalEqtl { study: fit.study, variant: variant as usize, pip, is_specific }
        };
        (&pips.loci[fits[0].locus], confident.map(eqtl).collect())
    })
}

impl Analysis for SpecificEqtls {
    const NAME: &str = "specific-eqtls";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let pips = FitCollection::read(&self.results, ViewContent::Pips, &mut output.log)?;
        let (names, tissues) = (&pips.studies.names, pips.studies.require_tissues(2)?);
        let mut eqtl_table =
            output.create_table("eqtls.tsv", "locus study variant_id chrom pos ref alt pip")?;
        let mut pairs =
            output.create_table("pairs.tsv", "locus study1 variant1 study2 variant2 distance")?;
        let (mut overall, mut paired, mut by_study) =
            (Counts::default(), Counts::default(), vec![Counts::default(); names.len()]);
        for (gene, eqtls) in iter_causal_eqtls(&pips) {
            let count_specific = |eqtls: &[CausalEqtl]| {
                [
                    (eqtls.iter().filter(|e| e.is_specific).count() as u64, eqtls.len() as u64),
                    (0, 0),
                ]
            };
            overall.add_cluster(count_specific(&eqtls));
            for study_eqtls in eqtls.chunk_by(|a, b| a.study == b.study) {
                by_study[study_eqtls[0].study].add_cluster(count_specific(study_eqtls));
            }
            let specific: Vec<(usize, &CausalEqtl)> =
                eqtls.iter().filter(|eqtl| eqtl.is_specific).enumerate().collect();
            for (_, eqtl) in &specific {
                let v = &pips.variants[eqtl.variant];
                eqtl_table.row(&[
                    &gene,
                    &&names[eqtl.study],
                    &v.label(),
                    &v.chrom,
                    &v.pos,
                    &v.reference,
                    &v.alt,
                    &eqtl.pip,
                ])?;
            }
            let mut has_partner = vec![false; specific.len()];
            for (&(i, a), &(j, b)) in iter_pairs(&specific).filter(|(a, b)| a.1.study != b.1.study)
            {
                let (first, second) = (&pips.variants[a.variant], &pips.variants[b.variant]);
                let distance = first.pos.abs_diff(second.pos);
                if first.has_position() && first.chrom == second.chrom && distance <= self.within {
                    pairs.row(&[
                        &gene,
                        &&names[a.study],
                        &first.label(),
                        &&names[b.study],
                        &second.label(),
                        &distance,
                    ])?;
                    (has_partner[i], has_partner[j]) = (true, true);
                }
            }
            paired.add_cluster([
                (has_partner.iter().filter(|&&has| has).count() as u64, specific.len() as u64),
                (0, 0),
            ]);
        }
        eqtl_table.finish()?;
        pairs.finish()?;
        output
            .add_question("specific", "Putative causal eQTLs that are specific to their tissue")
            .add("", "", overall.estimate_proportion());
        let question = output.add_question("by_tissue", "The same in each tissue");
        for study in tissues {
            question.add(&names[study], "", by_study[study].estimate_proportion());
        }
        let heading = format!("Specific eQTLs with another tissue's within {} bases", self.within);
        output.add_question("paired", heading).add("", "", paired.estimate_proportion());
        Ok(())
    }
}
