//! Counts of a step's fits, for each study.

use std::collections::BTreeSet;

use locuskit_core_types::catalogue::Catalogue;
use locuskit_core_types::{StudyKind, Text};

use crate::fit::{FitRecord, Reason, Status};

/// The counts of one study. They are the `summary` of `run.json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct FitCounts {
    /// The study.
    pub study: String,
    /// Its loci, fitted or not.
    pub loci: usize,
    /// Those that were skipped or failed.
    pub unfitted: usize,
    /// Those with a credible set. A GWAS's set counts at the first locus that lists it.
    pub loci_with_sets: usize,
    /// Credible sets. A GWAS's set counts once, however many loci list it.
    pub sets: usize,
    /// Variants with a PIP above 0.9, counted at each locus of a QTL and once for a GWAS.
    pub confident: usize,
    /// Loci where discordant variants were left out.
    pub discordant: usize,
    /// Loci whose LD does not fit the statistics, or whose fit shows signs of that.
    #[serde(rename = "doubtful")]
    pub ld_qc_failures: usize,
    /// Variants left out for lack of LD, counted at each locus.
    pub left_out: usize,
    /// Loci whose strongest variant is significant and among those.
    pub leads_left_out: usize,
    /// The reason of the first locus that was not fitted.
    #[serde(skip)]
    pub first_reason: Option<Reason>,
    #[serde(skip)]
    pub(super) counted_signals: BTreeSet<Text>,
    /// The catalogue rows of a GWAS's confident variants.
    #[serde(skip)]
    pub(super) counted_variants: BTreeSet<u32>,
}

impl FitCounts {
    /// `signal_ids` are those of the record's signals if it is a GWAS's, and otherwise empty.
    pub(super) fn add(
        &mut self,
        catalogue: Catalogue<'_>,
        record: &FitRecord,
        signal_ids: &[Option<Text>],
    ) {
        self.loci += 1;
        if record.status != Status::Ok {
            self.unfitted += 1;
            self.first_reason = self.first_reason.take().or_else(|| record.reason.clone());
        }
        let earlier_set_count = self.sets;
        self.discordant += usize::from(!record.details.discordant.is_empty());
        self.ld_qc_failures += usize::from(record.fails_ld_qc());
        self.left_out += record.details.left_out.count;
        self.leads_left_out += usize::from(record.details.left_out.lead.is_some());
        let confident = record.pips.iter().filter(|row| row.1 > 0.9);
        if record.kind == StudyKind::Gwas {
            self.counted_signals.extend(signal_ids.iter().flatten().cloned());
            // A set that is no signal of the job may only tag one outside the window.
            let unmatched = || record.signals.iter().zip(signal_ids).filter(|(_, id)| id.is_none());
            let confident =
                confident.filter(|row| unmatched().all(|(s, _)| !s.set.contains(&row.0)));
            self.counted_variants.extend(confident.map(|row| catalogue.row(row.0)));
            (self.sets, self.confident) = (self.counted_signals.len(), self.counted_variants.len());
        } else {
            self.sets += record.signals.len();
            self.confident += confident.count();
        }
        self.loci_with_sets += usize::from(self.sets > earlier_set_count);
    }
}

impl std::fmt::Display for FitCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { study, loci, unfitted, loci_with_sets, sets, confident, .. } = self;
        let Self { discordant, ld_qc_failures, left_out, leads_left_out, .. } = self;
        if let Some(reason) = self.first_reason.as_ref().filter(|_| unfitted == loci) {
            return write!(f, "{study}: not fitted at any of {loci} loci (the first: {reason}).");
        }
        write!(f, "{study}: {sets} credible sets in {loci_with_sets} of {loci} loci; ")?;
        write!(f, "{confident} variants have a PIP above 0.9")?;
        match unfitted {
            0 => write!(f, "."),
            _ => write!(f, ". Not fitted: {unfitted} (loci.tsv says why)."),
        }?;
        if *left_out > 0 {
            write!(f, " Variants left out for lack of LD: {left_out}.")?;
        }
        if *leads_left_out > 0 {
            write!(f, " Loci whose strongest variant is one of those, so that sets may miss the")?;
            write!(f, " causal one: {leads_left_out} (see lead_left_out in loci.tsv).")?;
        }
        if *discordant > 0 {
            write!(f, " Loci with variants left out for contradicting the LD: {discordant}.")?;
        }
        if *ld_qc_failures > 0 {
            write!(
                f,
                " Loci to distrust, as the LD does not fit the statistics: {ld_qc_failures}"
            )?;
            write!(f, " (see ld_verdict and reason in loci.tsv).")?;
        }
        Ok(())
    }
}
