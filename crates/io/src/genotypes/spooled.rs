//! Genotypes that were decoded once, and can be read back by region without an index.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use locuskit_core_types::{Chrom, GenotypeMatrix, Region, Variant};

use super::{DecodedGenotypes, GenotypeSource, RegionSelection};
use crate::spool::{ByteRange, Spool, WINDOW_BITS};
use crate::{Result, Tally};

/// The bytes of decoded genotypes buffered before they are spooled.
const CHUNK_BYTES: usize = 1 << 20;

type GenotypeChunk = (Vec<Variant>, GenotypeMatrix);

/// Genotypes in a [`Spool`].
pub struct SpooledGenotypes {
    spool: Arc<Spool>,
    n_samples: usize,
    /// The chunks of each window of each chromosome, in file order.
    chunks: BTreeMap<(Chrom, u32), Vec<ByteRange>>,
    /// The variants dropped, by reason.
    pub dropped: Tally,
}

impl SpooledGenotypes {
    /// Decodes the variants in `regions`.
    pub fn new(source: &GenotypeSource, regions: &[Region], spool: Arc<Spool>) -> Result<Self> {
        let (n_samples, chunks, dropped) =
            (source.samples().len(), BTreeMap::new(), Tally::default());
        let mut spooled = Self { spool, n_samples, chunks, dropped };
        let mut spool_error = None;
        let rest = source.scan(Some(regions), &mut |table| {
            if table.matrix.n_bytes() + size_of_val(&table.variants[..]) > CHUNK_BYTES {
                spool_error =
                    spooled.add(std::mem::replace(table, DecodedGenotypes::new(n_samples))).err();
            }
            if spool_error.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(()) }
        });
        // A spool error, such as a full disk, must not be attributed to the genotype file.
        spooled.add(spool_error.map_or(rest, Err)?)?;
        Ok(spooled)
    }

    fn add(
        &mut self,
        DecodedGenotypes { variants, matrix, dropped }: DecodedGenotypes,
    ) -> Result<()> {
        self.dropped.merge(dropped);
        let mut chunks = BTreeMap::<_, GenotypeChunk>::new();
        for (row, variant) in variants.into_iter().enumerate() {
            let chunk = chunks
                .entry((variant.chrom.clone(), variant.pos >> WINDOW_BITS))
                .or_insert_with(|| (Vec::new(), GenotypeMatrix::new(self.n_samples)));
            chunk.0.push(variant);
            chunk.1.push(matrix.row(row));
        }
        for (window, chunk) in chunks {
            self.chunks.entry(window).or_default().push(self.spool.put(&chunk)?);
        }
        Ok(())
    }

    /// As [`GenotypeSource::read_up_to`], though only each window is in file order.
    pub fn read_up_to(&self, regions: &[Region], bytes: usize) -> Result<Option<DecodedGenotypes>> {
        let selection = RegionSelection::new(Some(regions));
        let windows = selection.regions().into_iter().flatten().flat_map(|region| {
            let window = |pos: u32| (region.chrom.clone(), pos >> WINDOW_BITS);
            self.chunks.range(window(region.start)..=window(region.end))
        });
        let (mut table, mut is_selected) =
            (DecodedGenotypes::new(self.n_samples), selection.filter());
        for &range in BTreeMap::from_iter(windows).into_values().flatten() {
            let (variants, matrix): GenotypeChunk = self.spool.get(range)?;
            for (row, variant) in variants.into_iter().enumerate() {
                if is_selected(&variant.chrom, variant.pos) {
                    table.variants.push(variant);
                    table.matrix.push(matrix.row(row));
                }
            }
            if table.matrix.n_bytes() > bytes {
                return Ok(None);
            }
        }
        Ok(Some(table))
    }
}
