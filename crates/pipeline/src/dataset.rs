//! A whole project in memory, for programs that do their own work on each locus.

use std::ops::Deref;

use locuskit_dataset::{AlignedPart, LocusData};
use locuskit_io::project::Project;

use crate::{Options, Result};

/// All of a project's loci, with samples joined by ID and alleles aligned.
pub struct Dataset(AlignedPart);

impl Deref for Dataset {
    type Target = AlignedPart;

    fn deref(&self) -> &AlignedPart {
        &self.0
    }
}

impl Dataset {
    /// Reads all of a project's loci at once. For a large project, use [`Parts`](crate::Parts).
    pub fn load(project: &Project, options: &Options) -> Result<Self> {
        Ok(Self(AlignedPart::load(project, &options.to_load_options(), options.start_log())?))
    }

    /// Runs `work` on the loci in parallel, and passes the results to `sink` in order.
    pub fn map_loci<T: Send>(
        &self,
        label: &str,
        work: impl Fn(&LocusData<'_>) -> Result<T> + Sync,
        sink: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        self.0.map_loci(label, work, sink)
    }
}
