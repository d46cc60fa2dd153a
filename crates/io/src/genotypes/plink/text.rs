//! The text files of a PLINK set: `.fam` or `.psam`, and `.bim` or `.pvar`.

use std::path::Path;

use locuskit_core_types::Chrom;

use crate::genotypes::RegionSelection;
use crate::genotypes::decoded::SiteFields;
use crate::input::fields::parse_u32;
use crate::input::{Line, LineBlock, LineReader};
use crate::{DropReason, Error, ErrorKind, Result, Tally};

/// Skips the lines that start with `#`. Returns the names of the columns, in upper case: those of
/// the last such line if it starts with one of `first_names`, or else `implied` by their number.
fn read_columns(
    lines: &mut LineReader,
    first_names: &[&str],
    implied: impl Fn(usize) -> &'static str,
) -> Result<Vec<String>> {
    let names =
        |text: &str| text.split_whitespace().map(str::to_ascii_uppercase).collect::<Vec<_>>();
    let mut columns = None;
    while let Some(line) = lines.peek_line()? {
        let text = String::from_utf8_lossy(line.bytes);
        if let Some(header) = text.strip_prefix('#').map(names) {
            if header.first().is_some_and(|first| first_names.contains(&first.as_str())) {
                columns = Some(header);
            }
        } else if !text.trim().is_empty() {
            return Ok(columns.unwrap_or_else(|| names(implied(names(&text).len()))));
        }
        lines.next_line()?;
    }
    Ok(columns.unwrap_or_else(|| names(implied(6))))
}

fn field_count_error(line: &Line, found: usize, columns: &[String]) -> Error {
    let columns = columns.join(" ");
    line.error(ErrorKind::Syntax(format!(
        "expected {columns}, between tabs or spaces; found {found} fields"
    )))
}

/// Each sample's IID.
pub(super) fn read_samples(path: &Path) -> Result<Vec<String>> {
    let mut lines = LineReader::open(path)?;
    let columns = read_columns(&mut lines, &["FID", "IID"], |_| "FID IID PAT MAT SEX")?;
    let column_index = usize::from(columns[0] == "FID");
    let mut samples = Vec::new();
    while let Some(line) = lines.next_line()? {
        let fields: Vec<&str> = line.text()?.split_whitespace().collect();
        match fields.get(column_index) {
            _ if fields.is_empty() => {}
            Some(&id) if fields.len() >= columns.len() => samples.push(id.into()),
            _ => return Err(field_count_error(&line, fields.len(), &columns)),
        }
    }
    Ok(samples)
}

/// The sites of a variant file.
#[derive(Default)]
pub(super) struct SelectedSites {
    /// The total number of sites.
    pub count: u64,
    /// The selected sites, each with its index in the file.
    pub selected: Vec<(u64, SiteFields)>,
}

/// Passes the selected sites to `sink` in order, and returns the number of all sites.
pub(super) fn read_sites(
    path: &Path,
    selection: &RegionSelection,
    dropped: &mut Tally,
    mut sink: impl FnMut(&mut Vec<(u64, SiteFields)>) -> Result<()>,
) -> Result<u64> {
    let mut lines = LineReader::open(path)?;
    let implied =
        |width| if width == 5 { "CHROM ID POS ALT REF" } else { "CHROM ID CM POS ALT REF" };
    let mut columns = read_columns(&mut lines, &["CHROM"], implied)?;
    let mut column_indices = [0; 5];
    for (column_index, name) in column_indices.iter_mut().zip(["CHROM", "POS", "ID", "REF", "ALT"])
    {
        let found = columns.iter().position(|column| column == name);
        *column_index = found.ok_or_else(|| {
            Error::from_kind(path, ErrorKind::MissingColumn(format!("no {name} column")))
        })?;
    }
    columns.truncate(column_indices.into_iter().max().unwrap_or(0) + 1);
    let parse = |block: LineBlock| {
        let (mut sites, mut dropped) = (SelectedSites::default(), Tally::default());
        let (mut fields, mut is_selected) = (Vec::new(), selection.filter());
        for line in block.lines() {
            fields.clear();
            fields.extend(line.text()?.split_ascii_whitespace().take(columns.len()));
            if fields.is_empty() {
                continue;
            } else if fields.len() < columns.len() {
                return Err(field_count_error(&line, fields.len(), &columns));
            }
            let [chrom, pos, id, reference, alts] =
                column_indices.map(|column_index| fields[column_index]);
            let chrom = parse_chrom(chrom);
            match parse_u32(pos) {
                Some(pos) if is_selected(&chrom, pos) => {
                    let site = SiteFields {
                        chrom,
                        pos,
                        id: id.into(),
                        reference: reference.into(),
                        alts: alts.into(),
                    };
                    sites.selected.push((sites.count, site));
                }
                Some(_) => {}
                None if pos.strip_prefix('-').and_then(parse_u32).is_some() => {
                    dropped.add(DropReason::NegativePosition, || line.describe_location());
                }
                None => {
                    return Err(
                        line.error(ErrorKind::InvalidValue(format!("{pos:?} is not a position")))
                    );
                }
            }
            sites.count += 1;
        }
        Ok((sites, dropped))
    };
    let mut count = 0;
    lines.map_blocks(parse, |(mut sites, block_dropped)| {
        for (index, _) in &mut sites.selected {
            *index += count;
        }
        count += sites.count;
        dropped.merge(block_dropped);
        sink(&mut sites.selected)
    })?;
    Ok(count)
}

/// PLINK calls an unknown chromosome 0.
fn parse_chrom(name: &str) -> Chrom {
    Chrom::new(if name == "0" { "" } else { name })
}
