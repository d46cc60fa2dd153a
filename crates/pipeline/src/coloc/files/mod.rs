//! Every trait of one side against every trait of the other that it overlaps.
//!
//! The partners, usually GWAS, are read together and prepared once on the union of their variants.
//! The subjects, which name the loci and are usually QTLs, are then read one file at a time.

mod streamed;

use std::path::PathBuf;

use locuskit_annotations::GeneModels;
use locuskit_coloc::evidence::TraitEvidence;
use locuskit_coloc::pair::PairComparer;
use locuskit_coloc::prioritiser::{GwasFit, QtlPrior};
use locuskit_core_types::{ChromosomeNaming, Region, StudyKind, VariantMismatch};
use locuskit_dataset::DeclaredSampleSize;
use locuskit_results::{FineMapped, Journal, ResultsDir, expand_input_paths};
use locuskit_runtime::RunLog;
use locuskit_runtime::ordered::map_all;
use locuskit_signals::{SignalSet, TraitFile, is_large_file};

use super::genes::GenePicker;
use super::job::{ColocJob, ColocMethod};
use super::partners::{JoinedFile, PartnerSide};
use super::prepare::SideContext;
use super::read::read_input;
use super::schedule::PairScheduler;
use super::tables::{ColocSummary, ColocWriter};
use crate::error::ColocError;
use crate::prior::PriorFile;
use crate::warning::JobWarning;
use crate::{Error, JobOutput, Options, Result};

/// A file, and the name of its study.
type NamedPath = (PathBuf, String);

/// What is compared with the partners.
enum Subjects<'a> {
    /// The other side's files, of which the first has been read.
    Files { first: Box<TraitFile>, remaining: &'a [NamedPath] },
    /// The partners themselves.
    Partners { is_journalled: bool },
}

pub(super) struct FileJob<'a> {
    job: &'a ColocJob,
    method: ColocMethod,
    options: &'a Options,
    /// Whether the user's second side is the subjects.
    is_swapped: bool,
    /// Whether one side is fine-mapped, so that the other's statistics are fitted without LD.
    fits_statistics: bool,
    /// The region of a side that is one locus, if the other side has a large file.
    locus: Option<Region>,
}

impl<'a> FileJob<'a> {
    pub fn new(job: &'a ColocJob, method: ColocMethod, options: &'a Options) -> Self {
        Self { job, method, options, is_swapped: false, fits_statistics: false, locus: None }
    }

    /// Compares the two sides' files or, with no second side, the studies of the first.
    pub fn compare_files(mut self, out: ResultsDir) -> Result<JobOutput<ColocSummary>> {
        let list_files = |paths| expand_input_paths(paths, self.method == ColocMethod::Abf);
        let first_side = list_files(std::slice::from_ref(&self.job.first))?;
        let mut second_side = list_files(&self.job.second)?;
        for (_, name) in &mut second_side {
            if first_side.iter().any(|(_, other)| other == name) {
                name.push_str(".2");
            }
        }
        let (sides, mut log) = ([first_side, second_side], self.options.start_log());
        if self.method != ColocMethod::Abf && !sides[1].is_empty() {
            let is_fitted =
                |side| Ok::<_, Error>(self.job.find_side_method(side)? != Some(ColocMethod::Abf));
            self.fits_statistics = is_fitted(0)? != is_fitted(1)?;
        } else if let Some(gwas_side) = streamed::find_gwas_side(self.job, &sides)? {
            self.is_swapped = gwas_side == 0;
            return streamed::compare_files(&self, &sides, gwas_side, out);
        }
        for side in 0..2 {
            if let [file] = &sides[side][..]
                && !(self.job.settings.all_regions || is_large_file(&file.0))
                && sides[1 - side].iter().any(|(path, _)| is_large_file(path))
            {
                self.locus =
                    self.read_file(side, file, &mut RunLog::default())?.find_single_locus();
            }
        }
        let first = self.read_file(0, &sides[0][0], &mut log)?;
        let Some(second) = sides[1].first() else {
            let mut files = vec![first];
            for file in &sides[0][1..] {
                files.push(self.read_file(0, file, &mut log)?);
            }
            if let [only] = &files[..]
                && only.traits.iter().all(|other| other.study == only.traits[0].study)
                && !FineMapped::is_at(&only.path)
            {
                return Err(ColocError::MissingInput.into());
            }
            return self.run(files, Subjects::Partners { is_journalled: true }, log, out);
        };
        let second = self.read_file(1, second, &mut log)?;
        self.is_swapped = second.has_qtls() && !first.has_qtls();
        let (subject, partner) = if self.is_swapped { (second, first) } else { (first, second) };
        let (subject_side, partner_side) =
            (usize::from(self.is_swapped), usize::from(!self.is_swapped));

        // Files are read in parallel, because a small or gzipped one occupies only one thread.
        let read_partner = |file: &NamedPath| {
            let mut file_log = RunLog::default();
            self.read_file(partner_side, file, &mut file_log).map(|file| (file, file_log))
        };
        let mut partners = vec![partner];
        for result in map_all(&sides[partner_side][1..], read_partner) {
            let (file, file_log) = result?;
            log.merge_step(&file_log);
            partners.push(file);
        }
        let remaining = &sides[subject_side][1..];
        self.run(partners, Subjects::Files { first: subject.into(), remaining }, log, out)
    }

    /// Compares the studies of a project's fits. That is fast next to the fits, so has no journal.
    pub fn compare_fits(
        self,
        fits: TraitFile,
        log: RunLog,
        out: ResultsDir,
    ) -> Result<JobOutput<ColocSummary>> {
        self.run(vec![fits], Subjects::Partners { is_journalled: false }, log, out)
    }

    fn read_file(
        &self,
        side: usize,
        (path, name): &NamedPath,
        log: &mut RunLog,
    ) -> Result<TraitFile> {
        let options = &self.job.sides[side];
        let mode = (self.method, self.fits_statistics);
        let mut file =
            read_input((path, name), mode, options.parse_columns()?, self.locus.as_ref(), log)?;
        if file.is_regional() {
            log.warn(JobWarning::LocusRegionOnly);
        }
        if let Some(table) = file.table() {
            DeclaredSampleSize { n: options.n, cases_and_controls: options.cases_and_controls }
                .check_against(path, table, log)?;
        }
        if self.fits_statistics {
            let description = self.job.describe_side(side, self.options.window);
            file.fit_single_causal(&description, self.method.uses_pips())?;
        }
        Ok(file)
    }

    /// The journal holds the comparisons. A resumed job reads the files again.
    fn open_journal(&self, number: usize, log: &RunLog, out: &ResultsDir) -> Result<Journal> {
        let fingerprint = log.fingerprint((self.job, self.method, self.options));
        Ok(out.journal(&format!("coloc-{number}"), fingerprint)?)
    }

    /// The context of the user's side with index `side`. It also records the job in `log`.
    fn create_context<'g>(
        &self,
        (side, is_subject): (usize, bool),
        genes: &'g GeneModels,
        log: &mut RunLog,
    ) -> Result<SideContext<'g>> {
        log.set("job", self.job);
        log.set("method", self.method);
        let prior = [&self.options.prior, &self.job.sides[1].prior][side].as_deref();
        let description = self.job.describe_side(side, self.options.window);
        Ok(SideContext {
            description,
            prior: PriorFile::read_optional(prior, &[], log)?,
            genes,
            is_subject,
        })
    }

    fn create_comparer(&self) -> Result<PairComparer> {
        Ok(PairComparer {
            is_swapped: self.is_swapped,
            ..self.job.settings.to_comparer(self.method)?
        })
    }

    fn run(
        &self,
        mut partner_files: Vec<TraitFile>,
        subjects: Subjects<'_>,
        mut log: RunLog,
        out: ResultsDir,
    ) -> Result<JobOutput<ColocSummary>> {
        let Self { job, method, options, is_swapped, .. } = *self;
        let (settings, has_two_sides) = (&job.settings, matches!(subjects, Subjects::Files { .. }));
        let genes = GeneModels::read(settings.genes.as_deref(), &mut log)?;
        let get_side = |is_subject| usize::from(has_two_sides && is_subject == is_swapped);
        let mut create_context =
            |is_subject| self.create_context((get_side(is_subject), is_subject), &genes, &mut log);
        let (subject_context, partner_context) = (create_context(true)?, create_context(false)?);
        // The gene models, or else the first file, determine whether X is named `X` or `23`.
        let mut naming = ChromosomeNaming::default();
        naming.find_renamings(genes.iter().map(|gene| gene.region.chrom.as_str()));
        for file in &mut partner_files {
            file.rename_chromosomes(&mut naming);
        }
        log.check_builds()?;
        let signals = &SignalSet::from_files(&partner_files, &partner_context.description)?;
        let partners = PartnerSide::new(partner_files, signals, &partner_context, &mut log)?;
        let writer = ColocWriter::create(&out, method, false)?;
        let mut scheduler = PairScheduler::new(signals, self.create_comparer()?, options, writer);
        if settings.genes.is_some() && method.uses_pips() {
            let fits =
                partners.index.traits().iter().filter_map(|partner| match &partner.evidence {
                    TraitEvidence::Pips(pips)
                        if has_two_sides || partner.kind == StudyKind::Gwas =>
                    {
                        Some(GwasFit { study: &partner.study, locus: &partner.locus, pips })
                    }
                    _ => None,
                });
            scheduler.picker =
                Some(GenePicker::new(&genes, partners.variants(), &Vec::from_iter(fits)));
        }

        match subjects {
            Subjects::Partners { is_journalled } => {
                let journal =
                    is_journalled.then(|| self.open_journal(0, &log, &out)).transpose()?;
                scheduler.compare_partners(
                    &partners,
                    &partner_context,
                    &journal.unwrap_or_default(),
                )?;
            }
            Subjects::Files { first, remaining } => {
                let mut unmatched = None;
                let (mut first, mut has_overlap) = (Some(*first), !partners.list.is_dense);
                for index in 0..=remaining.len() {
                    let mut file = match first.take() {
                        Some(file) => file,
                        None => {
                            self.read_file(is_swapped.into(), &remaining[index - 1], &mut log)?
                        }
                    };
                    file.rename_chromosomes(&mut naming);
                    let joined = JoinedFile::new(file, &partners, &mut log)?;
                    has_overlap |= !joined.file.is_dense || joined.has_shared_variant();
                    if !has_overlap && unmatched.is_none() {
                        unmatched = Some((joined.file.path.clone(), joined.file.sample_variants()));
                    }
                    let journal = self.open_journal(index + 1, &log, &out)?;
                    scheduler.compare_file(
                        &partners,
                        &joined,
                        &subject_context,
                        &journal,
                        &mut log,
                    )?;
                }
                if let Some((path, variants)) = unmatched.filter(|_| !has_overlap) {
                    let paths = [path, partners.list.path.clone()];
                    let mismatch =
                        VariantMismatch::diagnose([&variants, partners.variants()]).into();
                    return Err(ColocError::NoCommonVariant { paths, mismatch }.into());
                }
                scheduler.write_partners(&partners)?;
            }
        }
        scheduler.check_requested_loci()?;
        for prior in subject_context.prior.iter().chain(&partner_context.prior) {
            prior.record_coverage(&mut log, &out)?;
        }

        let PairScheduler { picker, writer, .. } = scheduler;
        let Some(mut picker) = picker else {
            return writer.commit((signals, options), None, log, out);
        };
        for (path, name) in expand_input_paths(settings.reweighted.as_slice(), false)? {
            let columns = job.sides[get_side(true)].parse_columns()?;
            let mut file =
                read_input((&path, &name), (ColocMethod::Clpp, false), columns, None, &mut log)?;
            file.rename_chromosomes(&mut naming);
            let joined = JoinedFile::new(file, &partners, &mut log)?;
            for file_trait in &joined.file.traits {
                for prepared in joined.as_aligned(&subject_context).prepare(file_trait)?.0 {
                    picker.add_trait(&prepared, QtlPrior::Ems);
                }
            }
        }
        let prioritisation = picker.write_tables(settings, &mut log, &out)?;
        writer.commit((signals, options), Some(prioritisation), log, out)
    }
}
