//! The `check` step: what a file is, how it is read, and what is wrong with it.

mod genome;
mod project;
mod tables;

use std::fmt;
use std::path::Path;

use locuskit_io::annotations::AnnotationKind;
pub use locuskit_io::columns::ColumnMap;
use locuskit_io::columns::Description;
use locuskit_io::genotypes::GenotypeFormat;
use locuskit_io::kind::TableKind;
use locuskit_io::{Count, Tally};

use crate::Result;
use crate::error::CheckError;

/// What was found in one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileReport {
    /// What the file is.
    pub kind: String,
    /// Each fact's label and text, in the order to show them.
    pub facts: Vec<(&'static str, String)>,
    /// The same for what the user should note or supply.
    pub advice: Vec<(&'static str, String)>,
}

/// Reads a file of any kind in full. A malformed one is an error.
pub fn inspect(path: &Path, columns: &ColumnMap) -> Result<FileReport> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if path.exists() && !path.is_file() && !path.is_dir() {
        return Err(CheckError::Pipe { path: path.into() }.into());
    }
    if *columns != ColumnMap::default() || path.is_dir() {
        return tables::inspect(path, TableKind::from_path_with_columns(path, columns)?, columns);
    }
    if locuskit_results::is_project(path) {
        return project::inspect(path);
    }
    if path.is_file() && (extension == "tbi" || extension == "csi") {
        return Ok(FileReport::new(
            "an index, which is used along with the file that it is named after",
        ));
    }
    if GenotypeFormat::from_path(path).is_some() {
        return genome::inspect_genotypes(path);
    }
    let (annotation, table) = (AnnotationKind::from_path(path), TableKind::from_path(path));
    if annotation.is_err() && matches!(table, Ok(TableKind::Ld)) {
        // Bare floats have no signature, so any binary file may be LD.
        let report = tables::inspect(path, TableKind::Ld, columns);
        if report.is_ok() || ["bin", "npy", "npz"].iter().any(|known| extension == *known) {
            return report;
        }
    }
    // Phenotypes, and some statistics, start as BED does.
    match (annotation?, table) {
        (AnnotationKind::Table, kind) => tables::inspect(path, kind?, columns),
        (AnnotationKind::Intervals, Ok(kind)) if kind.is_certain() => {
            tables::inspect(path, kind, columns)
        }
        (AnnotationKind::Intervals, Ok(TableKind::Unknown))
            if genome::has_chromosome_second(path) =>
        {
            tables::inspect(path, TableKind::Unknown, columns)
        }
        (kind, _) => Ok(genome::inspect_annotation(path, kind)?.0),
    }
}

impl FileReport {
    fn new(kind: impl fmt::Display) -> Self {
        Self { kind: kind.to_string(), ..Self::default() }
    }

    /// A report that starts with how a table was read.
    fn from_description(kind: &str, description: &Description) -> Self {
        let Description { layout, storage, columns, warnings } = description;
        let mut report = Self::new(kind);
        match layout {
            Some(layout) => report.add("layout", format_args!("{layout}; {storage}")),
            None => report.add("layout", storage),
        }
        let columns: Vec<_> =
            columns.iter().map(|(field, name)| format!("{field}={name}")).collect();
        if !columns.is_empty() {
            report.add("columns", columns.join(", "));
        }
        for warning in warnings {
            report.add_note(warning);
        }
        report
    }

    fn add(&mut self, label: &'static str, text: impl fmt::Display) {
        self.facts.push((label, text.to_string()));
    }

    fn add_note(&mut self, text: impl fmt::Display) {
        self.advice.push(("note", text.to_string()));
    }

    /// Adds something that the user must supply.
    fn add_request(&mut self, text: impl fmt::Display) {
        self.advice.push(("to supply", text.to_string()));
    }

    /// Adds a count of names, with the first few.
    fn add_list(
        &mut self,
        label: &'static str,
        names: impl IntoIterator<Item = impl fmt::Display>,
    ) {
        let mut names = names.into_iter();
        let first: Vec<String> = names.by_ref().take(3).map(|name| name.to_string()).collect();
        match names.count() {
            _ if first.is_empty() => {}
            0 => self.add(label, format_args!("{} ({})", first.len(), first.join(", "))),
            more => {
                self.add(label, format_args!("{} ({}, ...)", first.len() + more, first.join(", ")))
            }
        }
    }

    /// Adds the number of usable rows, and why the others are not.
    fn add_rows(&mut self, usable: usize, dropped: &Tally) {
        self.add("rows", format_args!("{usable} usable, {} dropped", dropped.total()));
        for (reason, Count { count, first }) in &dropped.0 {
            self.add("dropped", format_args!("{count}: {reason} (first: {first})"));
        }
    }
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        for (label, text) in self.facts.iter().chain(&self.advice) {
            write!(f, "\n  {label:<15}{text}")?;
        }
        Ok(())
    }
}

/// The distinct items, in order of appearance.
fn list_distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = rustc_hash::FxHashSet::default();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
