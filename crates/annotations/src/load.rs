//! Loading gene models and tracks into one annotator.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use locuskit_core_types::{BuildEvidence, Chrom, Region, Strand};
use locuskit_features::{
    Annotator, ExonBoundaries, Feature, Intervals, Kind, Lifted, Liftover, PeakSummits, Track,
};
use locuskit_io::annotations::{Chain, Gene, read_genes};
use locuskit_io::{Tally, find_region_build};
use locuskit_runtime::RunLog;
use locuskit_runtime::ordered::map_all;
use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::gene_parts::{collect_exons, collect_gene_parts};
use crate::genes::GeneModels;
use crate::sequence::{MotifScanner, SequenceInputs};
use crate::sources::AnnotationSources;
use crate::tracks::{TrackFile, read_track_file};

/// The number of track files read in parallel. It bounds the memory of unrequested tracks.
const FILES_PER_BATCH: usize = 16;

/// Gene models, and the features that they and the tracks give to variants.
#[derive(Clone, Default)]
pub struct Annotations {
    /// The gene models.
    pub genes: GeneModels,
    /// The features of the genes' parts, then those of the tracks.
    pub annotator: Annotator,
    /// The motifs and the genome, if the tracks include both.
    pub motifs: MotifScanner,
    /// The files that were read, in order.
    pub inputs: Vec<AnnotationInput>,
}

/// A file that annotations were read from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnnotationInput {
    /// The file.
    pub path: PathBuf,
    /// The rows that were dropped from it, by reason.
    pub dropped: Tally,
    /// Its genome build, if it shows one and is not lifted by a chain.
    pub build: Option<BuildEvidence>,
}

impl Annotations {
    /// Reads the genes and every track.
    pub fn load(sources: &AnnotationSources) -> Result<Self> {
        Self::load_filtered(sources, |_| true)
    }

    /// Reads the genes, and keeps only the tracks that provide one of `features`, such as those
    /// that a model uses. Features are matched by name.
    pub fn load_for_features<'a>(
        sources: &AnnotationSources,
        features: impl IntoIterator<Item = &'a Feature>,
    ) -> Result<Self> {
        let names: FxHashSet<&str> = features.into_iter().map(|f| f.name.as_str()).collect();
        Self::load_filtered(sources, |feature| names.contains(feature.name.as_str()))
    }

    /// The annotations of gene models that are in memory.
    pub fn from_genes(genes: Vec<Gene>) -> Self {
        let mut annotator = Annotator::default();
        for (name, regions) in collect_gene_parts(&genes) {
            let part = Intervals::new(Feature::new(name, Kind::Binary, Feature::BASELINE), regions);
            annotator.add(part).expect("the parts' names are distinct");
        }
        if annotator.has_feature("exon") {
            let exons =
                [Strand::Forward, Strand::Reverse].map(|strand| collect_exons(&genes, strand));
            annotator.add(ExonBoundaries::new(exons)).expect("no part has these names");
        }
        Self { genes: GeneModels::new(genes), annotator, ..Self::default() }
    }

    /// Records each of [`inputs`](Self::inputs) in `log`. It is an error if their genome builds
    /// differ from each other or from that of its other inputs.
    pub fn record_inputs(&self, log: &mut RunLog) -> Result<()> {
        for input in &self.inputs {
            log.record_input(&input.path, &input.dropped)?;
            log.record_build(&input.path, input.build)?;
        }
        Ok(())
    }

    fn load_filtered(
        sources: &AnnotationSources,
        is_requested: impl Fn(&Feature) -> bool,
    ) -> Result<Self> {
        let mut annotations = Self::default();
        if let Some(path) = &sources.genes {
            let genes = read_genes(path)?;
            let build = find_region_build(path, genes.iter().map(|gene| &gene.region))?;
            annotations = Self::from_genes(genes);
            annotations.add_input(path, Tally::default(), build);
        }
        let mut sequence = SequenceInputs::default();
        let mut liftovers: BTreeMap<&Path, Liftover> = BTreeMap::new();
        for path in sources.tracks.iter().filter_map(|track| track.chain.as_deref()) {
            if !liftovers.contains_key(path) {
                liftovers.insert(path, invert_chain(Chain::read(path)?));
                annotations.add_input(path, Tally::default(), None);
            }
        }
        let named_specs = Vec::from_iter(sources.tracks.iter().zip(sources.derive_track_names()));
        for batch in named_specs.chunks(FILES_PER_BATCH) {
            let files = map_all(batch, |(spec, name)| read_track_file(spec, name));
            for ((spec, _), file) in batch.iter().zip(files) {
                let mut file = file?;
                sequence.add_file(spec, &mut file)?;
                let TrackFile { mut tracks, peaks, dropped, build, .. } = file;
                if let Some(track) = tracks.first().and_then(|track| track.features().first())
                    && !peaks.is_empty()
                    && is_requested(track)
                {
                    tracks.push(Box::new(PeakSummits::new(track, peaks)));
                }
                annotations.add_input(&spec.path, dropped, build.filter(|_| spec.chain.is_none()));
                tracks.retain(|track| track.features().iter().any(&is_requested));
                for track in tracks {
                    match spec.chain.as_deref().map(|chain| liftovers[chain].clone()) {
                        Some(liftover) => {
                            annotations.add_track(&spec.path, Lifted::new(track, liftover))?
                        }
                        None => annotations.add_track(&spec.path, track)?,
                    }
                }
            }
        }
        annotations.motifs = sequence.finish(|path, track| annotations.add_track(path, track))?;
        Ok(annotations)
    }

    fn add_input(&mut self, path: &Path, dropped: Tally, build: Option<BuildEvidence>) {
        self.inputs.push(AnnotationInput { path: path.into(), dropped, build });
    }

    fn add_track(&mut self, path: &Path, track: impl Track + 'static) -> Result<()> {
        self.annotator.add(track).map_err(|source| Error::Feature { path: path.into(), source })
    }
}

impl AnnotationSources {
    /// Reads the genes' parts and every track, and records the files in `log`. The proximities to
    /// summits and to the ends of exons, which only the EMS takes, are omitted.
    pub fn load_annotator(&self, log: &mut RunLog) -> Result<Annotator> {
        let annotations = Annotations::load(self)?;
        annotations.record_inputs(log)?;
        Ok(annotations.annotator.filter_features(|feature| !feature.is_proximity()))
    }
}

/// Maps a variant's position to the track's genome build, given the chain from that build.
fn invert_chain(chain: Chain) -> Liftover {
    let reversed = chain.reversed();
    Arc::new(move |chrom: &Chrom, pos| {
        let site = Region { chrom: chrom.clone(), start: pos, end: pos };
        let [(lifted, strand)] = reversed.lift(&site).try_into().ok()?;
        Some((lifted.chrom, lifted.start, strand))
    })
}
