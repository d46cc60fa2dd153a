//! The rows of `signals.tsv` at a project's loci.

use locuskit_dataset::LocusData;
use locuskit_results::{Journal, ResultsDir};
use locuskit_runtime::Fingerprint;
use locuskit_signals::{JointEvidence, LocusTester, SignalRow, SignalTable};

use crate::parts::LocusTask;
use crate::{Parts, Result};

/// Computes each locus's rows while the comparison has it loaded. They have a journal of their own,
/// because that of the comparison has a released format.
pub(super) struct ProjectSignals<'a> {
    tester: LocusTester<'a>,
    read_joint: &'a (dyn Fn(&LocusData<'_>) -> Result<Option<JointEvidence>> + Sync),
    journal: Journal,
}

impl<'a> ProjectSignals<'a> {
    pub fn open(
        tester: LocusTester<'a>,
        read_joint: &'a (dyn Fn(&LocusData<'_>) -> Result<Option<JointEvidence>> + Sync),
        comparison: &Journal,
        out: &ResultsDir,
    ) -> Result<Self> {
        let journal = out.journal("signals", Fingerprint::new(comparison.fingerprint()))?;
        Ok(Self { tester, read_joint, journal })
    }

    pub fn test_locus(&self, locus: &LocusData<'_>) -> Result<Vec<SignalRow>> {
        self.journal.get_or(locus.number, || {
            let is_near = self.tester.is_near_signal(locus.locus);
            let joint = is_near.then(|| (self.read_joint)(locus)).transpose()?.flatten();
            Ok(self.tester.test_locus(locus, joint.as_ref()))
        })
    }

    /// Adds the rows to `table`, after computing those of any locus whose comparison was resumed.
    pub fn finish(&self, parts: &Parts, table: &mut SignalTable) -> Result<()> {
        let owned = Vec::from_iter(parts.numbers().iter().copied().filter(|&n| parts.owns(n)));
        let pending = Vec::from_iter(owned.iter().copied().filter(|&n| !self.journal.has(n)));
        if !pending.is_empty() {
            let task = LocusTask::OnData(&|locus| self.test_locus(locus));
            let is_pending = |number| pending.binary_search(&number).is_ok();
            parts.map_selected(
                "Matching signals",
                &self.journal,
                is_pending,
                task,
                |_, _, _| Ok(()),
            )?;
        }
        for number in owned {
            table.extend(self.journal.require(number)?)?;
        }
        Ok(())
    }
}
