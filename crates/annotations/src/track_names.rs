//! Deriving track names from file paths.

use std::path::Path;

use locuskit_core_types::Chrom;

/// The suffixes that are not part of a track's name.
const COMPRESSION_SUFFIXES: [&str; 3] = [".gz", ".bgz", ".zst"];
const WORD_SEPARATORS: [char; 3] = ['.', '_', '-'];

/// The names that a file's track can have, in order of preference: the stem, the file name, then
/// the stem under more and more of its parent directories.
pub(crate) fn list_candidate_names(path: &Path) -> Vec<String> {
    let mut components = path.iter().rev().map(|component| component.to_string_lossy());
    let file_name = components.next().unwrap_or_default();
    let file_name =
        COMPRESSION_SUFFIXES.iter().fold(&*file_name, |name, suffix| name.trim_end_matches(suffix));
    let stem = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem);
    let mut names = vec![stem.to_owned(), file_name.to_owned()];
    let mut qualified = stem.to_owned();
    for directory in components {
        qualified = format!("{directory}/{qualified}");
        names.push(qualified.clone());
    }
    names
}

/// Removes `chrom` from the name of a single-chromosome file, such as `baseline.22.annot`, so that
/// the files of all chromosomes give the same feature names.
pub(crate) fn strip_chromosome(name: &str, chrom: &Chrom) -> String {
    let words: Vec<&str> = name.split_inclusive(WORD_SEPARATORS).collect();
    let is_chrom = |word: &&str| Chrom::new(word.trim_end_matches(WORD_SEPARATORS)) == *chrom;
    let Some(index) = words.iter().rposition(is_chrom) else { return name.into() };
    match [&words[..index], &words[index + 1..]].concat().concat().trim_end_matches(WORD_SEPARATORS)
    {
        "" => "track".into(),
        stripped => stripped.into(),
    }
}

/// Whether a track's name contains a histone mark or variant, such as H3K27ac or H2AZ.
pub(crate) fn is_histone(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["H3K", "H4K", "H2A", "H2BK"].iter().any(|mark| name.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strip_chromosome_removes_only_the_given_chromosome() {
        let names = ["baseline.22.annot", "GM12878.DNase.chr22", "rep.2", "chr22"];
        let stripped = names.map(|name| strip_chromosome(name, &Chrom::new("22")));
        assert_eq!(stripped, ["baseline.annot", "GM12878.DNase", "rep.2", "track"]);
    }
}
