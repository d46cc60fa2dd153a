//! Shotgun stochastic search (Hans et al. 2007; Benner et al. 2016).
//!
//! Each step scores all the additions, swaps and deletions of the current set, and moves to one
//! of them in proportion to its weight. Additions are the scan of the set itself, and swaps the
//! scans of the set without one member. A set of size k belongs to the scans of k bases, and counts
//! in the first of them to be made.

use std::collections::VecDeque;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use crate::extensions::ExtensionWeights;
use crate::posterior_mass::PosteriorMass;
use crate::scanner::ExtensionScanner;

/// The search has converged when this many steps add under [`CONVERGENCE_TOLERANCE`] of the mass.
const MIN_CONVERGENCE_WINDOW: usize = 1_000;
/// Steps are cheap at a small locus, so the window grows until steps × variants reaches this.
const CONVERGENCE_WINDOW_VARIANTS: usize = 4_000_000;
const CONVERGENCE_TOLERANCE: f64 = 0.001;
const MAX_STEPS: usize = 100_000;
/// The maximum number of weights cached from recent scans, so that a draw needs no new scan.
const MAX_CACHED_WEIGHTS: usize = 1 << 17;

/// The Zobrist hash of a set: the exclusive or of its members' random hashes.
type SetHash = u128;

/// The log weights of a scanned base and its extensions.
#[derive(Clone, Copy)]
struct ScanSummary {
    /// The base's own weight.
    log_base: f64,
    /// The variant that best extends it.
    best: usize,
    /// All its other extensions, kept apart so that leaving out the best loses no digits.
    log_others: f64,
    /// All its extensions.
    log_extensions: f64,
    /// How many scans came before it.
    scan_index: usize,
}

impl ScanSummary {
    /// The weight of the extensions, less the one by `member` whose weight is `current`.
    fn compute_log_weight_without(&self, member: usize, current: f64) -> f64 {
        if member == self.best || self.log_extensions == f64::NEG_INFINITY {
            return self.log_others;
        }
        self.log_extensions + (1.0 - (current - self.log_extensions).exp()).max(0.0).ln()
    }
}

/// A kind of neighbour, with the position of the member that is removed.
#[derive(Clone, Copy)]
enum SearchMove {
    Add,
    Swap(usize),
    Delete(usize),
}

#[derive(Clone, Default)]
struct CachedScan {
    base: Option<SetHash>,
    extensions: ExtensionWeights,
}

struct ShotgunSearch<'a, 'ld> {
    scanner: &'a mut ExtensionScanner<'ld>,
    mass: &'a mut PosteriorMass,
    variant_hashes: Vec<SetHash>,
    scanned: FxHashMap<SetHash, ScanSummary>,
    /// For each set, the variants that extend it to a scanned base.
    scanned_supersets: FxHashMap<SetHash, Vec<u32>>,
    /// A ring buffer of recent scans, indexed by `scan_index`.
    cache: Vec<CachedScan>,
    /// The current set in the order of joining, so that the scanner can keep its older members.
    current: Vec<usize>,
    base: Vec<usize>,
    new_weights: Vec<f32>,
    moves: Vec<(SearchMove, f64)>,
    rng: ChaCha8Rng,
}

/// Adds the sets that the search visits to `mass`. Returns whether the search converged.
pub(crate) fn run_search(
    scanner: &mut ExtensionScanner,
    max_causal: usize,
    seed: u64,
    mass: &mut PosteriorMass,
) -> bool {
    let (n_variants, mut rng) = (scanner.n_variants(), ChaCha8Rng::seed_from_u64(seed));
    let mut search = ShotgunSearch {
        scanner,
        mass,
        variant_hashes: (0..n_variants).map(|_| rng.random()).collect(),
        scanned: FxHashMap::default(),
        scanned_supersets: FxHashMap::default(),
        cache: vec![Default::default(); (MAX_CACHED_WEIGHTS / n_variants).max(64)],
        current: Vec::new(),
        base: Vec::new(),
        new_weights: vec![0.0; n_variants],
        moves: Vec::new(),
        rng,
    };
    let window = (CONVERGENCE_WINDOW_VARIANTS / n_variants)
        .clamp(MIN_CONVERGENCE_WINDOW, 20 * MIN_CONVERGENCE_WINDOW);
    let mut totals = VecDeque::new();
    for _ in 0..MAX_STEPS {
        if search.step(max_causal).is_none() {
            return true;
        }
        let total = search.mass.compute_log_total();
        totals.push_back(total);
        if totals.len() > window
            && totals.pop_front().is_some_and(|old| total - old < CONVERGENCE_TOLERANCE)
        {
            return true;
        }
    }
    false
}

impl ShotgunSearch<'_, '_> {
    /// Scores the neighbours of the current set and moves to one; `None` if it has no neighbour.
    fn step(&mut self, max_causal: usize) -> Option<()> {
        self.moves.clear();
        let log_base = if self.current.len() < max_causal {
            let scanned = self.visit_base(&[]);
            self.moves.push((SearchMove::Add, scanned.log_extensions));
            scanned.log_base
        } else {
            self.scanner.set_base(&self.current)
        };
        for position in (0..self.current.len()).rev() {
            let (member, subset) = (self.current[position], self.visit_base(&[position]));
            self.moves.push((
                SearchMove::Swap(position),
                subset.compute_log_weight_without(member, log_base),
            ));
            if self.current.len() > 1 {
                // The deletion is itself counted in the scan of any set that lacks one more.
                let last = self.current.len() - 1;
                self.visit_base(&[position, if position == last { last - 1 } else { last }]);
                self.moves.push((SearchMove::Delete(position), subset.log_base));
            }
        }
        match self.draw_move()? {
            SearchMove::Add => self.add_variant(None),
            SearchMove::Swap(position) => {
                let member = self.current.remove(position);
                self.add_variant(Some(member))
            }
            SearchMove::Delete(position) => {
                self.current.remove(position);
                Some(())
            }
        }
    }

    fn draw_move(&mut self) -> Option<SearchMove> {
        let max_log_weight =
            self.moves.iter().map(|&(_, log)| log).fold(f64::NEG_INFINITY, f64::max);
        for (_, weight) in &mut self.moves {
            *weight = (*weight - max_log_weight).exp();
        }
        self.moves.choose_weighted(&mut self.rng, |&(_, weight)| weight).ok().map(|pair| pair.0)
    }

    /// Adds a variant other than `excluded` to the current set.
    fn add_variant(&mut self, excluded: Option<usize>) -> Option<()> {
        let (slot, hash) =
            (self.visit_base(&[]).scan_index % self.cache.len(), self.select_base(&[]));
        if self.cache[slot].base != Some(hash) {
            self.scan_base(hash, slot);
        }
        self.current.push(self.cache[slot].extensions.draw(excluded, &mut self.rng)?);
        Some(())
    }

    /// Makes the base the current set without the members at `removed_positions`.
    fn select_base(&mut self, removed_positions: &[usize]) -> SetHash {
        let kept = self
            .current
            .iter()
            .enumerate()
            .filter(|(position, _)| !removed_positions.contains(position));
        self.base.clear();
        self.base.extend(kept.map(|(_, &member)| member));
        self.base.iter().fold(0, |hash, &member| hash ^ self.variant_hashes[member])
    }

    /// Scans the base into a slot of the cache, and returns its own log weight.
    fn scan_base(&mut self, hash: SetHash, slot: usize) -> f64 {
        let log_base = self.scanner.set_base(&self.base);
        self.cache[slot].base = Some(hash);
        self.cache[slot].extensions.scan(self.scanner);
        log_base
    }

    /// Scans the current set without the members at `removed_positions` unless that has been done,
    /// adding the mass of the sets that are new.
    fn visit_base(&mut self, removed_positions: &[usize]) -> ScanSummary {
        let hash = self.select_base(removed_positions);
        if let Some(&scanned) = self.scanned.get(&hash) {
            return scanned;
        }
        let scan_index = self.scanned.len();
        let slot = scan_index % self.cache.len();
        let log_base = self.scan_base(hash, slot);
        let extensions = &self.cache[slot].extensions;
        let log_best = log_base + extensions.log_best;
        let [log_others, log_extensions] =
            [extensions.others_weight, 1.0 + extensions.others_weight]
                .map(|weight| log_best + weight.ln());
        let scanned =
            ScanSummary { log_base, best: extensions.best, log_others, log_extensions, scan_index };
        self.scanned.insert(hash, scanned);

        self.new_weights.copy_from_slice(&extensions.weights);
        self.new_weights[extensions.best] = 1.0;
        for &member in &self.base {
            let siblings =
                self.scanned_supersets.entry(hash ^ self.variant_hashes[member]).or_default();
            for &counted in &*siblings {
                self.new_weights[counted as usize] = 0.0;
            }
            siblings.push(member as u32);
        }
        self.mass.add(&self.base, log_best, &self.new_weights);
        scanned
    }
}
