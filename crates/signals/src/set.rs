//! The distinct GWAS signals of a job.

use std::sync::Arc;

use indexmap::IndexMap;
use locuskit_coloc::scale::EffectScale;
use locuskit_coloc::signal::GwasSignal;
use locuskit_core_types::{Region, StudyKind, Text};
use locuskit_dataset::PartitionedProject;
use locuskit_dataset::align::VariantSource;
use locuskit_dataset::regions::{RegionSet, compute_bounding_region, overlaps};
use locuskit_io::sumstats::SpooledSumstats;
use locuskit_numeric::tails::log_chi_square_1;
use locuskit_results::SignalIds;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::fitted::CREDIBLE_SET_LOG_TOTAL;
use crate::single_causal::MIN_SIGNAL_LOG_FACTOR;
use crate::statistics::TraitDescription;
use crate::trait_file::{FileTrait, TraitFile, TraitValues};

/// A peak within this many bases of a fitted signal, or within its flank, is no signal of its own.
const MIN_SIGNAL_DISTANCE: u32 = 250_000;

/// A component or a variant stands for a signal if its r² with it is at least this.
pub(crate) const MIN_MATCH_R2: f64 = 0.3;

/// A variant that is in LD with the lead of a signal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SignalTag {
    pub(crate) pos: u32,
    pub(crate) r2: f32,
}

/// GWAS signals by ID. Of those whose credible sets overlap, only the first is kept.
#[derive(Clone, Debug, Default)]
pub struct SignalSet {
    signals: IndexMap<Text, GwasSignal>,
    ids: SignalIds,
    /// By ID, for the signals that were fitted on loci of their own.
    tags: FxHashMap<Text, Arc<[SignalTag]>>,
}

impl SignalSet {
    /// The signals of each GWAS in `files`.
    pub fn from_files(files: &[TraitFile], description: &TraitDescription) -> Result<Self> {
        let mut set = Self::default();
        for file in files {
            let mut insert_listed = |mut fit: Vec<GwasSignal>| {
                if let Some(range) = &file.signal_range {
                    fit.retain(|s| !s.lead().has_position() || range.contains(&s.lead().pos));
                }
                set.insert_fit(fit);
            };
            for fit in file.signals.iter().flatten() {
                insert_listed(fit.clone());
            }
            let is_unlisted = |t: &&FileTrait| t.kind == StudyKind::Gwas && file.signals.is_none();
            for source in file.traits.iter().filter(is_unlisted) {
                insert_listed(find_trait_signals(file, source, description)?);
            }
        }
        Ok(set)
    }

    /// Adds the single-causal signals of each GWAS of a project, except those that may only tag a
    /// signal of the set. A GWAS whose scale is unknown has none; the comparison reports that.
    pub fn add_project(
        &mut self,
        project: &PartitionedProject,
        default_sdy: Option<f64>,
    ) -> Result<()> {
        for gwas in project.list_gwas() {
            let description = TraitDescription {
                n: gwas.spec.n,
                cases_and_controls: gwas.info.cases_and_controls,
                case_control: gwas.info.case_control,
                sdy: gwas.info.sdy.or(default_sdy),
                flank: project.get_gwas_flank(),
                ..TraitDescription::default()
            };
            let (name, rows) = (&gwas.info.name, list_sample_rows(gwas.file, gwas.index_in_file));
            let Ok(Some(scale)) = description.infer_scale(name.as_ref(), &gwas.file.sample, &rows)
            else {
                continue;
            };
            let mut signals =
                find_spooled_signals(gwas.file, gwas.index_in_file, name, &description, scale)?;
            let reach = description.flank.max(MIN_SIGNAL_DISTANCE);
            let fitted = Vec::from_iter(self.signals.values().filter(|other| other.gwas == name));
            signals.retain(|signal| {
                let is_near = |other: &&GwasSignal| {
                    let (lead, other) = (signal.lead(), other.lead());
                    !lead.has_position()
                        || lead.chrom == other.chrom && lead.pos.abs_diff(other.pos) <= reach
                };
                !fitted.iter().any(is_near)
            });
            self.insert_fit(signals);
        }
        Ok(())
    }

    /// Adds signals that are known to be distinct from one another. Returns each new one's ID.
    pub(crate) fn insert_fit(&mut self, signals: Vec<GwasSignal>) -> Vec<Option<Text>> {
        let (mut taken, mut new_ids) = (Vec::new(), Vec::new());
        for signal in signals {
            let id = self.ids.assign(&signal.gwas, signal.iter_members(), &taken);
            let id = id.expect("a signal has a member");
            new_ids.push((!self.signals.contains_key(&id)).then(|| id.clone()));
            self.signals.entry(id.clone()).or_insert(signal);
            taken.push(Some(id));
        }
        new_ids
    }

    pub(crate) fn set_tags(&mut self, id: Text, tags: Vec<SignalTag>) {
        self.tags.insert(id, tags.into());
    }

    pub(crate) fn get_tags(&self, id: &Text) -> &[SignalTag] {
        self.tags.get(id).map_or(&[], |tags| tags)
    }

    /// Each signal with its ID.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, &GwasSignal)> + Clone {
        self.signals.iter()
    }

    /// The signals whose windows overlap `region`, or may do so because either is unknown.
    pub fn find_near<'a>(
        &'a self,
        region: Option<&'a Region>,
    ) -> impl Iterator<Item = (&'a Text, &'a GwasSignal)> + Clone {
        self.iter().filter(move |(_, signal)| {
            signal.window.as_ref().zip(region).is_none_or(|(a, b)| overlaps(a, b))
        })
    }

    /// The union of the signals' windows.
    pub(crate) fn merge_windows(&self) -> RegionSet {
        RegionSet::new(self.signals.values().flat_map(|signal| signal.window.clone()).collect())
    }

    /// The signal of each member of a credible set, and of each other variant that stands for one.
    pub fn collect_ids(&self) -> SignalIds {
        let mut proxies = Vec::new();
        for (id, signal) in &self.signals {
            let tags = self.get_tags(id).iter().filter(|tag| f64::from(tag.r2) >= MIN_MATCH_R2);
            proxies.extend(tags.map(|tag| (tag, id, signal)));
        }
        proxies.sort_by(|a, b| b.0.r2.total_cmp(&a.0.r2));
        let mut ids = self.ids.clone();
        for (tag, id, signal) in proxies {
            ids.add_proxy(&signal.gwas, (&signal.lead().chrom, tag.pos), id);
        }
        ids
    }
}

/// The rows of `file.sample` that belong to the study with this index.
pub(crate) fn list_sample_rows(file: &SpooledSumstats, study: usize) -> Vec<u32> {
    let rows = 0..file.sample.len() as u32;
    rows.filter(|&row| file.sample.study(row as usize).unwrap_or(0) == study).collect()
}

/// The signals of one study of `file`, of which one chromosome's loci are in memory at a time.
pub(crate) fn find_spooled_signals(
    file: &SpooledSumstats,
    study: usize,
    name: &str,
    description: &TraitDescription,
    scale: EffectScale,
) -> Result<Vec<GwasSignal>> {
    let windows = RegionSet::new(Vec::from_iter(file.significant.iter().map(|(chrom, pos, _)| {
        Region { chrom: chrom.clone(), start: *pos, end: *pos }.widened(description.flank)
    })));
    let mut selections = Vec::from_iter(windows.regions().chunk_by(|a, b| a.chrom == b.chrom));
    if selections.is_empty() {
        // This selects the rows that have no position.
        selections.push(&[]);
    }
    let mut signals = Vec::new();
    for regions in selections {
        let table = file.select(study, &[0], Some(regions))?;
        let loci =
            description.find_loci(name, &table, &Vec::from_iter(0..table.len() as u32), scale);
        signals.extend(loci.into_iter().map(|locus| locus.signal));
    }
    Ok(signals)
}

/// For each credible set of a trait with PIPs, a log Bayes factor at each of its rows: NaN outside
/// the set. A table that has no sets at all has one for each trait, of all its variants.
pub(crate) fn convert_sets(file: &TraitFile, source: &FileTrait) -> Vec<Vec<f64>> {
    let TraitValues::Pips(fit) = &source.values else { return Vec::new() };
    let has_sets =
        |other: &FileTrait| matches!(&other.values, TraitValues::Pips(fit) if !fit.sets.is_empty());
    let is_one_set = !file.is_dense
        && !file.traits.iter().any(has_sets)
        && fit.pips.iter().map(|row| row.1).sum::<f64>() > 0.9;
    let sets = if is_one_set { std::slice::from_ref(&source.rows) } else { &fit.sets[..] };
    let convert = |set: &Vec<u32>| {
        let mut log_factors = vec![f64::NAN; source.rows.len()];
        for row in set {
            if let (Ok(offset), Some(pip)) = (source.rows.binary_search(row), fit.get(*row)) {
                log_factors[offset] = pip.ln() + CREDIBLE_SET_LOG_TOTAL;
            }
        }
        log_factors
    };
    sets.iter().map(convert).collect()
}

fn find_trait_signals(
    file: &TraitFile,
    source: &FileTrait,
    description: &TraitDescription,
) -> Result<Vec<GwasSignal>> {
    let FileTrait { study, rows, .. } = source;
    let (effects, flank) = match (&source.values, file.table()) {
        (TraitValues::Statistics, Some(table)) => {
            let scale = description.infer_scale(&file.path, table, rows)?;
            let loci = scale.map(|scale| description.find_loci(study, table, rows, scale));
            return Ok(loci.into_iter().flatten().map(|locus| locus.signal).collect());
        }
        (TraitValues::Signals(signals), _) => {
            let is_signal = |logs: &&Vec<f64>| logs.iter().any(|&log| log >= MIN_SIGNAL_LOG_FACTOR);
            (signals.iter().map(|(_, logs)| logs).filter(is_signal).cloned().collect(), 0)
        }
        _ => (convert_sets(file, source), description.flank),
    };
    let create_signal = |log_factors: &Vec<f64>| {
        let get_variant = |j: usize| file.variant(rows[j] as usize).into_owned();
        let signal = GwasSignal::new(study, log_factors, |j| {
            (get_variant(j), file.get_effect(source, rows[j]))
        })?;
        let listed = (0..rows.len()).filter(|&j| !log_factors[j].is_nan());
        let listed = Vec::from_iter(listed.map(get_variant));
        let span = compute_bounding_region(listed.iter().map(|v| (v.chrom.as_str(), v.pos)));
        let z = signal.candidates[0].effect.z;
        let log_p = if z.is_nan() { z } else { log_chi_square_1(z * z) };
        Some(GwasSignal { window: span.map(|span| span.widened(flank)), log_p, ..signal })
    };
    Ok(effects.iter().filter_map(create_signal).collect())
}
