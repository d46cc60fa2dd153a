//! How reweighting changed the sets and the PIPs.

use std::cmp::Ordering;

use indexmap::IndexMap;
use locuskit_core_types::catalogue::Catalogue;
use locuskit_io::output::TsvWriter;
use serde::Serialize;

use crate::rows::ChangesRow;
use crate::{FitRecord, Result, ResultsDir};

const CONFIDENT_PIP: f64 = 0.9;
const MIN_PURITY: f64 = 0.5;

/// One study at one locus, under a prior.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct ReweightedRecord {
    /// The fit.
    pub record: FitRecord,
    /// For each signal of `record`, its index among the original signals.
    pub original_indices: Vec<usize>,
}

/// What changed in one study. Each pair of counts is before, then after.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct StudyChanges {
    /// The study.
    pub study: String,
    /// The credible sets that were reweighted.
    pub sets: usize,
    /// The sets that are unchanged: those of a GWAS, and those that the prior lacks.
    pub left_alone: usize,
    /// The sets that became smaller.
    pub smaller: usize,
    /// The sets that became larger.
    pub larger: usize,
    /// The sets whose purity, or its lower bound, fell below 0.5.
    pub impure: usize,
    /// The sets that fell below `min_purity`, and are no longer reported.
    pub dropped: usize,
    /// The variants in the sets that are still reported.
    pub variants_in_sets: [usize; 2],
    /// The sets of one variant.
    pub single_variant_sets: [usize; 2],
    /// The variants with a PIP above 0.9, counted at each locus.
    pub confident: [usize; 2],
    /// Those that had one before and do not now.
    pub no_longer_confident: usize,
}

/// Counts the changes, and writes a row of `changes.tsv` for each reweighted set.
pub struct ChangeWriter {
    table: TsvWriter,
    studies: IndexMap<String, StudyChanges>,
}

impl ChangeWriter {
    /// Creates the table.
    pub fn create(out: &ResultsDir) -> Result<Self> {
        Ok(Self { table: out.create_tsv::<ChangesRow>()?, studies: IndexMap::new() })
    }

    /// Adds one fit. `new` is `None` if the prior left it unchanged.
    pub fn write(
        &mut self,
        catalogue: Catalogue<'_>,
        old: &FitRecord,
        new: Option<&ReweightedRecord>,
    ) -> Result<()> {
        let create_empty = || StudyChanges { study: old.study.clone(), ..StudyChanges::default() };
        let changes = self.studies.entry(old.study.clone()).or_insert_with(create_empty);
        let current = new.map_or(old, |new| &new.record);
        for (column, record) in [old, current].into_iter().enumerate() {
            changes.confident[column] +=
                record.pips.iter().filter(|row| row.1 > CONFIDENT_PIP).count();
            changes.single_variant_sets[column] +=
                record.signals.iter().filter(|s| s.set.len() == 1).count();
        }
        let lost_confidence = |&&(index, pip): &&(u32, f64)| {
            pip > CONFIDENT_PIP && current.pip(index) <= CONFIDENT_PIP
        };
        changes.no_longer_confident += old.pips.iter().filter(lost_confidence).count();
        let Some(new) = new else {
            changes.left_alone += old.signals.len();
            return Ok(());
        };

        for (old_index, signal) in old.signals.iter().enumerate() {
            let new_index = new.original_indices.iter().position(|&index| index == old_index);
            let set = new_index.map(|new_index| &current.signals[new_index].set);
            changes.sets += 1;
            let is_impure =
                new_index.is_some_and(|new_index| current.signals[new_index].purity < MIN_PURITY);
            changes.impure += usize::from(is_impure && signal.purity >= MIN_PURITY);
            match set.map(|set| set.len().cmp(&signal.set.len())) {
                Some(Ordering::Less) => changes.smaller += 1,
                Some(Ordering::Greater) => changes.larger += 1,
                Some(Ordering::Equal) => {}
                None => changes.dropped += 1,
            }
            if let Some(set) = set {
                changes.variants_in_sets[0] += signal.set.len();
                changes.variants_in_sets[1] += set.len();
            }
            let leads = [signal.set.first(), set.and_then(|set| set.first())];
            let [old_lead, new_lead] = leads.map(|lead| lead.map(|&lead| &catalogue[lead].id));
            let pips =
                (leads[0].map(|&lead| old.pip(lead)), leads[1].map(|&lead| current.pip(lead)));
            self.table.row(&[
                &old.locus.id,
                &old.study,
                &(old_index + 1),
                &new_index.map(|new_index| new_index + 1),
                &signal.set.len(),
                &set.map(Vec::len),
                &old_lead,
                &new_lead,
                &pips.0,
                &pips.1,
            ])?;
        }
        Ok(())
    }

    /// Closes the table, and returns the changes of each study.
    pub fn finish(self) -> Result<Vec<StudyChanges>> {
        self.table.finish()?;
        Ok(self.studies.into_values().collect())
    }
}
