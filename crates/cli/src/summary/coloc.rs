//! The summary of `coloc`.

use locuskit_coloc::prioritise::PickAccuracy;
use locuskit_coloc::prioritiser::PrioritisationSummary;
use locuskit_coloc::ranking::{RankedGene, SHARING_THRESHOLD};
use locuskit_pipeline::coloc::{ColocSummary, SharedSignal, SignalSummary};

use super::{FormatLines, format_count};

/// The maximum number of GWAS to list, and of genes for each.
const MAX_LISTED: usize = 5;

impl FormatLines for ColocSummary {
    fn format_lines(&self) -> Vec<String> {
        let Self {
            pair_count,
            skipped_count,
            ld_qc_failure_count,
            signals,
            rankings,
            prioritisation,
        } = self;
        let mut lines = vec![format!("Pairs compared: {pair_count}.")];
        if *skipped_count > 0 {
            lines[0] += &format!(" Traits left out: {skipped_count} (loci.tsv says why).");
        }
        lines.extend(signals.iter().take(MAX_LISTED).flat_map(format_signals));
        // Beside a GWAS's signals, its genes are listed only if their score is a probability.
        let is_listed = |genes: &&Vec<RankedGene>| {
            genes[0].h4.is_some() && genes[0].p_any.is_none()
                || signals.iter().all(|summary| summary.gwas != genes[0].gwas)
        };
        let listed = rankings.iter().take(MAX_LISTED).filter(is_listed);
        lines.extend(listed.map(|genes| format_ranking(genes)));
        if rankings.len() > MAX_LISTED {
            lines.push("genes.tsv has the other studies.".into());
        }
        if *ld_qc_failure_count > 0 {
            lines.push(format!(
                "Fits that fail LD quality control: {ld_qc_failure_count} (see loci.tsv)."
            ));
        }
        lines.extend(prioritisation.iter().flat_map(FormatLines::format_lines));
        lines
    }
}

fn format_signals(SignalSummary { gwas, signal_count, shared }: &SignalSummary) -> Vec<String> {
    let mut lines = vec![format!(
        "{gwas} has {}; a QTL colocalizes with {} (probability above {SHARING_THRESHOLD}; see \
         signals.tsv).",
        format_count(*signal_count, "signal"),
        shared.len()
    )];
    for SharedSignal { gene, study, sharing } in shared.iter().take(MAX_LISTED) {
        let direction = match sharing.is_concordant() {
            Some(true) => format!(" The allele that raises {gene} raises {gwas}."),
            Some(false) => format!(" The allele that raises {gene} lowers {gwas}."),
            None => String::new(),
        };
        lines.push(format!(
            "  {gene} in {study}: probability {:.3}. The likeliest shared variant is {} \
             (probability {:.2}).{direction}",
            sharing.probability,
            sharing.rsid.clone().unwrap_or_else(|| sharing.variant.label()),
            sharing.variant_probability,
        ));
    }
    lines
}

/// `genes` are one GWAS's, in descending order of score.
fn format_ranking(genes: &[RankedGene]) -> String {
    let (best, threshold) = (&genes[0], genes[0].threshold());
    let measure = match (best.h4, best.p_any) {
        (Some(_), Some(_)) => "mean of H4 and the joint model",
        (Some(_), None) => "H4",
        (None, Some(_)) => "joint model",
        (None, None) => "CLPP",
    };
    let shared_count = genes.iter().take_while(|gene| gene.score() > threshold).count();
    let listed: Vec<String> = (genes.iter().take(shared_count.clamp(1, MAX_LISTED)))
        .map(|g| format!("{} ({:.3})", g.gene.as_ref().unwrap_or(&g.locus), g.score()))
        .collect();
    let separator = match shared_count {
        0 => "; the closest is",
        1..=MAX_LISTED => ":",
        _ => ", led by",
    };
    format!(
        "{} colocalizes at {shared_count} of {} loci ({measure} above {threshold}; see \
         genes.tsv){separator} {}.",
        best.gwas,
        genes.len(),
        listed.join(", "),
    )
}

impl FormatLines for PrioritisationSummary {
    fn format_lines(&self) -> Vec<String> {
        let Self { set_count, region_count, clpp_pick_count, ems_pick_count, evaluations } = self;
        let mut lines = Vec::new();
        if *set_count > 0 {
            let with_ems =
                ems_pick_count.map(|count| format!(", and for {count} by CLPP with the EMS"));
            lines.push(format!(
                "GWAS credible sets with no known coding variant: {region_count} of {set_count}. \
                 A gene is prioritised for {clpp_pick_count} by CLPP{} (see regions.tsv).",
                with_ems.unwrap_or_default()
            ));
        }
        for (method, PickAccuracy { known, picked, correct, .. }) in evaluations {
            let method = method.as_str();
            lines.push(format!(
                "{method}: {correct} of {picked} prioritised genes are among the {known} known \
                 causal genes."
            ));
        }
        lines
    }
}
