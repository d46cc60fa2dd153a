//! Tracks that stay on disk, and are read only for the variants being annotated.

use locuskit_core_types::{Chrom, Variant};
use locuskit_features::{Feature, FeatureError, Track, VariantIndex};
use locuskit_io::annotations::{BigWig, SadScores};
use ndarray::{ArrayView1, ArrayViewMut2};

fn wrap_track_error(error: locuskit_io::Error) -> FeatureError {
    FeatureError::Track(error.into())
}

pub(crate) struct BigWigTrack {
    pub feature: Feature,
    pub file: BigWig,
}

impl Track for BigWigTrack {
    fn features(&self) -> &[Feature] {
        std::slice::from_ref(&self.feature)
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        self.file.chroms().cloned().collect()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        _columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        let positions: Vec<u32> = variants.iter().map(|variant| variant.pos).collect();
        let values =
            self.file.read_positions(&variants[0].chrom, &positions).map_err(wrap_track_error)?;
        out.column_mut(0).assign(&ArrayView1::from(&values));
        Ok(())
    }
}

pub(crate) struct SadTrack {
    pub features: Vec<Feature>,
    pub index: VariantIndex<SadVariants>,
}

/// A SAD score file, viewed as the list of its variants.
pub(crate) struct SadVariants(pub SadScores);

impl AsRef<[Variant]> for SadVariants {
    fn as_ref(&self) -> &[Variant] {
        self.0.variants()
    }
}

impl Track for SadTrack {
    fn features(&self) -> &[Feature] {
        &self.features
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        self.index.chromosomes()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        let matches: Vec<_> = variants.iter().map(|variant| self.index.find(variant)).collect();
        let rows: Vec<usize> = matches.iter().flatten().map(|&(row, _)| row).collect();
        let scores = self.index.rows().0.read(&rows, columns).map_err(wrap_track_error)?;
        out.fill(f32::NAN);
        let signed_rows = out
            .rows_mut()
            .into_iter()
            .zip(matches)
            .filter_map(|(out, matched)| Some((out, matched?.1)));
        for ((mut out, sign), scores) in signed_rows.zip(scores.rows()) {
            let sign = if self.index.rows().0.is_signed() { sign } else { 1.0 };
            out.zip_mut_with(&scores, |out, score| *out = sign * score);
        }
        Ok(())
    }
}
