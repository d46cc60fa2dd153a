//! The tables of pairs, traits and ranked genes.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use locuskit_coloc::evidence::TraitSummary;
use locuskit_coloc::pair::{PairResult, SensitivityRow, SharedVariant, UNSHARED_LEAD};
use locuskit_coloc::prioritiser::PrioritisationSummary;
use locuskit_coloc::ranking::{GeneRanker, RankedGene};
use locuskit_coloc::scale::EffectScale;
use locuskit_coloc::studies::LocusComparison;
use locuskit_core_types::{Locus, Text};
use locuskit_io::output::{Cell, TsvWriter};
use locuskit_results::plots::{PlotRow, PlotWriter};
use locuskit_results::rows::{ColocGenesRow, ColocLociRow};
use locuskit_results::{Reason, ResultsDir, Status};
use locuskit_runtime::RunLog;
use locuskit_signals::{SignalSet, SignalSummary, SignalTable};

use super::job::ColocMethod;
use crate::warning::JobWarning;
use crate::{JobOutput, Options, Result};

const PAIR_COLUMNS: &str = "locus study1 study2";
const HYPOTHESIS_COLUMNS: &str = "h0 h1 h2 h3 h4";

/// The main results of the `coloc` step.
#[derive(Clone, Debug, Default)]
pub struct ColocSummary {
    /// The rows of `coloc.tsv`.
    pub pair_count: usize,
    /// The traits that are in no pair.
    pub skipped_count: usize,
    /// The fits whose LD does not match their statistics.
    pub ld_qc_failure_count: usize,
    /// The signals of each GWAS.
    pub signals: Vec<SignalSummary>,
    /// For each GWAS, its genes in descending order of score.
    pub rankings: Vec<Vec<RankedGene>>,
    /// The genes picked for GWAS credible sets, if there are PIPs and gene models.
    pub prioritisation: Option<PrioritisationSummary>,
}

/// A table whose leading columns are fields of a pair, selected by name.
struct PairTable {
    writer: TsvWriter,
    columns: Vec<String>,
}

impl PairTable {
    /// `extra` names the columns whose cells are passed with each row.
    fn create(out: &ResultsDir, file: &str, columns: &str, extra: &str) -> Result<Self> {
        let writer = out.table(file, &format!("{columns} {extra}"))?;
        Ok(Self { writer, columns: columns.split_whitespace().map(String::from).collect() })
    }

    fn write_row(&mut self, locus: &Locus, pair: &PairResult, extra: &[&dyn Cell]) -> Result<()> {
        let hypotheses = pair.hypotheses.unwrap_or([f64::NAN; 5]);
        let get_cell = |column: &String| -> &dyn Cell {
            match column.as_str() {
                "locus" => &locus.id,
                "gene" => &locus.name,
                "locus2" => &pair.partner_locus,
                "study1" => &pair.studies[0],
                "study2" => &pair.studies[1],
                "n_variants" => &pair.variant_count,
                "h0" => &hypotheses[0],
                "h1" => &hypotheses[1],
                "h2" => &hypotheses[2],
                "h3" => &hypotheses[3],
                "h4" => &hypotheses[4],
                "p12_needed" => &pair.p12_needed,
                "signal1" => &pair.signals[0],
                "signal2" => &pair.signals[1],
                "lead1" => &pair.leads[0].id,
                "lead2" => &pair.leads[1].id,
                "clpp" => &pair.clpp,
                "clpp_sum" => &pair.clpp_sum,
                "clpp_ems" => &pair.clpp_ems,
                "top_variant" => &pair.top_variant.id,
                "top_rsid" => &pair.top_variant.rsid,
                "reason" if pair.hypotheses.is_none() => &UNSHARED_LEAD,
                "reason" => &None::<&str>,
                "top_share" => &pair.top_probability,
                other => unreachable!("a pair has no column {other}"),
            }
        };
        let cells = self.columns.iter().map(get_cell).chain(extra.iter().copied());
        Ok(self.writer.row(&Vec::from_iter(cells))?)
    }
}

pub(super) struct ColocWriter {
    loci: TsvWriter,
    pairs: PairTable,
    /// The shared variants and the sensitivity to p12, for the methods that have an H4.
    details: Option<[PairTable; 2]>,
    /// Only for ABF on its own; the report plots the fits of every other job.
    plots: Option<PlotWriter>,
    pub ranker: GeneRanker,
    pub signal_table: SignalTable,
    /// The `scale_errors` of all loci.
    pub scale_errors: BTreeSet<String>,
    studies_with_assumed_scale: IndexSet<Text>,
    studies_with_linear_effects: IndexSet<Text>,
    summary: ColocSummary,
}

impl ColocWriter {
    /// `with_clpp` adds the CLPP columns to the table of ABF.
    pub fn create(out: &ResultsDir, method: ColocMethod, with_clpp: bool) -> Result<Self> {
        let signals = if method == ColocMethod::Susie { "signal1 signal2" } else { "" };
        let test =
            format!("{HYPOTHESIS_COLUMNS} gene locus2 top_variant top_rsid top_share p12_needed");
        let values = match method {
            ColocMethod::Abf if with_clpp => &format!("{test} clpp clpp_ems reason"),
            ColocMethod::Abf => &format!("{test} reason"),
            ColocMethod::Susie => &format!("{test} {signals} lead1 lead2"),
            _ => "clpp clpp_sum gene locus2 top_variant top_rsid",
        };
        let keys = format!("{PAIR_COLUMNS} locus2 {signals}");
        let details = match method.uses_pips() {
            true => None,
            false => Some([
                PairTable::create(
                    out,
                    "shared_variants.tsv",
                    &keys,
                    "variant_id rsid probability",
                )?,
                PairTable::create(
                    out,
                    "sensitivity.tsv",
                    &keys,
                    &format!("p12 {HYPOTHESIS_COLUMNS}"),
                )?,
            ]),
        };
        let (columns, has_plots) = (
            format!("{PAIR_COLUMNS} n_variants {values}"),
            method == ColocMethod::Abf && !with_clpp,
        );
        Ok(Self {
            loci: out.create_tsv::<ColocLociRow>()?,
            pairs: PairTable::create(out, "coloc.tsv", &columns, "")?,
            details,
            plots: has_plots.then(|| PlotWriter::create(out)).transpose()?,
            ranker: GeneRanker::default(),
            signal_table: SignalTable::new(out),
            scale_errors: BTreeSet::new(),
            studies_with_assumed_scale: IndexSet::new(),
            studies_with_linear_effects: IndexSet::new(),
            summary: ColocSummary::default(),
        })
    }

    pub fn write_locus(&mut self, comparison: LocusComparison) -> Result<()> {
        self.scale_errors.extend(comparison.scale_errors);
        comparison
            .studies
            .iter()
            .try_for_each(|study| self.write_trait(&study.summary, &study.pairs))
    }

    /// Adds a trait to `loci.tsv`, and the pairs that its locus names to the other tables.
    pub fn write_trait(&mut self, subject: &TraitSummary, pairs: &[PairResult]) -> Result<()> {
        let TraitSummary { locus, study, lead, fails_ld_qc, scale, skip_reason, .. } = subject;
        let status = if skip_reason.is_some() { Status::Skipped } else { Status::Ok };
        let ld_qc_failure = Reason::LdQcFailure;
        let qc_reason = fails_ld_qc.then_some(ld_qc_failure.as_str());
        self.loci.row(&[
            &if locus.id.is_empty() { study.as_str() } else { &locus.id },
            study,
            &status.as_str(),
            &qc_reason.or(skip_reason.as_deref()),
            &subject.variant_count,
            &subject.set_count,
            &locus.name,
            &lead.id,
            &lead.rsid,
            &scale.map(EffectScale::as_str),
            &scale.and_then(EffectScale::sd_y),
        ])?;
        self.summary.pair_count += pairs.len();
        self.summary.skipped_count += usize::from(status == Status::Skipped);
        self.summary.ld_qc_failure_count += usize::from(*fails_ld_qc);
        if *scale == Some(EffectScale::Assumed) {
            self.studies_with_assumed_scale.insert(study.clone());
        } else if matches!(scale, Some(EffectScale::LinearCaseControl(_))) {
            self.studies_with_linear_effects.insert(study.clone());
        }
        for pair in pairs {
            self.pairs.write_row(locus, pair, &[])?;
            self.ranker.add_pair(subject, pair);
            let Some([variants, sensitivity]) = &mut self.details else { continue };
            for SharedVariant { name, probability } in &pair.shared_variants {
                variants.write_row(locus, pair, &[&name.id, &name.rsid, probability])?;
            }
            for SensitivityRow { p12, hypotheses: [h0, h1, h2, h3, h4] } in &pair.sensitivity {
                sensitivity.write_row(locus, pair, &[p12, h0, h1, h2, h3, h4])?;
            }
        }
        Ok(())
    }

    pub fn write_plot(&mut self, row: Option<PlotRow>) -> Result<()> {
        if let Some((plots, row)) = self.plots.as_mut().zip(row) {
            plots.write(&row)?;
        }
        Ok(())
    }

    /// Closes the tables, writes `signals.tsv` and `genes.tsv`, and commits the directory.
    pub fn commit(
        self,
        (signals, options): (&SignalSet, &Options),
        prioritisation: Option<PrioritisationSummary>,
        mut log: RunLog,
        out: ResultsDir,
    ) -> Result<JobOutput<ColocSummary>> {
        for table in [self.pairs].into_iter().chain(self.details.into_iter().flatten()) {
            table.writer.finish()?;
        }
        self.loci.finish()?;
        let is_selective = !options.only.is_empty() || out.division().shard.is_some();
        let signals = self.signal_table.write(signals, is_selective, &out)?;
        self.plots.map(PlotWriter::finish).transpose()?;
        for study in self.studies_with_assumed_scale {
            log.warn(JobWarning::AssumedScale { study: study.into() });
        }
        for study in self.studies_with_linear_effects {
            log.warn(JobWarning::LinearEffects { study: study.into() });
        }
        let (rankings, mut table) =
            (self.ranker.into_rankings(), out.create_tsv::<ColocGenesRow>()?);
        for (ranked, rank) in rankings.iter().flat_map(|genes| genes.iter().zip(1_usize..)) {
            let RankedGene { gwas, locus, gene, study, top_variant, h4, p_any, clpp, clpp_ems } =
                ranked;
            let (rank, score) = (&rank, &ranked.score());
            table.row(&[
                gwas,
                rank,
                locus,
                gene,
                score,
                h4,
                p_any,
                clpp,
                clpp_ems,
                study,
                top_variant,
            ])?;
        }
        table.finish()?;
        let ColocSummary { pair_count, skipped_count, .. } = self.summary;
        log.set("summary", serde_json::json!({ "pairs": pair_count, "skipped": skipped_count }));
        JobOutput::commit(
            ColocSummary { signals, rankings, prioritisation, ..self.summary },
            log,
            out,
        )
    }
}
