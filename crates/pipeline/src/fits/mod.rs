//! Fine-mapping read one locus at a time, from a journal, a directory or memory.

pub mod published;
mod record;
mod stored;

use locuskit_core_types::Variant;
use locuskit_core_types::catalogue::{Catalogue, VariantSink};
use locuskit_results::{FineMapped, FitRecord, Journal};
use locuskit_runtime::ordered::map_in_order;
use locuskit_runtime::{Fingerprint, Shard};
pub use locuskit_signals::extract_pips;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::record::{
    create_fitted_record, create_unfitted_record, set_convergence, store_posterior,
};
pub use self::stored::StoredFits;
use crate::{Error, Result};

/// A source of fits. Its loci have numbers.
pub trait FitSource: Sync {
    /// The fingerprint of all that the fits depend on.
    fn fingerprint(&self) -> &Fingerprint;

    /// Passes all the variants to `sink`, sorted and each once.
    fn scan_catalogue(&self, sink: VariantSink<'_, Error>) -> Result<()>;

    /// A locus's records. They index the variants that [`map_loci`](Self::map_loci) passes for it.
    fn read_records(&self, number: usize) -> Result<Vec<FitRecord>>;

    /// Runs `work` in parallel on each of this process's loci that the journal lacks, and passes
    /// each locus's number and result to `sink` in order.
    fn map_loci<T: Serialize + DeserializeOwned + Send>(
        &self,
        label: &str,
        journal: &Journal,
        work: impl Fn(&[Variant], usize) -> Result<T> + Sync,
        sink: impl FnMut(Catalogue<'_>, usize, T) -> Result<()> + Send,
    ) -> Result<()>;
}

/// Fits in memory, as a published table gives them. Each record counts as a locus.
pub struct InMemoryFits<'a> {
    pub results: &'a FineMapped,
    pub fingerprint: Fingerprint,
    pub shard: Option<Shard>,
}

impl FitSource for InMemoryFits<'_> {
    fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    fn scan_catalogue(&self, sink: VariantSink<'_, Error>) -> Result<()> {
        sink(&self.results.catalogue)
    }

    fn read_records(&self, number: usize) -> Result<Vec<FitRecord>> {
        Ok(vec![self.results.records[number].clone()])
    }

    fn map_loci<T: Serialize + DeserializeOwned + Send>(
        &self,
        _label: &str,
        journal: &Journal,
        work: impl Fn(&[Variant], usize) -> Result<T> + Sync,
        mut sink: impl FnMut(Catalogue<'_>, usize, T) -> Result<()> + Send,
    ) -> Result<()> {
        let FineMapped { catalogue, records } = self.results;
        let sizes: Vec<u64> = records.iter().map(|record| record.pips.len() as u64).collect();
        let owned = Shard::select_range(self.shard, &sizes);
        let numbers: Vec<usize> =
            (0..records.len()).filter(|number| owned.contains(number)).collect();
        let compute =
            |&number: &usize| Ok((number, journal.get_or(number, || work(catalogue, number))?));
        map_in_order(&numbers, compute, |(number, result)| {
            sink(Catalogue::from_variants(catalogue), number, result)
        })
    }
}
