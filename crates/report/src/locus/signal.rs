//! One GWAS signal against one phenotype in one study: a row of `signals.tsv`.

use locuskit_coloc::ranking::SHARING_THRESHOLD;
use locuskit_core_types::Text;
use locuskit_results::rows::SignalsRow;

use crate::numbers::{format_list, format_number, format_probability};
use crate::table::{CellFormat, DisplayCell, DisplayColumn};

/// The columns of [`SignalView::to_cells`].
pub(crate) const SIGNAL_COLUMNS: [DisplayColumn; 9] = [
    DisplayColumn::new("Colocalization probability", CellFormat::Probability)
        .hint("That the gene's QTL in this tissue and the GWAS signal have one causal variant"),
    DisplayColumn::new("Variant", CellFormat::Text).hint("The most probable shared variant"),
    DisplayColumn::new("REF/ALT", CellFormat::Text).hint("Both betas count the second allele"),
    DisplayColumn::new("Variant probability", CellFormat::Probability)
        .hint("That it is the causal variant, given colocalization"),
    DisplayColumn::new("QTL beta", CellFormat::Number),
    DisplayColumn::new("GWAS beta", CellFormat::Number),
    DisplayColumn::new("Direction", CellFormat::Text)
        .hint("+ if higher expression goes with a higher trait, and − if with a lower one"),
    DisplayColumn::new("Note", CellFormat::Text)
        .hint("A study that lacks the variant gives the beta of its best proxy"),
    DisplayColumn::new("Aliases", CellFormat::Hidden),
];

/// The evidence that a phenotype shares a GWAS signal. A value that is unknown is `None`.
#[derive(Clone, Debug, Default)]
pub struct SignalView {
    /// The GWAS.
    pub gwas: Text,
    /// The signal's ID.
    pub signal: Text,
    /// The chromosome and position of the signal's lead variant.
    pub site: Option<(Text, u32)>,
    /// That variant.
    pub lead: Text,
    /// The −log₁₀ of the smallest p-value in the signal's credible set.
    pub log_p: Option<f64>,
    /// Whether the signal was fitted with LD that does not match the statistics.
    pub fails_ld_qc: bool,
    /// The gene's symbol or ID; `None` if no phenotype was tested at the signal.
    pub gene: Option<Text>,
    /// The phenotype's ID.
    pub locus: Text,
    /// The QTL study.
    pub study: Text,
    /// The probability that they share the signal.
    pub probability: Option<f64>,
    /// The most probable shared variant.
    pub variant: Text,
    /// Its rsID.
    pub rsid: Option<Text>,
    /// Its position.
    pub variant_pos: Option<u32>,
    /// Its REF and ALT.
    pub alleles: Option<[Text; 2]>,
    /// Its probability, given that the signal is shared.
    pub variant_probability: Option<f64>,
    /// The effects of ALT on the phenotype and on the trait.
    pub betas: [Option<f64>; 2],
    /// Whether higher expression goes with a higher trait.
    pub is_concordant: Option<bool>,
    /// Where the betas come from, if not from the variant's own statistics.
    pub note: Option<String>,
}

impl SignalView {
    pub(crate) fn from_row(row: &SignalsRow<'_>) -> Self {
        let note = match (row.beta_source, row.proxy_variant) {
            (Some("qtl proxy"), Some(proxy)) => Some(format!("QTL proxy: {proxy}")),
            (Some("gwas proxy"), Some(proxy)) => Some(format!("GWAS proxy: {proxy}")),
            (Some("conditional"), _) => Some("Conditional betas".into()),
            _ => None,
        };
        Self {
            gwas: row.gwas.into(),
            signal: row.signal.into(),
            site: row.chrom.map(Into::into).zip(row.pos),
            lead: row.lead_variant.into(),
            log_p: row.gwas_p.map(|p| -p.0 / std::f64::consts::LN_10),
            fails_ld_qc: row.ld_qc == Some("fail"),
            gene: row.method.map(|_| row.gene.unwrap_or(row.locus).into()),
            locus: row.locus.into(),
            study: row.study.into(),
            probability: row.probability,
            variant: row.variant_id.into(),
            rsid: row.rsid.map(Into::into),
            variant_pos: row.variant_pos,
            alleles: row.reference.zip(row.alt).map(|(a, b)| [a.into(), b.into()]),
            variant_probability: row.variant_probability,
            betas: [row.qtl_beta, row.gwas_beta],
            is_concordant: row.direction.map(|direction| direction == "+"),
            note,
        }
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.probability > Some(SHARING_THRESHOLD)
    }

    pub(crate) fn to_cells(&self) -> [DisplayCell; 9] {
        let direction =
            self.is_concordant.map(|is_concordant| if is_concordant { "+" } else { "−" });
        let qc_note = self.fails_ld_qc.then_some("The GWAS fit fails LD quality control");
        let notes = Vec::from_iter(qc_note.into_iter().chain(self.note.as_deref())).join("; ");
        let position = self.variant_pos.map(|pos| pos.to_string()).unwrap_or_default();
        [
            self.probability.into(),
            self.rsid.as_ref().unwrap_or(&self.variant).as_str().into(),
            self.alleles.as_ref().map(|[a, b]| format!("{a}/{b}")).as_deref().into(),
            self.variant_probability.into(),
            self.betas[0].into(),
            self.betas[1].into(),
            direction.into(),
            notes.as_str().into(),
            format!("{} {position} {}", self.variant, self.signal).as_str().into(),
        ]
    }

    /// A few sentences on this row. `tissues` are the studies in which its gene shares the signal.
    pub(crate) fn describe(&self, tissues: &[&str]) -> String {
        let Self { gwas, lead, study, variant, .. } = self;
        let gene = self.gene.as_ref().unwrap_or(&self.locus);
        let mut text = format!(
            "The {gwas} signal at {lead} {} with {gene} in {} (probability {}). The most probable \
             shared variant is {variant}",
            if self.is_shared() { "colocalizes" } else { "may colocalize" },
            format_list(tissues),
            format_probability(self.probability.unwrap_or(0.0)),
        );
        if let Some(probability) = self.variant_probability {
            text += &format!(", with probability {}", format_probability(probability));
        }
        text.push('.');
        if let Some(is_concordant) = self.is_concordant {
            let verb = if is_concordant { "raises" } else { "lowers" };
            text += &format!(" The allele that raises {gene} in {study} {verb} {gwas}.");
        }
        if let (Some([reference, alt]), [Some(qtl), Some(of_trait)]) = (&self.alleles, self.betas) {
            let [qtl, of_trait] = [qtl, of_trait].map(format_number);
            text += &format!(
                " Against {reference}, {alt} has beta {qtl} in {study} and {of_trait} in {gwas}."
            );
        }
        if let Some(note) = &self.note {
            text += &format!(" {note}.");
        }
        text
    }
}
