//! The traits of a file against the signals near them.

use locuskit_coloc::pair::PairComparer;
use locuskit_coloc::signal::{SharingMethod, VariantEffect};
use locuskit_coloc::{QtlSignal, SignalFrame};
use locuskit_core_types::catalogue::find_index_range;
use locuskit_core_types::{Locus, StudyKind, Text, Variant};
use locuskit_dataset::align::Alignment;
use locuskit_dataset::regions::{MAX_SINGLE_LOCUS_BASES, compute_bounding_region};
use locuskit_kernels::VariantLink;
use locuskit_numeric::order::argmax;
use rustc_hash::FxHashMap;

use crate::set::{SignalSet, convert_sets};
use crate::statistics::TraitDescription;
use crate::table::SignalRow;
use crate::trait_file::{FileTrait, TraitFile, TraitValues};

/// A file, aligned to a catalogue that contains all its variants.
#[derive(Clone, Copy)]
pub struct AlignedTraits<'a> {
    /// The file.
    pub file: &'a TraitFile,
    /// Its rows' variants in the catalogue.
    pub alignment: &'a Alignment,
    /// The catalogue.
    pub catalogue: &'a [Variant],
    /// What the user states about the file's traits.
    pub description: &'a TraitDescription,
    /// For an index of the catalogue: that of the GWAS's catalogue, and the factor that converts an
    /// effect from one to the other, which is NaN if the strand is unknown.
    pub find_gwas_variant: &'a (dyn Fn(usize) -> Option<(u32, f64)> + Sync),
}

/// Each GWAS's effects in the windows of the signals, by index in the catalogue of the GWAS files.
/// A GWAS that lists only its probable variants has the effects of those alone.
#[derive(Default)]
pub struct GwasEffects(FxHashMap<Text, StudyEffects>);

#[derive(Default)]
struct StudyEffects {
    by_index: FxHashMap<u32, VariantEffect>,
    /// Whether a variant that `by_index` lacks was not tested.
    is_complete: bool,
}

/// The effect in `row` for the allele that the catalogue counts.
fn orient_effect(
    file: &TraitFile,
    source: &FileTrait,
    alignment: &Alignment,
    row: u32,
) -> VariantEffect {
    let link = alignment.links[row as usize]
        .filter(|_| alignment.unoriented.binary_search(&(row as usize)).is_err());
    file.get_effect(source, row).orient(link.map_or(f64::NAN, |link| link.sign().into()))
}

impl GwasEffects {
    /// `alignments` are those of `files` to `catalogue`.
    pub fn new(
        signals: &SignalSet,
        files: &[TraitFile],
        alignments: &[Alignment],
        catalogue: &[Variant],
    ) -> Self {
        let (mut effects, windows) = (Self::default(), signals.merge_windows());
        let mut is_needed = vec![signals.iter().any(|(_, s)| s.window.is_none()); catalogue.len()];
        for window in windows.regions() {
            let range = find_index_range(catalogue, window);
            is_needed[range.start as usize..range.end as usize].fill(true);
        }
        for (file, alignment) in files.iter().zip(alignments) {
            for source in file.traits.iter().filter(|source| source.kind == StudyKind::Gwas) {
                let study = effects.0.entry((&source.study).into()).or_default();
                study.is_complete |=
                    matches!(source.values, TraitValues::Statistics | TraitValues::Signals(_));
                for &row in &source.rows {
                    if let Some(VariantLink { index, .. }) = alignment.links[row as usize]
                        && is_needed[index as usize]
                    {
                        let effect = study.by_index.entry(index).or_insert(VariantEffect::UNKNOWN);
                        if effect.get_sign().is_none() {
                            *effect = orient_effect(file, source, alignment, row);
                        }
                    }
                }
            }
        }
        effects
    }

    fn get_effect(&self, gwas: &str, variant: Option<(u32, f64)>) -> Option<VariantEffect> {
        let study = self.0.get(gwas)?;
        let effect =
            variant.and_then(|(index, sign)| Some(study.by_index.get(&index)?.orient(sign)));
        effect.or((!study.is_complete).then_some(VariantEffect::UNKNOWN))
    }

    /// A row for each of `signals` that is in the window of `source`, a trait of `traits`. `symbol`
    /// is its gene's.
    pub fn test_trait(
        &self,
        signals: &SignalSet,
        comparer: &PairComparer,
        traits: AlignedTraits<'_>,
        source: &FileTrait,
        symbol: Option<&str>,
    ) -> Vec<SignalRow> {
        let AlignedTraits { file, alignment, catalogue, .. } = traits;
        let to_entry = |(offset, &row): (usize, &u32)| {
            alignment.links[row as usize].map(|link| (link.index as usize, offset))
        };
        // Each of the trait's variants: its index in the catalogue and its offset in its rows.
        let all_entries = source.rows.iter().enumerate().filter_map(to_entry);
        let indices = all_entries.clone().map(|entry| entry.0);
        let Some((first, last)) = indices.clone().min().zip(indices.max()) else {
            return Vec::new();
        };
        let ends = [&catalogue[first], &catalogue[last]];
        let span = compute_bounding_region(ends.into_iter().map(|v| (v.chrom.as_str(), v.pos)));
        let is_one_locus = span.as_ref().is_some_and(|s| s.end - s.start <= MAX_SINGLE_LOCUS_BASES);
        let near = signals.find_near(span.as_ref());
        if near.clone().next().is_none() {
            return Vec::new();
        }
        let mut all_entries = Vec::from_iter(all_entries);
        all_entries.sort_unstable();
        let (method, qtl_signals) = list_qtl_signals(traits, source);
        let id = if source.locus.id.is_empty() { &source.study } else { &source.locus.id };
        let locus = Locus { id: id.clone(), name: symbol.map(Into::into), ..Locus::default() };

        let mut rows = Vec::new();
        for (signal_id, signal) in near {
            // A trait that is wider than a locus is tested in the signal's window.
            let range = match signal.window.as_ref().filter(|_| !is_one_locus) {
                Some(window) => {
                    let range = find_index_range(catalogue, window);
                    range.start as usize..range.end as usize
                }
                None => first..last + 1,
            };
            let [start, end] = [range.start, range.end]
                .map(|limit| all_entries.partition_point(|entry| entry.0 < limit));
            let mut offsets = vec![None; range.len()];
            for &(index, offset) in &all_entries[start..end] {
                offsets[index - range.start].get_or_insert(offset);
            }
            let frame = SignalFrame {
                variants: &catalogue[range.clone()],
                get_qtl_effect: &|j| match offsets[j] {
                    Some(offset) => orient_effect(file, source, alignment, source.rows[offset]),
                    None => VariantEffect::UNKNOWN,
                },
                get_gwas_effect: &|j| {
                    self.get_effect(&signal.gwas, (traits.find_gwas_variant)(range.start + j))
                },
            };
            let mut results = Vec::from_iter(qtl_signals.iter().filter_map(|by_offset| {
                let log_factors =
                    Vec::from_iter(offsets.iter().map(|o| o.map_or(f64::NAN, |o| by_offset[o])));
                comparer.test_signal(signal, QtlSignal { log_factors: &log_factors, method }, frame)
            }));
            if let Some(best) = argmax(results.iter().map(|result| result.probability.max(-1.0))) {
                let mut sharing = results.swap_remove(best);
                if let Some(offset) = frame.variants.iter().position(|v| *v == sharing.variant)
                    && let Some(offset) = offsets[offset]
                    && let alias = file.get_alias(source.rows[offset])
                    && alias.starts_with("rs")
                {
                    sharing.rsid.get_or_insert(alias.into());
                }
                rows.push(SignalRow::new(signal_id, &locus, &source.study, sharing));
            }
        }
        rows
    }
}

/// For each of the trait's signals, a log Bayes factor at each of its rows.
fn list_qtl_signals(
    traits: AlignedTraits<'_>,
    source: &FileTrait,
) -> (SharingMethod, Vec<Vec<f64>>) {
    let AlignedTraits { file, description, .. } = traits;
    match (&source.values, file.table()) {
        (TraitValues::Statistics, Some(table)) => {
            // The comparison of the same trait reports why it has no scale.
            let scale = description.infer_scale(&file.path, table, &source.rows).ok().flatten();
            let statistics = description.gather_statistics(table, source.rows.iter().copied());
            (SharingMethod::Abf, Vec::from_iter(scale.map(|s| statistics.compute_log_factors(s))))
        }
        (TraitValues::Signals(signals), _) => {
            (SharingMethod::Susie, signals.iter().map(|(_, logs)| logs.clone()).collect())
        }
        _ => (SharingMethod::Pip, convert_sets(file, source)),
    }
}
