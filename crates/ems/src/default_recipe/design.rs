//! The design matrix of the sampled variants of many loci, and the likelihood of a prior on them.

use std::ops::Range;

use locuskit_numeric::vector::{axpy, exp_relative, max, sum};
use ndarray::{Array1, Array2};

use super::column::Column;
use super::example::{Example, draw_systematic_sample};
use crate::predictor::additive_prior::FIRST_FOREST_TRACK;
use crate::predictor::basis::{COUNT_TERMS, N_FIXED_TERMS, PairGeometry};
use crate::predictor::layout::{FeatureLayout, Inputs};
use crate::predictor::saturation::MAX_LOCUS_FRACTION;

/// The number of rows that are computed before they are transposed into the columns.
const BLOCK_ROWS: usize = 64;
/// The number of rows that a product with all columns takes at once, so that they stay in cache.
const CHUNK_ROWS: usize = 64 * BLOCK_ROWS;

/// An example with the annotations of its sampled variants.
pub(super) struct AnnotatedExample<'a> {
    pub example: &'a Example,
    /// Variants × features.
    pub values: Array2<f32>,
}

impl AnnotatedExample<'_> {
    /// Sets `out` to the `columns` of one variant.
    pub fn gather_values(&self, row: usize, columns: &[usize], out: &mut [f32]) {
        let values = self.values.row(row).to_slice().expect("annotations are in standard layout");
        for (out, &column) in out.iter_mut().zip(columns) {
            *out = values[column];
        }
    }
}

/// The row ranges of one locus.
pub(super) struct LocusRows {
    pub background: Range<usize>,
    pub signals: Vec<Range<usize>>,
}

/// A row for each sampled variant: all the backgrounds first, then all the signals.
pub(super) struct DesignMatrix {
    /// The column of each fixed term and each track.
    pub columns: Vec<Column>,
    pub distance_bins: Column,
    /// Each row's sampling weight.
    pub weights: Vec<f32>,
    /// The number of pairs that each background row stands for.
    pub pair_counts: Vec<f32>,
    pub loci: Vec<LocusRows>,
}

/// The likelihood of one prior, and the rows' probabilities under it.
pub(super) struct PriorEvaluation {
    /// Σ over signals of ln(Σ α w / mean w): the log Bayes factor against a uniform prior.
    pub gain: f64,
    /// Each row's expected number of causal variants: under the prior for a background row, and
    /// under the posterior for a signal's.
    pub expected_counts: Vec<f32>,
}

/// A weighted sample of the rows of some backgrounds or signals.
#[derive(Default)]
pub(super) struct RowSample {
    pub rows: Vec<usize>,
    /// The expected number of causal variants that each row stands for.
    pub weights: Vec<f32>,
    /// The range of the sample that is from each background or signal.
    pub groups: Vec<Range<usize>>,
}

impl DesignMatrix {
    /// The design matrix of `examples`, whose `features` (column indices) have `layout`, with only
    /// the signals that `keep` accepts given their lead variant's position.
    pub fn new(
        examples: &[&AnnotatedExample<'_>],
        features: &[usize],
        layout: &FeatureLayout,
        keep: impl Fn(&Example, u32) -> bool,
    ) -> Self {
        // Each row's example, and its index among that example's variants.
        let mut sources: Vec<(&AnnotatedExample<'_>, usize)> = Vec::new();
        let mut append_rows = |annotated, rows: &Range<usize>| {
            sources.extend(rows.clone().map(|row| (annotated, row)));
            sources.len() - rows.len()..sources.len()
        };
        let has_signal = |AnnotatedExample { example, .. }: &&AnnotatedExample<'_>| {
            example.signals.iter().any(|signal| keep(example, signal.lead_position))
        };
        let used: Vec<&AnnotatedExample<'_>> =
            examples.iter().copied().filter(has_signal).collect();
        let backgrounds: Vec<Range<usize>> = used
            .iter()
            .map(|&annotated| append_rows(annotated, &annotated.example.background))
            .collect();
        let (mut loci, mut pair_counts) = (Vec::with_capacity(used.len()), Vec::new());
        for (annotated, background) in used.into_iter().zip(backgrounds) {
            let example = annotated.example;
            let kept = example.signals.iter().filter(|signal| keep(example, signal.lead_position));
            let signals = kept.map(|signal| append_rows(annotated, &signal.rows)).collect();
            loci.push(LocusRows { background, signals });
            pair_counts.extend_from_slice(&example.pair_counts);
        }

        let n_terms = N_FIXED_TERMS + layout.n_tracks;
        let mut columns = Vec::from_iter((0..n_terms).map(|term| {
            match term.checked_sub(N_FIXED_TERMS).is_some_and(|k| layout.is_binary_track(k)) {
                true => Column::Binary(Vec::new()),
                false => Column::Dense(Vec::new()),
            }
        }));
        let mut distance_bins = Vec::with_capacity(sources.len());
        let (mut values, mut terms) = (vec![0.0; features.len()], vec![0.0; n_terms]);
        let mut blocks = vec![[0.0; BLOCK_ROWS]; n_terms];
        for chunk in sources.chunks(BLOCK_ROWS) {
            let first_row = distance_bins.len();
            for (offset, &(annotated, row)) in chunk.iter().enumerate() {
                annotated.gather_values(row, features, &mut values);
                let (fixed, tracks) = terms.split_at_mut(N_FIXED_TERMS);
                let count = layout.standardise_tracks(&values, tracks);
                let Example { target, variants, .. } = annotated.example;
                let geometry = PairGeometry::new(*target, variants[row].pos);
                let inputs = layout.compute_inputs(&values, count, &Inputs::ONES);
                fixed.copy_from_slice(&geometry.compute_terms(&inputs));
                distance_bins.push(geometry.distance_bin);
                for (block, &term) in blocks.iter_mut().zip(&terms) {
                    block[offset] = term;
                }
            }
            for (column, block) in columns.iter_mut().zip(&blocks) {
                column.set_block(first_row, &block[..chunk.len()], sources.len());
            }
        }
        let distance_bins = Column::Dense(distance_bins);
        let weights =
            sources.iter().map(|&(annotated, row)| annotated.example.weights[row]).collect();
        Self { columns, distance_bins, weights, pair_counts, loci }
    }

    pub fn n_background(&self) -> usize {
        self.pair_counts.len()
    }

    pub fn n_signals(&self) -> usize {
        self.loci.iter().map(|locus| locus.signals.len()).sum()
    }

    /// Each row's log prior.
    pub fn compute_log_prior(&self, coefficients: &Array1<f64>) -> Vec<f32> {
        let mut log_prior = vec![0.0; self.weights.len()];
        let terms =
            Vec::from_iter(self.columns.iter().zip(coefficients).filter(|(_, x)| **x != 0.0));
        for (index, chunk) in log_prior.chunks_mut(CHUNK_ROWS).enumerate() {
            for &(column, &coefficient) in &terms {
                column.add_scaled(coefficient as f32, index * CHUNK_ROWS, chunk);
            }
        }
        log_prior
    }

    /// The gradient of the gain in the coefficients of `terms`.
    pub fn compute_gradient(&self, terms: &[usize], expected_counts: &[f32]) -> Array1<f64> {
        let mut residuals = expected_counts.to_vec();
        for residual in &mut residuals[..self.n_background()] {
            *residual = -*residual;
        }
        let mut gradient = Array1::zeros(terms.len());
        for (index, chunk) in residuals.chunks(CHUNK_ROWS).enumerate() {
            for (total, &term) in gradient.iter_mut().zip(terms) {
                *total += self.columns[term].compute_dot(index * CHUNK_ROWS, chunk);
            }
        }
        gradient
    }

    /// Evaluates the log prior `base` + `factor` × `change`.
    pub fn evaluate_step(&self, base: &[f32], factor: f64, change: &[f32]) -> PriorEvaluation {
        let mut log_prior = base.to_vec();
        axpy(factor as f32, change, &mut log_prior);
        self.evaluate_prior(log_prior)
    }

    pub fn evaluate_prior(&self, log_prior: Vec<f32>) -> PriorEvaluation {
        let mut expected_counts = log_prior;
        // Returns the log of the weighted mean prior of `rows`, and scales them to sum to `total`.
        let mut normalise_rows = |rows: &Range<usize>, total: f32| {
            let values = &mut expected_counts[rows.clone()];
            let max = max(values);
            exp_relative(values, max);
            for (x, weight) in values.iter_mut().zip(&self.weights[rows.clone()]) {
                *x *= weight;
            }
            let sum = sum(values);
            let factor = total / sum as f32;
            for x in values {
                *x *= factor;
            }
            sum.ln() + f64::from(max)
        };
        let mut gain = 0.0;
        for locus in &self.loci {
            let background = normalise_rows(&locus.background, locus.signals.len() as f32);
            gain += locus
                .signals
                .iter()
                .map(|rows| normalise_rows(rows, 1.0) - background)
                .sum::<f64>();
        }
        PriorEvaluation { gain, expected_counts }
    }

    /// The mean of the prior over all variants of an average locus.
    pub fn compute_mean_prior(&self, log_prior: &[f32]) -> f64 {
        let rows = self.weights[..self.n_background()].iter().zip(log_prior);
        rows.map(|(&weight, &x)| f64::from(weight) * f64::from(x).exp()).sum::<f64>()
            / self.loci.len() as f64
    }

    /// Applies the [`saturation`](crate::predictor::saturation) to `log_prior`, and returns its
    /// bound relative to the former mean prior.
    pub fn saturate(&self, log_prior: &mut [f32]) -> f64 {
        let relative_bound = MAX_LOCUS_FRACTION * sum(&self.pair_counts) / self.loci.len() as f64;
        let bound = (relative_bound * self.compute_mean_prior(log_prior)) as f32;
        for x in log_prior {
            *x = -((-*x).exp() + bound.recip()).ln();
        }
        relative_bound
    }

    /// Samples of the backgrounds and of the signals, in proportion to `expected_counts`. Each has
    /// about `size` rows, or more if that is under `MIN_ROWS` a locus.
    pub fn draw_samples(&self, expected_counts: &[f32], size: usize) -> [RowSample; 2] {
        const MIN_ROWS: f64 = 8.0;
        let (mut backgrounds, mut signals) = (RowSample::default(), RowSample::default());
        let (mut mass, ones) = (Vec::new(), vec![1.0; expected_counts.len()]);
        let locus_size = (size as f64 / self.loci.len() as f64).max(MIN_ROWS);
        let mut append_group = |sample: &mut RowSample, rows: &Range<usize>| {
            mass.clear();
            mass.extend(expected_counts[rows.clone()].iter().map(|&count| f64::from(count)));
            let first = sample.rows.len();
            for (offset, weight) in draw_systematic_sample(&mass, &ones, locus_size, |_| false) {
                sample.rows.push(rows.start + offset);
                sample.weights.push(weight);
            }
            sample.groups.push(first..sample.rows.len());
        };
        for locus in &self.loci {
            append_group(&mut backgrounds, &locus.background);
            for rows in &locus.signals {
                append_group(&mut signals, rows);
            }
        }
        [backgrounds, signals]
    }

    /// The values of `terms` in `rows`: terms × rows.
    pub fn gather_terms(&self, terms: &[usize], rows: &[usize]) -> Array2<f32> {
        gather_columns(terms.iter().map(|&term| &self.columns[term]), rows)
    }

    /// The forest's inputs in `rows`: rows × inputs.
    pub fn gather_forest_rows(&self, rows: &[usize]) -> Array2<f32> {
        let first: [_; FIRST_FOREST_TRACK] =
            [&self.distance_bins, &self.columns[COUNT_TERMS.start]];
        gather_columns(first.into_iter().chain(&self.columns[N_FIXED_TERMS..]), rows)
            .reversed_axes()
    }
}

fn gather_columns<'a>(columns: impl Iterator<Item = &'a Column>, rows: &[usize]) -> Array2<f32> {
    let (mut values, mut count) = (Vec::with_capacity(columns.size_hint().0 * rows.len()), 0);
    for column in columns {
        count += 1;
        column.gather(rows, &mut values);
    }
    Array2::from_shape_vec((count, rows.len()), values).expect("each column adds one row")
}

impl RowSample {
    /// The weighted scatter matrix of `terms` (terms × rows) about the mean of each of `groups`.
    pub fn compute_scatter(&self, mut terms: Array2<f32>, groups: &[Range<usize>]) -> Array2<f64> {
        let roots = Vec::from_iter(self.weights.iter().map(|weight| weight.sqrt()));
        let totals =
            Vec::from_iter(groups.iter().map(|rows| sum(&self.weights[rows.clone()]) as f32));
        for mut values in terms.rows_mut() {
            let values = values.as_slice_mut().expect("gathered terms are in standard layout");
            for (rows, total) in groups.iter().zip(&totals) {
                let products = rows.clone().map(|row| values[row] * self.weights[row]);
                let mean = products.sum::<f32>() / total;
                for row in rows.clone() {
                    values[row] = (values[row] - mean) * roots[row];
                }
            }
        }
        terms.dot(&terms.t()).mapv(f64::from)
    }
}
