//! The fits of each GWAS on its own loci, and their projection onto a gene's window.

use std::sync::Arc;

use locuskit_coloc::signal::locate_variants;
use locuskit_core_types::{Region, StudyInfo, StudyKind, Variant};
use locuskit_dataset::regions::overlaps;
use locuskit_dataset::{LocusData, StudyData};
use locuskit_io::spool::{ByteRange, Spool};
use locuskit_results::{FitRecord, Reason, SignalRecord, SignalVariant, Status};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::fitted::{extract_signals, set_member_effects};
use crate::set::{SignalSet, SignalTag};

/// The locations in the spool of the fits of one locus.
#[derive(Clone)]
struct StoredLocus {
    window: Option<Region>,
    /// The variants that the records index.
    variants: ByteRange,
    /// Each study's record.
    records: FxHashMap<String, ByteRange>,
}

/// The GWAS fits of a job. Only their signals are in memory.
#[derive(Clone)]
pub struct GwasFits {
    spool: Arc<Spool>,
    /// The studies that are fitted on loci of their own.
    studies: Vec<String>,
    loci: Vec<StoredLocus>,
    /// The signals of all the GWAS.
    pub signals: SignalSet,
}

impl GwasFits {
    /// `studies` are those that are fitted on loci of their own.
    pub fn new(studies: &[StudyInfo], spool: Arc<Spool>) -> Self {
        let studies = studies.iter().map(|study| study.name.clone()).collect();
        Self { spool, studies, loci: Vec::new(), signals: SignalSet::default() }
    }

    /// Adds the `records` of one of those loci, whose variants are indices into `catalogue`.
    /// `tags` are from [`find_tags`](crate::find_tags).
    pub fn add_own_locus(
        &mut self,
        catalogue: &[Variant],
        records: &[FitRecord],
        tags: Vec<Vec<Vec<SignalTag>>>,
    ) -> Result<()> {
        let ranges = || records.iter().flat_map(|record| &record.tested);
        let Some((start, end)) = ranges().map(|r| r.start).min().zip(ranges().map(|r| r.end).max())
        else {
            return Ok(());
        };
        let mut stored = FxHashMap::default();
        for (mut record, tags) in records.iter().cloned().zip(tags) {
            // A set that lies across two cores can be in the fits of both.
            let new_ids = self.signals.insert_fit(extract_signals(&record, catalogue));
            let mut is_new = new_ids.iter().map(Option::is_some);
            record.signals.retain(|_| is_new.next().unwrap_or(true));
            for (id, tags) in new_ids.into_iter().zip(tags) {
                if let Some(id) = id {
                    self.signals.set_tags(id, tags);
                }
            }
            record.details.discordant.clear();
            (record.details.lead, record.details.left_out.lead) = (None, None);
            record.reindex(|index| index - start);
            stored.insert(record.study.clone(), self.spool.put(&record)?);
        }
        self.loci.push(StoredLocus {
            window: records[0].locus.window.clone(),
            variants: self.spool.put(&&catalogue[start as usize..end as usize])?,
            records: stored,
        });
        Ok(())
    }

    /// Adds the signals of those `records` that are of a GWAS without loci of its own.
    pub fn add_window_fits(&mut self, catalogue: &[Variant], records: &[FitRecord]) {
        for record in records {
            if record.kind == StudyKind::Gwas && !self.has_own_loci(&record.study) {
                self.signals.insert_fit(extract_signals(record, catalogue));
            }
        }
    }

    /// Whether the study is fitted on loci of its own.
    pub fn has_own_loci(&self, study: &str) -> bool {
        self.studies.iter().any(|name| name == study)
    }

    /// The record of such a `study` at a gene's `locus`: the PIPs of the variants in its window, and
    /// the credible sets that are wholly inside it.
    pub fn project(&self, locus: &LocusData<'_>, study: &StudyData<'_>) -> Result<FitRecord> {
        let (name, window) = (&study.info.name, locus.locus.window.as_ref());
        let mut record = FitRecord::empty(locus.locus, name, StudyKind::Gwas, Status::Ok, None);
        record.details = study.details(&locus.indices);
        record.details.converged = Some(true);
        let mut is_tested = Vec::from_iter(study.z.iter().map(|z| !z.is_nan()));
        let (mut unfitted, mut has_fit, mut has_cut_set) = (None, false, false);
        let is_near = |region: &Option<Region>| {
            region.as_ref().zip(window).is_none_or(|(region, window)| overlaps(region, window))
        };
        for stored in self.loci.iter().filter(|stored| is_near(&stored.window)) {
            let Some(&range) = stored.records.get(name) else { continue };
            let own: FitRecord = self.spool.get(range)?;
            if own.status != Status::Ok {
                unfitted = Some((own.status, own.reason));
                continue;
            }
            has_fit = true;
            let variants: Vec<Variant> = self.spool.get(stored.variants)?;
            let offsets = locate_variants(variants.iter(), &locus.variants);
            for j in own.tested_variants().into_iter().filter_map(|index| offsets[index as usize]) {
                is_tested[j] = true;
            }
            let map_index = |index: u32| Some(locus.indices[offsets[index as usize]?]);
            record.pips.extend(own.pips.iter().filter_map(|&(j, pip)| Some((map_index(j)?, pip))));
            let earlier_count = record.signals.len();
            for SignalRecord { rows, set, purity } in &own.signals {
                let Some(set) = set.iter().map(|&index| map_index(index)).collect() else {
                    has_cut_set |= set.iter().any(|&index| map_index(index).is_some());
                    continue;
                };
                let mut rows = Vec::from_iter(rows.iter().filter_map(|row| {
                    Some(SignalVariant { variant: map_index(row.variant)?, ..*row })
                }));
                rows.sort_by_key(|row| row.variant);
                record.signals.push(SignalRecord { rows, set, purity: *purity });
            }
            if record.signals.len() > earlier_count && own.fails_ld_qc() {
                let details = &mut record.details;
                (details.ld_verdict, details.ld_mismatch, details.converged) =
                    (own.details.ld_verdict, own.details.ld_mismatch, own.details.converged);
                record.reason = own.reason;
            }
        }
        record.set_tested((0..is_tested.len()).filter(|&j| is_tested[j]).map(|j| locus.indices[j]));
        record.pips.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        record.pips.dedup_by_key(|row| row.0);
        set_member_effects(&mut record, locus, study);
        if let Some((status, reason)) = unfitted.filter(|_| !has_fit) {
            (record.status, record.reason, record.details.converged) = (status, reason, None);
        } else if record.signals.is_empty() {
            record.reason =
                Some(if has_cut_set { Reason::SetsBeyondWindow } else { Reason::NoSignal });
        }
        Ok(record)
    }
}
