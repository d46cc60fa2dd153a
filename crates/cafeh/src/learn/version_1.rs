//! The learned prior and the locus statistics of format version 1, and their migration.
//!
//! That prior has a rate for each class of shared signal. A class is one variant with a shape for
//! each kind of study, or two linked variants that divide the studies of one kind.

use serde::Deserialize;

use super::counts::Counts;
use super::{LearnedSharing, SharingEvidence};
use crate::prior::hyperparameters::{BREADTH_COUNT, MAX_SPECIFIC_STUDIES};
use crate::{Hyperparameters, Kind, Rates};

const ECHO_COUNT: usize = 3;
const SHAPE_COUNT: usize = 2 + BREADTH_COUNT + ECHO_COUNT;
/// The bands of r² are 0 to 0.3, 0.6, 0.9 and 1.
const BAND_COUNT: usize = 4;
/// The default share of each breadth.
const BREADTH_WEIGHTS: [f64; BREADTH_COUNT] = [0.4, 0.3, 0.2, 0.07, 0.03];

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Shape {
    Absent,
    /// Active in the only study of its kind.
    Sole,
    Broad(u8),
    /// Following the activity of the other signals.
    Echo(u8),
}

impl Shape {
    fn get_index(self) -> usize {
        match self {
            Self::Absent => 0,
            Self::Sole => 1,
            Self::Broad(breadth) => 2 + usize::from(breadth),
            Self::Echo(echo) => 2 + BREADTH_COUNT + usize::from(echo),
        }
    }

    fn get_default_weight(self) -> f64 {
        let weight = match self {
            Self::Absent | Self::Sole => Some(&1.0),
            Self::Broad(breadth) => BREADTH_WEIGHTS.get(usize::from(breadth)),
            Self::Echo(echo) => [0.3, 0.1, 0.03].get(usize::from(echo)),
        };
        weight.copied().unwrap_or(0.0)
    }

    /// The shapes of an active signal among `study_count` studies, apart from echoes.
    fn list_active(study_count: usize) -> Vec<Self> {
        match study_count {
            0 => Vec::new(),
            1 => vec![Self::Sole],
            _ => (0..BREADTH_COUNT as u8).map(Self::Broad).collect(),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
enum Class {
    Single([Shape; 2]),
    Split { kind: u8, breadth: u8, band: u8 },
}

impl Class {
    fn get_default_rate(self) -> f64 {
        match self {
            Self::Single([qtl, gwas]) => {
                let total = match (qtl, gwas) {
                    (_, Shape::Absent) => 0.4,
                    (Shape::Absent, _) => 0.2,
                    _ => 0.04,
                };
                total * qtl.get_default_weight() * gwas.get_default_weight()
            }
            Self::Split { breadth, band, .. } => {
                [0.7, 0.3][usize::from(breadth) % 2]
                    * [0.1, 0.02, 0.02, 0.005][usize::from(band) % BAND_COUNT]
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct SharingPrior {
    own: [f64; 2],
    shared: Vec<f64>,
    /// The current model has no counterpart: children make some pairs of studies more alike.
    #[serde(rename = "contrasts")]
    _contrasts: [[f64; 4]; 2],
}

impl SharingPrior {
    fn get_rate(&self, qtl: Shape, gwas: Shape) -> f64 {
        self.shared.get(qtl.get_index() * SHAPE_COUNT + gwas.get_index()).copied().unwrap_or(0.0)
    }

    /// The rate of a shape in one kind, with the other kind absent.
    fn get_kind_rate(&self, kind: Kind, shape: Shape) -> f64 {
        match kind {
            Kind::Qtl => self.get_rate(shape, Shape::Absent),
            Kind::Gwas => self.get_rate(Shape::Absent, shape),
        }
    }

    /// By breadth, then by band.
    fn get_split_rates(&self, kind: Kind) -> &[f64] {
        let start = SHAPE_COUNT * SHAPE_COUNT + kind as usize * 2 * BAND_COUNT;
        self.shared.get(start..start + 2 * BAND_COUNT).unwrap_or(&[])
    }

    fn compute_rates(&self, qtl_count: usize, gwas_count: usize) -> Rates {
        let sum = |rates: &mut dyn Iterator<Item = f64>| rates.fold(0.0, |sum, rate| sum + rate);
        let (qtl, gwas) = (Shape::list_active(qtl_count), Shape::list_active(gwas_count));
        let sum_shared = |kind: Kind, shapes: &[Shape]| {
            let shapes = shapes.iter().filter(|&&shape| shape != Shape::Sole);
            sum(&mut shapes.map(|&shape| self.get_kind_rate(kind, shape)))
        };
        let sum_splits = |kind: Kind| sum(&mut self.get_split_rates(kind).iter().copied());
        Rates {
            qtl_own: self.own[0],
            gwas_own: self.own[1],
            among_qtl: sum_shared(Kind::Qtl, &qtl),
            among_gwas: sum_shared(Kind::Gwas, &gwas),
            across_kinds: sum(&mut qtl
                .iter()
                .flat_map(|&q| gwas.iter().map(move |&g| self.get_rate(q, g)))),
            qtl_splits: if qtl_count > 1 { sum_splits(Kind::Qtl) } else { 0.0 },
            gwas_splits: if qtl_count < 2 && gwas_count > 1 { sum_splits(Kind::Gwas) } else { 0.0 },
        }
    }
}

impl From<SharingPrior> for LearnedSharing {
    fn from(old: SharingPrior) -> Self {
        let rates: [[Rates; 3]; 3] =
            std::array::from_fn(|q| std::array::from_fn(|g| old.compute_rates(q, g)));
        let mut hyperparameters = Hyperparameters::default();
        for kind in Kind::ALL {
            let new = hyperparameters.get_kind_mut(kind);
            new.specific_rate = old.own[kind as usize];
            new.shared_rates =
                std::array::from_fn(|b| old.get_kind_rate(kind, Shape::Broad(b as u8)));
            // The old rates are per locus, and the new ones per root signal.
            let root_rate = new.sum_shared_rates() + 2.0 * new.specific_rate;
            new.unlinked_rates =
                std::array::from_fn(|e| old.get_kind_rate(kind, Shape::Echo(e as u8)) / root_rate);
            for (new, old) in
                new.split_rates.iter_mut().zip(old.get_split_rates(kind).chunks(BAND_COUNT))
            {
                for (new, old) in new.iter_mut().zip(old) {
                    *new = old / root_rate;
                }
            }
        }
        // Only the rates for a project's own numbers of studies were learned; the rest are defaults.
        let learned_rates =
            [rates[1][1], rates[1][2], rates[2][1], rates[2][2]].map(|r| r.across_kinds);
        let get_departure = |rate: &f64| (rate / 0.04).ln().abs();
        let rate =
            learned_rates.into_iter().max_by(|a, b| get_departure(a).total_cmp(&get_departure(b)));
        hyperparameters.colocalized_rates =
            BREADTH_WEIGHTS.map(|weight| weight * rate.unwrap_or(0.0));
        Self { hyperparameters, stored_rates: Some(Box::new(rates)) }
    }
}

/// A binomial number of study-specific signals.
#[derive(Deserialize)]
struct OwnCount {
    trials: f32,
    probability: f32,
}

/// One explanation of a component.
#[derive(Deserialize)]
struct Outcome {
    class: Option<Class>,
    /// Its log posterior probability without the class's rate, up to a constant.
    log_weight: f32,
    own: [OwnCount; 2],
}

#[derive(Deserialize)]
pub(super) struct SharingSample {
    /// The number of studies of each kind.
    counts: [usize; 2],
    #[serde(rename = "can_echo")]
    _can_echo: bool,
    #[serde(rename = "own_rates")]
    _own_rates: [f64; 2],
    #[serde(rename = "contrasts")]
    _contrasts: [[f32; 4]; 2],
    components: Vec<Vec<Outcome>>,
}

impl From<SharingSample> for SharingEvidence {
    /// The expected numbers of signals under the old default rates.
    fn from(old: SharingSample) -> Self {
        let mut counts = Counts::default();
        for (counts, study_count) in counts.kinds.iter_mut().zip(old.counts) {
            counts.specific.exposure = study_count.min(MAX_SPECIFIC_STUDIES) as f64;
            counts.shared =
                counts.shared.map(|events| events.with_exposure(f64::from(study_count > 1)));
        }
        counts.colocalized =
            counts.colocalized.map(|e| e.with_exposure(f64::from(!old.counts.contains(&0))));
        for outcomes in &old.components {
            let get_log_weight = |outcome: &Outcome| {
                f64::from(outcome.log_weight)
                    + outcome.class.map_or(0.0, |class| class.get_default_rate().ln())
            };
            let log_total =
                locuskit_numeric::log_space::log_sum_exp(outcomes.iter().map(get_log_weight));
            for outcome in outcomes {
                add_outcome(&mut counts, outcome, (get_log_weight(outcome) - log_total).exp());
            }
        }
        Self::Counts(Box::new(counts))
    }
}

fn add_outcome(counts: &mut Counts, outcome: &Outcome, probability: f64) {
    for (counts, own) in counts.kinds.iter_mut().zip(&outcome.own) {
        counts.specific.count += probability * f64::from(own.trials * own.probability);
    }
    // A signal that follows others or divides the studies counts as one that is active in half.
    let get_breadth = |shape| {
        if let Shape::Broad(b) = shape { usize::from(b) % BREADTH_COUNT } else { BREADTH_COUNT / 2 }
    };
    let events = match outcome.class {
        None => return,
        Some(Class::Single([qtl, Shape::Absent])) => &mut counts.kinds[0].shared[get_breadth(qtl)],
        Some(Class::Single([Shape::Absent, gwas])) => {
            &mut counts.kinds[1].shared[get_breadth(gwas)]
        }
        Some(Class::Single([_, gwas])) => &mut counts.colocalized[get_breadth(gwas)],
        Some(Class::Split { kind, .. }) => {
            &mut counts.kinds[usize::from(kind) % 2].shared[BREADTH_COUNT / 2]
        }
    };
    events.count += probability;
}
