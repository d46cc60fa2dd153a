//! Gene-set enrichment (Arvanitis et al. 2022, Figures 4A and 4C).

use std::path::PathBuf;

use locuskit_analysis::stats::Counts;
use locuskit_io::annotations::{GeneSet, read_gene_sets};
use locuskit_io::{Tally, serialize_paths};
use locuskit_runtime::ordered::map_all;

use super::classes::GeneClasses;
use crate::{Analysis, AnalysisOutput, Result};

/// Which sets of genes are enriched among the highly or the poorly colocalizing genes.
#[derive(Clone, Debug, serde::Serialize)]
pub struct GeneSets {
    /// The classes of genes.
    pub classes: GeneClasses,
    /// GMT files.
    #[serde(serialize_with = "serialize_paths")]
    pub sets: Vec<PathBuf>,
    /// A set with fewer of the background genes is not tested.
    pub min_size: usize,
}

impl Analysis for GeneSets {
    const NAME: &str = "gene-sets";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let genes = self.classes.classify(output)?;
        let members = |set: &GeneSet| {
            let found = set.genes.iter().flat_map(|name| genes.index.find(name));
            let mut members: Vec<usize> = found.copied().collect();
            members.sort_unstable();
            members.dedup();
            (set.name.clone(), members)
        };
        let mut sets = Vec::new();
        for path in &self.sets {
            let mut file_sets = map_all(&read_gene_sets(path)?, members);
            if file_sets.iter().all(|set| set.1.is_empty()) {
                return Err(genes.create_unmatched_error(path));
            }
            let mut dropped = Tally::default();
            for (name, _) in file_sets.extract_if(.., |set| set.1.len() < self.min_size) {
                dropped.add("a set with fewer of the genes than --min-size", || name);
            }
            output.log.record_input(path, &dropped)?;
            sets.append(&mut file_sets);
        }
        let question =
            output.add_question("gene_sets", "Gene sets in a class, against the other genes");
        for (class, class_name) in genes.names.iter().enumerate() {
            let is_in_class = |&gene: &usize| genes.classes[gene] == Some(class);
            let (total, size) =
                (genes.classes.len(), (0..genes.classes.len()).filter(is_in_class).count());
            let test = |(_, members): &(String, Vec<usize>)| {
                let overlap_count = members.iter().copied().filter(is_in_class).count();
                let groups = [(overlap_count, size), (members.len() - overlap_count, total - size)];
                Counts::independent(groups.map(|(hits, n)| (hits as u64, n as u64))).odds_ratio()
            };
            for ((name, _), finding) in sets.iter().zip(map_all(&sets, test)) {
                question.add(class_name, name, finding);
            }
        }
        Ok(())
    }
}
