//! BGEN 1.1 to 1.3: the header, the samples, and each variant's identifying fields.

mod probabilities;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use locuskit_core_types::{Chrom, Text};
use probabilities::{BgenEncoding, BgenLayout, Compression};

use super::decoded::{MAX_RECORD_BYTES, SiteFields};
use super::{DecodedGenotypes, Drain, GenotypeReader, RegionSelection};
use crate::input::LineReader;
use crate::input::binary::{read_bytes, read_uint, truncated_record_error};
use crate::{Error, ErrorKind, InFile, Result};

pub(super) struct BgenReader {
    path: PathBuf,
    sample_file: Option<PathBuf>,
    samples: Vec<String>,
    first_variant: u64,
    n_variants: u64,
    encoding: BgenEncoding,
}

impl BgenReader {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut bgen = Self::read_header(path).in_file(path)?;
        let sample_file = path.with_extension("sample");
        if sample_file.is_file() {
            bgen.samples = read_sample_file(&sample_file)?;
            bgen.sample_file = Some(sample_file);
        } else if bgen.samples.is_empty() {
            let message = format!("has no sample IDs; supply them in {}", sample_file.display());
            return Err(Error::from_kind(path, ErrorKind::InvalidSamples(message)));
        }
        let (header_count, id_count) = (bgen.encoding.n_samples, bgen.samples.len());
        if header_count != id_count {
            return Err(Error::from_kind(
                path,
                ErrorKind::FileMismatch(format!(
                    "has {header_count} samples, but {id_count} sample IDs"
                )),
            ));
        }
        Ok(bgen)
    }

    fn read_header(path: &Path) -> io::Result<Self> {
        let file = &mut BufReader::new(File::open(path)?);
        let (offset, header_length) = (read_uint(file, 4)?, read_uint(file, 4)?);
        let (n_variants, n_samples) = (read_uint(file, 4)?, read_uint(file, 4)? as usize);
        let magic = read_bytes(file, 4)?;
        if !matches!(&magic[..], b"bgen" | [0, 0, 0, 0]) || !(20..=offset).contains(&header_length)
        {
            return Err(io::Error::from(ErrorKind::Corrupt(
                "not a BGEN file: the header is corrupt, or the file is compressed".into(),
            )));
        }
        file.seek(SeekFrom::Start(header_length))?;
        let flags = read_uint(file, 4)?;
        let unknown = || {
            io::Error::from(ErrorKind::UnsupportedFormat(
                "only layouts 1 and 2 are supported, uncompressed or with zlib or zstd".into(),
            ))
        };
        let compression = [Compression::None, Compression::Zlib, Compression::Zstd];
        let compression = *compression.get(flags as usize & 3).ok_or_else(unknown)?;
        let layout = match flags >> 2 & 15 {
            1 if compression != Compression::Zstd => BgenLayout::One,
            2 => BgenLayout::Two,
            _ => return Err(unknown()),
        };
        let mut samples = Vec::new();
        if flags >> 31 == 1 {
            let block = &mut file.take(offset - header_length);
            read_uint(block, 4)?;
            for _ in 0..read_uint(block, 4)? {
                samples.push(read_text(block, 2)?.into());
            }
        }
        Ok(Self {
            path: path.into(),
            sample_file: None,
            samples: strip_family_ids(samples),
            first_variant: offset + 4,
            n_variants,
            encoding: BgenEncoding { layout, compression, n_samples },
        })
    }

    /// A variant's fields, and the length of the probabilities that follow.
    fn read_site(&self, file: &mut impl Read) -> io::Result<(SiteFields, usize)> {
        let BgenEncoding { layout, compression, n_samples } = self.encoding;
        if layout == BgenLayout::One && read_uint(file, 4)? != n_samples as u64 {
            return Err(io::Error::from(ErrorKind::Corrupt(
                "a variant's sample count differs from the header's".into(),
            )));
        }
        let (id, rsid, chrom) = (read_text(file, 2)?, read_text(file, 2)?, read_text(file, 2)?);
        let pos = read_uint(file, 4)? as u32;
        let n_alleles = if layout == BgenLayout::One { 2 } else { read_uint(file, 2)? };
        let mut alleles =
            (0..n_alleles).map(|_| read_text(file, 4)).collect::<io::Result<Vec<_>>>()?;
        if alleles.is_empty() || alleles.iter().any(|allele| allele.contains(',')) {
            return Err(io::Error::from(ErrorKind::Corrupt(format!(
                "the alleles at {chrom}:{pos} are corrupt"
            ))));
        }
        let reference = alleles.remove(probabilities::get_uncounted_allele(alleles.len()));
        let length = match (layout, compression) {
            (BgenLayout::One, Compression::None) => 6 * n_samples,
            _ => read_uint(file, 4)? as usize,
        };
        if length > MAX_RECORD_BYTES {
            return Err(io::Error::from(ErrorKind::LimitExceeded(format!(
                "a variant's declared length is {length} bytes; the limit is 256 MiB"
            ))));
        }
        let id = if matches!(&*rsid, "" | ".") { id } else { rsid };
        let chrom = Chrom::new(&chrom);
        Ok((SiteFields { chrom, pos, id, reference, alts: alleles.join(",").into() }, length))
    }

    fn read_variants(
        &self,
        selection: &RegionSelection,
        table: &mut DecodedGenotypes,
        drain: Drain<'_>,
    ) -> io::Result<()> {
        let mut file = BufReader::new(File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.first_variant))?;
        let (mut remaining, mut is_selected) = (0..self.n_variants, selection.filter());
        let next = || {
            for _ in remaining.by_ref() {
                let (site, length) = self.read_site(&mut file)?;
                if is_selected(&site.chrom, site.pos) {
                    return Ok(Some((site, read_bytes(&mut file, length)?)));
                }
                file.seek_relative(length as i64)?;
            }
            Ok(None)
        };
        table.extend_with(
            next,
            |site, bytes, scratch, table| self.encoding.decode(site, bytes, scratch, table),
            drain,
        )?;
        if file.stream_position()? > file.get_ref().metadata()?.len() {
            return Err(truncated_record_error());
        }
        if !file.fill_buf()?.is_empty() {
            return Err(io::Error::from(ErrorKind::Corrupt(
                "the file has more variants than its header declares".into(),
            )));
        }
        Ok(())
    }
}

impl GenotypeReader for BgenReader {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    fn files(&self) -> Vec<&Path> {
        [&self.path].into_iter().chain(&self.sample_file).map(PathBuf::as_path).collect()
    }

    fn declares_reference(&self) -> bool {
        false
    }

    fn read(
        &self,
        selection: &RegionSelection,
        table: &mut DecodedGenotypes,
        drain: Drain<'_>,
    ) -> Result<()> {
        self.read_variants(selection, table, drain).in_file(&self.path)
    }
}

/// Text that follows its length, which has `width` bytes.
fn read_text(file: &mut impl Read, width: usize) -> io::Result<Text> {
    let length = read_uint(file, width)? as usize;
    if length > MAX_RECORD_BYTES {
        return Err(truncated_record_error());
    }
    Text::from_utf8(read_bytes(file, length)?)
        .map_err(|_| io::Error::from(ErrorKind::Corrupt("an ID or allele is not UTF-8".into())))
}

/// PLINK writes `FID_IID`. Where every FID is 0 or repeats the IID, the IID alone is returned.
fn strip_family_ids(samples: Vec<String>) -> Vec<String> {
    let individual = |id: &String| {
        let (family, rest) = id.split_at_checked(id.len() / 2)?;
        let repeated = rest.strip_prefix('_').filter(|&individual| individual == family);
        repeated.or(id.strip_prefix("0_")).map(String::from)
    };
    samples.iter().map(individual).collect::<Option<_>>().unwrap_or(samples)
}

/// An Oxford `.sample` file: a line of names, a line of types, then a line for each sample.
fn read_sample_file(path: &Path) -> Result<Vec<String>> {
    let mut lines = LineReader::open(path)?;
    let (mut column, mut samples) = (None, Vec::new());
    while let Some(line) = lines.next_line()? {
        let fields: Vec<&str> = line.text()?.split_whitespace().collect();
        match column {
            _ if fields.is_empty() => {}
            None => {
                column = Some(usize::from(
                    fields.get(1).is_some_and(|name| name.eq_ignore_ascii_case("ID_2")),
                ))
            }
            Some(_) if samples.is_empty() && fields[0] != "0" => {
                return Err(line.error(ErrorKind::Syntax(
                    "expected the line of column types, which starts with 0".into(),
                )));
            }
            Some(column) => samples.push(
                fields
                    .get(column)
                    .ok_or_else(|| {
                        line.error(ErrorKind::Syntax("the line has no ID_2 field".into()))
                    })?
                    .to_string(),
            ),
        }
    }
    Ok(samples.into_iter().skip(1).collect())
}
