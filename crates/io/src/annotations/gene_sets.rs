//! GMT: a line for each set of genes.

use std::path::Path;

use rustc_hash::FxHashSet;

use crate::input::LineReader;
use crate::{ErrorKind, Result};

/// A named set of genes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GeneSet {
    /// The set's name.
    pub name: String,
    /// Its description, which may be empty.
    pub description: String,
    /// Symbols or IDs as the file has them, each once.
    pub genes: Vec<String>,
}

/// Reads lines of a name, a description and then genes, between tabs.
pub fn read_gene_sets(path: &Path) -> Result<Vec<GeneSet>> {
    let (mut lines, mut sets) = (LineReader::open(path)?, Vec::new());
    while let Some(line) = lines.next_line()? {
        let text = line.text()?;
        if text.trim().is_empty() || text.starts_with('#') {
            continue;
        }
        let mut fields = text.split('\t').map(|field| field.trim().trim_matches('"'));
        let (Some(name), Some(description)) = (fields.next(), fields.next()) else {
            return Err(line.error(ErrorKind::Syntax(
                "expected a name, a description and genes, separated by tabs".into(),
            )));
        };
        let mut seen = FxHashSet::default();
        let genes = fields.filter(|gene| !gene.is_empty() && seen.insert(*gene)).map(String::from);
        sets.push(GeneSet {
            name: name.into(),
            description: description.into(),
            genes: genes.collect(),
        });
    }
    Ok(sets)
}
