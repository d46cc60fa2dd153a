//! Finding genes by the names that external lists use.

use locuskit_annotations::GeneModels;
use locuskit_core_types::normalize_gene_id;
use rustc_hash::FxHashMap;

use super::signals::GeneSignals;

/// Finds genes by any of their names, in any case.
pub struct GeneNameIndex(FxHashMap<String, Vec<usize>>);

impl GeneNameIndex {
    /// Indexes `genes` by their IDs and symbols, and by those of their `models`.
    pub fn new<'a>(genes: impl IntoIterator<Item = &'a GeneSignals>, models: &GeneModels) -> Self {
        let mut indices = FxHashMap::<String, Vec<usize>>::default();
        for (index, gene) in genes.into_iter().enumerate() {
            let model_names = models.find_by_name(&gene.id).into_iter();
            let model_names = model_names.flat_map(|model| model.name.iter().chain([&model.id]));
            for name in gene.symbol.iter().chain([&gene.id]).chain(model_names) {
                let matches = indices.entry(normalize_gene_id(name).to_uppercase()).or_default();
                matches.extend((matches.last() != Some(&index)).then_some(index));
            }
        }
        Self(indices)
    }

    pub fn find(&self, name: &str) -> &[usize] {
        self.0.get(&normalize_gene_id(name).to_uppercase()).map_or(&[], Vec::as_slice)
    }
}
