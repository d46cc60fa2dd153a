//! The list of annotation files, and the names of their tracks.

use std::path::{Path, PathBuf};

use locuskit_core_types::Chrom;
use locuskit_io::project::{Project, expand_patterns};
use locuskit_io::serialize_paths;
use locuskit_io::table::Table;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::track_names::{list_candidate_names, strip_chromosome};

/// One annotation file. A name, category or tissue that is `None` is derived from the file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrackSpec {
    /// The file.
    #[serde(serialize_with = "serialize_paths")]
    pub path: PathBuf,
    /// The name of its feature, or the prefix of its features' names.
    pub name: Option<String>,
    /// The category of its features.
    pub category: Option<String>,
    /// The tissue in which it was measured.
    pub tissue: Option<String>,
    /// A chain file from its genome build to that of the variants.
    #[serde(serialize_with = "serialize_paths")]
    pub chain: Option<PathBuf>,
    /// The `.bim` file whose variants are its rows, for an LDSC thin-annot table.
    #[serde(serialize_with = "serialize_paths")]
    pub bim: Option<PathBuf>,
}

/// The files that annotate variant–gene pairs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnnotationSources {
    /// Gene models: GTF, GFF3 or BED.
    #[serde(serialize_with = "serialize_paths")]
    pub genes: Option<PathBuf>,
    /// The tracks.
    pub tracks: Vec<TrackSpec>,
}

impl AnnotationSources {
    /// Gene models, and a track with default settings for each of `track_paths`.
    pub fn from_paths(genes: Option<&Path>, track_paths: &[impl AsRef<Path>]) -> Self {
        let paths = track_paths.iter().map(|path| path.as_ref().into());
        let tracks = paths.map(|path| TrackSpec { path, ..TrackSpec::default() }).collect();
        Self { genes: genes.map(PathBuf::from), tracks }
    }

    /// A project's genes and annotations.
    pub fn from_project(project: &Project) -> Self {
        Self::from_paths(project.genes.as_deref(), &project.annotations)
    }

    /// Adds a copy of `template` for each file that the glob pattern `template.path` matches,
    /// relative to `directory`. It replaces an existing track of the same file.
    pub fn add_tracks(&mut self, directory: &Path, template: &TrackSpec) -> Result<()> {
        let paths = expand_patterns(directory, std::slice::from_ref(&template.path));
        for path in paths.map_err(Error::Pattern)? {
            self.tracks.retain(|track| track.path != path);
            self.tracks.push(TrackSpec { path, ..template.clone() });
        }
        Ok(())
    }

    /// Adds the tracks of a table with the column `path`, and any of `name`, `category`, `tissue`,
    /// `chain` and `bim`. Its paths are relative to its own directory.
    pub fn add_manifest(&mut self, manifest: &Path) -> Result<()> {
        let table = Table::open_labelled(manifest)?;
        let directory = manifest.parent().unwrap_or(Path::new(""));
        let path_column = table.require_column(&["path", "file"])?;
        let optional_columns =
            ["name", "category", "tissue", "chain", "bim"].map(|name| table.find_column(&[name]));
        let columns: Vec<usize> =
            optional_columns.into_iter().flatten().chain([path_column]).collect();
        let templates = table.map_rows(&columns, |row| {
            let [name, category, tissue, chain, bim] =
                optional_columns.map(|column| row.non_missing_text(column?).map(String::from));
            let path = row.non_missing_text(path_column);
            let path = path.ok_or_else(|| row.error(path_column, "names no file"))?.into();
            let [chain, bim] = [chain, bim].map(|file| file.map(|file| directory.join(file)));
            Ok(TrackSpec { path, name, category, tissue, chain, bim })
        })?;
        for template in &templates {
            self.add_tracks(directory, template)
                .map_err(|error| Error::Manifest { path: manifest.into(), source: error.into() })?;
        }
        Ok(())
    }

    /// For each track, its name and, if that contains one of `chroms`, the name that it has if its
    /// file covers only that chromosome.
    pub fn list_possible_names(&self, chroms: &[Chrom]) -> Vec<Vec<String>> {
        let add_stripped = |name: String| {
            let mut alternatives = chroms.iter().map(|chrom| strip_chromosome(&name, chrom));
            let stripped = alternatives.find(|stripped| *stripped != name);
            [name].into_iter().chain(stripped).collect()
        };
        self.derive_track_names().into_iter().map(add_stripped).collect()
    }

    /// Each track's name: the one given, or else its first candidate that no other track shares.
    pub(crate) fn derive_track_names(&self) -> Vec<String> {
        let candidates: Vec<Vec<String>> =
            self.tracks.iter().map(|track| list_candidate_names(&track.path)).collect();
        let is_unique = |&(rank, name): &(usize, &String)| {
            candidates.iter().filter(|other| other.get(rank) == Some(name)).count() == 1
        };
        let choose_name = |(track, names): (&TrackSpec, &Vec<String>)| {
            let unique = names.iter().enumerate().find(is_unique).map(|(_, name)| name.clone());
            track.name.clone().or(unique).unwrap_or_else(|| track.path.display().to_string())
        };
        self.tracks.iter().zip(&candidates).map(choose_name).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn track_name_is_the_shortest_unique_candidate() {
        let files = ["a/DNase.bed.gz", "a/x.narrowPeak", "a/x.broadPeak", "a/y.bed", "b/y.bed"];
        let names = AnnotationSources::from_paths(None, &files).derive_track_names();
        assert_eq!(names, ["DNase", "x.narrowPeak", "x.broadPeak", "a/y", "b/y"]);
    }
}
