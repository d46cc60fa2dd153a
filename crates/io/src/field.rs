//! The fields that a column can hold, and their synonyms.

/// `name` in lower case and without punctuation: `P-value`, `p.value` and `#P_VALUE` are equal.
pub fn normalise_column_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

macro_rules! fields {
    ($($(#[$doc:meta])* $field:ident $name:literal: $synonyms:literal,)*) => {
        /// What a column holds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum Field { $($(#[$doc])* $field,)* }

        impl Field {
            /// Every field.
            pub const ALL: &[Self] = &[$(Self::$field,)*];

            /// The field's name in `--columns`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$field => $name,)* }
            }

            /// The column names that mean this field, in order of precedence.
            pub fn synonyms(self) -> Vec<&'static str> {
                let others = match self { $(Self::$field => $synonyms,)* };
                [self.name()].into_iter().chain(others.split_whitespace()).collect()
            }
        }
    };
}

fields! {
    /// The phenotype, usually a gene.
    Locus "locus": "phenotype_id molecular_trait_id gene_id ensembl_id gene phenotype probe_id \
        feature_id phe_id",
    /// The study, tissue or trait.
    Study "study": "tissue study_id qtl_group trait",
    /// The variant's ID, which may hold its position and alleles.
    Id "variant_id": "variant snp snp_id rsid rsids marker_name marker_id marker variant_rsid \
        rs_number uploaded_variation rs id v var_id snps predictor",
    /// A second ID, such as an rsID beside an ID that encodes the position.
    Alias "alias": "",
    /// The chromosome.
    Chrom "chrom": "chr chromosome hg19chrc hg18chr chr_name chr_id variant_chrom snp_chr contig \
        snp_chromosome var_chr",
    /// The 1-based position.
    Pos "pos": "position bp base_pair_location bp_pos chr_pos chr_position variant_position snp_pos ps \
        basepair bpos var_from",
    /// The allele that effects count.
    EffectAllele "effect_allele": "ea eff_allele allele_effect tested_allele coded_allele \
        assessed_allele counted_allele",
    /// The allele that effects do not count.
    OtherAllele "other_allele": "oa nea non_effect_allele non_coded_allele omitted",
    /// The reference genome's allele.
    Ref "ref": "ref_allele reference reference_allele variant_ref",
    /// The alternative allele.
    Alt "alt": "alt_allele alternate_allele alternative_allele variant_alt",
    /// The effect of one effect allele.
    Beta "beta": "slope b effect effect_size es log_or log_odds beta_marginal bhat beta_hat",
    /// The odds or hazard ratio of one effect allele.
    OddsRatio "odds_ratio": "or hazard_ratio hr",
    /// The standard error of beta, or of the log odds ratio.
    Se "se": "standard_error slope_se se_beta beta_se std_err std_error log_or_se se_log_or \
        std_err_log_or se_marginal sebhat sebetahat b_se",
    /// The squared standard error.
    Variance "varbeta": "",
    /// The lower end of the 95% confidence interval.
    Lower "ci_lower": "l95 or_95l or_95ci_low lower_ci ci_low or_lower lci",
    /// The upper end of the 95% confidence interval.
    Upper "ci_upper": "u95 or_95u or_95ci_up upper_ci ci_high ci_up or_upper uci",
    /// The signed test statistic.
    Z "z": "z_score z_stat z_value t_stat t_value t t_or_f_stat z_or_f_stat",
    /// The squared test statistic.
    ChiSquare "chisq": "chi2",
    /// The two-sided p-value.
    P "p": "p_value pval pval_nominal p_wald p_lrt nom_pval",
    /// The base 10 logarithm of the p-value, with either sign.
    Log10P "log10p": "neg_log_10_p_value neg_log10_p neg_log10_pval mlogp mlog10p minus_log10_p \
        log10_p_value log10_pval lp log_p",
    /// The natural logarithm of the p-value.
    LnP "ln_p": "ln_pval",
    /// The sample size.
    N "n": "sample_size n_samples obs_ct n_total total_n total_sample_size nr_samples \
        n_complete_samples n_eff n_sample num_samples n_obs n_tot n_analyzed n_informative",
    /// The number of cases.
    Cases "n_cases": "n_case cases num_cases nca ncas",
    /// The number of controls.
    Controls "n_controls": "n_control n_ctrl controls num_controls nco ncon",
    /// The effect allele's frequency.
    Frequency "frequency": "effect_allele_frequency eaf alt_frequency af_alt alt_af alt_freq af1 \
        a1_freq freq1 freq_a1 af_allele2 af freq frq pooled_alt_af",
    /// The minor allele's frequency.
    Maf "maf": "minor_af minor_allele_frequency imp_maf",
    /// The number of ALT alleles seen.
    AlleleCount "ac": "",
    /// The number of alleles seen.
    AlleleNumber "an": "",
    /// The number of minor alleles seen.
    MinorCount "ma_count": "",
    /// The term tested, of which only the additive one is read.
    Test "test": "",
    /// The posterior inclusion probability.
    Pip "pip": "variant_pip susie_pip prob posterior_prob snp_prob positive",
    /// The credible set.
    Set "cs": "cs_id cs_index credible_set variant_credible_set",
    /// The smallest absolute correlation in the credible set.
    Purity "purity": "min_abs_corr",
    /// The smallest squared correlation in the credible set.
    SquaredPurity "cs_min_r2": "",
    /// The program that fine-mapped the row.
    Method "method": "",
    /// The prior weight.
    Prior "prior": "ems_normalized ems snpvar prior_weight",
    /// The imputation quality: the estimated squared correlation of dosage and true genotype.
    ImputationQuality "info": "info_score imputation_info imp_info imputation_quality imp_quality \
        rsq mach_r2 imputation_r2 dr2",
    /// The degrees of freedom of a chi-square statistic that has several, and so no sign.
    ChiSquareDegrees "chisq_df": "",
}

impl Field {
    /// The field with this name or synonym.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = normalise_column_name(name);
        let has_synonym = |field: &Self| {
            field.synonyms().iter().any(|synonym| normalise_column_name(synonym) == name)
        };
        Self::ALL.iter().copied().find(has_synonym)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn synonyms_are_unique_across_fields() {
        for &field in Field::ALL {
            for name in field.synonyms() {
                assert_eq!(Field::from_name(name), Some(field), "{name}");
            }
        }
    }
}
