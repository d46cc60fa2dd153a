//! Reading each kind of annotation file as tracks.

use std::path::Path;

use locuskit_core_types::{BuildEvidence, BuildSource, Chrom, GenomeBuild, Region, Variant};
use locuskit_features::{
    Feature, Intervals, KeyedTable, Kind, PackedSequence, Signal, Track, VariantIndex,
};
use locuskit_io::annotations::{
    AnnotationKind, BigWig, IntervalContent, MotifCounts, SadScores, read_fasta, read_genes,
    read_intervals, read_motifs,
};
use locuskit_io::table::Table;
use locuskit_io::{Tally, find_region_build};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::gene_parts::collect_gene_parts;
use crate::on_disk::{BigWigTrack, SadTrack, SadVariants};
use crate::sources::TrackSpec;
use crate::track_names::{is_histone, strip_chromosome};

/// The content of one annotation file.
#[derive(Default)]
pub(crate) struct TrackFile {
    pub tracks: Vec<Box<dyn Track>>,
    /// The chromosome, summit and signal of each peak, if the one track is from narrowPeak.
    pub peaks: Vec<(Chrom, u32, f32)>,
    /// The records of a FASTA file.
    pub sequences: Vec<(Chrom, PackedSequence)>,
    pub motifs: Vec<MotifCounts>,
    pub dropped: Tally,
    pub build: Option<BuildEvidence>,
}

impl TrackFile {
    fn from_track(track: impl Track + 'static, build: Option<BuildEvidence>) -> Self {
        Self { tracks: vec![Box::new(track)], build, ..Self::default() }
    }
}

/// Assigns names, categories and tissues to the features of one file.
struct FeatureFactory<'a> {
    spec: &'a TrackSpec,
    track_name: String,
}

impl<'a> FeatureFactory<'a> {
    /// `chroms` are the chromosomes that the file covers.
    fn new<'c>(
        spec: &'a TrackSpec,
        track_name: &str,
        chroms: impl IntoIterator<Item = &'c Chrom>,
    ) -> Self {
        let mut chroms = chroms.into_iter();
        let track_name = match chroms.next() {
            Some(first) if spec.name.is_none() && chroms.all(|chrom| chrom == first) => {
                strip_chromosome(track_name, first)
            }
            _ => track_name.into(),
        };
        Self { spec, track_name }
    }

    fn create_feature(&self, name: String, kind: Kind, default_category: &str) -> Feature {
        let category = self.spec.category.as_deref().unwrap_or(default_category);
        let mut feature = Feature::new(name, kind, category);
        feature.tissue.clone_from(&self.spec.tissue);
        feature
    }

    /// The feature of a file that has only one.
    fn create_file_feature(&self, kind: Kind, default_category: &str) -> Feature {
        let category = if is_histone(&self.track_name) { "histone" } else { default_category };
        self.create_feature(self.track_name.clone(), kind, category)
    }

    fn create_column_feature(&self, column: &str, kind: Kind, default_category: &str) -> Feature {
        self.create_feature(format!("{}:{column}", self.track_name), kind, default_category)
    }

    /// The track of one chromatin state or gene part.
    fn create_class_track(
        &self,
        class: &str,
        default_category: &str,
        regions: Vec<Region>,
    ) -> Box<dyn Track> {
        let feature = self.create_column_feature(class, Kind::Binary, default_category);
        Box::new(Intervals::new(feature, regions))
    }
}

/// Reads the file of `spec`, whatever its kind.
pub(crate) fn read_track_file(spec: &TrackSpec, track_name: &str) -> Result<TrackFile> {
    match AnnotationKind::from_path(&spec.path)? {
        AnnotationKind::Intervals => read_interval_tracks(spec, track_name),
        AnnotationKind::GeneModels => read_gene_part_tracks(spec, track_name),
        AnnotationKind::BigWig => read_bigwig_track(spec, track_name),
        AnnotationKind::Sad => read_sad_track(spec, track_name),
        AnnotationKind::Table => read_table_track(spec, track_name),
        AnnotationKind::Sequence => read_sequences(&spec.path),
        AnnotationKind::Motifs => {
            Ok(TrackFile { motifs: read_motifs(&spec.path)?, ..TrackFile::default() })
        }
        kind @ (AnnotationKind::Chain | AnnotationKind::GeneSets) => {
            Err(Error::NotATrack { path: spec.path.clone(), kind })
        }
    }
}

fn read_sequences(path: &Path) -> Result<TrackFile> {
    let sequences = read_fasta(path, PackedSequence::append)?;
    let build = sequences.iter().find_map(|(chrom, sequence)| {
        let build = GenomeBuild::from_chromosome_length(chrom, sequence.base_count() as u32)?;
        Some(BuildEvidence { build, source: BuildSource::ChromosomeLengths })
    });
    Ok(TrackFile { sequences, build, ..TrackFile::default() })
}

fn read_interval_tracks(spec: &TrackSpec, track_name: &str) -> Result<TrackFile> {
    let file = read_intervals(&spec.path)?;
    let chroms = file.regions.iter().map(|region| &region.chrom);
    let factory = FeatureFactory::new(spec, track_name, chroms);
    let build = find_region_build(&spec.path, file.regions.iter())?;
    let peaks = (file.regions.iter().zip(&file.peaks))
        .filter(|_| file.content == IntervalContent::Presence)
        .map(|(region, peak)| (region.chrom.clone(), peak.summit, peak.signal))
        .collect();
    let regions = file.regions.into_iter();
    let tracks: Vec<Box<dyn Track>> = match file.content {
        IntervalContent::Presence => {
            let feature = factory.create_file_feature(Kind::Binary, "intervals");
            vec![Box::new(Intervals::new(feature, regions))]
        }
        IntervalContent::Values(values) => {
            let feature = factory.create_file_feature(Kind::Continuous, "signal");
            vec![Box::new(Signal::new(feature, regions.zip(values)))]
        }
        IntervalContent::States { names, state_indices } => {
            let mut by_state = vec![Vec::new(); names.len()];
            for (region, state) in regions.zip(state_indices) {
                by_state[state].push(region);
            }
            (names.iter().zip(by_state))
                .map(|(state, regions)| {
                    factory.create_class_track(state, "chromatin_state", regions)
                })
                .collect()
        }
    };
    Ok(TrackFile { tracks, peaks, dropped: file.dropped, build, ..TrackFile::default() })
}

fn read_gene_part_tracks(spec: &TrackSpec, track_name: &str) -> Result<TrackFile> {
    let genes = read_genes(&spec.path)?;
    let factory =
        FeatureFactory::new(spec, track_name, genes.iter().map(|gene| &gene.region.chrom));
    let tracks = (collect_gene_parts(&genes).into_iter())
        .map(|(part, regions)| factory.create_class_track(part, Feature::BASELINE, regions));
    let build = find_region_build(&spec.path, genes.iter().map(|gene| &gene.region))?;
    Ok(TrackFile { tracks: tracks.collect(), build, ..TrackFile::default() })
}

fn read_bigwig_track(spec: &TrackSpec, track_name: &str) -> Result<TrackFile> {
    let file = BigWig::open(&spec.path)?;
    let factory = FeatureFactory::new(spec, track_name, file.chroms());
    let feature = factory.create_file_feature(Kind::Continuous, "signal");
    let build = file.find_build();
    Ok(TrackFile::from_track(BigWigTrack { feature, file }, build))
}

fn read_sad_track(spec: &TrackSpec, track_name: &str) -> Result<TrackFile> {
    let file = SadScores::open(&spec.path)?;
    let chroms = file.variants().iter().map(|variant| &variant.chrom);
    let factory = FeatureFactory::new(spec, track_name, chroms);
    let kind = if file.is_signed() { Kind::Allelic } else { Kind::Continuous };
    let create_feature = |(id, label): (&String, &String)| {
        let mut feature = factory.create_column_feature(id, kind, "sad");
        // Labels have the form `DNASE:liver` or `CHIP:H3K27ac:liver`.
        let biosample = label.rsplit_once(':').map(|(_, biosample)| biosample.trim().to_owned());
        feature.tissue = feature.tissue.or(biosample);
        feature
    };
    let features = file.target_ids().iter().zip(file.target_labels()).map(create_feature).collect();
    let build = file.variants().first().and_then(BuildEvidence::from_variant);
    let index = VariantIndex::new(SadVariants(file));
    Ok(TrackFile::from_track(SadTrack { features, index }, build))
}

fn read_table_track(spec: &TrackSpec, track_name: &str) -> Result<TrackFile> {
    let (table, path) = (locuskit_io::features::read(&spec.path)?, spec.path.clone());
    let variants = match (table.variants, &spec.bim) {
        (Some(variants), _) => variants,
        (None, Some(bim)) => read_bim(bim)?,
        (None, None) => return Err(Error::MissingBim { path }),
    };
    let row_count = table.values.nrows();
    if variants.len() != row_count {
        return Err(Error::BimRowCount { path, row_count, bim_row_count: variants.len() });
    }
    if table.loci.is_some() {
        let mut first_rows = FxHashMap::default();
        for (variant, row) in variants.iter().zip(table.values.rows()) {
            let first_row = *first_rows.entry(variant).or_insert(row);
            if first_row.iter().zip(row).any(|(a, b)| a.to_bits() != b.to_bits()) {
                return Err(Error::GeneDependentValues { path, variant: variant.label() });
            }
        }
    }
    let factory =
        FeatureFactory::new(spec, track_name, variants.iter().map(|variant| &variant.chrom));
    let features = (table.names.iter())
        .map(|column| factory.create_column_feature(column, Kind::Continuous, "table"))
        .collect();
    let build = variants.first().and_then(BuildEvidence::from_variant);
    let track = KeyedTable::new(features, variants, table.values);
    Ok(TrackFile { dropped: table.dropped, ..TrackFile::from_track(track, build) })
}

fn read_bim(path: &Path) -> Result<Vec<Variant>> {
    let table = Table::open(path)?;
    let column_count = table.names().len();
    if column_count != 6 {
        return Err(Error::BimColumnCount { path: path.into(), column_count });
    }
    Ok(table.map_rows(&[0, 1, 3], |row| {
        let pos = row.parse_u32(3)?.ok_or_else(|| row.error(3, "is not a position"))?;
        Ok(Variant::new(row.text(1), Chrom::new(row.text(0)), pos, "", ""))
    })?)
}
