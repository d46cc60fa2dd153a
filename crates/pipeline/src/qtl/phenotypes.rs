//! `phenotypes.tsv`: the test of each phenotype or group, in each study.

use locuskit_io::output::{LogP, TsvWriter};
use locuskit_qtl::Discoveries;
use locuskit_results::rows::PhenotypesRow;
use locuskit_results::{Journal, ResultsDir};

use super::{PhenotypeEntry, StudyGroups};
use crate::Result;

pub struct PhenotypeWriter<'a> {
    table: TsvWriter,
    journal: &'a Journal,
}

impl<'a> PhenotypeWriter<'a> {
    pub fn create(out: &ResultsDir, journal: &'a Journal) -> Result<Self> {
        Ok(Self { table: out.create_tsv::<PhenotypesRow>()?, journal })
    }

    pub(super) fn write_study(
        &mut self,
        study: &str,
        groups: &StudyGroups,
        discoveries: Option<&Discoveries>,
    ) -> Result<()> {
        for (index, (name, group)) in groups.iter().enumerate() {
            let PhenotypeEntry { locus, gene, outcome } = self.journal.require(group.lead_key)?;
            let (test, lead) = (group.test.as_ref(), outcome.as_ref().ok().map(|(_, lead)| lead));
            let variant = lead.map(|lead| &lead.variant);
            let approximation = test.and_then(|test| test.approximation);
            self.table.row(&[
                &locus,
                &study,
                name,
                &gene,
                &group.numbers.len(),
                &test.map_or(0, |test| test.lead.variant_count),
                &variant.map(|variant| &variant.id),
                &variant.map(|variant| &variant.chrom),
                &variant.map(|variant| variant.pos),
                &variant.map(|variant| &variant.reference),
                &variant.map(|variant| &variant.alt),
                &lead.map(|lead| lead.alt_frequency),
                &test.map(|test| test.lead.beta),
                &test.map(|test| test.lead.se),
                &test.map(|test| LogP(test.lead.log_p)),
                &test.map_or(0, |test| test.permutation_count),
                &test.map(|test| test.p_permutation),
                &test.map(|test| LogP(test.log_p_beta)),
                &discoveries.map(|discoveries| discoveries.q_values[index]),
                &discoveries.zip(test).and_then(|(all, test)| all.compute_nominal_threshold(test)),
                &approximation.map(|fit| fit.shape1),
                &approximation.map(|fit| fit.shape2),
                &approximation.map(|fit| fit.scale),
                &outcome.as_ref().err(),
            ])?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.table.finish()?)
    }
}
