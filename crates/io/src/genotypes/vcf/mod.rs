//! VCF: the header, and each record's fixed fields.

mod samples;

use std::path::{Path, PathBuf};

use locuskit_core_types::Chrom;
use memchr::memchr_iter;
use samples::SampleFormat;

use super::decoded::SiteFields;
use super::dosage::CallBuffers;
use super::{DecodedGenotypes, Drain, GenotypeReader, RegionSelection};
use crate::input::fields::parse_u32;
use crate::input::{Line, LineBlock, LineReader};
use crate::{Error, ErrorKind, InFile, Result};

const COLUMNS: [&str; 9] =
    ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"];

pub(super) struct VcfReader {
    path: PathBuf,
    samples: Vec<String>,
}

impl VcfReader {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut lines = LineReader::open(path)?;
        let samples = read_header(path, &mut lines)?;
        if let Some(line) = lines.peek_line()?.filter(lacks_genotypes) {
            return Err(line.error(ErrorKind::MissingColumn(
                "FORMAT has neither GT nor DS, so this VCF holds no genotypes".into(),
            )));
        }
        Ok(Self { path: path.into(), samples })
    }

    fn parse(&self, block: LineBlock, selection: &RegionSelection) -> Result<DecodedGenotypes> {
        let mut table = DecodedGenotypes::new(self.samples.len());
        let (mut scratch, mut is_selected) = (CallBuffers::default(), selection.filter());
        for line in block.lines().filter(|line| !is_blank_or_comment(line)) {
            let (site, format, samples) = split_record(&line)?;
            if !is_selected(&site.chrom, site.pos) {
                continue;
            }
            let layout = SampleFormat::new(format, site.n_alts(), &self.samples);
            table
                .push_site(&site, &mut scratch, |scratch, allele| {
                    layout.count_allele(samples, allele, scratch)
                })
                .map_err(|message| line.error(ErrorKind::Syntax(message)))?;
        }
        Ok(table)
    }
}

impl GenotypeReader for VcfReader {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    fn files(&self) -> Vec<&Path> {
        vec![&self.path]
    }

    fn declares_reference(&self) -> bool {
        true
    }

    fn read(
        &self,
        selection: &RegionSelection,
        table: &mut DecodedGenotypes,
        drain: Drain<'_>,
    ) -> Result<()> {
        let mut lines = LineReader::open(&self.path)?;
        read_header(&self.path, &mut lines)?;
        if let Some(regions) = selection.regions() {
            lines.restrict_to_regions(regions)?;
        }
        let append = |part| {
            table.append(part);
            drain(table).in_file(&self.path)
        };
        lines.map_blocks(|block| self.parse(block, selection), append)
    }
}

/// False only for a valid VCF without genotypes, so that a corrupt one is reported as genotypes.
pub(super) fn may_hold_genotypes(path: &Path) -> bool {
    let holds_other_data = || -> Result<bool> {
        let mut lines = LineReader::open(path)?;
        let samples = read_header(path, &mut lines)?;
        Ok(samples.is_empty() || lines.peek_line()?.as_ref().is_some_and(lacks_genotypes))
    };
    !holds_other_data().unwrap_or(false)
}

fn lacks_genotypes(line: &Line) -> bool {
    split_record(line)
        .is_ok_and(|(_, format, _)| !SampleFormat::new(format, 1, &[]).has_genotypes())
}

fn is_blank_or_comment(line: &Line) -> bool {
    line.bytes.trim_ascii_start().is_empty() || line.bytes.starts_with(b"##")
}

/// Reads up to the first record, and gives the samples.
fn read_header(path: &Path, lines: &mut LineReader) -> Result<Vec<String>> {
    while let Some(line) = lines.next_line()? {
        // Descriptions are not read, so they may be in any encoding.
        if is_blank_or_comment(&line) || line.bytes.starts_with(b"\"##") {
            continue;
        }
        let text = line.text()?;
        if text.starts_with('#') && !text.to_ascii_uppercase().starts_with(COLUMNS[0]) {
            continue;
        }
        return parse_sample_ids(text).map_err(|message| line.error(ErrorKind::Syntax(message)));
    }
    Err(Error::from_kind(
        path,
        ErrorKind::Syntax(
            "the #CHROM line is missing: the file is empty, truncated or not a VCF".into(),
        ),
    ))
}

/// The samples that the `#CHROM` line names.
pub(super) fn parse_sample_ids(line: &str) -> std::result::Result<Vec<String>, String> {
    let mut names = line.trim_end().split('\t').map(str::trim);
    let fixed: Vec<&str> = names.by_ref().take(COLUMNS.len()).collect();
    if fixed.len() < 8 || !fixed.iter().zip(COLUMNS).all(|(a, b)| a.eq_ignore_ascii_case(b)) {
        let found: String = line.chars().take(60).collect();
        let expected = COLUMNS.join(" ");
        return Err(format!("expected the header {expected}, separated by tabs; found {found:?}"));
    }
    Ok(names.map(String::from).collect())
}

/// A record's site, its FORMAT, and the fields of all its samples.
fn split_record<'a>(line: &Line<'a>) -> Result<(SiteFields, &'a [u8], &'a [u8])> {
    let bytes = line.bytes.trim_ascii_end();
    let (mut fields, mut start) = ([&[][..]; COLUMNS.len()], 0);
    let mut tabs = memchr_iter(b'\t', bytes);
    for (index, field) in fields.iter_mut().enumerate() {
        let Some(tab) = tabs.next() else {
            let found = index + 1;
            return Err(line.error(ErrorKind::Syntax(format!(
                "expected 9 tab-separated fields and then the samples, but the line ends in \
                 field {found}; is the file truncated?"
            ))));
        };
        (*field, start) = (bytes[start..tab].trim_ascii(), tab + 1);
    }
    let text = |index: usize| Line { bytes: fields[index], ..*line }.text();
    let pos = text(1)?;
    let site = SiteFields {
        chrom: Chrom::new(text(0)?),
        pos: parse_u32(pos).ok_or_else(|| {
            line.error(ErrorKind::InvalidValue(format!("POS is {pos:?}, not a position")))
        })?,
        id: text(2)?.into(),
        reference: text(3)?.into(),
        alts: text(4)?.into(),
    };
    Ok((site, fields[8], &bytes[start..]))
}
