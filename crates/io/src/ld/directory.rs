//! A directory of LD matrices, one for each region.

use std::fs;
use std::path::{Path, PathBuf};

use locuskit_core_types::{Chrom, Region, Variant};

use super::{LdEncoding, bcor, read, read_variant_list};
use crate::{Error, ErrorKind, InFile, Result};

/// The extensions of files that are never matrices. `npz2` is how PolyFun marks a region of
/// long-range LD that should not be fine-mapped.
const SKIPPED_EXTENSIONS: [&str; 9] =
    ["vars", "npz2", "log", "md", "md5", "json", "yaml", "z", "master"];

/// One matrix of a directory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegionMatrix {
    /// The region in the file's name, or else from its first variant to its last.
    pub region: Region,
    /// The file.
    pub path: PathBuf,
}

/// The matrices in `directory`, sorted by region. A file is opened only if its name has no region,
/// as `chr1_1_3000001.npz` and `chr1:1-3000001.bcor` do.
pub fn list_directory(directory: &Path) -> Result<Vec<RegionMatrix>> {
    let mut matrices = Vec::new();
    for entry in fs::read_dir(directory).in_file(directory)? {
        let path = entry.in_file(directory)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let is_variant_list = ["gz", "parquet"].contains(&&*extension)
            && ["npz", "npz2"].iter().any(|matrix| path.with_extension(matrix).exists());
        if is_variant_list
            || SKIPPED_EXTENSIONS.contains(&&*extension)
            || name.starts_with('.')
            || name.to_lowercase().starts_with("readme")
        {
            continue;
        }
        let region = match parse_region(&name) {
            Some(region) => region,
            None => read_region(&path)?,
        };
        matrices.push(RegionMatrix { region, path });
    }
    if matrices.is_empty() {
        let message = "the directory has no LD matrix".into();
        return Err(Error::from_kind(directory, ErrorKind::Empty(message)));
    }
    matrices.sort();
    Ok(matrices)
}

/// The first `chrCHROM`, start and end that are consecutive fields of a file's name.
fn parse_region(name: &str) -> Option<Region> {
    let fields = Vec::from_iter(name.split(['_', ':', '-', '.']));
    fields.array_windows().find_map(|[chrom, start, end]| {
        let (start, end) = (start.parse::<u32>().ok()?.max(1), end.parse().ok()?);
        // Two small numbers are more likely to be a date or a block's number.
        (chrom.starts_with("chr") && end > start.saturating_add(10_000)).then(|| Region {
            chrom: Chrom::new(chrom),
            start,
            end,
        })
    })
}

fn read_region(path: &Path) -> Result<Region> {
    let encoding = LdEncoding::from_path(path)?;
    let variants = match read_variant_list(path, encoding == LdEncoding::Npz)? {
        _ if encoding == LdEncoding::Bcor => bcor::read_variants(path)?,
        Some(variants) => variants,
        None => read(path)?.variants.unwrap_or_default(),
    };
    let is_located =
        |variant: &Variant| variant.has_position() && variant.chrom == variants[0].chrom;
    let positions = variants.iter().map(|variant| variant.pos);
    match positions.clone().min().zip(positions.max()).filter(|_| variants.iter().all(is_located)) {
        Some((start, end)) => Ok(Region { chrom: variants[0].chrom.clone(), start, end }),
        None => Err(Error::from_kind(
            path,
            ErrorKind::UnsupportedFormat(
                "a matrix in a directory needs its region: in its name, as in chr1_1_3000001.npz, \
                 or as positions of its variants on one chromosome"
                    .into(),
            ),
        )),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn region_is_parsed_from_the_file_name() {
        let parse = |name| {
            super::parse_region(name).map(|r| (r.chrom.canonical_name().to_owned(), r.start, r.end))
        };
        assert_eq!(parse("chr1_1_3000001.npz"), Some(("1".into(), 1, 3_000_001)));
        assert_eq!(parse("ukb.chrX:0-50000.bcor"), Some(("X".into(), 1, 50_000)));
        assert_eq!([parse("chr1_1_2.npz"), parse("block_1_3000001.npz")], [None, None]);
    }
}
