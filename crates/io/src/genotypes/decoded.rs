//! Decoded genotypes, and the rules that all formats share for splitting a site into variants.

use std::io;

use locuskit_core_types::{
    Chrom, DOSAGE_UNIT, GenotypeMatrix, GenotypeRow, MISSING_DOSAGE, Text, Variant,
};
use rayon::prelude::*;

use super::Drain;
use crate::error::RecordError;
use crate::{DropReason, Tally};

/// The most ALT alleles of one site. A site with more is dropped.
const MAX_ALTS: usize = 1_000;
/// The largest binary record read, once inflated.
pub(super) const MAX_RECORD_BYTES: usize = 256 << 20;
/// The bytes of binary records that make one thread's task.
const TASK_BYTES: usize = 64 << 10;

/// Variants and their genotypes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DecodedGenotypes {
    /// The variants in file order, one for each ALT allele of a site.
    pub variants: Vec<Variant>,
    /// The count of each variant's `alt` allele in each sample.
    pub matrix: GenotypeMatrix,
    /// The variants dropped, by reason.
    pub dropped: Tally,
}

/// A record's fields other than its genotypes.
pub(super) struct SiteFields {
    pub chrom: Chrom,
    pub pos: u32,
    pub id: Text,
    pub reference: Text,
    /// The other alleles, between commas.
    pub alts: Text,
}

impl SiteFields {
    pub(super) fn n_alts(&self) -> usize {
        self.alts.bytes().filter(|&byte| byte == b',').count() + 1
    }

    pub(super) fn describe_location(&self) -> String {
        format!("{}:{}", self.chrom, self.pos)
    }

    /// Adds the site's location to an error, for formats that have no lines.
    pub(super) fn add_location(&self, cause: io::Error) -> io::Error {
        io::Error::other(RecordError {
            record: format!("the variant at {}", self.describe_location()),
            cause,
        })
    }
}

/// A row of genotypes, or the reason why it cannot be used.
pub(super) type DecodedRow<'a> = Result<GenotypeRow<'a>, DropReason>;

impl DecodedGenotypes {
    pub(super) fn new(n_samples: usize) -> Self {
        Self { matrix: GenotypeMatrix::new(n_samples), ..Self::default() }
    }

    /// Adds a variant for each ALT allele. `count` is given the allele's number, from 1.
    #[inline]
    pub(super) fn push_site<S, E>(
        &mut self,
        site: &SiteFields,
        scratch: &mut S,
        mut count: impl FnMut(&mut S, usize) -> Result<DecodedRow<'_>, E>,
    ) -> Result<(), E> {
        if site.n_alts() > MAX_ALTS {
            self.dropped.add(DropReason::TooManyAlleles, || site.describe_location());
            return Ok(());
        }
        for (allele, alt) in (1..).zip(site.alts.split(',')) {
            let row = match alt {
                "" | "." | "0" | "<*>" | "<NON_REF>" => Err(DropReason::NoAltAllele),
                "*" => Err(DropReason::SpanningDeletion),
                _ => count(scratch, allele)?,
            };
            match row {
                Ok(row) => {
                    let SiteFields { chrom, pos, id, reference, .. } = site;
                    let reference = if matches!(&**reference, "." | "0") { "" } else { reference };
                    self.variants.push(Variant::new(id, chrom.clone(), *pos, reference, alt));
                    self.matrix.push(row);
                }
                Err(reason) => self.dropped.add(reason, || site.describe_location()),
            }
        }
        Ok(())
    }

    pub(super) fn append(&mut self, other: Self) {
        self.variants.extend(other.variants);
        self.matrix.append(&other.matrix);
        self.dropped.merge(other.dropped);
    }

    /// Appends variants whose sample `order[i]` is this table's sample `i`.
    pub(super) fn append_reordered(&mut self, other: Self, order: &[usize]) {
        let mut dosages = vec![0; order.len()];
        for variant in 0..other.matrix.n_variants() {
            let row = other.matrix.row(variant);
            for (dosage, &sample) in dosages.iter_mut().zip(order) {
                let value = row.get(sample) * f32::from(DOSAGE_UNIT);
                *dosage = if value.is_nan() { MISSING_DOSAGE } else { value as u16 };
            }
            self.matrix.push(GenotypeRow::Dosages(&dosages));
        }
        self.variants.extend(other.variants);
        self.dropped.merge(other.dropped);
    }

    /// Decodes the records that `read_next` reads, in parallel batches, and appends them in order.
    pub(super) fn extend_with<S: Default>(
        &mut self,
        mut read_next: impl FnMut() -> io::Result<Option<(SiteFields, Vec<u8>)>>,
        decode: impl Fn(&SiteFields, &[u8], &mut S, &mut Self) -> io::Result<()> + Sync,
        drain: Drain<'_>,
    ) -> io::Result<()> {
        let (n_samples, threads) = (self.matrix.n_samples(), rayon::current_num_threads());
        let decode_into = |table: &mut Self, records: &[(SiteFields, Vec<u8>)]| {
            let mut scratch = S::default();
            records.iter().try_for_each(|(site, bytes)| {
                decode(site, bytes, &mut scratch, table).map_err(|cause| site.add_location(cause))
            })
        };
        loop {
            drain(self)?;
            let (mut batch, mut size) = (Vec::new(), 0);
            while (size < TASK_BYTES * 8 * threads || batch.len() < threads)
                && let Some(record) = read_next()?
            {
                size += size_of_val(&record) + record.1.len();
                batch.push(record);
            }
            if batch.is_empty() {
                return Ok(());
            }
            if threads == 1 {
                decode_into(self, &batch)?;
                continue;
            }
            let parts = batch.par_chunks(batch.len().div_ceil(8 * threads)).map(|records| {
                let mut part = Self::new(n_samples);
                decode_into(&mut part, records).map(|()| part)
            });
            for part in parts.collect::<Vec<_>>() {
                self.append(part?);
            }
        }
    }
}
