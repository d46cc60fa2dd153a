//! The layouts that programs and consortia write: the conventions that column names do not encode.

use super::Field::{self, *};
use crate::Warning;

macro_rules! layouts {
    ($($variant:ident $name:literal,)*) => {
        /// A recognised table layout.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
        #[non_exhaustive]
        pub enum Layout { $(#[doc = $name] #[serde(rename = $name)] $variant,)* }

        impl std::fmt::Display for Layout {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $name,)* })
            }
        }
    };
}

layouts! {
    Generic "a table read by its column names",
    LocuskitStatistics "locuskit statistics",
    LocuskitPermutationResults "locuskit permutation results",
    TensorqtlPermutationResults "tensorQTL permutation results",
    GtexSignificantPairs "GTEx significant pairs",
    TensorqtlNominalPairs "tensorQTL nominal pairs",
    GtexPairs "GTEx pairs",
    EqtlCatalogueLbfVariable "eQTL Catalogue lbf_variable",
    EqtlCatalogueCredibleSets "eQTL Catalogue credible sets",
    EqtlCatalogueOldCredibleSets "eQTL Catalogue credible sets, older layout",
    EqtlCatalogueStatistics "eQTL Catalogue statistics",
    TensorqtlSusieSummary "tensorQTL SuSiE summary",
    MageCredibleSets "MAGE credible sets",
    FinngenSusie "FinnGen SuSiE",
    FinucaneFinemapping "Finucane lab fine-mapping",
    FinemapSnp "FINEMAP .snp",
    FinemapZ "FINEMAP .z",
    Ems "EMS",
    Polyfun "PolyFun",
    GwasVcf "GWAS-VCF",
    GwasSsf "GWAS-SSF",
    Finngen "FinnGen",
    BoltLmm "BOLT-LMM",
    Regenie "REGENIE",
    Saige "SAIGE",
    Metal "METAL",
    Plink2Glm "PLINK 2 .glm",
    Plink1Assoc "PLINK 1 .assoc",
    Plink1Regression "PLINK 1 regression",
    Plink1Qassoc "PLINK 1 .qassoc",
    Fastgwa "fastGWA",
    Snptest "SNPTEST",
    Pgc "PGC",
    LdscAnnot "LDSC .annot",
    FinemapCred "FINEMAP .cred",
    QtltoolsNominal "QTLtools nominal pass",
    QtltoolsPermutation "QTLtools permutation pass",
    QtltoolsConditional "QTLtools conditional pass",
    MatrixEqtl "Matrix eQTL",
    Smr "SMR query",
    RegenieHtp "REGENIE --htp",
    Plink1Meta "PLINK 1 .meta",
    GwasCatalogHarmonised "GWAS Catalog harmonised",
    PanUkb "Pan-UKB",
    InverseVarianceMeta "COVID-19 HGI, GBMI or FinnGen meta-analysis",
    Glgc "GLGC",
    Gwama "GWAMA",
    MrMega "MR-MEGA",
    Mtag "MTAG",
    Cojo "GCTA-COJO",
    Rvtests "Rvtests or RAREMETAL",
    Mtcojo "GCTA mtCOJO",
}

/// How a layout is recognised and read.
#[derive(Debug)]
pub(crate) struct LayoutSpec {
    pub layout: Layout,
    /// The columns that identify this layout.
    pub signature: &'static str,
    /// Overrides of the default synonyms: names in order of precedence, separated by spaces. An
    /// empty name means that the layout has no such field.
    pub fields: &'static [(Field, &'static str)],
    /// The producer omits the rows that are not significant.
    pub selected: bool,
    /// Chromosomes 23 to 25 are X, Y and MT.
    pub numeric_sex_chroms: bool,
    /// An option makes the p-value column hold ln P or −log10 P under the same name.
    pub may_hold_log_p: bool,
    /// The trait is binary, and betas are log odds.
    pub is_log_odds: bool,
    /// A name in `fields` that a file lacks is not replaced by a default synonym, which is the
    /// column of another analysis or orientation.
    pub is_exclusive: bool,
    /// The chi-square statistic is the result, and may be that of another test than beta / SE.
    pub prefers_chi_square: bool,
    /// The names of the alleles do not show which one the effects count.
    pub has_ambiguous_alleles: bool,
    /// The warning for every file of this layout.
    pub warning: Option<&'static Warning>,
}

pub(crate) const UNKNOWN: LayoutSpec = spec(Layout::Generic, "", &[]);

const fn spec(
    layout: Layout,
    signature: &'static str,
    fields: &'static [(Field, &'static str)],
) -> LayoutSpec {
    LayoutSpec {
        layout,
        signature,
        fields,
        selected: false,
        numeric_sex_chroms: false,
        may_hold_log_p: false,
        is_log_odds: false,
        is_exclusive: false,
        prefers_chi_square: false,
        has_ambiguous_alleles: false,
        warning: None,
    }
}

impl LayoutSpec {
    const fn selected(self) -> Self {
        Self { selected: true, ..self }
    }

    const fn numeric_sex_chroms(self) -> Self {
        Self { numeric_sex_chroms: true, ..self }
    }

    const fn may_hold_log_p(self) -> Self {
        Self { may_hold_log_p: true, ..self }
    }

    const fn log_odds(self) -> Self {
        Self { is_log_odds: true, ..self }
    }

    const fn exclusive(self) -> Self {
        Self { is_exclusive: true, ..self }
    }

    const fn prefer_chi_square(self) -> Self {
        Self { prefers_chi_square: true, ..self }
    }

    const fn ambiguous_alleles(self) -> Self {
        Self { has_ambiguous_alleles: true, ..self }
    }

    const fn warning(self, warning: &'static Warning) -> Self {
        Self { warning: Some(warning), ..self }
    }
}

/// In a GWAS, a column of genes is an annotation and not a phenotype.
const NO_LOCUS: (Field, &str) = (Locus, "");
const CONDITIONAL: &Warning = &Warning::AnalysisSelected("the conditional one");
const PLINK2_FIELDS: &[(Field, &str)] = &[(EffectAllele, "a1"), NO_LOCUS];

/// One analysis of a Pan-UKB file, whose columns end in `$suffix`. Older releases have ln P under
/// the name `pval`. A binary trait has frequencies only for cases and for controls.
macro_rules! pan_ukb {
    ($frequency:literal, $suffix:literal, $analysis:literal) => {
        spec(
            Layout::PanUkb,
            concat!("chr pos ref alt beta_", $suffix, " se_", $suffix, " ", $frequency, $suffix),
            &[
                (Beta, concat!("beta_", $suffix)),
                (Se, concat!("se_", $suffix)),
                (Log10P, concat!("neglog10_pval_", $suffix)),
                (P, concat!("pval_", $suffix)),
                (Frequency, concat!($frequency, $suffix)),
                NO_LOCUS,
            ],
        )
        .may_hold_log_p()
        .warning(&Warning::AnalysisSelected($analysis))
    };
}

/// A table has the first layout whose signature columns are all present.
#[rustfmt::skip]
pub(crate) const LAYOUTS: &[LayoutSpec] = &[
    spec(Layout::LocuskitPermutationResults, "locus study group p_beta q_value", &[]).selected(),
    spec(Layout::LocuskitStatistics, "locus study variant_id ref alt beta se alt_frequency", &[]),
    // QTL results.
    spec(Layout::TensorqtlPermutationResults, "num_var pval_perm slope", &[]).selected().may_hold_log_p(),
    spec(Layout::GtexSignificantPairs, "variant_id slope pval_nominal_threshold", &[]).selected(),
    spec(Layout::TensorqtlNominalPairs, "phenotype_id variant_id pval_nominal slope", &[]).may_hold_log_p(),
    spec(Layout::GtexPairs, "gene_id pval_nominal slope slope_se", &[]),
    spec(Layout::QtltoolsConditional, "var_id var_from bwd_pval bwd_slope",
        &[(Locus, "phe_id grp_id"), (Beta, "bwd_slope"), (Se, "bwd_slope_se"), (P, "bwd_pval")]).selected(),
    spec(Layout::QtltoolsPermutation, "var_id var_from nom_pval adj_beta_pval", &[(Locus, "phe_id grp_id")]).selected(),
    spec(Layout::QtltoolsNominal, "var_id var_from nom_pval slope", &[(Locus, "phe_id grp_id")]),
    spec(Layout::MatrixEqtl, "snps gene statistic pvalue beta", &[(Z, "statistic")]),
    spec(Layout::MatrixEqtl, "snp gene beta t_stat p_value", &[]),
    spec(Layout::Smr, "snp a1 a2 probe probe_bp b se", &[(Locus, "probe"), (EffectAllele, "a1")]),
    spec(Layout::EqtlCatalogueLbfVariable, "molecular_trait_id variant lbf_variable1", &[]),
    spec(Layout::EqtlCatalogueCredibleSets, "molecular_trait_id variant cs_id pip", &[]).selected(),
    spec(Layout::EqtlCatalogueOldCredibleSets, "cs_index finemapped_region pip", &[]).selected(),
    spec(Layout::EqtlCatalogueStatistics, "molecular_trait_id variant pvalue beta se", &[(ImputationQuality, "r2")]),
    // Fine-mapping results and priors.
    spec(Layout::TensorqtlSusieSummary, "phenotype_id variant_id pip af cs_id", &[]).selected(),
    spec(Layout::MageCredibleSets, "variant_kgpid variant_pip", &[(Id, "variant_kgpid")]).selected(),
    spec(Layout::FinngenSusie, "trait region v prob cs allele1 allele2",
        &[(Locus, "region"), (Ref, "allele1"), (Alt, "allele2")]),
    spec(Layout::FinucaneFinemapping, "variant_hg38 method pip beta_marginal",
        &[(Id, "variant_hg38"), (Chrom, ""), (Pos, ""), (Ref, ""), (Alt, "")])
        .selected()
        .warning(&Warning::Hg38Coordinates),
    spec(Layout::FinucaneFinemapping, "region trait method pip beta_marginal allele1 allele2",
        &[(Locus, "region"), (Pos, "end"), (Ref, "allele1"), (Alt, "allele2")]).selected(),
    spec(Layout::FinemapSnp, "rsid allele1 allele2 prob log10bf", &[]),
    spec(Layout::FinemapZ, "rsid chromosome position allele1 allele2 maf beta se", &[]),
    spec(Layout::Ems, "v g", &[(Locus, "g")]),
    spec(Layout::Polyfun, "snp a1 a2 snpvar", &[(EffectAllele, "a1"), NO_LOCUS]),
    // GWAS results.
    spec(Layout::GwasVcf, "chrom pos id ref alt qual filter info format", &[(ImputationQuality, ""), NO_LOCUS]),
    spec(Layout::GwasCatalogHarmonised, "hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta",
        &[(Id, "hm_rsid"), (Chrom, "hm_chrom"), (Pos, "hm_pos"), (EffectAllele, "hm_effect_allele"),
          (OtherAllele, "hm_other_allele"), (Beta, "hm_beta"), (OddsRatio, "hm_odds_ratio"), (Z, ""),
          (Lower, "hm_ci_lower"), (Upper, "hm_ci_upper"), (Frequency, "hm_effect_allele_frequency"),
          (Ref, ""), (Alias, ""), NO_LOCUS]).numeric_sex_chroms().exclusive(),
    spec(Layout::GwasSsf, "chromosome base_pair_location effect_allele other_allele",
        &[(Id, "rsid"), (Ref, ""), NO_LOCUS]).numeric_sex_chroms(),
    pan_ukb!("af_controls_", "meta_hq", "the high-quality meta-analysis").log_odds(),
    pan_ukb!("af_", "meta_hq", "the high-quality meta-analysis"),
    pan_ukb!("af_controls_", "meta", "the meta-analysis").log_odds(),
    pan_ukb!("af_", "meta", "the meta-analysis"),
    pan_ukb!("af_controls_", "EUR", "that of EUR").log_odds(),
    pan_ukb!("af_", "EUR", "that of EUR"),
    // `all_meta_N` counts studies.
    spec(Layout::InverseVarianceMeta, "ref alt all_inv_var_meta_beta all_inv_var_meta_sebeta",
        &[(Beta, "all_inv_var_meta_beta"), (Se, "all_inv_var_meta_sebeta"), (P, "all_inv_var_meta_p"),
          (Log10P, "all_inv_var_meta_mlogp"),
          (N, "all_meta_sample_n"), (Cases, "all_inv_var_meta_cases"),
          (Controls, "all_inv_var_meta_controls"), (Frequency, "all_meta_af"), NO_LOCUS]).numeric_sex_chroms(),
    spec(Layout::InverseVarianceMeta, "ref alt inv_var_meta_beta inv_var_meta_sebeta",
        &[(Beta, "inv_var_meta_beta"), (Se, "inv_var_meta_sebeta"), (P, "inv_var_meta_p"),
          (Frequency, "all_meta_af"), NO_LOCUS]).numeric_sex_chroms(),
    // In the trans-ancestry release, `pvalue` is MR-MEGA's.
    spec(Layout::Glgc, "pos_b37 ref alt metal_effect metal_std_err",
        &[(Pos, "pos_b37"), (Beta, "metal_effect"), (Se, "metal_std_err"), (P, "metal_pvalue"), NO_LOCUS]),
    spec(Layout::Glgc, "pos_b37 ref alt pooled_alt_af effect_size", &[(Pos, "pos_b37"), NO_LOCUS]),
    spec(Layout::Finngen, "chrom pos ref alt rsids sebeta", &[NO_LOCUS]).numeric_sex_chroms(),
    spec(Layout::BoltLmm, "allele1 allele0 p_bolt_lmm_inf",
        &[(EffectAllele, "allele1"), (P, "p_bolt_lmm_inf"), NO_LOCUS]),
    spec(Layout::RegenieHtp, "name chr pos ref alt model effect lci_effect uci_effect pval num_cases",
        &[(Id, "name"), (Test, "model"), (Lower, "lci_effect"), (Upper, "uci_effect"), (Frequency, "aaf"),
          NO_LOCUS]),
    // With Firth's correction, CHISQ is the likelihood ratio, and SE is from the Hessian.
    spec(Layout::Regenie, "chrom genpos allele0 allele1",
        &[(EffectAllele, "allele1"), (Pos, "genpos"), NO_LOCUS]).prefer_chi_square(),
    spec(Layout::Saige, "allele1 allele2 af_allele2", &[(EffectAllele, "allele2"), (Z, ""), NO_LOCUS])
        .may_hold_log_p(),
    // With `OVERLAP ON`, N is the sample size and Weight counts shared samples repeatedly.
    spec(Layout::Metal, "marker_name allele1 allele2 direction",
        &[(EffectAllele, "allele1"), (N, "n weight"), NO_LOCUS]),
    spec(Layout::Metal, "allele1 allele2 weight zscore", &[(EffectAllele, "allele1"), (N, "n weight"), NO_LOCUS]),
    spec(Layout::Metal, "allele1 allele2 effect std_err direction", &[(EffectAllele, "allele1"), NO_LOCUS]),
    spec(Layout::Metal, "marker_name allele1 allele2 effect std_err", &[(EffectAllele, "allele1"), NO_LOCUS]),
    spec(Layout::Gwama, "rs_number reference_allele other_allele n_studies",
        &[(EffectAllele, "reference_allele"), (Ref, ""), NO_LOCUS]),
    // Its test has several degrees of freedom, so the p-value has no sign and `beta_0` is not its effect.
    // It writes small p-values as 0, so they are computed from the statistic.
    spec(Layout::MrMega, "marker_name ea nea chisq_association ndf_association",
        &[(ChiSquare, "chisq_association"), (ChiSquareDegrees, "ndf_association"), (P, ""), NO_LOCUS]),
    spec(Layout::MrMega, "marker_name ea nea p_value_association", &[(P, "p_value_association"), NO_LOCUS]),
    // `Z` is the input's statistic.
    spec(Layout::Mtag, "a1 a2 mtag_beta mtag_se",
        &[(EffectAllele, "a1"), (Beta, "mtag_beta"), (Se, "mtag_se"), (Z, "mtag_z"), (P, "mtag_pval"),
          (Frequency, "meta_freq"), NO_LOCUS]),
    spec(Layout::Cojo, "snp ref_a b se b_j b_j_se", &[(EffectAllele, "ref_a"), NO_LOCUS]).selected(),
    // `b`, `se` and `p` repeat the input.
    spec(Layout::Cojo, "snp ref_a b se b_c b_c_se",
        &[(EffectAllele, "ref_a"), (Beta, "b_c"), (Se, "b_c_se"), (P, "p_c p_c_gc"), NO_LOCUS])
        .exclusive().warning(CONDITIONAL),
    spec(Layout::Mtcojo, "snp a1 a2 b se b_c b_c_se",
        &[(EffectAllele, "a1"), (Beta, "b_c"), (Se, "b_c_se"), (P, "b_c_pval"), NO_LOCUS])
        .exclusive().warning(CONDITIONAL),
    spec(Layout::Rvtests, "ref alt n_informative alt_effsize",
        &[(Beta, "alt_effsize"), (Se, "alt_effsize_se"), (Frequency, "all_af af"), NO_LOCUS]),
    spec(Layout::Rvtests, "ref alt n_informative test beta se", &[NO_LOCUS]),
    spec(Layout::Rvtests, "ref alt effect_size effect_size_sd", &[(Se, "effect_size_sd"), NO_LOCUS]),
    // Logistic regression has a z statistic, and linear regression a t statistic.
    spec(Layout::Plink2Glm, "id a1 test obs_ct z_stat", PLINK2_FIELDS).log_odds(),
    spec(Layout::Plink2Glm, "id a1 test obs_ct z_or_f_stat", PLINK2_FIELDS).log_odds(),
    spec(Layout::Plink2Glm, "id a1 test obs_ct", PLINK2_FIELDS),
    // `N` counts studies, and the columns with `(R)` are those of the random-effects model.
    spec(Layout::Plink1Meta, "snp n p p(r) q i", &[(EffectAllele, "a1"), (N, ""), NO_LOCUS]),
    spec(Layout::Plink1Assoc, "snp a1 f_a f_u a2", &[(EffectAllele, "a1"), (Frequency, "f_u"), NO_LOCUS]),
    spec(Layout::Plink1Regression, "snp a1 test nmiss stat", &[(EffectAllele, "a1"), (Z, "stat"), (N, "nmiss"), NO_LOCUS]),
    spec(Layout::Plink1Qassoc, "snp nmiss beta se r2 t", &[(N, "nmiss"), NO_LOCUS]),
    // `T` is a score, not a z-score.
    spec(Layout::Fastgwa, "snp pos a1 a2 n af1 se_t", &[(EffectAllele, "a1"), (Z, ""), NO_LOCUS]).log_odds(),
    spec(Layout::Fastgwa, "snp pos a1 a2 n af1", &[(EffectAllele, "a1"), (Z, ""), NO_LOCUS]),
    spec(Layout::Snptest, "allele_a allele_b frequentist_add_beta_1",
        &[(EffectAllele, "allele_b"), (Beta, "frequentist_add_beta_1"), (Se, "frequentist_add_se_1"),
          (P, "frequentist_add_pvalue"), (N, "all_total"), (Maf, "all_maf"),
          (Cases, "cases_total"), (Controls, "controls_total"), NO_LOCUS]),
    spec(Layout::Pgc, "hg19chrc snpid a1 a2 or", &[(EffectAllele, "a1"), NO_LOCUS]),
    spec(Layout::Pgc, "a1 a2 fcas fcon beta", &[(EffectAllele, "a1"), (Frequency, "fcon"), NO_LOCUS]).log_odds(),
    // The first release in this format names the alleles REF and ALT, and its users count either.
    spec(Layout::Pgc, "ref alt beta impinfo neffdiv2", &[NO_LOCUS]).log_odds().ambiguous_alleles(),
    // Annotations.
    spec(Layout::LdscAnnot, "chr bp snp cm", &[]),
];

/// Layouts that are often distributed without their header: the column count, the first column
/// of variant IDs, the layout, and the `--columns` value that reads it.
#[rustfmt::skip]
pub(crate) const HEADERLESS: &[(usize, usize, Layout, &str)] = &[
    (19, 6, Layout::EqtlCatalogueStatistics, "locus=1,variant_id=6,p=9,beta=10,se=11,ac=13,an=14,info=15,alias=19"),
    (14, 8, Layout::QtltoolsNominal, "locus=1,variant_id=8,chrom=9,pos=10,p=12,beta=13"),
    (15, 8, Layout::QtltoolsNominal, "locus=1,variant_id=8,chrom=9,pos=10,p=12,beta=14"),
    (16, 8, Layout::QtltoolsNominal, "locus=1,variant_id=8,chrom=9,pos=10,p=12,beta=14,se=15"),
    (9, 2, Layout::GtexPairs, "locus=1,variant_id=2,ma_count=5,maf=6,p=7,beta=8,se=9"),
    (19, 4, Layout::FinucaneFinemapping, "variant_id=5,method=9,study=10,locus=11,pip=16,cs=17"),
    (20, 4, Layout::FinucaneFinemapping, "variant_id=5,method=10,study=11,locus=12,pip=17,cs=18"),
];
