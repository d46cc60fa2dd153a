//! Selecting the genes and annotation tracks that are drawn beneath the loci.

use locuskit_annotations::AnnotationSources;
use locuskit_core_types::{Chrom, Locus, Region};
use locuskit_dataset::PartitionedProject;
use locuskit_dataset::regions::RegionSet;
use locuskit_io::annotations::{self, AnnotationKind, IntervalContent, read_genes, read_intervals};
use locuskit_results::{GeneOutline, IntervalTrack, Landscape, ResultsDir, StepReaders};
use rustc_hash::FxHashMap;

use crate::Result;

/// The maximum number of tracks that a chain stores.
const MAX_STORED_TRACKS: usize = 8;
/// The maximum number of tracks that are drawn from `--annotations`.
const MAX_REQUESTED_TRACKS: usize = 40;
/// The maximum number of states of one segmentation that are drawn, if the EMS has ranked them.
const MAX_STATES: usize = 2;

/// The importance of each feature of the EMS, summed over studies.
pub(crate) type FeatureImportance<'a> = FxHashMap<&'a str, f64>;

/// Stores the project's genes in `out`, the directory of a step that is run alone.
pub fn store_genes(parts: &PartitionedProject, out: &ResultsDir) -> Result<()> {
    let windows = LocusWindows::new(parts.loci());
    let landscape = Landscape { genes: windows.select_genes(parts.genes()), tracks: Vec::new() };
    Ok(normalise(landscape).write(out)?)
}

/// Stores the project's genes and most important tracks in `chain`, and returns them.
pub(crate) fn store_chain_landscape(
    parts: &PartitionedProject,
    sources: &AnnotationSources,
    importance: &FeatureImportance<'_>,
    chain: &ResultsDir,
) -> Result<Landscape> {
    let windows = LocusWindows::new(parts.loci());
    let tracks = windows.select_tracks(sources, importance, MAX_STORED_TRACKS)?;
    let landscape = normalise(Landscape { genes: windows.select_genes(parts.genes()), tracks });
    landscape.write(chain)?;
    Ok(landscape)
}

/// The stored landscape of `steps`, in which the genes or tracks of `sources` replace their kind.
pub(crate) fn load_landscape(
    steps: &StepReaders,
    loci: &[Locus],
    sources: &AnnotationSources,
) -> Result<Landscape> {
    let mut landscape =
        steps.landscape.as_ref().map(Landscape::read).transpose()?.unwrap_or_default();
    let windows = LocusWindows::new(loci.iter());
    if let Some(path) = &sources.genes {
        landscape.genes = windows.select_genes(&read_genes(path)?);
    }
    if !sources.tracks.is_empty() {
        let importance = FeatureImportance::default();
        landscape.tracks = windows.select_tracks(sources, &importance, MAX_REQUESTED_TRACKS)?;
    }
    Ok(normalise(landscape))
}

/// The part of a [normalised](normalise) landscape that overlaps `window`.
pub(crate) fn crop_landscape(landscape: &Landscape, window: &Region) -> Landscape {
    let Landscape { genes, tracks } = landscape;
    let start = genes.partition_point(|gene| gene.region.chrom < window.chrom);
    let end = genes.partition_point(|gene| {
        (&gene.region.chrom, gene.region.start) <= (&window.chrom, window.end)
    });
    let crop_track = |track: &IntervalTrack| IntervalTrack {
        name: track.name.clone(),
        regions: find_overlapping(&track.regions, window).into(),
    };
    Landscape {
        genes: genes[start..end]
            .iter()
            .filter(|gene| gene.region.end >= window.start)
            .cloned()
            .collect(),
        tracks: tracks.iter().map(crop_track).collect(),
    }
}

/// Sorts the genes and the intervals, merges duplicates and overlaps, and removes empty tracks.
fn normalise(Landscape { mut genes, mut tracks }: Landscape) -> Landscape {
    genes.sort_by(|a, b| (&a.region, &a.name).cmp(&(&b.region, &b.name)));
    genes.dedup_by(|a, b| (&a.region, &a.name) == (&b.region, &b.name));
    for track in &mut tracks {
        track.regions = merge_regions(std::mem::take(&mut track.regions));
    }
    tracks.retain(|track| !track.regions.is_empty());
    Landscape { genes, tracks }
}

/// Sorts regions, and merges those that overlap.
fn merge_regions(regions: Vec<Region>) -> Vec<Region> {
    RegionSet::new(regions).regions().into()
}

/// Those of some [merged](merge_regions) regions that overlap `window`.
fn find_overlapping<'a>(regions: &'a [Region], window: &Region) -> &'a [Region] {
    let rest =
        &regions[regions.partition_point(|r| (&r.chrom, r.end) < (&window.chrom, window.start))..];
    &rest[..rest.partition_point(|r| (&r.chrom, r.start) <= (&window.chrom, window.end))]
}

/// The merged windows of some loci.
struct LocusWindows(Vec<Region>);

impl LocusWindows {
    fn new<'a>(loci: impl Iterator<Item = &'a Locus>) -> Self {
        Self(merge_regions(loci.filter_map(|locus| locus.window.clone()).collect()))
    }

    /// Whether `region` overlaps a window. If no window is known, every region does.
    fn overlaps(&self, region: &Region) -> bool {
        self.0.is_empty() || !find_overlapping(&self.0, region).is_empty()
    }

    fn select_genes(&self, genes: &[annotations::Gene]) -> Vec<GeneOutline> {
        genes.iter().filter(|gene| self.overlaps(&gene.region)).map(to_outline).collect()
    }

    /// Up to `max_count` interval tracks of `sources`, by descending `importance` and then in order.
    fn select_tracks(
        &self,
        sources: &AnnotationSources,
        importance: &FeatureImportance<'_>,
        max_count: usize,
    ) -> Result<Vec<IntervalTrack>> {
        let mut chroms: Vec<Chrom> = self.0.iter().map(|window| window.chrom.clone()).collect();
        chroms.dedup();
        let mut file_importance = FeatureImportance::default();
        for (feature, share) in importance {
            let max_share = file_importance.entry(get_file_part(feature)).or_default();
            *max_share = max_share.max(*share);
        }
        let get_importance = |names: &[String]| {
            names.iter().filter_map(|name| file_importance.get(&**name)).fold(0.0, |a, b| b.max(a))
        };
        let mut files: Vec<_> =
            sources.tracks.iter().zip(sources.list_possible_names(&chroms)).collect();
        files.sort_by(|a, b| get_importance(&b.1).total_cmp(&get_importance(&a.1)));

        let mut selected = Landscape::default();
        for (spec, names) in files {
            // A file for each chromosome continues one track.
            let is_continued =
                |track: &IntervalTrack| names.iter().any(|name| get_file_part(&track.name) == name);
            if selected.tracks.len() >= max_count && !selected.tracks.iter().any(is_continued)
                || AnnotationKind::from_path(&spec.path)? != AnnotationKind::Intervals
            {
                continue;
            }
            let file = read_intervals(&spec.path)?;
            let is_one_chromosome =
                file.regions.iter().all(|region| region.chrom == file.regions[0].chrom);
            let name = &names[if is_one_chromosome { names.len() - 1 } else { 0 }];
            for IntervalTrack { name, regions } in split_tracks(name, file, importance) {
                selected.extend_track(
                    &name,
                    regions.into_iter().filter(|region| self.overlaps(region)),
                );
            }
            selected.tracks.truncate(max_count);
        }
        Ok(selected.tracks)
    }
}

/// `file` of a feature that is named `file` or `file:state`.
fn get_file_part(feature: &str) -> &str {
    feature.split_once(':').map_or(feature, |(file, _)| file)
}

fn to_outline(gene: &annotations::Gene) -> GeneOutline {
    let exons = gene.transcripts.iter().flat_map(|transcript| &transcript.exons);
    let exons =
        exons.map(|exon| Region { start: *exon.start(), end: *exon.end(), ..gene.region.clone() });
    GeneOutline {
        name: gene.name.as_ref().unwrap_or(&gene.id).clone(),
        region: gene.region.clone(),
        strand: gene.strand,
        is_coding: gene.biotype.as_deref().is_none_or(|biotype| biotype == "protein_coding"),
        exons: merge_regions(exons.collect()).iter().map(|exon| exon.start..=exon.end).collect(),
    }
}

/// The track of a file, or one for each of its most important states. A file of values has none.
fn split_tracks(
    name: &str,
    file: annotations::IntervalTrack,
    importance: &FeatureImportance<'_>,
) -> Vec<IntervalTrack> {
    match file.content {
        IntervalContent::Presence => {
            vec![IntervalTrack { name: name.into(), regions: file.regions }]
        }
        IntervalContent::Values(_) => Vec::new(),
        IntervalContent::States { names, state_indices } => {
            let create_track =
                |state| IntervalTrack { name: format!("{name}:{state}"), regions: Vec::new() };
            let mut states: Vec<_> = names.iter().map(create_track).collect();
            for (region, state) in file.regions.into_iter().zip(state_indices) {
                states[state].regions.push(region);
            }
            let get_share =
                |track: &IntervalTrack| importance.get(&*track.name).copied().unwrap_or(0.0);
            states.sort_by(|a, b| get_share(b).total_cmp(&get_share(a)));
            states.truncate(if importance.is_empty() { usize::MAX } else { MAX_STATES });
            states
        }
    }
}
