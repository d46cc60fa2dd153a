//! Which loci to load.

/// Options of loading a project.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadOptions {
    /// The flank on each side of a gene, in bases. It overrides the project's `window`.
    pub window: Option<u32>,
    /// The IDs or symbols of the loci to keep; all of them if empty.
    pub only: Vec<String>,
    /// A locus is skipped if its genotypes, with each study's packed copy, exceed this many GB.
    pub max_locus_gb: f64,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self { window: None, only: Vec::new(), max_locus_gb: 7.0 }
    }
}
