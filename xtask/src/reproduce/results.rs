//! The counts of one experiment, and its tables.

use anyhow::Result;
use locuskit_io::output::Cell;

use super::ExperimentContext;
use super::methods::Method;
use super::score::{Counts, ScoreHistogram};

/// The edges of the bins in which probabilities are compared with frequencies.
pub const CALIBRATION_EDGES: [f64; 8] = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0];

/// One kind of score: its name in the tables, and its field of [`Counts`].
pub type ScoreKind = (&'static str, fn(&Counts) -> &ScoreHistogram);
pub const SHARING: ScoreKind = ("sharing", |counts| &counts.sharing);
pub const PIPS: ScoreKind = ("pip", |counts| &counts.pips);

/// One method's counts at one combination of the factors' levels.
pub struct DesignCell {
    pub levels: Vec<String>,
    pub method: Method,
    pub counts: Counts,
}

pub struct ExperimentResults {
    pub factors: Vec<&'static str>,
    pub methods: Vec<Method>,
    /// In the order that they were drawn.
    cells: Vec<DesignCell>,
}

impl ExperimentResults {
    pub fn new(
        factors: &[&'static str],
        methods: &[Method],
        draws: impl Iterator<Item = DesignCell>,
    ) -> Self {
        let mut cells: Vec<DesignCell> = Vec::new();
        for draw in draws {
            match cells
                .iter_mut()
                .find(|cell| cell.levels == draw.levels && cell.method == draw.method)
            {
                Some(cell) => cell.counts.merge(&draw.counts),
                None => cells.push(draw),
            }
        }
        Self { factors: factors.into(), methods: methods.into(), cells }
    }

    fn find_factor_index(&self, factor: &str) -> usize {
        self.factors.iter().position(|name| *name == factor).expect("a factor of this experiment")
    }

    pub fn list_levels(&self, factor: &str) -> Vec<&str> {
        let mut levels = Vec::new();
        for level in
            self.cells.iter().map(|cell| cell.levels[self.find_factor_index(factor)].as_str())
        {
            if !levels.contains(&level) {
                levels.push(level);
            }
        }
        levels
    }

    /// A method's counts over the cells that have these levels of these factors.
    pub fn sum_counts(&self, method: Method, selected: &[(&str, &str)]) -> Counts {
        let mut sum = Counts::default();
        for DesignCell { levels, counts, .. } in
            self.cells.iter().filter(|cell| cell.method == method)
        {
            if selected
                .iter()
                .all(|(factor, level)| levels[self.find_factor_index(factor)] == *level)
            {
                sum.merge(counts);
            }
        }
        sum
    }

    /// Writes `summary.tsv`, `curves.tsv` and `calibration.tsv`, and prints the totals.
    pub fn write_tables(&self, experiment: &ExperimentContext<'_>) -> Result<()> {
        self.write_summary(experiment)?;
        let mut curves = experiment
            .create_table("curves", "method score threshold power false_share false_rate")?;
        let mut bins =
            experiment.create_table("calibration", "method score from to n predicted observed")?;
        println!("Calls above 0.9 and sets are true / false.");
        println!("{:14} sharing AP, calls    PIP AP, calls        sets, median size", "");
        for &method in &self.methods {
            let (name, counts) = (method.name(), self.sum_counts(method, &[]));
            let mut line = format!("{name:14}");
            for (kind, scores) in [SHARING, PIPS].map(|(kind, scores)| (kind, scores(&counts))) {
                for p in scores.curve() {
                    curves.row(&[
                        &name,
                        &kind,
                        &p.threshold,
                        &p.power,
                        &p.false_discovery_rate,
                        &p.false_positive_rate,
                    ])?;
                }
                for edges in CALIBRATION_EDGES.windows(2).filter(|_| !scores.is_empty()) {
                    let calls = scores.count_calls_between(edges[0], edges[1]);
                    bins.row(&[
                        &name,
                        &kind,
                        &edges[0],
                        &edges[1],
                        &calls.count(),
                        &calls.score_sum,
                        &calls.true_count,
                    ])?;
                }
                let (precision, calls) =
                    (scores.average_precision(), scores.count_confident_calls());
                let cell = format!("{precision:.3}, {} / {}", calls.true_count, calls.false_count);
                line += &format!(" {:20}", if scores.is_empty() { "" } else { &cell });
            }
            if !counts.set_sizes.is_empty() {
                let false_count = counts.set_sizes.len() - counts.true_set_count;
                line += &format!(
                    " {} / {false_count}, {}",
                    counts.true_set_count,
                    counts.median_size()
                );
            }
            println!("{}", line.trim_end());
        }
        curves.finish()?;
        Ok(bins.finish()?)
    }

    /// A row for each method over all cells, at each level of each factor, and in each cell.
    fn write_summary(&self, experiment: &ExperimentContext<'_>) -> Result<()> {
        let measures = [
            "ap",
            "auroc",
            "power_at_5",
            "true_50",
            "false_50",
            "true_90",
            "false_90",
            "positives",
            "negatives",
        ];
        let measures = [SHARING, PIPS]
            .map(|(kind, _)| measures.map(|name| format!("{kind}_{name}")).join(" "));
        let columns = format!(
            "{} method loci {} sets coverage set_power median_size mean_size",
            self.factors.join(" "),
            measures.join(" ")
        );
        let mut table = experiment.create_table("summary", &columns)?;
        let mut selections = vec![Vec::new()];
        for &factor in &self.factors {
            let levels = self.list_levels(factor);
            let add_level =
                |selected: &Vec<_>, level| [selected.clone(), vec![(factor, level)]].concat();
            let refined = selections
                .iter()
                .flat_map(|selected| levels.iter().map(|&level| add_level(selected, level)));
            selections.extend(refined.collect::<Vec<_>>());
        }
        for (selected, &method) in
            selections.iter().flat_map(|c| self.methods.iter().map(move |m| (c, m)))
        {
            let counts = self.sum_counts(method, selected);
            let level =
                |factor: &&str| selected.iter().find(|c| c.0 == *factor).map_or("all", |c| c.1);
            let labels: Vec<&str> = self.factors.iter().map(level).chain([method.name()]).collect();
            let mut numbers = vec![counts.locus_count as f64];
            for scores in [&counts.sharing, &counts.pips] {
                numbers.extend([
                    scores.average_precision(),
                    scores.auroc(),
                    scores.compute_power_at(0.05),
                ]);
                let calls = [
                    scores.count_calls_between(0.5, 1.0),
                    scores.count_confident_calls(),
                    scores.count_all_calls(),
                ];
                numbers
                    .extend(calls.iter().flat_map(|calls| [calls.true_count, calls.false_count]));
            }
            let sets = counts.set_sizes.len() as f64;
            let mean_size = counts.set_sizes.iter().sum::<usize>() as f64 / sets;
            numbers.extend([
                sets,
                counts.coverage(),
                counts.set_power(),
                counts.median_size(),
                mean_size,
            ]);
            let cells = labels.iter().map(|label| label as &dyn Cell);
            table.row(&Vec::from_iter(
                cells.chain(numbers.iter().map(|number| number as &dyn Cell)),
            ))?;
        }
        Ok(table.finish()?)
    }
}
