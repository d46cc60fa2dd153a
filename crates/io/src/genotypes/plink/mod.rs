//! PLINK 1 and PLINK 2 sets: a binary file of genotypes, and text files of variants and samples.

mod bed;
mod pgen;
mod record;
mod text;

use std::fs::File;
use std::path::{Path, PathBuf};

use self::text::SelectedSites;
use super::{DecodedGenotypes, Drain, GenotypeFormat, GenotypeReader, RegionSelection};
use crate::input::binary::RandomAccessFile;
use crate::{Error, ErrorKind, InFile, Result, Tally, input};

/// The most sites buffered before their genotypes are read.
const MAX_BUFFERED_SITES: usize = 1 << 16;

pub(super) struct PlinkReader {
    genotypes: PathBuf,
    variant_file: PathBuf,
    sample_file: PathBuf,
    samples: Vec<String>,
    /// None for a `.bed` file, whose header is only its magic bytes.
    header: Option<pgen::PgenHeader>,
}

impl PlinkReader {
    pub(super) fn open(path: &Path, format: GenotypeFormat) -> Result<Self> {
        let companion = |plink1: &str, plink2: &str| {
            let names =
                if format == GenotypeFormat::Plink1 { [plink1, plink2] } else { [plink2, plink1] };
            let files = names.iter().flat_map(|name| {
                ["", ".zst", ".gz"].map(|suffix| path.with_extension(format!("{name}{suffix}")))
            });
            files.into_iter().find(|file| file.is_file()).ok_or_else(|| {
                Error::from_kind(
                    &path.with_extension(names[0]),
                    ErrorKind::MissingFile("this file of the PLINK set is missing".into()),
                )
            })
        };
        let (variant_file, sample_file) = (companion("bim", "pvar")?, companion("fam", "psam")?);
        let samples = text::read_samples(&sample_file)?;
        let header = match input::read_up_to(&mut File::open(path).in_file(path)?, 3)
            .in_file(path)?[..]
        {
            [0x6c, 0x1b, 0] => {
                let message =
                    "sample-major files are not supported; convert it with plink --make-bed".into();
                return Err(Error::from_kind(path, ErrorKind::UnsupportedFormat(message)));
            }
            [0x6c, 0x1b, 1] => None,
            [0x6c, 0x1b, mode] => Some(pgen::PgenHeader::read(path, mode, samples.len())?),
            _ => return Err(Error::from_kind(
                path,
                ErrorKind::Corrupt(
                    "the magic bytes are missing: the file is truncated, or must be decompressed"
                        .into(),
                ),
            )),
        };
        Ok(Self { genotypes: path.into(), variant_file, sample_file, samples, header })
    }
}

impl GenotypeReader for PlinkReader {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    fn files(&self) -> Vec<&Path> {
        vec![&self.genotypes, &self.variant_file, &self.sample_file]
    }

    fn declares_reference(&self) -> bool {
        self.header.as_ref().is_some_and(pgen::PgenHeader::declares_reference)
    }

    fn read(
        &self,
        selection: &RegionSelection,
        table: &mut DecodedGenotypes,
        drain: Drain<'_>,
    ) -> Result<()> {
        // The sites are counted before any genotype is read. If many are selected, they are read
        // again in batches.
        let mut buffered = Some(Vec::new());
        let count = text::read_sites(&self.variant_file, selection, &mut table.dropped, |sites| {
            if let Some(buffered) = &mut buffered {
                buffered.append(sites);
            }
            buffered.take_if(|buffered| buffered.len() > MAX_BUFFERED_SITES);
            Ok(())
        })?;
        let mut file = RandomAccessFile::open(&self.genotypes).in_file(&self.genotypes)?;
        let mut read = |selected| {
            let sites = SelectedSites { count, selected };
            match &self.header {
                None => bed::read(&mut file, &sites, table, drain),
                Some(header) => header.read_records(&mut file, &sites, table, drain),
            }
            .in_file(&self.genotypes)
        };
        if let Some(all) = buffered {
            return read(all);
        }
        let mut pending = Vec::new();
        text::read_sites(&self.variant_file, selection, &mut Tally::default(), |sites| {
            pending.append(sites);
            if pending.len() > MAX_BUFFERED_SITES {
                read(std::mem::take(&mut pending))
            } else {
                Ok(())
            }
        })?;
        read(pending)
    }
}

/// Clears the bits past the last sample, so that equal genotypes are equal bytes.
fn clear_padding(packed: &mut [u8], n_samples: usize) {
    if let Some(last) = packed.get_mut(n_samples / 4) {
        *last &= (1 << (n_samples % 4 * 2)) - 1;
    }
}
