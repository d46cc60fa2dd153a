//! The last step of `run`: ABF, CLPP with and without the EMS, and the ranked genes.

use std::collections::BTreeMap;
use std::path::Path;

use locuskit_annotations::GeneModels;
use locuskit_coloc::combined::{CombinedEvidence, FineMappedStudy};
use locuskit_coloc::pairing::PairingRule;
use locuskit_coloc::prioritiser::{GwasFit, QtlPrior};
use locuskit_core_types::Variant;
use locuskit_dataset::LocusData;
use locuskit_results::{ResultsDir, ResultsReader};
use locuskit_runtime::Fingerprint;
use locuskit_signals::{JointComponents, LocusTester, SignalSet};

use super::genes::GenePicker;
use super::job::{ColocMethod, Settings};
use super::project::compare_studies;
use super::signals::ProjectSignals;
use super::tables::{ColocSummary, ColocWriter};
use crate::cafeh::JointFits;
use crate::finemap::ProjectFits;
use crate::fits::{FitSource, extract_pips};
use crate::prior::JobPrior;
use crate::reweight::ReweightedFits;
use crate::warning::JobWarning;
use crate::{JobOutput, Options, Result};

/// Colocalization on the results of the earlier steps.
pub(crate) struct ColocStep<'a> {
    pub uniform: &'a ProjectFits<'a>,
    pub reweighted: &'a ReweightedFits,
    pub joint: &'a JointFits,
    pub signals: &'a SignalSet,
    /// The results of the joint fit.
    pub cafeh_directory: &'a Path,
    pub options: &'a Options,
    /// The project's gene models.
    pub genes: Option<&'a Path>,
}

impl ColocStep<'_> {
    pub fn run(&self, out: ResultsDir) -> Result<JobOutput<ColocSummary>> {
        let parts = self.uniform.parts;
        let rule = PairingRule::from_kinds(parts.studies().iter().map(|study| study.kind));
        let mut log = parts.log().clone();
        let settings = Settings { genes: self.genes.map(Into::into), ..Settings::default() };
        log.set("settings", &settings);
        let dependencies = (self.reweighted.fingerprint(), self.joint.fingerprint());
        let journal = out.journal("coloc", Fingerprint::new(dependencies))?;

        let mut writer = ColocWriter::create(&out, ColocMethod::Abf, true)?;
        // Both identify a variant by its row in the job's catalogue.
        let (mut gwas_fits, mut gwas_variants) = (Vec::new(), BTreeMap::new());
        let (signals, comparer) = (self.signals, settings.to_comparer(ColocMethod::Abf)?);
        let tester = LocusTester { project: parts, signals, comparer, default_sdy: None };
        let near = parts.loci().filter(|locus| tester.is_near_signal(locus));
        let components =
            JointComponents::read(&ResultsReader::open(self.cafeh_directory)?, near, &out)?;
        let read_joint = |locus: &LocusData<'_>| {
            let pairs = self.joint.read_record(locus.number)?.iter_sharing().collect();
            Ok(Some(components.get_evidence(locus.locus, pairs)?))
        };
        let signal_rows = ProjectSignals::open(tester, &read_joint, &journal, &out)?;
        let combine = |locus: &LocusData<'_>| {
            signal_rows.test_locus(locus)?;
            self.combine_evidence(locus, &settings, rule)
        };
        parts.to_paired_loci(rule).map_loci(
            "Colocalizing",
            &journal,
            combine,
            |catalogue, _, evidence| {
                writer.write_locus(evidence.comparison)?;
                for (study, p_any) in &evidence.joint_sharing {
                    writer.ranker.add_joint_sharing(study, &evidence.locus, *p_any);
                }
                for (study, mut fit) in
                    evidence.gwas_pips.into_iter().filter(|(_, f)| !f.pips.is_empty())
                {
                    for &(index, _) in &fit.pips {
                        gwas_variants.insert(catalogue.row(index), catalogue[index].clone());
                    }
                    fit.reindex(|index| Some(catalogue.row(index)));
                    gwas_fits.push((study, evidence.locus.clone(), fit));
                }
                Ok(())
            },
        )?;
        signal_rows.finish(parts, &mut writer.signal_table)?;
        while let Some(message) = writer.scale_errors.pop_first() {
            log.warn(JobWarning::UnknownScale { message });
        }
        if rule != PairingRule::QtlWithGwas || self.genes.is_none() {
            return writer.commit((signals, self.options), None, log, out);
        }

        let genes = GeneModels::read(self.genes, &mut log)?;
        let (rows, variants): (Vec<u32>, Vec<Variant>) = gwas_variants.into_iter().unzip();
        let find_row = |row| rows.binary_search(&row).ok().map(|index| index as u32);
        let gwas_fits = gwas_fits.iter_mut().map(|(study, locus, pips)| {
            pips.reindex(find_row);
            GwasFit { study, locus, pips }
        });
        let mut picker = GenePicker::new(&genes, &variants, &Vec::from_iter(gwas_fits));
        // A second pass, because a gene's window may contain a GWAS set that a later locus gave.
        for &number in parts.numbers().iter().filter(|&&number| parts.owns(number)) {
            let evidence: CombinedEvidence = journal.require(number)?;
            let numbering = parts.numbering(number);
            let reindex = |(index, pip)| Some((find_row(numbering.row(index))?, pip));
            for (pips, prior) in [
                (evidence.uniform_qtl_pips, QtlPrior::Uniform),
                (evidence.reweighted_qtl_pips, QtlPrior::Ems),
            ] {
                picker.add_qtl(&evidence.locus, pips.into_iter().filter_map(reindex), prior);
            }
        }
        let prioritisation = picker.write_tables(&settings, &mut log, &out)?;
        writer.commit((signals, self.options), Some(prioritisation), log, out)
    }

    /// Every step has a record for each of the locus's studies, in their order.
    fn combine_evidence(
        &self,
        locus: &LocusData<'_>,
        settings: &Settings,
        rule: PairingRule,
    ) -> Result<CombinedEvidence> {
        let uniform = self.uniform.read_records(locus.number)?;
        let reweighted = self.reweighted.read_records(locus.number)?;
        let studies =
            uniform.iter().zip(&reweighted).map(|(uniform, reweighted)| FineMappedStudy {
                name: &uniform.study,
                kind: uniform.kind,
                uniform: extract_pips(uniform),
                reweighted: extract_pips(reweighted.as_ref().unwrap_or(uniform)),
            });
        let no_priors = [JobPrior::default(); 2].map(JobPrior::start_locus);
        let comparison = compare_studies(locus, settings, &no_priors, rule)?;
        let (studies, joint) = (Vec::from_iter(studies), self.joint.read_record(locus.number)?);
        Ok(CombinedEvidence::new(locus.locus, comparison, &studies, joint.iter_sharing(), rule))
    }
}
