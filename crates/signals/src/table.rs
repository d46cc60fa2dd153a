//! `signals.tsv`, whose rows arrive by phenotype and are written by signal.

use std::collections::BTreeSet;
use std::sync::Arc;

use locuskit_coloc::ranking::SHARING_THRESHOLD;
use locuskit_coloc::signal::{GwasSignal, SharingMethod, SignalSharing};
use locuskit_core_types::{Chrom, Locus, Text, Variant};
use locuskit_io::output::{LogP, TsvWriter};
use locuskit_io::spool::{ByteRange, Spool};
use locuskit_results::rows::SignalsRow;
use locuskit_results::{ResultsDir, none_if_empty};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::set::SignalSet;

/// The number of rows in memory before they are spooled.
const MAX_BUFFERED_ROWS: usize = 1 << 15;

/// One signal against one phenotype in one study.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignalRow {
    signal: Text,
    locus: Text,
    /// The gene's symbol, or else the phenotype's ID.
    gene: Text,
    study: Text,
    sharing: SignalSharing,
}

impl SignalRow {
    pub(crate) fn new(signal: &Text, locus: &Locus, study: &str, sharing: SignalSharing) -> Self {
        let gene = locus.name.as_ref().unwrap_or(&locus.id).into();
        Self {
            signal: signal.clone(),
            locus: (&locus.id).into(),
            gene,
            study: study.into(),
            sharing,
        }
    }
}

/// The most probable gene of a signal that is shared.
#[derive(Clone, Debug)]
pub struct SharedSignal {
    /// The gene's symbol, or else the phenotype's ID.
    pub gene: Text,
    /// The QTL study.
    pub study: Text,
    /// The evidence.
    pub sharing: SignalSharing,
}

/// The signals of one GWAS.
#[derive(Clone, Debug)]
pub struct SignalSummary {
    /// The study.
    pub gwas: Text,
    /// The number of its signals.
    pub signal_count: usize,
    /// Those that are shared with a probability above [`SHARING_THRESHOLD`], the highest first.
    pub shared: Vec<SharedSignal>,
}

/// Collects rows in a temporary file.
pub struct SignalTable {
    spool: Arc<Spool>,
    buffered: Vec<SignalRow>,
    spooled: FxHashMap<Text, Vec<ByteRange>>,
}

impl SignalTable {
    /// A table whose temporary file is beside `out`.
    pub fn new(out: &ResultsDir) -> Self {
        Self { spool: out.spool(), buffered: Vec::new(), spooled: FxHashMap::default() }
    }

    /// Adds rows.
    pub fn extend(&mut self, rows: Vec<SignalRow>) -> Result<()> {
        self.buffered.extend(rows);
        if self.buffered.len() >= MAX_BUFFERED_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.buffered.sort_by(|a, b| a.signal.cmp(&b.signal));
        for rows in self.buffered.chunk_by(|a, b| a.signal == b.signal) {
            self.spooled.entry(rows[0].signal.clone()).or_default().push(self.spool.put(&rows)?);
        }
        self.buffered.clear();
        Ok(())
    }

    /// Writes the table, in order of GWAS and position. A signal without rows gets one, unless the
    /// job `is_selective` and so may have left out its phenotypes.
    pub fn write(
        mut self,
        signals: &SignalSet,
        is_selective: bool,
        out: &ResultsDir,
    ) -> Result<Vec<SignalSummary>> {
        self.flush()?;
        let (mut writer, mut summaries) = (out.create_tsv::<SignalsRow>()?, Vec::new());
        let mut ordered = Vec::from_iter(signals.iter());
        ordered.retain(|(id, _)| !is_selective || self.spooled.contains_key(*id));
        ordered.sort_by_key(|&(id, s)| (&s.gwas, &s.lead().chrom, s.lead().pos, id));
        // A signal without a fit has its file's name for the chromosome, such as `22` for `chr22`.
        let fitted = ordered.iter().filter(|(_, signal)| signal.fails_ld_qc.is_some());
        let mut chromosomes = BTreeSet::new();
        for (_, signal) in fitted.chain(&ordered) {
            chromosomes.insert(&signal.lead().chrom);
        }
        for of_gwas in ordered.chunk_by(|a, b| a.1.gwas == b.1.gwas) {
            let mut shared = Vec::new();
            for &(id, signal) in of_gwas {
                let chrom = chromosomes.get(&signal.lead().chrom).expect("it was inserted above");
                let mut rows = Vec::new();
                for &range in self.spooled.get(id).into_iter().flatten() {
                    rows.extend(self.spool.get::<Vec<SignalRow>>(range)?);
                }
                // `max` turns NaN into the smallest key.
                let get_key = |row: &SignalRow| row.sharing.probability.max(-1.0);
                rows.sort_by(|a, b| get_key(b).total_cmp(&get_key(a)));
                for row in rows.iter().map(Some).chain(rows.is_empty().then_some(None)) {
                    write_row(&mut writer, (id, chrom), signal, row)?;
                }
                let best = rows.into_iter().next().filter(|row| get_key(row) > SHARING_THRESHOLD);
                shared.extend(best.map(|SignalRow { gene, study, sharing, .. }| SharedSignal {
                    gene,
                    study,
                    sharing,
                }));
            }
            shared.sort_by(|a, b| b.sharing.probability.total_cmp(&a.sharing.probability));
            let (gwas, signal_count) = (of_gwas[0].1.gwas.clone(), of_gwas.len());
            summaries.push(SignalSummary { gwas, signal_count, shared });
        }
        writer.finish()?;
        Ok(summaries)
    }
}

fn write_row(
    writer: &mut TsvWriter,
    (id, chrom): (&Text, &Chrom),
    signal: &GwasSignal,
    row: Option<&SignalRow>,
) -> Result<()> {
    let untested = SignalSharing::without_variant(signal, f64::NAN, SharingMethod::Abf);
    let (sharing, lead) = (row.map_or(&untested, |row| &row.sharing), signal.lead());
    let variant = &sharing.variant;
    // An ID that was made from another file's order of the alleles would contradict `ref` and `alt`.
    let (reference, alt) = (variant.alt.clone(), variant.reference.clone());
    let is_reversed = variant.id == Variant { reference, alt, ..variant.clone() }.key();
    Ok(writer.row(&[
        &signal.gwas,
        id,
        &none_if_empty(chrom.as_str()),
        &lead.has_position().then_some(lead.pos),
        &row.map(|row| &row.gene),
        &row.map(|row| &row.locus),
        &row.map(|row| &row.study),
        &sharing.probability,
        &if is_reversed { variant.key() } else { variant.label() },
        &none_if_empty(&variant.reference),
        &none_if_empty(&variant.alt),
        &sharing.variant_probability,
        &sharing.qtl_effect.beta,
        &sharing.gwas_effect.beta,
        &sharing.is_concordant().map(|is_concordant| if is_concordant { "+" } else { "-" }),
        &row.map(|_| sharing.source.as_str()),
        &sharing.source.get_proxy(),
        &variant.has_position().then_some(variant.pos),
        &sharing.rsid,
        &row.map(|_| sharing.method.as_str()),
        &lead.label(),
        &LogP(signal.log_p),
        &signal.set_size,
        &signal.fails_ld_qc.map(|fails| if fails { "fail" } else { "pass" }),
    ])?)
}
