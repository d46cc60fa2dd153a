//! The text of each job's summary.

mod coloc;
mod ems;
mod fits;
mod qtl;
mod run;

use locuskit_io::output::{Cell, LogP};
use locuskit_pipeline::meta::{MetaSummary, PooledAssociation};
use locuskit_pipeline::simulate::CohortSize;

/// The m-value above which a study is counted as having an effect.
const CONFIDENT_M_VALUE: f64 = 0.9;

/// A summary that can be printed.
pub trait FormatLines {
    /// The lines to print.
    fn format_lines(&self) -> Vec<String>;
}

/// `count` and `noun`, which takes an `s` unless `count` is 1.
fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl<T: FormatLines> FormatLines for Vec<T> {
    fn format_lines(&self) -> Vec<String> {
        self.iter().flat_map(T::format_lines).collect()
    }
}

impl FormatLines for MetaSummary {
    fn format_lines(&self) -> Vec<String> {
        let Self { study_count, pooled_count, unpooled_count, strongest } = self;
        let PooledAssociation { locus, variant_id, fit } = strongest;
        let active_count = fit.m_values.iter().filter(|&&m| m > CONFIDENT_M_VALUE).count();
        let mut p_value = String::new();
        LogP(fit.re2.log_p).write(&mut p_value);
        vec![format!(
            "Pooled {pooled_count} associations over {study_count} studies; {unpooled_count} were \
             in only one. The strongest is {variant_id} at {locus} (RE2 p = {p_value}), with an \
             m-value above {CONFIDENT_M_VALUE} in {active_count} of {}.",
            fit.n_studies
        )]
    }
}

impl FormatLines for CohortSize {
    fn format_lines(&self) -> Vec<String> {
        let Self { donors, variants, genes, tissues, gwas_samples } = *self;
        let (genes, tissues) = (format_count(genes, "gene"), format_count(tissues, "tissue"));
        vec![format!(
            "{donors} donors, {variants} variants, {genes} in {tissues}, and a GWAS of \
             {gwas_samples} other samples."
        )]
    }
}
