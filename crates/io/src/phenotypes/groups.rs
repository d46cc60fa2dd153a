//! Phenotype groups: tensorQTL's group file, and LeafCutter's intron IDs.

use std::io::Read;
use std::path::Path;

use locuskit_core_types::{Chrom, Region, Strand};
use rustc_hash::FxHashMap;

use super::Phenotypes;
use crate::{Error, ErrorKind, InFile, Result, input};

/// A LeafCutter ID, `chrom:start:end:clu_N[_strand]`, to which GTEx appends `:gene`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IntronId<'a> {
    /// The intron.
    pub region: Region,
    /// The strand, where the cluster's name ends in one.
    pub strand: Option<Strand>,
    /// The gene's ID, where one is appended.
    pub gene: Option<&'a str>,
    chrom: &'a str,
    cluster: &'a str,
}

impl<'a> IntronId<'a> {
    /// `None` for any other ID.
    pub fn parse(id: &'a str) -> Option<Self> {
        let mut fields = id.splitn(5, ':');
        let (chrom, start, end) = (fields.next()?, fields.next()?, fields.next()?);
        let cluster = fields.next().filter(|cluster| cluster.starts_with("clu_"))?;
        let (start, end) = (start.parse().ok()?, end.parse().ok()?);
        let strand = match cluster.rsplit('_').next() {
            Some("+") => Some(Strand::Forward),
            Some("-") => Some(Strand::Reverse),
            _ => None,
        };
        let region = Region { chrom: Chrom::new(chrom), start, end };
        let gene = fields.next().filter(|gene| !["", "NA"].contains(gene));
        (start <= end).then_some(Self { region, strand, gene, chrom, cluster })
    }

    /// The gene if the ID has one, and otherwise `chrom:cluster`.
    pub fn format_group(&self) -> String {
        self.gene.map_or_else(|| format!("{}:{}", self.chrom, self.cluster), Into::into)
    }
}

/// Sets the group of each phenotype that the file at `path` lists. Its lines have a phenotype's ID
/// and its group's, and no header is needed.
pub fn apply_group_file(path: &Path, phenotypes: &mut Phenotypes) -> Result<()> {
    let mut text = String::new();
    input::open(path)?.read_to_string(&mut text).in_file(path)?;
    let mut groups = FxHashMap::default();
    for (line_number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let fields = match line.contains('\t') {
            true => Vec::from_iter(line.trim().split('\t').map(str::trim)),
            false => Vec::from_iter(line.split_whitespace()),
        };
        let kind = match fields[..] {
            [] => continue,
            [id, group] if *groups.entry(id).or_insert(group) == group => continue,
            [id, group] => ErrorKind::InvalidValue(format!(
                "phenotype {id} is in both group {} and group {group}",
                groups[id]
            )),
            _ => ErrorKind::Syntax(format!(
                "expected a phenotype's ID and its group, but found {} fields",
                fields.len()
            )),
        };
        return Err(Error::from_kind(path, kind).with_line(line_number));
    }
    let unusable = phenotypes.unusable.iter_mut().map(|unusable| &mut unusable.phenotype);
    let mut has_match = false;
    for record in phenotypes.records.iter_mut().chain(unusable) {
        if let Some(&group) = groups.get(record.id.as_str()) {
            (record.group, has_match) = (Some(group.into()), true);
        }
    }
    if let Some(first) = phenotypes.records.first().filter(|_| !has_match) {
        let message =
            format!("its first column has none of the phenotypes' IDs, such as {}", first.id);
        return Err(Error::from_kind(path, ErrorKind::InvalidValue(message)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::phenotypes::read;
    use crate::table::tests::write_temp_file;

    fn list_groups(phenotypes: &Phenotypes) -> Vec<Option<&str>> {
        phenotypes.records.iter().map(|record| record.group.as_deref()).collect()
    }

    #[test]
    fn groups_come_from_a_named_column_or_from_intron_ids() {
        let rows = "1 0 1 a G + 1 2\n1 0 1 1:5:9:clu_3_- . + 1 2\n1 0 1 1:5:9:clu_3:H . + 1 2\n";
        for (column, first) in [("gid", Some("G")), ("length", None)] {
            let file = write_temp_file(format!("#chr start end pid {column} strand s t\n{rows}"));
            let phenotypes = read(file.path()).unwrap();
            assert_eq!(list_groups(&phenotypes), [first, Some("1:clu_3_-"), Some("H")]);
        }
    }

    #[test]
    fn group_file_sets_listed_phenotypes_and_rejects_conflicts() {
        let file = write_temp_file("#chr start end id s t\n1 0 1 a 1 2\n1 0 1 b 1 2\n");
        let mut phenotypes = read(file.path()).unwrap();
        apply_group_file(write_temp_file("a\tG\r\nc\tG\n\n").path(), &mut phenotypes).unwrap();
        assert_eq!(list_groups(&phenotypes), [Some("G"), None]);
        for (text, message) in [
            ("a G\na H\n", "line 2: phenotype a is in both group G and group H"),
            ("a\n", "found 1 fields"),
            ("G a\n", "none of the phenotypes' IDs"),
        ] {
            let error = apply_group_file(write_temp_file(text).path(), &mut phenotypes);
            assert!(error.unwrap_err().to_string().contains(message), "{message}");
        }
    }
}
