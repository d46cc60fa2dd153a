//! `run`: map QTLs, fine-map, train a prior, reweight, fit jointly, and rank genes.

use std::path::Path;

use locuskit_dataset::LoadScope;
use locuskit_io::project::Project;
use locuskit_results::{FitCounts, ResultsDir};

use crate::cafeh::{CafehStep, CafehSummary};
use crate::coloc::{ColocStep, ColocSummary};
use crate::finemap::ProjectFits;
use crate::prior::{JobPrior, PriorFile, PriorSource};
use crate::{JobOutput, Options, Parts, Result, cafeh, ems, finemap, qtl, reweight};

/// How far `run` got, and the summaries of its steps.
#[derive(Clone, Debug)]
pub enum RunSummary {
    /// A shard stopped after fine-mapping, because the priors are estimated from all loci.
    AwaitingMerge(Vec<FitCounts>),
    /// `merge --learn` estimated the priors.
    PriorsLearned,
    /// Every step ran.
    Complete(Box<StepSummaries>),
}

/// The summary of each step of `run`.
#[derive(Clone, Debug)]
pub struct StepSummaries {
    /// For each study given as phenotypes.
    pub qtl: Vec<qtl::QtlCounts>,
    /// For each study.
    pub finemap: Vec<FitCounts>,
    /// For each QTL study; empty if a table of weights replaced the EMS.
    pub ems: Vec<ems::TrainedStudy>,
    /// For each study.
    pub reweight: Vec<reweight::StudyChanges>,
    /// The joint fit.
    pub cafeh: CafehSummary,
    /// The colocalization.
    pub coloc: ColocSummary,
    /// Whether the report was written. A shard writes none.
    pub has_report: bool,
}

/// Runs every step into the directory `out`.
pub fn project(project: &Project, options: &Options, out: &Path) -> Result<JobOutput<RunSummary>> {
    let job = serde_json::json!({"run": (project, options)});
    let out = ResultsDir::for_job(out, "run", job, &options.division)?;
    let JobOutput { summary, log } = run_steps(project, options, &out)?;
    JobOutput::commit(summary, log, out)
}

/// Writes a subdirectory of `out` for each step. `options.prior` replaces the EMS.
///
/// The priors are estimated from all loci, so a shard stops before the steps that need them, unless
/// it was given them. `merge` runs whatever the shards did not.
pub(crate) fn run_steps(
    project: &Project,
    options: &Options,
    out: &ResultsDir,
) -> Result<JobOutput<RunSummary>> {
    // The prior is for the later steps: fine-mapping neither uses it nor records it.
    let uniform = &Options { prior: None, ..options.clone() };
    let parts = Parts::open(project, uniform, out)?;
    let joint_parts = parts.to_joint_loci()?;
    let mut log = parts.log().clone();
    log.set("options", options);
    let mut cafeh_log = log.clone();
    let table = PriorFile::read_for_project(options.prior.as_deref(), &parts, &mut log)?;
    let options = uniform;
    let settings = ems::Settings { seed: options.seed, ..ems::Settings::default() };
    let load_trainer = || {
        ems::EmsTrainer::load(&ems::AnnotationSources::from_project(project), &settings)?
            .with_build_of(&log)
    };
    let trainer = table.is_none().then(load_trainer).transpose()?;
    let create_step = |name| out.step(name, name);

    let mut qtl = Vec::new();
    if project.studies.iter().any(|study| study.phenotypes.is_some())
        && !options.division.learn_only
    {
        let output =
            qtl::run(&parts, options.seed, &qtl::Settings::for_run(), create_step("qtl")?)?;
        qtl = output.merge_into(&mut log);
    }

    let settings = finemap::Settings::default();
    let (finemap, fits) = if options.division.learn_only {
        (Vec::new(), ProjectFits::open(&parts, options, &settings, JobPrior::default(), out)?)
    } else {
        let (output, fits) = finemap::run(&parts, options, &settings, create_step("finemap")?)?;
        (output.merge_into(&mut log), fits)
    };

    let settings = &cafeh::Settings::default();
    let cafeh_step = CafehStep { parts: &joint_parts, options, settings, all_as_qtl: false };
    let sharing = cafeh_step.learn_project_priors(project, LoadScope::Shard, out)?;
    let trained = trainer.as_ref().map(|trainer| trainer.train(&fits, None, out)).transpose()?;
    if options.division.learn_only {
        return Ok(JobOutput { summary: RunSummary::PriorsLearned, log });
    }
    let (Some(sharing), None | Some(Some(_))) = (sharing, &trained) else {
        return Ok(JobOutput { summary: RunSummary::AwaitingMerge(finemap), log });
    };

    let (mut ems, ems_prior) = (Vec::new(), &mut None);
    let prior: &dyn PriorSource = match (&table, trainer.zip(trained.flatten())) {
        (Some(table), _) => table,
        (None, training) => {
            let (trainer, trained) = training.expect("without a table, the EMS is trained");
            let (output, prior) = trainer.write(trained, &fits, out.step("ems", "ems train")?)?;
            ems = output.merge_into(&mut log);
            ems_prior.insert(prior)
        }
    };

    let settings = reweight::Settings { min_pip: options.min_pip, ..reweight::Settings::default() };
    let (output, reweighted) =
        reweight::reweight_project(&fits, prior, &settings, create_step("reweight")?)?;
    let reweight = output.merge_into(&mut log);

    let mut signals = fits.gwas.signals.clone();
    signals.add_project(&parts, None)?;
    let directory = create_step("cafeh")?.with_signal_ids(signals.collect_ids());
    let (cafeh, joint) = cafeh_step.fit_loci(
        sharing,
        JobPrior(Some(prior)),
        &signals,
        &mut cafeh_log,
        &directory,
    )?;
    let cafeh = JobOutput::commit(cafeh, cafeh_log, directory)?.merge_into(&mut log);
    if let Some(table) = &table {
        table.record_coverage(&mut log, out)?;
    }

    let genes = project.genes.as_deref();
    let (uniform, reweighted, joint) = (&fits, &reweighted, &joint);
    let (signals, cafeh_directory) = (&signals, &out.file("cafeh"));
    let coloc_step =
        ColocStep { uniform, reweighted, joint, signals, cafeh_directory, genes, options };
    let coloc = coloc_step.run(create_step("coloc")?)?.merge_into(&mut log);
    let has_report = out.division().shard.is_none();
    if has_report {
        locuskit_report::write_chain_report(project, &parts, &log, out)?;
    }
    let steps = StepSummaries { qtl, finemap, ems, reweight, cafeh, coloc, has_report };
    Ok(JobOutput { summary: RunSummary::Complete(steps.into()), log })
}
