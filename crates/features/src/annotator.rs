//! Many tracks as one matrix of features.

use std::borrow::Borrow;
use std::sync::Arc;

use locuskit_core_types::{Chrom, Variant};
use ndarray::{Array2, Axis, Slice};
use rustc_hash::FxHashMap;

use crate::liftover::LiftedVariants;
use crate::track::fill_by_chromosome;
use crate::{Feature, FeatureError, KeyedTable, Kind, Liftover, Track};

/// The track column that supplies a feature's values on some chromosomes.
#[derive(Clone)]
struct FeatureSource {
    track: Arc<dyn Track>,
    column: usize,
    chromosomes: Arc<[Chrom]>,
}

impl FeatureSource {
    /// The track's name for `chrom`. Most tracks spell it the same, which is faster to compare.
    fn find_chromosome(&self, chrom: &Chrom) -> Option<&Chrom> {
        let same_spelling = self.chromosomes.iter().find(|other| other.as_str() == chrom.as_str());
        same_spelling.or_else(|| chrom.find_among(&self.chromosomes))
    }

    /// The one of a feature's `sources` that supplies `chrom`, or else an alias of it.
    fn select<'a>(sources: &'a [Self], chrom: &Chrom) -> &'a Self {
        if let [only] = sources {
            return only;
        }
        (sources.iter().find(|source| source.chromosomes.contains(chrom)))
            .or_else(|| sources.iter().find(|source| source.find_chromosome(chrom).is_some()))
            .unwrap_or(&sources[0])
    }
}

/// A list of features, and the tracks that give their values. Clones share the tracks.
#[derive(Clone, Default)]
pub struct Annotator {
    features: Vec<Feature>,
    sources: Vec<Vec<FeatureSource>>,
    index_by_name: FxHashMap<String, usize>,
}

impl Annotator {
    /// Adds a track's features. A feature whose name exists extends that feature to further
    /// chromosomes, as when an annotation has one file for each chromosome.
    pub fn add(&mut self, track: impl Track + 'static) -> Result<(), FeatureError> {
        let track: Arc<dyn Track> = Arc::new(track);
        let chromosomes: Arc<[Chrom]> = track.chromosomes().into();
        for (column, feature) in track.features().iter().enumerate() {
            let source =
                FeatureSource { track: track.clone(), column, chromosomes: chromosomes.clone() };
            let Some(&index) = self.index_by_name.get(&feature.name) else {
                self.push_feature(feature.clone(), vec![source]);
                continue;
            };
            let mut covered =
                self.sources[index].iter().flat_map(|source| source.chromosomes.iter());
            if chromosomes.is_empty() || covered.any(|chrom| chromosomes.contains(chrom)) {
                return Err(FeatureError::DuplicateName(feature.name.clone()));
            }
            let merged = &mut self.features[index];
            merged.checksums.extend_from_slice(&feature.checksums);
            if merged.kind == Kind::Binary {
                merged.kind = feature.kind;
            }
            self.sources[index].push(source);
        }
        Ok(())
    }

    fn push_feature(&mut self, feature: Feature, sources: Vec<FeatureSource>) {
        self.index_by_name.insert(feature.name.clone(), self.features.len());
        self.features.push(feature);
        self.sources.push(sources);
    }

    /// The features, in the order of the matrix's columns.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// An annotator of only these `columns`.
    ///
    /// # Panics
    /// If a column index is out of range.
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        let mut subset = Self::default();
        for &column in columns {
            subset.push_feature(self.features[column].clone(), self.sources[column].clone());
        }
        subset
    }

    /// An annotator of only the features that `is_kept` accepts.
    pub fn filter_features(&self, is_kept: impl Fn(&Feature) -> bool) -> Self {
        let columns = (0..self.features.len()).filter(|&column| is_kept(&self.features[column]));
        self.select_columns(&Vec::from_iter(columns))
    }

    /// Whether a feature has this name.
    pub fn has_feature(&self, name: &str) -> bool {
        self.index_by_name.contains_key(name)
    }

    /// An annotator of only the features that a model was `trained` on, in that order. One that is
    /// absent is NaN at every variant. It is an error if one has other contents under the same name.
    pub fn select_features(&self, trained: &[Feature]) -> Result<Self, FeatureError> {
        let mut subset = Self::default();
        for expected in trained {
            match self.index_by_name.get(&expected.name) {
                Some(&column) if self.features[column].is_compatible_with(expected) => {
                    subset.push_feature(self.features[column].clone(), self.sources[column].clone())
                }
                Some(_) => return Err(FeatureError::ContentMismatch(expected.name.clone())),
                None => {
                    let (features, variants) = (vec![expected.clone()], Vec::new());
                    subset.add(KeyedTable::new(features, variants, Array2::zeros((0, 1))))?
                }
            }
        }
        Ok(subset)
    }

    /// The features that have values on other chromosomes, but none on `chrom`.
    pub fn list_uncovered_features(&self, chrom: &Chrom) -> impl Iterator<Item = &Feature> {
        let lacks_chrom = move |source: &FeatureSource| {
            !source.chromosomes.is_empty() && source.find_chromosome(chrom).is_none()
        };
        let features = self.features.iter().zip(&self.sources);
        features.filter(move |(_, sources)| sources.iter().all(lacks_chrom)).map(|pair| pair.0)
    }

    /// The values of variants in any order: variants × features, NaN where missing.
    pub fn annotate<V: Borrow<Variant>>(
        &self,
        variants: &[V],
    ) -> Result<Array2<f32>, FeatureError> {
        fill_by_chromosome(variants, self.features.len(), |variants, mut out| {
            let chrom = &variants[0].chrom;
            let sources =
                Vec::from_iter(self.sources.iter().map(|s| FeatureSource::select(s, chrom)));
            let (mut first, mut lifted) = (0, Vec::<(&Liftover, LiftedVariants)>::new());
            for run in sources.chunk_by(|a, b| Arc::ptr_eq(&a.track, &b.track)) {
                let columns: Vec<usize> = run.iter().map(|source| source.column).collect();
                let out = out.slice_axis_mut(Axis(1), Slice::from(first..first + run.len()));
                first += run.len();
                let track = &run[0].track;
                if let Some(alias) = run[0].find_chromosome(chrom).filter(|&alias| alias != chrom) {
                    let rename = |&v: &&Variant| Variant { chrom: alias.clone(), ..v.clone() };
                    let renamed = Vec::from_iter(variants.iter().map(rename));
                    track.fill(&Vec::from_iter(&renamed), &columns, out)?;
                } else if let Some((liftover, track)) = track.split_liftover() {
                    let index = lifted.iter().position(|(other, _)| Arc::ptr_eq(other, liftover));
                    let (_, variants) = match index {
                        Some(index) => &lifted[index],
                        None => {
                            &*lifted.push_mut((liftover, LiftedVariants::new(variants, liftover)))
                        }
                    };
                    variants.fill(track, &columns, out)?;
                } else {
                    track.fill(variants, &columns, out)?;
                }
            }
            Ok(())
        })
    }
}
