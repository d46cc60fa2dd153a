//! What a prior changes (Wang et al. 2021, Figures 4a, 4b and 5a, and the candidate genes).

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::PathBuf;

use locuskit_analysis::stats::run_sign_test;
use locuskit_coloc::prioritise::MIN_CLPP;
use locuskit_core_types::Variant;
use locuskit_features::VariantIndex;
use locuskit_io::serialize_paths;
use locuskit_results::{CredibleSetView, VariantPip, ViewContent, resolve_step_path};
use rustc_hash::FxHashMap;

use super::bins::{PIP_BINS, find_pip_bin};
use crate::inputs::{CONFIDENT_PIP, FitCollection, IndexedFit};
use crate::{Analysis, AnalysisOutput, Error, FitInputs, Result};

/// The changes in PIPs, credible sets and colocalized genes between two fits of the same studies.
#[derive(Clone, Debug, serde::Serialize)]
pub struct PriorChange {
    /// The fine-mapping with a uniform prior.
    pub results: FitInputs,
    /// That with the other prior.
    #[serde(serialize_with = "serialize_paths")]
    pub informed: PathBuf,
    /// The fine-mapping of GWAS; by default, the first results' own.
    #[serde(serialize_with = "serialize_paths")]
    pub traits: Option<PathBuf>,
}

/// One tissue's changes.
#[derive(Clone, Default)]
struct TissueChanges {
    /// The number of variant–gene pairs, by their bin before and then by their bin after.
    transitions: [[u64; PIP_BINS.len()]; PIP_BINS.len()],
    /// The numbers of genes with a net gain, and with a net loss, of putative causal eQTLs.
    genes: [u64; 2],
    /// The sets that shrank, and that grew.
    sets: [u64; 2],
}

impl Analysis for PriorChange {
    const NAME: &str = "prior-change";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let before = FitCollection::read(&self.results, ViewContent::Pips, &mut output.log)?;
        let informed = FitInputs {
            gwas: Vec::new(),
            ..self.results.with_path(&resolve_step_path(&self.informed, "reweight")?)
        };
        let after = FitCollection::read(&informed, ViewContent::Pips, &mut output.log)?;
        let pairs = match_fits(&before, &after)?;
        let names = &before.studies.names;
        let mut by_study = vec![TissueChanges::default(); names.len()];
        let mut eqtls =
            output.create_table("eqtls.tsv", "locus study variant_id pip_before pip")?;
        let mut sets = output.create_table("sets.tsv", "locus study cs size_before size")?;
        let variant = |index: u32| {
            before
                .variants
                .get(index as usize)
                .unwrap_or_else(|| &after.variants[index as usize - before.variants.len()])
        };
        for (old, new) in &pairs {
            let (changes, labels) =
                (&mut by_study[old.study], [&before.loci[old.locus], &names[old.study]]);
            let mut net_gain = 0;
            let added = new.view.pips.iter().filter(|entry| old.view.get_pip(entry.variant) == 0.0);
            for &VariantPip { variant: index, .. } in old.view.pips.iter().chain(added) {
                let (before_value, after_value) =
                    (old.view.get_pip(index), new.view.get_pip(index));
                changes.transitions[find_pip_bin(before_value)][find_pip_bin(after_value)] += 1;
                if (before_value > CONFIDENT_PIP) != (after_value > CONFIDENT_PIP) {
                    net_gain += if after_value > CONFIDENT_PIP { 1 } else { -1 };
                    let [before_value, after_value] =
                        [before_value, after_value].map(|pip| (pip > 0.0).then_some(pip));
                    eqtls.row(&[
                        &labels[0],
                        &labels[1],
                        &variant(index).label(),
                        &before_value,
                        &after_value,
                    ])?;
                }
            }
            count_change(&mut changes.genes, 0.cmp(&net_gain));
            for (set, number) in old.view.sets.iter().zip(1_usize..) {
                // A set's successor is the new set that has its most probable variant, or else the
                // next.
                let successor = set.members.iter().find_map(|member| {
                    let contains_member = |new: &&CredibleSetView| {
                        new.members.iter().any(|other| other.variant == member.variant)
                    };
                    new.view.sets.iter().find(contains_member)
                });
                let size = successor.map(|successor| successor.members.len());
                sets.row(&[&labels[0], &labels[1], &number, &set.members.len(), &size])?;
                if let Some(size) = size {
                    count_change(&mut changes.sets, size.cmp(&set.members.len()));
                }
            }
        }
        eqtls.finish()?;
        sets.finish()?;

        let mut table = output.create_table("bins.tsv", "study pip_before pip n_pairs")?;
        for study in before.studies.list_tissues() {
            let (name, TissueChanges { transitions, genes, sets }) =
                (&names[study], &by_study[study]);
            for (before_value, after_value) in
                (0..PIP_BINS.len()).flat_map(|a| (0..PIP_BINS.len()).map(move |b| (a, b))).skip(1)
            {
                table.row(&[
                    &name,
                    &PIP_BINS[before_value],
                    &PIP_BINS[after_value],
                    &transitions[before_value][after_value],
                ])?;
            }
            output
                .add_question(
                    "confident",
                    "Genes that gained variants with a PIP above 0.9, of those that gained or lost",
                )
                .add(name, "", run_sign_test(genes[0], genes[1]));
            output
                .add_question("sets", "Credible sets that shrank, of those that changed size")
                .add(name, "", run_sign_test(sets[0], sets[1]));
        }
        table.finish()?;
        self.compare_colocalized_genes(&before, &pairs, &variant, output)
    }
}

/// Increments `counts[0]` if `change` is `Less`, and `counts[1]` if it is `Greater`.
fn count_change(counts: &mut [u64; 2], change: Ordering) {
    if change.is_ne() {
        counts[usize::from(change.is_gt())] += 1;
    }
}

/// Each tissue's fit before and after, where it has both. The variants of `after` get their indices
/// in `before`; those that `before` lacks follow its last.
fn match_fits<'a>(
    before: &'a FitCollection,
    after: &FitCollection,
) -> Result<Vec<(&'a IndexedFit, IndexedFit)>> {
    let variant_index = VariantIndex::new(&before.variants);
    let map_index = |index: u32| {
        variant_index
            .find(&after.variants[index as usize])
            .map_or(before.variants.len() + index as usize, |found| found.0) as u32
    };
    let (tissues_before, tissues_after) =
        (before.studies.require_tissues(1)?, after.studies.require_tissues(1)?);
    // If each side has one study, they are matched whatever their names.
    let partner = |name| {
        if tissues_before.len() + tissues_after.len() == 2 {
            Some(tissues_after[0])
        } else {
            after.studies.names.find_similar(name)
        }
    };
    let partners: Vec<Option<usize>> = before.studies.names.iter().map(partner).collect();
    let pair = |old: &'a IndexedFit| {
        let fits = after.get_gene_fits(&before.loci[old.locus]);
        let mut new = fits.iter().find(|fit| Some(fit.study) == partners[old.study])?.clone();
        new.view.reindex(&map_index);
        Some((old, new))
    };
    let pairs: Vec<_> = before.iter_tissue_fits().filter_map(pair).collect();
    if pairs.is_empty() {
        return Err(Error::DisjointFits);
    }
    Ok(pairs)
}

impl PriorChange {
    /// A gene's CLPP is the largest product of its PIP and the trait's, over tissues and variants.
    fn compare_colocalized_genes<'a>(
        &self,
        before: &FitCollection,
        pairs: &[(&IndexedFit, IndexedFit)],
        variant: &dyn Fn(u32) -> &'a Variant,
        output: &mut AnalysisOutput,
    ) -> Result<()> {
        let trait_fits = self
            .traits
            .as_ref()
            .map(|path| {
                FitCollection::read(&FitInputs::from_path(path), ViewContent::Pips, &mut output.log)
            })
            .transpose()?;
        let traits = trait_fits.as_ref().unwrap_or(before);
        // A table of traits does not say that they are GWAS.
        let is_trait =
            |study| traits.studies.is_gwas(study) || trait_fits.is_some() && traits.is_partial;
        let mut by_variant = FxHashMap::<usize, Vec<(usize, f32)>>::default();
        for fit in traits.fits.iter().filter(|fit| is_trait(fit.study)) {
            for entry in &fit.view.pips {
                by_variant.entry(entry.variant as usize).or_default().push((fit.study, entry.pip));
            }
        }
        if by_variant.is_empty() {
            return match &self.traits {
                Some(path) => Err(Error::NoFineMappedGwas { path: path.clone() }),
                None => Ok(()),
            };
        }
        let (variant_index, mut genes) =
            (VariantIndex::new(&traits.variants), BTreeMap::<_, [f32; 2]>::new());
        for (old, new) in pairs {
            for (stage, fit) in [*old, new].into_iter().enumerate() {
                for &VariantPip { variant: index, pip } in &fit.view.pips {
                    let trait_pips = variant_index
                        .find(variant(index))
                        .and_then(|(index, _)| by_variant.get(&index));
                    for &(gwas, other) in trait_pips.into_iter().flatten() {
                        let best = &mut genes.entry((gwas, old.locus)).or_default()[stage];
                        *best = best.max(pip * other);
                    }
                }
            }
        }
        let mut table = output.create_table("genes.tsv", "gwas locus clpp_before clpp")?;
        let mut by_gwas = BTreeMap::<usize, [u64; 2]>::new();
        for ((gwas, locus), clpps) in genes {
            let [before_value, after_value] = clpps.map(|clpp| f64::from(clpp) > MIN_CLPP);
            if before_value || after_value {
                table.row(&[
                    &&traits.studies.names[gwas],
                    &&before.loci[locus],
                    &clpps[0],
                    &clpps[1],
                ])?;
                count_change(by_gwas.entry(gwas).or_default(), before_value.cmp(&after_value));
            }
        }
        let question = output.add_question(
            "colocalized",
            "Genes that came to a CLPP above 0.1, of those that came or left",
        );
        for (gwas, [gained, lost]) in by_gwas {
            question.add(&traits.studies.names[gwas], "", run_sign_test(gained, lost));
        }
        Ok(table.finish()?)
    }
}
