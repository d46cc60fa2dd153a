//! The rules of [`prioritise`](crate::prioritise), applied to the fits of many loci.
//!
//! Genes are indices into the caller's gene models.

use std::collections::BTreeSet;

use locuskit_core_types::{Region, Text, Variant};
use rustc_hash::FxHashMap;

pub use crate::gwas_sets::GwasFit;
use crate::gwas_sets::{GwasSet, GwasSets};
use crate::prioritise::{EVALUATION_PIP, GwasRegion, PickAccuracy, RESOLVING_PIP};

/// The prior under which a QTL was fine-mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QtlPrior {
    /// Uniform.
    Uniform,
    /// The EMS.
    Ems,
}

/// A method of picking a region's gene.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PickMethod {
    /// The largest CLPP, with QTLs under a uniform prior.
    Clpp,
    /// The largest CLPP, with QTLs under the EMS.
    ClppEms,
    /// The nearest protein-coding gene.
    NearestGene,
}

impl PickMethod {
    /// The value of `method` in `evaluation.tsv`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Clpp => "clpp",
            Self::ClppEms => "clpp_ems",
            Self::NearestGene => "nearest_gene",
        }
    }
}

/// For the index of each coding variant, the genes whose protein it changes.
pub type CodingVariants = FxHashMap<u32, Vec<usize>>;

/// The genes that are taken to be causal for each GWAS.
#[derive(Clone, Debug, Default)]
pub struct KnownGenes(BTreeSet<(Text, usize)>);

impl KnownGenes {
    /// Adds a gene. An empty `gwas` stands for every GWAS.
    pub fn insert(&mut self, gwas: &str, gene: usize) {
        self.0.insert((gwas.into(), gene));
    }

    /// Whether `gene` is known for `gwas`.
    pub fn contains(&self, gwas: &str, gene: usize) -> bool {
        [gwas, ""].into_iter().any(|gwas| self.0.contains(&(gwas.into(), gene)))
    }

    /// Whether no gene is known.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Accumulates each gene's CLPP with each GWAS credible set.
pub struct GenePrioritiser<'a> {
    variants: &'a [Variant],
    gwas: GwasSets,
    /// For each set, each gene's CLPP under each [`QtlPrior`].
    clpps: Vec<FxHashMap<usize, [f64; 2]>>,
    /// The GWAS and index of each variant with a PIP above [`EVALUATION_PIP`], in a set or not.
    confident_variants: Vec<(Text, u32)>,
    has_ems: bool,
}

impl<'a> GenePrioritiser<'a> {
    /// The indices in `fits` refer to `variants`.
    pub fn new(variants: &'a [Variant], fits: &[GwasFit<'_>]) -> Self {
        let mut confident_variants = Vec::new();
        for fit in fits {
            let confident = fit.pips.pips.iter().filter(|&&(_, pip)| pip > EVALUATION_PIP);
            confident_variants.extend(confident.map(|&(index, _)| (fit.study.into(), index)));
        }
        let gwas = GwasSets::new(variants, fits);
        let clpps = vec![FxHashMap::default(); gwas.sets.len()];
        Self { variants, gwas, clpps, confident_variants, has_ems: false }
    }

    /// Adds one phenotype's variant indices and PIPs in one tissue. `gene` is `None` if the
    /// phenotype has no gene model.
    pub fn add_qtl(
        &mut self,
        gene: Option<usize>,
        pips: impl IntoIterator<Item = (u32, f64)>,
        prior: QtlPrior,
    ) {
        self.has_ems |= prior == QtlPrior::Ems;
        let Some(gene) = gene else { return };
        for (index, pip) in pips {
            for membership in self.gwas.memberships.get(&index).into_iter().flatten() {
                let clpps = self.clpps[membership.set_index].entry(gene).or_default();
                clpps[prior as usize] = clpps[prior as usize].max(pip * membership.pip);
            }
        }
    }

    /// The variants whose coding status matters, with their indices, in ascending order.
    pub fn list_candidate_variants(&self) -> Vec<(u32, &'a Variant)> {
        let confident = self.confident_variants.iter().map(|(_, index)| index);
        let indices = BTreeSet::from_iter(self.gwas.memberships.keys().chain(confident));
        indices.into_iter().map(|&index| (index, &self.variants[index as usize])).collect()
    }

    /// The genes with a coding variant whose GWAS PIP is above [`EVALUATION_PIP`].
    pub fn derive_known_genes(&self, coding: &CodingVariants) -> KnownGenes {
        let mut known = KnownGenes::default();
        for (gwas, index) in &self.confident_variants {
            for &gene in coding.get(index).into_iter().flatten() {
                known.insert(gwas, gene);
            }
        }
        known
    }

    /// Picks genes for each set that no variant in `coding` explains.
    pub fn pick_genes<'b>(
        &self,
        coding: &CodingVariants,
        gene_bodies: impl Iterator<Item = &'b Region> + Clone,
        is_protein_coding: impl Fn(usize) -> bool,
    ) -> GenePicks<'a> {
        let is_explained = |set: &GwasSet| {
            set.members
                .iter()
                .any(|(index, pip)| *pip > RESOLVING_PIP && coding.contains_key(index))
        };
        let mut sets: Vec<_> = self.gwas.sets.iter().zip(&self.clpps).collect();
        sets.retain(|(set, _)| !is_explained(set));
        sets.sort_by_key(|&(set, _)| (&set.gwas, set.lead));
        let regions = sets.into_iter().map(|(set, clpps)| {
            let lead = &self.variants[set.lead as usize];
            let region = GwasRegion::around(&lead.chrom, lead.pos, gene_bodies.clone());
            let pick_by_clpp = |prior: QtlPrior| {
                let get_clpp = |gene| clpps.get(&gene).map_or(0.0, |clpps| clpps[prior as usize]);
                region.pick_gene(get_clpp).map(|gene| ClppPick { gene, clpp: get_clpp(gene) })
            };
            RegionPicks {
                gwas: set.gwas.clone(),
                lead,
                set_size: set.members.len(),
                uniform: pick_by_clpp(QtlPrior::Uniform),
                ems: pick_by_clpp(QtlPrior::Ems),
                nearest_gene: region.find_nearest(&is_protein_coding),
                region,
            }
        });
        let set_count = self.gwas.sets.len();
        GenePicks { regions: regions.collect(), set_count, has_ems: self.has_ems }
    }
}

/// A gene that was picked by its CLPP.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClppPick {
    /// The gene.
    pub gene: usize,
    /// Its CLPP.
    pub clpp: f64,
}

/// One GWAS credible set, and the gene that each [`PickMethod`] picks for it.
#[derive(Clone, Debug)]
pub struct RegionPicks<'a> {
    /// The GWAS's name.
    pub gwas: Text,
    /// The set's variant with the largest PIP.
    pub lead: &'a Variant,
    /// The number of variants in the set.
    pub set_size: usize,
    /// The region around `lead`.
    pub region: GwasRegion,
    /// The pick with QTLs under a uniform prior.
    pub uniform: Option<ClppPick>,
    /// The pick with QTLs under the EMS.
    pub ems: Option<ClppPick>,
    /// The nearest protein-coding gene.
    pub nearest_gene: Option<usize>,
}

impl RegionPicks<'_> {
    /// The gene that `method` picks.
    pub fn get_gene(&self, method: PickMethod) -> Option<usize> {
        match method {
            PickMethod::Clpp => self.uniform.map(|pick| pick.gene),
            PickMethod::ClppEms => self.ems.map(|pick| pick.gene),
            PickMethod::NearestGene => self.nearest_gene,
        }
    }
}

/// The picks of all GWAS.
#[derive(Clone, Debug)]
pub struct GenePicks<'a> {
    /// The sets that no coding variant explains, in order of GWAS and lead variant.
    pub regions: Vec<RegionPicks<'a>>,
    set_count: usize,
    has_ems: bool,
}

/// The counts of a gene prioritisation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PrioritisationSummary {
    /// The distinct GWAS credible sets.
    pub set_count: usize,
    /// Those that no coding variant explains.
    pub region_count: usize,
    /// Those for which CLPP picks a gene.
    pub clpp_pick_count: usize,
    /// The same under the EMS, if reweighted QTLs were given.
    pub ems_pick_count: Option<usize>,
    /// Each method's accuracy; empty without known genes.
    pub evaluations: Vec<(PickMethod, PickAccuracy)>,
}

impl GenePicks<'_> {
    /// Counts the picks, and evaluates each method against `known`.
    pub fn summarise(&self, known: Option<&KnownGenes>) -> PrioritisationSummary {
        let count_picks = |method| self.regions.iter().flat_map(|r| r.get_gene(method)).count();
        let evaluations = [PickMethod::Clpp, PickMethod::ClppEms, PickMethod::NearestGene]
            .into_iter()
            .filter(|&method| method != PickMethod::ClppEms || self.has_ems)
            .filter_map(|method| Some((method, self.evaluate(method, known?))));
        PrioritisationSummary {
            set_count: self.set_count,
            region_count: self.regions.len(),
            clpp_pick_count: count_picks(PickMethod::Clpp),
            ems_pick_count: self.has_ems.then(|| count_picks(PickMethod::ClppEms)),
            evaluations: evaluations.collect(),
        }
    }

    fn evaluate(&self, method: PickMethod, known: &KnownGenes) -> PickAccuracy {
        let mut total = PickAccuracy::default();
        for regions in self.regions.chunk_by(|a, b| a.gwas == b.gwas) {
            let picks = regions.iter().map(|picks| (&picks.region, picks.get_gene(method)));
            total += PickAccuracy::from_picks(picks, |gene| known.contains(&regions[0].gwas, gene));
        }
        total
    }
}
