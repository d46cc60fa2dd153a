//! Ranking genes by their evidence of sharing a causal variant with a GWAS.

use std::collections::{BTreeMap, BTreeSet};

use locuskit_core_types::{Locus, Text, normalize_gene_id};

use crate::evidence::TraitSummary;
use crate::pair::PairResult;
pub use crate::pair::SHARING_THRESHOLD;
use crate::prioritise::MIN_CLPP;

/// One gene's evidence for one GWAS. Each value is the maximum over tissues and signals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RankedGene {
    /// The GWAS, or whichever study the genes were compared with.
    pub gwas: Text,
    /// The locus's ID.
    pub locus: Text,
    /// The gene's symbol.
    pub gene: Option<Text>,
    /// The tissue with the largest H4 or, where there is none, CLPP.
    pub study: Option<Text>,
    /// The most probable shared variant in that tissue.
    pub top_variant: Option<Text>,
    /// The posterior probability of one shared causal variant.
    pub h4: Option<f64>,
    /// The joint model's probability of sharing any signal.
    pub p_any: Option<f64>,
    /// The CLPP under a uniform prior.
    pub clpp: Option<f64>,
    /// The CLPP with the EMS as the QTL's prior.
    pub clpp_ems: Option<f64>,
}

impl RankedGene {
    /// The ranking key: the mean of H4 and `p_any`, or whichever there is, or else CLPP.
    pub fn score(&self) -> f64 {
        let mean = self.h4.zip(self.p_any).map(|(h4, p_any)| h4.midpoint(p_any));
        mean.or(self.h4).or(self.p_any).or(self.clpp).unwrap_or(0.0)
    }

    /// The [`score`](Self::score) above which the gene is reported as sharing a signal.
    pub fn threshold(&self) -> f64 {
        if self.h4.or(self.p_any).is_some() { SHARING_THRESHOLD } else { MIN_CLPP }
    }
}

/// Accumulates each gene's evidence for each GWAS.
#[derive(Clone, Debug, Default)]
pub struct GeneRanker {
    /// By GWAS and locus ID.
    genes: BTreeMap<(Text, Text), RankedGene>,
    /// The keys of the genes that have phenotypes for their parts, such as introns.
    divided_genes: BTreeSet<Text>,
}

fn update_maximum(maximum: &mut Option<f64>, value: Option<f64>) {
    if value > *maximum {
        *maximum = value;
    }
}

impl GeneRanker {
    fn get_or_insert(&mut self, gwas: &str, locus: &Locus) -> &mut RankedGene {
        if locus.is_part_of_gene() {
            self.divided_genes.insert(locus.get_gene_key().into());
        }
        let entry = self.genes.entry((gwas.into(), locus.id.as_str().into()));
        entry.or_insert_with_key(|(gwas, id)| RankedGene {
            gwas: gwas.clone(),
            locus: id.clone(),
            gene: locus.name.as_deref().map(Text::from),
            ..RankedGene::default()
        })
    }

    /// Adds a pair whose locus is that of `subject`.
    pub fn add_pair(&mut self, subject: &TraitSummary, pair: &PairResult) {
        let gene = self.get_or_insert(pair.partner_study(), &subject.locus);
        if pair.h4().or(pair.clpp) > gene.h4.or(gene.clpp) {
            gene.study = Some(subject.study.clone());
            gene.top_variant = pair.top_variant.id.clone();
        }
        update_maximum(&mut gene.h4, pair.h4());
        update_maximum(&mut gene.clpp, pair.clpp);
        update_maximum(&mut gene.clpp_ems, pair.clpp_ems);
    }

    /// Adds the joint model's probability that `locus` shares a signal with `gwas`.
    pub fn add_joint_sharing(&mut self, gwas: &str, locus: &Locus, p_any: f64) {
        let gene = self.get_or_insert(gwas, locus);
        update_maximum(&mut gene.p_any, Some(p_any).filter(|p| !p.is_nan()));
    }

    /// For each GWAS in order of name, its genes in descending order of score. A gene with several
    /// phenotypes has the entry of the one that scores highest.
    pub fn into_rankings(self) -> Vec<Vec<RankedGene>> {
        let mut genes: Vec<RankedGene> = self.genes.into_values().collect();
        genes.sort_by(|a, b| a.gwas.cmp(&b.gwas).then(b.score().total_cmp(&a.score())));
        let mut seen = BTreeSet::new();
        genes.retain(|RankedGene { gwas, locus, gene, .. }| {
            let key = self.divided_genes.get(normalize_gene_id(gene.as_ref().unwrap_or(locus)));
            key.is_none_or(|key| seen.insert((gwas.clone(), key)))
        });
        let mut rankings: Vec<Vec<RankedGene>> = Vec::new();
        for gene in genes {
            match rankings.last_mut() {
                Some(ranking) if ranking[0].gwas == gene.gwas => ranking.push(gene),
                _ => rankings.push(vec![gene]),
            }
        }
        rankings
    }
}
