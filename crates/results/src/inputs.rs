//! The tables and results directories that a user's paths refer to.

use std::fs;
use std::path::{Path, PathBuf};

use locuskit_io::InFile;
use rustc_hash::FxHashMap;

use crate::{Error, FineMapped, Result, ResultsReader};

/// The extensions of the files that are skipped in a directory of tables.
const SKIPPED_EXTENSIONS: [&str; 8] = ["tbi", "csi", "gzi", "yaml", "json", "md", "md5", "log"];
const STATISTICS_FILE: &str = "sumstats.parquet";

/// Whether `path` names a project file.
pub fn is_project(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// The subdirectory `step` of `path`, if that is a results directory, and otherwise `path`.
/// It is an error if either has an unsupported format.
pub fn resolve_step_path(path: &Path, step: &str) -> Result<PathBuf> {
    ResultsReader::find(path)?;
    let subdirectory = path.join(step);
    Ok(if ResultsReader::find(&subdirectory)?.is_some() { subdirectory } else { path.into() })
}

/// Expands each directory of tables in `paths`, and pairs each path with a default study name.
/// With `use_statistics`, a directory of posteriors is replaced by its `sumstats.parquet`.
pub fn expand_input_paths(
    paths: &[PathBuf],
    use_statistics: bool,
) -> Result<Vec<(PathBuf, String)>> {
    let mut files = Vec::new();
    for path in paths {
        // Checks the format, if the path is a results directory.
        ResultsReader::find(path)?;
        if !path.is_dir()
            || FineMapped::is_at(path)
            || path.extension().is_some_and(|e| e == "parquet")
        {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).in_file(path)?.map(|entry| Ok(entry?.path()));
        let mut tables = entries.collect::<std::io::Result<Vec<_>>>().in_file(path)?;
        tables.retain(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_skipped = SKIPPED_EXTENSIONS
                .iter()
                .any(|extension| file.extension().is_some_and(|e| e == *extension));
            !(is_skipped || name.starts_with('.') || name.starts_with("readme"))
        });
        if tables.is_empty() {
            return Err(Error::NoTables { directory: path.clone() });
        }
        tables.sort();
        files.append(&mut tables);
    }
    let names = derive_study_names(&files);
    for path in files.iter_mut().filter(|path| use_statistics && FineMapped::is_at(path)) {
        if !path.join(STATISTICS_FILE).exists() {
            return Err(Error::NoStatistics { directory: path.clone() });
        }
        path.push(STATISTICS_FILE);
    }
    Ok(files.into_iter().zip(names).collect())
}

/// The shortest dot-separated prefix of each file's name that is unique, or else its path.
fn derive_study_names(files: &[PathBuf]) -> Vec<String> {
    let list_prefixes = |path: &PathBuf| {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        (1..8).map(move |parts| (parts, Vec::from_iter(name.split('.').take(parts)).join(".")))
    };
    let mut counts = FxHashMap::<_, usize>::default();
    for prefix in files.iter().flat_map(list_prefixes) {
        *counts.entry(prefix).or_default() += 1;
    }
    let name = |path: &PathBuf| {
        let unique = list_prefixes(path).find(|prefix| counts[prefix] == 1);
        unique.map_or_else(|| path.display().to_string(), |prefix| prefix.1)
    };
    files.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn study_names_are_the_shortest_unique_prefixes() {
        let files = ["a/ldl.tsv.gz", "a/v8.liver.tsv", "a/v8.lung.tsv", "a/x.tsv", "b/x.tsv"];
        let names = super::derive_study_names(&files.map(Into::into));
        assert_eq!(names, ["ldl", "v8.liver", "v8.lung", "a/x.tsv", "b/x.tsv"]);
    }
}
