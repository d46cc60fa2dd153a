//! Assembling what the pages show from the tables of a results directory.
//!
//! [`LocusIndex`] lists the loci and studies. Each other module partitions its tables by locus
//! once, and then adds its part to the [`LocusView`] of any locus on request.

mod associations;
mod builder;
mod ems;
mod fit_status;
mod locus_index;
mod posteriors;
mod qtl;
mod sharing;
mod signals;

use std::ops::Range;
use std::path::Path;

use locuskit_core_types::GenomeBuild;
use locuskit_results::plots::{LocusPlots, PlotReader};
use locuskit_results::{Landscape, LocusPartition, LocusPartitioner, NameIndex, StepReaders};

use self::associations::{add_associations, merge_plots};
use self::builder::ViewBuilder;
pub use self::ems::read_ems_studies;
use self::fit_status::{StatusTables, name_affected_variants};
pub use self::locus_index::LocusIndex;
use self::posteriors::PosteriorTables;
pub use self::qtl::{REPORTED_FDR, read_qtl_studies};
use self::sharing::SharingTables;
use self::signals::SignalTables;
use crate::Result;
use crate::landscape::crop_landscape;
use crate::locus::{FactorView, LocusView, SignalView};

/// The tables of all the steps, partitioned by the loci of an index.
pub struct LocusAssembler<'a> {
    index: &'a LocusIndex,
    landscape: &'a Landscape,
    statuses: StatusTables,
    posteriors: PosteriorTables,
    sharing: SharingTables,
    signals: SignalTables,
    build: Option<GenomeBuild>,
    factors: LocusPartition<FactorView>,
    plots: Option<PlotReader>,
    /// Whether the PIPs before the prior come from the plot data, for lack of a `finemap` step.
    uses_stored_pips: bool,
}

impl<'a> LocusAssembler<'a> {
    /// Reads the tables into a temporary file in `temp_directory`.
    pub fn new(
        steps: &StepReaders,
        index: &'a LocusIndex,
        landscape: &'a Landscape,
        temp_directory: &Path,
    ) -> Result<Self> {
        let mut loci = NameIndex::default();
        for locus in &index.loci {
            loci.insert(&locus.id);
        }
        let partitioner = LocusPartitioner::new(loci, temp_directory);
        let mut plot_readers =
            steps.iter_with_loci().map(|step| PlotReader::open(step, &partitioner));
        Ok(Self {
            index,
            landscape,
            statuses: StatusTables::read(steps, index, &partitioner)?,
            posteriors: PosteriorTables::read(steps, index, &partitioner)?,
            sharing: SharingTables::read(steps, index, &partitioner)?,
            signals: SignalTables::read(steps.coloc.as_ref())?,
            build: steps.find_build(),
            factors: ems::partition_explanations(steps.ems.as_ref(), &partitioner)?,
            plots: plot_readers.find_map(Result::transpose).transpose()?,
            uses_stored_pips: steps.finemap.is_none() && steps.reweight.is_some(),
        })
    }

    /// The rows of `signals.tsv` that the pages show, in its order.
    pub fn get_signals(&self) -> &[SignalView] {
        &self.signals.rows
    }

    /// The views of a range of the index's `loci`, whose plot data are decoded together.
    pub fn assemble(&self, loci: Range<usize>) -> Result<impl Iterator<Item = Result<LocusView>>> {
        let ids = Vec::from_iter(self.index.loci[loci.clone()].iter().map(|locus| &*locus.id));
        let plots = match &self.plots {
            Some(reader) => reader.read(loci.start, &ids)?,
            None => vec![Vec::new(); loci.len()],
        };
        Ok(loci.zip(plots).map(|(index, rows)| self.assemble_locus(index, merge_plots(rows))))
    }

    fn assemble_locus(&self, locus_index: usize, plots: Option<LocusPlots>) -> Result<LocusView> {
        let mut builder = ViewBuilder::new(self.index, locus_index);
        builder.view.signals = self.signals.find_rows(&builder.view.locus.id);
        builder.view.build = self.build;
        self.statuses.add_to(&mut builder)?;
        self.sharing.add_to(&mut builder)?;
        self.posteriors.add_to(&mut builder, plots.as_ref().map(|plots| plots.chrom.is_some()))?;
        if let Some(plots) = plots {
            add_associations(&mut builder, plots, self.uses_stored_pips);
        }
        self.posteriors.relabel_unchanged_fits(&mut builder)?;
        let mut view = builder.view;
        name_affected_variants(&mut view);
        view.factors = self.factors.read(locus_index)?;
        if let Some(window) = &view.locus.window {
            view.landscape = crop_landscape(self.landscape, window);
        }
        Ok(view)
    }
}
