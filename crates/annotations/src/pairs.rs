//! Streaming a table of variants as variant–gene pairs, in chunks that an EMS scorer takes.
//!
//! Chunks have fixed size limits, so they do not depend on how the table's parsing was divided
//! among threads.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::path::Path;

use locuskit_core_types::{BuildEvidence, Variant};
use locuskit_io::Tally;
use locuskit_io::columns::ColumnMap;
use locuskit_io::pairs::{self, Pairs};
use locuskit_io::project::DEFAULT_WINDOW;
use rustc_hash::FxHashMap;

use crate::error::Error;
use crate::genes::GeneModels;

/// A chunk is complete once it has this many pairs, or this many variants.
const MAX_CHUNK_PAIRS: usize = 1 << 18;
const MAX_CHUNK_VARIANTS: usize = 1 << 15;

/// Which genes a variant is paired with. The default is `Genes(1_000_000)`, as for the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum GenePairing {
    /// The gene of its row or, if the row has none, each gene whose TSS is within this many bases.
    /// A variant that has no gene either way gets one pair without a gene.
    Genes(u32),
    /// None: each row gets one pair without a gene, which is scored at a constant distance.
    ConstantDistance,
}

impl Default for GenePairing {
    fn default() -> Self {
        Self::Genes(DEFAULT_WINDOW)
    }
}

/// One variant–gene pair of a [`PairChunk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PairIndices {
    /// An index into [`PairChunk::variants`].
    pub variant: usize,
    /// An index into the [`GeneModels`], unless the pair has no gene.
    pub gene: Option<usize>,
}

/// Pairs that are scored together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PairChunk {
    /// The pairs' variants, each once, so that each is annotated once.
    pub variants: Vec<Variant>,
    /// The pairs, in the table's order.
    pub pairs: Vec<PairIndices>,
    /// The genome builds that a sample of the variants' IDs declare, to check against a model's.
    pub declared_builds: BTreeSet<&'static str>,
}

/// The genome build that the first variant shows, as GTEx's ID `chr1_13550_G_A_b38` does.
pub fn find_declared_build(variants: &[Variant]) -> Option<&'static str> {
    Some(BuildEvidence::from_variant(variants.first()?)?.build.as_str())
}

/// Reads a table of variants, or of variants and genes, and passes its pairs to `sink` in chunks,
/// in order. The last chunk may be empty. Returns the rows that were dropped, by reason; it is an
/// error if all were.
pub fn scan_pairs<E: From<Error>>(
    path: &Path,
    columns: &ColumnMap,
    genes: &GeneModels,
    pairing: GenePairing,
    mut sink: impl FnMut(PairChunk) -> Result<(), E>,
) -> Result<Tally, E> {
    if pairing != GenePairing::ConstantDistance && genes.is_empty() {
        return Err(Error::MissingGeneModels.into());
    }
    let (chunk, index_in_chunk, dropped) = Default::default();
    let mut builder = ChunkBuilder { genes, pairing, chunk, index_in_chunk, dropped };
    let (mut has_pairs, mut sink_error) = (false, None);
    let scanned = pairs::scan(path, columns, Ok, |batch| {
        let added = builder.add_batch(&batch, |chunk| {
            has_pairs = true;
            sink(chunk)
        });
        // The scan stops only on an I/O error, so `sink`'s error is returned around it.
        added.map_err(|error| {
            sink_error = Some(error);
            locuskit_io::Error::new(path, "the scan was aborted")
        })
    });
    let mut dropped =
        scanned.map_err(|error| sink_error.unwrap_or_else(|| Error::File(error).into()))?;
    dropped.merge(builder.dropped);
    if !has_pairs
        && builder.chunk.pairs.is_empty()
        && let Some((&reason, count)) = dropped.0.first_key_value()
    {
        return Err(Error::NoPairs { path: path.into(), reason, first: count.first.clone() }.into());
    }
    sink(builder.chunk)?;
    Ok(dropped)
}

struct ChunkBuilder<'a> {
    genes: &'a GeneModels,
    pairing: GenePairing,
    chunk: PairChunk,
    index_in_chunk: FxHashMap<Variant, usize>,
    dropped: Tally,
}

impl ChunkBuilder<'_> {
    /// Adds the rows of `batch`, and passes each chunk that they complete to `sink`.
    fn add_batch<E>(
        &mut self,
        batch: &Pairs,
        mut sink: impl FnMut(PairChunk) -> Result<(), E>,
    ) -> Result<(), E> {
        self.chunk.declared_builds.extend(find_declared_build(&batch.variants));
        let candidates: Vec<Vec<usize>> =
            batch.genes.iter().map(|name| self.genes.find_all_indices(name).collect()).collect();
        // Caches `index_in_chunk`, so that a variant is hashed once per batch and chunk.
        let mut cached_indices = vec![None; batch.variants.len()];
        for &(variant_index, name_index) in &batch.rows {
            let (variant_index, name_index) = (variant_index as usize, name_index as usize);
            self.add_row(
                &batch.variants[variant_index],
                &mut cached_indices[variant_index],
                &batch.genes[name_index],
                &candidates[name_index],
            );
            if self.chunk.pairs.len() >= MAX_CHUNK_PAIRS
                || self.chunk.variants.len() >= MAX_CHUNK_VARIANTS
            {
                cached_indices.fill(None);
                self.index_in_chunk.clear();
                sink(std::mem::take(&mut self.chunk))?;
            }
        }
        Ok(())
    }

    /// `candidates` are the indices of the genes that `gene_name` matches.
    fn add_row(
        &mut self,
        variant: &Variant,
        cached_index: &mut Option<usize>,
        gene_name: &str,
        candidates: &[usize],
    ) {
        if !variant.has_position() {
            return self.dropped.add("the variant has no position", || variant.label().into());
        }
        let is_on_chromosome = |&&gene: &&usize| {
            let chrom = &self.genes[gene].region.chrom;
            *chrom == variant.chrom || chrom == self.genes.resolve_chrom(&variant.chrom)
        };
        let gene_indices = match self.pairing {
            GenePairing::ConstantDistance => &[],
            GenePairing::Genes(window) if gene_name.is_empty() => {
                self.genes.find_near(&variant.chrom, variant.pos, window)
            }
            GenePairing::Genes(_) => match candidates.iter().find(is_on_chromosome) {
                Some(gene) => std::slice::from_ref(gene),
                None => {
                    let reason = "the gene models have no such gene on the variant's chromosome";
                    return self.dropped.add(reason, || gene_name.into());
                }
            },
        };
        let PairChunk { variants, pairs, .. } = &mut self.chunk;
        let index =
            *cached_index.get_or_insert_with(|| match self.index_in_chunk.entry(variant.clone()) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    variants.push(variant.clone());
                    *entry.insert(variants.len() - 1)
                }
            });
        if gene_indices.is_empty() {
            pairs.push(PairIndices { variant: index, gene: None });
        }
        for &gene in gene_indices {
            pairs.push(PairIndices { variant: index, gene: Some(gene) });
        }
    }
}
