//! Tracks of intervals: peaks, chromatin states and bedGraph signal.

use std::path::Path;

use locuskit_core_types::{Region, Text};
use rustc_hash::FxHashMap;

use super::bed;
use crate::table::check_usable_rows;
use crate::{Result, Tally, input};

/// More labels than this are names, not states. ChromHMM's largest models have 100.
const MAX_STATES: usize = 200;

/// The intervals of a BED, narrowPeak, broadPeak or bedGraph file.
#[derive(Clone, Debug, PartialEq)]
pub struct IntervalTrack {
    /// The 1-based regions, in file order. They may overlap.
    pub regions: Vec<Region>,
    /// The content of the fourth column.
    pub content: IntervalContent,
    /// For each region, if every line has narrowPeak's ten columns; otherwise empty.
    pub peaks: Vec<Peak>,
    /// The lines dropped, by reason.
    pub dropped: Tally,
}

/// The summit and the signal of a line of narrowPeak.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    /// The 1-based position of the summit, or of the region's middle if none was called.
    pub summit: u32,
    /// The enrichment, `signalValue`.
    pub signal: f32,
}

impl Peak {
    /// `fields` are those after the third.
    fn parse(region: &Region, fields: &[&str]) -> Option<Self> {
        let [_, _, _, signal, _, _, offset] = fields[..] else { return None };
        let summit = match offset.trim() {
            "-1" => region.start.midpoint(region.end),
            offset => region.start.checked_add(offset.parse().ok()?)?.min(region.end),
        };
        Some(Self { summit, signal: fast_float2::parse(signal.trim()).ok()? })
    }
}

/// What a track's fourth column means.
#[derive(Clone, Debug, PartialEq)]
pub enum IntervalContent {
    /// No value: each region is a peak, a repeat or the like.
    Presence,
    /// A segmentation such as ChromHMM's: a few labels recur, on regions that mostly abut.
    States {
        /// The labels, sorted.
        names: Vec<String>,
        /// Each region's label, as an index into `names`.
        state_indices: Vec<usize>,
    },
    /// bedGraph: a number for each region; NaN where missing.
    Values(Vec<f32>),
}

/// Reads a BED, narrowPeak, broadPeak or bedGraph file.
pub fn read_intervals(path: &Path) -> Result<IntervalTrack> {
    let (mut regions, mut labels, mut width) = (Vec::new(), Vec::new(), 0);
    let mut peaks = Vec::new();
    let parse = |region, fields: &[&str]| {
        let peak = Peak::parse(&region, fields);
        Ok((region, Text::from(*fields.first().unwrap_or(&"")), fields.len(), peak))
    };
    let dropped = bed::read(path, parse, |(region, label, n_fields, peak)| {
        peaks.extend(peak);
        regions.push(region);
        labels.push(label);
        width = width.max(n_fields);
    })?;
    check_usable_rows(path, regions.len(), &dropped)?;
    let numbers = if width == 1 { parse_numbers(&labels) } else { None };
    let content = match (numbers, detect_states(&regions, &labels)) {
        (Some(numbers), _) if is_declared_bedgraph(path)? => IntervalContent::Values(numbers),
        // States may be numbered, from 1; so may peaks, each with its own number.
        (Some(numbers), states)
            if !are_positive_integers(&numbers) || states.is_none() && !are_distinct(&labels) =>
        {
            IntervalContent::Values(numbers)
        }
        (_, states) => states.unwrap_or(IntervalContent::Presence),
    };
    if peaks.len() != regions.len() {
        peaks = Vec::new();
    }
    Ok(IntervalTrack { regions, content, peaks, dropped })
}

/// The labels as numbers, if all are numbers or missing, and not all are missing.
fn parse_numbers(labels: &[Text]) -> Option<Vec<f32>> {
    let number = |label: &Text| match label.as_str() {
        "" | "." | "NA" => Some(f32::NAN),
        text => fast_float2::parse(text).ok(),
    };
    let numbers: Vec<f32> = labels.iter().map(number).collect::<Option<_>>()?;
    numbers.iter().any(|number| !number.is_nan()).then_some(numbers)
}

fn are_positive_integers(numbers: &[f32]) -> bool {
    numbers.iter().all(|&number| number >= 1.0 && number.fract() == 0.0)
}

fn are_distinct(labels: &[Text]) -> bool {
    let mut seen = rustc_hash::FxHashSet::default();
    labels.iter().all(|label| seen.insert(label))
}

fn is_declared_bedgraph(path: &Path) -> Result<bool> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let prefix = String::from_utf8_lossy(&input::read_prefix(path, 4096)?).to_ascii_lowercase();
    Ok(name.split('.').skip(1).any(|part| matches!(part, "bedgraph" | "bdg" | "bg"))
        || prefix.contains("type=bedgraph"))
}

fn detect_states(regions: &[Region], labels: &[Text]) -> Option<IntervalContent> {
    let mut numbers = FxHashMap::default();
    for label in labels {
        numbers.insert(label.as_str(), 0);
        if numbers.len() > MAX_STATES {
            return None;
        }
    }
    if !(2..labels.len()).contains(&numbers.len()) {
        return None;
    }
    let mut sorted: Vec<&Region> = regions.iter().collect();
    sorted.sort_unstable();
    let (mut n_neighbours, mut n_abutting) = (0, 0);
    for [before, after] in
        sorted.array_windows().filter(|[before, after]| before.chrom == after.chrom)
    {
        n_neighbours += 1;
        n_abutting += usize::from(before.end == after.start - 1);
    }
    if 2 * n_abutting <= n_neighbours {
        return None;
    }
    let mut names: Vec<&str> = numbers.keys().copied().collect();
    names.sort_unstable();
    numbers.extend(names.iter().copied().zip(0..));
    let state_indices = labels.iter().map(|label| numbers[label.as_str()]).collect();
    Some(IntervalContent::States {
        names: names.into_iter().map(String::from).collect(),
        state_indices,
    })
}
