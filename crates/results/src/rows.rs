//! The schema and the row type of each table. The user guide defines the columns.
//!
//! A row has a field for each column that some command reads. A missing `f64` is NaN.

use locuskit_core_types::{Chrom, LdVerdict, Locus, Region, Strand, StudyKind, Variant};
use locuskit_io::output::LogP;

use crate::table::declare_table;
use crate::{MemberEffect, Reason, Status, fit};

declare_table! {
    /// `loci.tsv` of `finemap`, `reweight` and `cafeh`: one study at one locus.
    pub struct LociRow<'a> in "loci.tsv" {
        "locus" => locus: &'a str,
        "study" => study: &'a str,
        "status" => status: Status,
        "reason" => reason: Option<Reason>,
        "n_variants" => n_variants: u32,
        "n_sets",
        "kind" => kind: StudyKind,
        "gene" => gene: Option<&'a str>,
        "chrom" => chrom: &'a str,
        "start" => start: Option<u32>,
        "end" => end: Option<u32>,
        "tss" => tss: Option<u32>,
        "strand" => strand: Option<Strand>,
        "n" => n: Option<f64>,
        "converged" => converged: Option<bool>,
        "elbo" => elbo: Option<f64>,
        "ld_mismatch" => ld_mismatch: Option<f64>,
        "ld_verdict" => ld_verdict: Option<LdVerdict>,
        "discordant" => discordant: Option<&'a str>,
        "n_left_out" => n_left_out: u32,
        "lead_left_out" => lead_left_out: Option<&'a str>,
        "lead_variant" => lead_variant: Option<&'a str> where Optional,
        "lead_z" => lead_z: Option<f64> where Optional,
    }
}

impl LociRow<'_> {
    /// The row's locus.
    pub fn to_locus(&self) -> Locus {
        let to_region = |(start, end)| Region { chrom: Chrom::new(self.chrom), start, end };
        Locus {
            id: self.locus.into(),
            name: self.gene.map(Into::into),
            window: self.start.zip(self.end).map(to_region),
            tss: self.tss,
            strand: self.strand,
        }
    }

    /// As [`FitRecord::fails_ld_qc`](crate::FitRecord::fails_ld_qc).
    pub fn fails_ld_qc(&self) -> bool {
        fit::fails_ld_qc(self.ld_verdict, self.converged, self.reason.as_ref())
    }
}

declare_table! {
    /// `phenotypes.tsv` of `qtl`: the test of one phenotype or group in one study.
    pub struct PhenotypesRow<'a> in "phenotypes.tsv" {
        "locus" => locus: &'a str,
        "study" => study: &'a str,
        "group" => group: &'a str,
        "gene" => gene: Option<&'a str>,
        "n_phenotypes",
        "n_variants",
        "variant_id" => variant_id: Option<&'a str>,
        "chrom",
        "pos",
        "ref",
        "alt",
        "alt_frequency",
        "beta" => beta: f64,
        "se",
        "p_nominal",
        "n_permutations",
        "p_permutation",
        "p_beta" => p_beta: Option<&'a str>,
        "q_value" => q_value: f64,
        "p_nominal_threshold",
        "beta_shape1",
        "beta_shape2",
        "chi_square_scale",
        "reason",
    }
}

declare_table! {
    /// `credible_sets.tsv`: one variant of one credible set.
    pub struct CredibleSetsRow<'a> in "credible_sets.tsv" {
        "locus" => locus: &'a str,
        "study" => study: &'a str,
        "cs" => set_number: u32,
        "variant_id" => variant_id: &'a str,
        "chrom",
        "pos" => pos: Option<u32>,
        "ref" => reference: Option<&'a str>,
        "alt" => alt: Option<&'a str>,
        "pip" => pip: f64,
        "purity" => purity: f64,
        "variant_index" => variant_index: u32,
        "beta" => beta: Option<f64> where Optional,
        "se" => se: Option<f64> where Optional,
        "z" => z: Option<f64> where Optional,
        "p" => p: Option<LogP> where Optional,
        "alt_frequency" => alt_frequency: Option<f64> where Optional,
        "signal" => signal: Option<&'a str> where Optional,
    }
}

impl CredibleSetsRow<'_> {
    /// The variant's association; `None` if the row has none of its values.
    pub fn to_effect(&self) -> Option<MemberEffect> {
        let values = [self.beta, self.se, self.z, self.p.map(|p| p.0), self.alt_frequency];
        let [beta, se, z, log_p, frequency] = values.map(|value| value.unwrap_or(f64::NAN));
        let effect = MemberEffect { variant: self.variant_index, beta, se, z, log_p, frequency };
        values.iter().any(Option::is_some).then_some(effect)
    }
}

declare_table! {
    /// `signals.tsv` of `coloc`: one GWAS signal against one phenotype in one QTL study. The rows of
    /// a signal are consecutive, in descending order of probability. A signal at which no phenotype
    /// was tested has one row, without a study.
    pub struct SignalsRow<'a> in "signals.tsv" {
        "gwas" => gwas: &'a str,
        "signal" => signal: &'a str,
        "chrom" => chrom: Option<&'a str>,
        "pos" => pos: Option<u32>,
        "gene" => gene: Option<&'a str>,
        "locus" => locus: &'a str,
        "study" => study: &'a str,
        "probability" => probability: Option<f64>,
        "variant_id" => variant_id: &'a str,
        "ref" => reference: Option<&'a str>,
        "alt" => alt: Option<&'a str>,
        "variant_probability" => variant_probability: Option<f64>,
        "qtl_beta" => qtl_beta: Option<f64>,
        "gwas_beta" => gwas_beta: Option<f64>,
        "direction" => direction: Option<&'a str>,
        "beta_source" => beta_source: Option<&'a str>,
        "proxy_variant" => proxy_variant: Option<&'a str>,
        "variant_pos" => variant_pos: Option<u32>,
        "rsid" => rsid: Option<&'a str>,
        "method" => method: Option<&'a str>,
        "lead_variant" => lead_variant: &'a str,
        "gwas_p" => gwas_p: Option<LogP>,
        "set_size",
        "ld_qc" => ld_qc: Option<&'a str>,
    }
}

declare_table! {
    /// `variants.parquet`: the PIP of one variant in one fit.
    pub struct VariantsRow<'a> in "variants.parquet" {
        "locus" as Label => locus: &'a str,
        "study" as Label => study: &'a str,
        "variant_id" as Text,
        "chrom" as Label,
        "pos" as Integer,
        "ref" as Label,
        "alt" as Label,
        "pip" as Double => pip: f64,
        "cs" as Integer,
        "variant_index" as Integer => variant_index: u32,
    }
}

declare_table! {
    /// `effects.parquet`: one variant of one signal.
    pub struct EffectsRow<'a> in "effects.parquet" {
        "locus" as Label => locus: &'a str,
        "study" as Label => study: &'a str,
        "effect" as Integer => set_number: u32,
        "variant_id" as Text,
        "alpha" as Double => alpha: f64,
        "lbf" as Double => lbf: f64,
        "r_lead" as Single => r_lead: f64,
        "variant_index" as Integer => variant_index: u32,
    }
}

declare_table! {
    /// `tested.parquet`: one range of the variants that were tested in one fit.
    pub struct TestedRow<'a> in "tested.parquet" {
        "locus" as Label => locus: &'a str,
        "study" as Label => study: &'a str,
        "first_index" as Integer => first_index: u32,
        "count" as Integer => count: u32,
    }
}

declare_table! {
    /// `catalogue.parquet`: one variant of the run.
    pub struct CatalogueRow<'a> in "catalogue.parquet" {
        "variant_id" as Text => variant_id: &'a str,
        "chrom" as Label => chrom: &'a str,
        "pos" as Integer => pos: Option<u32>,
        "ref" as Label => reference: &'a str,
        "alt" as Label => alt: &'a str,
    }
}

impl CatalogueRow<'_> {
    /// The row's variant.
    pub fn to_variant(&self) -> Variant {
        let Self { variant_id, chrom, pos, reference, alt } = *self;
        Variant::new(variant_id, Chrom::new(chrom), pos.unwrap_or(0), reference, alt)
    }
}

declare_table! {
    /// `likely.parquet`: the rows of `variants.parquet` with a PIP of at least
    /// [`VISIBLE_PIP`](crate::VISIBLE_PIP). At GTEx's size the full table has billions of rows.
    pub struct LikelyRow<'a> in "likely.parquet" {
        "locus" as Label => locus: &'a str,
        "study" as Label => study: &'a str,
        "pos" as Integer => pos: Option<u32>,
        "variant_index" as Integer => variant_index: u32,
        "pip" as Single => pip: f64,
    }
}

declare_table! {
    /// `changes.tsv` of `reweight`: one credible set that was reweighted.
    pub struct ChangesRow<'a> in "changes.tsv" {
        "locus" => locus: &'a str,
        "study" => study: &'a str,
        "cs_before", "cs", "size_before", "size", "lead_before", "lead", "top_pip_before", "top_pip",
    }
}

declare_table! {
    /// `components.tsv` of `cafeh`: one component in one study.
    pub struct ComponentsRow<'a> in "components.tsv" {
        "locus" => locus: &'a str,
        "component" => component: u32,
        "study" => study: &'a str,
        "activity" => activity: f64,
        "effect_z" => effect_z: f64,
        "beta" => beta: f64,
        "variant_id" => variant_id: &'a str,
        "alpha" => alpha: f64,
    }
}

declare_table! {
    /// `convergence.tsv` of `cafeh --inference sampler`: the chains of one locus.
    pub struct ConvergenceRow<'a> in "convergence.tsv" {
        "locus" => locus: &'a str,
        "chains" => chain_count: u32,
        "iterations" => iteration_count: u32,
        "standard_error" => standard_error: f64,
        "r_hat" => r_hat: f64,
    }
}

declare_table! {
    /// `coloc.tsv` of `cafeh`: two studies at one locus.
    pub struct CafehColocRow<'a> in "coloc.tsv" {
        "locus" => locus: &'a str,
        "study1" => study1: &'a str,
        "study2" => study2: &'a str,
        "p_any" => p_any: Option<f64>,
        "p_top" => p_top: Option<f64>,
        "gene",
    }
}

declare_table! {
    /// `coloc.tsv` of `coloc` and of `analyze pairwise`: two studies, or two of their signals, at one
    /// locus. The columns depend on the method, so only those that are read are declared.
    pub struct ColocRow<'a> in "coloc.tsv" {
        "locus" => locus: &'a str,
        "study1" => study1: &'a str,
        "study2" => study2: &'a str,
        "h3" => h3: Option<f64> where Optional,
        "h4" => h4: Option<f64> where Optional,
        "locus2" => locus2: Option<&'a str> where Optional,
        "top_variant" => top_variant: Option<&'a str> where Optional,
        "top_share" => top_share: Option<f64> where Optional,
        "clpp" => clpp: Option<f64> where Optional,
        "clpp_ems" => clpp_ems: Option<f64> where Optional,
    }
}

declare_table! {
    /// `loci.tsv` of `coloc`: one study at one locus.
    pub struct ColocLociRow<'a> in "loci.tsv" {
        "locus" => locus: &'a str,
        "study" => study: &'a str,
        "status" => status: Status,
        "reason" => reason: Option<Reason>,
        "n_variants" => n_variants: u32,
        "n_sets",
        "gene" => gene: Option<&'a str>,
        "lead_variant", "lead_rsid", "scale", "sdy",
    }
}

declare_table! {
    /// `genes.tsv` of `coloc`: one gene's evidence for one GWAS. `study` is that of the largest H4
    /// or CLPP, and is `NA` where both are missing.
    pub struct ColocGenesRow<'a> in "genes.tsv" {
        "gwas" => gwas: &'a str,
        "rank",
        "locus" => locus: &'a str,
        "gene",
        "score" => score: f64,
        "h4" => h4: Option<f64>,
        "p_any",
        "clpp" => clpp: Option<f64>,
        "clpp_ems",
        "study" => study: &'a str,
        "top_variant",
    }
}

declare_table! {
    /// `scores.parquet` of `ems train`: the held-out score of one variant for one gene and study.
    pub struct EmsScoresRow<'a> in "scores.parquet" {
        "locus" as Label => locus: &'a str,
        "study" as Label,
        "variant_id" as Text => variant_id: &'a str,
        "chrom" as Label => chrom: &'a str,
        "pos" as Integer => pos: Option<u32>,
        "ref" as Label => reference: &'a str,
        "alt" as Label => alt: &'a str,
        "ems" as Single => ems: f64,
        "ems_normalized" as Single => ems_normalized: f64,
    }
}

impl EmsScoresRow<'_> {
    /// The row's variant.
    pub fn to_variant(&self) -> Variant {
        let Self { variant_id, chrom, pos, reference, alt, .. } = *self;
        CatalogueRow { variant_id, chrom, pos, reference, alt }.to_variant()
    }
}

declare_table! {
    /// `metrics.tsv` of `ems train` and `ems evaluate`: one score in one study.
    pub struct EmsMetricsRow<'a> in "metrics.tsv" {
        "study" => study: &'a str,
        "score" => score: &'a str,
        "n_positives" => n_positives: f64,
        "n_negatives",
        "auroc" => auroc: Option<f64>,
        "auprc" => auprc: Option<f64>,
        "gain" => gain: Option<f64>,
        "gain_se" => gain_se: Option<f64>,
        "over_distance" => over_distance: Option<f64>,
        "over_distance_se" => over_distance_se: Option<f64>,
    }
}

declare_table! {
    /// `precision.tsv` of `ems train` and `ems evaluate`: one point of a precision–recall curve.
    pub struct EmsPrecisionRow<'a> in "precision.tsv" {
        "study" => study: &'a str,
        "score" => score: &'a str,
        "recall" => recall: f64,
        "precision" => precision: f64,
    }
}

declare_table! {
    /// `enrichment.tsv` of `ems train` and `ems evaluate`: one percentile bin of one score.
    pub struct EmsEnrichmentRow<'a> in "enrichment.tsv" {
        "study" => study: &'a str,
        "score" => score: &'a str,
        "from_percentile" => from_percentile: f64,
        "to_percentile" => to_percentile: f64,
        "n_pairs",
        "n_positives",
        "enrichment" => enrichment: f64,
        "se" => se: f64,
        "p",
        "p_vs_distance",
    }
}

declare_table! {
    /// `calibration.tsv` of `ems train` and `ems evaluate`: one power of ten of the EMS.
    pub struct EmsCalibrationRow<'a> in "calibration.tsv" {
        "study" => study: &'a str,
        "from_ems",
        "to_ems",
        "n_pairs" => n_pairs: f64,
        "predicted" => predicted: f64,
        "observed" => observed: f64,
    }
}

declare_table! {
    /// `explanations.tsv` of `ems train` and `ems explain`: one feature's factor in a pair's score.
    pub struct EmsExplanationRow<'a> in "explanations.tsv" {
        "locus" => locus: &'a str,
        "study" => study: &'a str,
        "variant_id" => variant_id: &'a str,
        "ems" => ems: f64,
        "ems_normalized",
        "feature" => feature: &'a str,
        "factor" => factor: f64,
        "makes" => makes: Option<&'a str>,
        "breaks" => breaks: Option<&'a str>,
    }
}

declare_table! {
    /// `importance.tsv` of `ems train` and `ems evaluate`: one feature in one study.
    pub struct EmsImportanceRow<'a> in "importance.tsv" {
        "study" => study: &'a str,
        "feature" => feature: &'a str,
        "category" => category: &'a str,
        "tissue",
        "importance" => importance: Option<f64>,
    }
}

declare_table! {
    /// `landscape.parquet`: a gene, an exon of the preceding gene, or an interval of a track.
    pub struct LandscapeRow<'a> in "landscape.parquet" {
        "kind" as Label => kind: &'a str,
        "name" as Label => name: &'a str,
        "chrom" as Label => chrom: &'a str,
        "strand" as Label => strand: &'a str,
        "start" as Integer => start: Option<u32>,
        "end" as Integer => end: Option<u32>,
    }
}
