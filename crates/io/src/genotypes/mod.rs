//! Genotypes from VCF, BCF, PLINK 1, PLINK 2 and BGEN files, whole or split by chromosome.
//!
//! Every format gives the same [`DecodedGenotypes`]: one row for each ALT allele, in file order,
//! with haploid calls counted double and missing calls kept missing.

mod bcf;
mod bgen;
mod decoded;
mod dosage;
mod locate;
mod plink;
mod selection;
mod spooled;
mod vcf;

use std::io;
use std::path::{Path, PathBuf};

pub use decoded::DecodedGenotypes;
pub use locate::GenotypeFormat;
use locuskit_core_types::{Region, Variant};
use rustc_hash::FxHashMap;
use selection::RegionSelection;
pub use spooled::SpooledGenotypes;

use crate::{Error, ErrorKind, Result};

/// The limits of [`GenotypeSource::read_first_variants`].
const MAX_SAMPLED_VARIANTS: usize = 200_000;
const MAX_SAMPLED_CALLS: usize = 1 << 28;

/// Called as a table grows. It may remove the variants, or return an error to stop reading.
type Drain<'a> = &'a mut dyn FnMut(&mut DecodedGenotypes) -> io::Result<()>;

/// One file, or set of files, whose header has been read.
trait GenotypeReader: Send + Sync {
    fn samples(&self) -> &[String];
    /// The file of genotypes, then those that go with it.
    fn files(&self) -> Vec<&Path>;
    /// Adds the selected variants to `table`.
    fn read(
        &self,
        selection: &RegionSelection,
        table: &mut DecodedGenotypes,
        drain: Drain<'_>,
    ) -> Result<()>;
    fn declares_reference(&self) -> bool;
}

struct OpenedFile {
    reader: Box<dyn GenotypeReader>,
    /// The index in this file of each of the source's samples, if the order differs.
    order: Option<Vec<usize>>,
}

/// Genotype files that are ready to be read.
pub struct GenotypeSource {
    format: GenotypeFormat,
    parts: Vec<OpenedFile>,
}

impl GenotypeSource {
    /// Reads the headers. `path` is a file, the prefix or any file of a PLINK or BGEN set, or a
    /// pattern with `{chrom}` or `*` for files that have the same samples.
    pub fn open(path: &Path) -> Result<Self> {
        let (format, files) = locate::find_files(path)?;
        let mut parts: Vec<OpenedFile> = Vec::new();
        for file in &files {
            let reader: Box<dyn GenotypeReader> = match format {
                GenotypeFormat::Vcf => Box::new(vcf::VcfReader::open(file)?),
                GenotypeFormat::Bcf => Box::new(bcf::BcfReader::open(file)?),
                GenotypeFormat::Plink1 | GenotypeFormat::Plink2 => {
                    Box::new(plink::PlinkReader::open(file, format)?)
                }
                GenotypeFormat::Bgen => Box::new(bgen::BgenReader::open(file)?),
            };
            let first = parts.first().map_or(&reader, |part| &part.reader);
            let order = match_sample_order(file, reader.samples(), &files[0], first.samples())?;
            parts.push(OpenedFile { reader, order });
        }
        Ok(Self { format, parts })
    }

    /// The sample IDs, which are distinct. PLINK samples go by their IID.
    pub fn samples(&self) -> &[String] {
        self.parts[0].reader.samples()
    }

    /// The files' format.
    pub fn format(&self) -> GenotypeFormat {
        self.format
    }

    /// Every file that is read, indexes aside.
    pub fn files(&self) -> Vec<PathBuf> {
        self.parts.iter().flat_map(|part| part.reader.files()).map(PathBuf::from).collect()
    }

    /// Whether each variant's `reference` is the reference genome's allele, and not just the
    /// allele that is not counted.
    pub fn declares_reference(&self) -> bool {
        self.parts.iter().all(|part| part.reader.declares_reference())
    }

    /// The variants whose position is in any of `regions`, or all of them.
    ///
    /// Regions may overlap and come in any order. One on chromosome `X` also selects from `23`,
    /// and so for each [alias](locuskit_core_types::Chrom::list_aliases); the variants keep the
    /// file's chromosome name.
    pub fn read(&self, regions: Option<&[Region]>) -> Result<DecodedGenotypes> {
        self.scan(regions, &mut |_| Ok(()))
    }

    /// As [`read`](Self::read), but none if the genotypes would take more than `bytes` of memory.
    pub fn read_up_to(
        &self,
        regions: Option<&[Region]>,
        bytes: usize,
    ) -> Result<Option<DecodedGenotypes>> {
        let mut exceeds_limit = false;
        let table = self.scan(regions, &mut |table| {
            exceeds_limit = table.matrix.n_bytes() > bytes;
            if exceeds_limit { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(()) }
        });
        if exceeds_limit { Ok(None) } else { table.map(Some) }
    }

    /// The first variants in `regions`, or in the file: as many as can be decoded in about a second.
    pub fn read_first_variants(&self, regions: Option<&[Region]>) -> Result<Vec<Variant>> {
        let max_count = (MAX_SAMPLED_CALLS / self.samples().len()).min(MAX_SAMPLED_VARIANTS);
        let mut variants = Vec::new();
        let rest = self.scan(regions, &mut |table| {
            let empty = DecodedGenotypes::new(self.samples().len());
            variants.extend(std::mem::replace(table, empty).variants);
            if variants.len() > max_count { Err(io::ErrorKind::Other.into()) } else { Ok(()) }
        });
        if variants.len() <= max_count {
            variants.extend(rest?.variants);
        }
        variants.truncate(max_count);
        Ok(variants)
    }

    /// Returns the variants that `drain` did not remove.
    fn scan(&self, regions: Option<&[Region]>, drain: Drain<'_>) -> Result<DecodedGenotypes> {
        let selection = RegionSelection::new(regions);
        let mut table = DecodedGenotypes::new(self.samples().len());
        for OpenedFile { reader, order } in &self.parts {
            let Some(order) = order else {
                reader.read(&selection, &mut table, drain)?;
                continue;
            };
            let mut part = DecodedGenotypes::new(order.len());
            reader.read(&selection, &mut part, &mut |part| {
                table.append_reordered(
                    std::mem::replace(part, DecodedGenotypes::new(order.len())),
                    order,
                );
                drain(&mut table)
            })?;
            table.append_reordered(part, order);
        }
        Ok(table)
    }
}

/// The index in `samples` of each ID in `first`; `None` if the order is the same.
fn match_sample_order(
    path: &Path,
    samples: &[String],
    first_path: &Path,
    first: &[String],
) -> Result<Option<Vec<usize>>> {
    if samples.is_empty() {
        return Err(Error::from_kind(
            path,
            ErrorKind::InvalidSamples("there are no samples, so no genotypes".into()),
        ));
    }
    let mut indices = FxHashMap::default();
    for (index, id) in samples.iter().enumerate() {
        if let Some(first_index) = indices.insert(id, index) {
            let kind = ErrorKind::DuplicateSample {
                id: id.clone(),
                first: first_index + 1,
                second: index + 1,
            };
            return Err(Error::from_kind(path, kind));
        }
    }
    if samples == first {
        return Ok(None);
    }
    let order: Vec<usize> = first.iter().filter_map(|id| indices.get(id).copied()).collect();
    if order.len() != first.len() || order.len() != samples.len() {
        let message = format!(
            "has {} samples and {} has {}, with {} in both; the files must have the same samples",
            samples.len(),
            first_path.display(),
            first.len(),
            order.len()
        );
        return Err(Error::from_kind(path, ErrorKind::InvalidSamples(message)));
    }
    Ok(Some(order))
}
